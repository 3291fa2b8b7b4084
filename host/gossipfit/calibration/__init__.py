"""Corrections for sensors that stood side by side: the work behind `gossipfit calibrate` and `gossipfit apply`."""
