"""Robust regression for fleets of cheap sensors."""
