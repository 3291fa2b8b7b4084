"""Poisson EP on the samples of an MDL fit, where channels are counts, and the two answers side by side."""
