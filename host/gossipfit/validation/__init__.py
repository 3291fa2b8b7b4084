"""Boards against the host, on the samples that a recording holds."""
