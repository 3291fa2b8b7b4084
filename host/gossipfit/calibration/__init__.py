"""Offset and gain of sensors that stood side by side: the work behind `gossipfit calibrate`."""
