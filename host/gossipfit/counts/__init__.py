"""Robust regression for counts: y ~ Poisson(Ax + anomalies), by expectation propagation (EP)."""
