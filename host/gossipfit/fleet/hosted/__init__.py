"""Nodes that run on this computer, and the sensors that they read over MQTT."""
