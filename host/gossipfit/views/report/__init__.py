"""The report: one self-contained HTML page about a fit and, if there was one, the fleet that made it."""

from gossipfit.views.report.page import render
from gossipfit.views.report.views import BoardView, FitView, FleetView

__all__ = ["BoardView", "FitView", "FleetView", "render"]
