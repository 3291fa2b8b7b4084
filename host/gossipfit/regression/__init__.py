"""Formulas as designs, the central fits, tracking and the simulation of boards."""
