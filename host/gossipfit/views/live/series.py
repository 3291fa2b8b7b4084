"""One node's recent samples, ready to plot."""

from typing import Any

import numpy as np
import pandas as pd

from gossipfit.errors import InputError
from gossipfit.recording.gaps import missing_before
from gossipfit.recording.reader import Message
from gossipfit.recording.recent import SHOWN_SAMPLES, Recent
from gossipfit.regression.design import model_design
from gossipfit_core.gossip import topics


def node_series(recent: Recent, name: str, samples: pd.DataFrame, estimate: Message) -> dict[str, Any]:
    """The times, readings, the node's own fit at them, its outliers, and where samples are missing."""
    samples = samples.tail(SHOWN_SAMPLES)
    times, responses = samples[recent.time_column].to_numpy(), recent.model.responses
    missing = missing_before(times, recent.infos().get(name, {}).get("block_s"))
    flags = recent.latest(topics.FLAGS).get(name, {})
    fitted = _fitted(recent, samples, estimate)
    fitted[times < min((term[3] for term in estimate.get("terms", [])), default=0)] = np.nan  # before what was fitted
    return {
        "times": times.tolist(),
        "readings": [_numbers(samples[response].to_numpy()) for response in responses],
        "fitted": [_numbers(column) for column in fitted.T],
        "outliers": flags["outliers"] if flags.get("model_id") == recent.model.id else [],
        "gaps": [
            {"after": int(times[row - 1]), "before": int(times[row]), "missing": int(missing[row])}
            for row in np.flatnonzero(missing)
        ],
    }


def _fitted(recent: Recent, samples: pd.DataFrame, estimate: Message) -> np.ndarray:
    model, named = recent.model, estimate.get("coef") or {}
    coef = np.array([named.get(name, {}).get(term) for name in model.responses for term in model.term_names], float)
    fitted = np.full((len(samples), len(model.responses)), np.nan)
    try:
        design = model_design(model, samples, recent.time_column)
    except InputError:  # no sample is complete
        return fitted
    with np.errstate(all="ignore"):
        fitted[design.rows] = design.H @ coef
    return fitted


def _numbers(values: np.ndarray) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]
