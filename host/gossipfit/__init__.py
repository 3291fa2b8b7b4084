"""Robust regression for fleets of cheap sensors."""

import importlib
from typing import TYPE_CHECKING, Any

from gossipfit.errors import InputError
from gossipfit_core import __version__

if TYPE_CHECKING:
    from gossipfit.api import FitResult, fit
    from gossipfit.counts_api import CountsResult, fit_counts
    from gossipfit.regression.simulation import FleetResult, simulate
    from gossipfit.regression.tracking import TrackResult, track
    from gossipfit.views.calibration_result import CalibrationResult, calibrate, load_calibration

__all__ = [
    "CalibrationResult",
    "CountsResult",
    "FitResult",
    "FleetResult",
    "InputError",
    "TrackResult",
    "__version__",
    "calibrate",
    "fit",
    "fit_counts",
    "load_calibration",
    "simulate",
    "track",
]

# Imported on first use, so that the command line starts without the scientific stack.
_HOME = {
    "fit": "api",
    "FitResult": "api",
    "simulate": "regression.simulation",
    "FleetResult": "regression.simulation",
    "track": "regression.tracking",
    "TrackResult": "regression.tracking",
    "fit_counts": "counts_api",
    "CountsResult": "counts_api",
    "calibrate": "views.calibration_result",
    "CalibrationResult": "views.calibration_result",
    "load_calibration": "views.calibration_result",
}


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'gossipfit' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gossipfit.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
