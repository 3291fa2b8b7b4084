"""Puts MicroPython and releases on boards, and reads their consoles. `deploy`, `demo` and `replay` all use it."""
