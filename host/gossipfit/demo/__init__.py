"""Runs a fleet of the real firmware on this machine and records it, for `demo` and `replay`."""
