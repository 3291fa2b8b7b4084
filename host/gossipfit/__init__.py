"""Robust regression for fleets of cheap sensors."""

import importlib
from typing import TYPE_CHECKING, Any

from gossipfit.errors import InputError
from gossipfit_core import __version__

if TYPE_CHECKING:
    from gossipfit.counts.fitting import fit_counts
    from gossipfit.counts.result import CountsResult
    from gossipfit.mdl.fitting import fit
    from gossipfit.mdl.result import FitResult
    from gossipfit.mdl.simulation import FleetResult, simulate
    from gossipfit.mdl.tracking import TrackResult, track

__all__ = [
    "CountsResult",
    "FitResult",
    "FleetResult",
    "InputError",
    "TrackResult",
    "__version__",
    "fit",
    "fit_counts",
    "simulate",
    "track",
]

# Imported on first use, so that the command line starts without the scientific stack.
_HOME = {
    "fit": "mdl.fitting",
    "FitResult": "mdl.result",
    "simulate": "mdl.simulation",
    "FleetResult": "mdl.simulation",
    "track": "mdl.tracking",
    "TrackResult": "mdl.tracking",
    "fit_counts": "counts.fitting",
    "CountsResult": "counts.result",
}


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'gossipfit' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gossipfit.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
