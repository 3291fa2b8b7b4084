"""Runs in MicroPython on the virtual board, and supplies what a real port has built in."""
