"""The report: one self-contained HTML page about a fit and, if there was one, the fleet that made it."""
