"""The node around the core: sampling, MQTT and the main loop, for MicroPython and CPython alike."""
