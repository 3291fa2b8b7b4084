"""The host's fit to a design, to a whole recording, or to exactly the samples behind a board's terms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gossipfit.errors import InputError
from gossipfit.formulas.design import Design, model_design
from gossipfit.mdl.fitting import fit
from gossipfit.mdl.result import FitResult
from gossipfit.reading.times import format_time
from gossipfit.recording.reader import Recording
from gossipfit_core import estimate as statuses
from gossipfit_core import topics

# An exact fit has no standard error to measure in. Its gap is in units of this share of the largest
# coefficient of the response, which is what float32 can be held to.
EXACT_TOLERANCE = 1e-4

Coefficients = dict[str, dict[str, float | None]]


class Span(NamedTuple):
    """The samples behind one term."""

    node: str
    boot: int
    first: int
    last: int
    size: int


class CannotCheck(Exception):
    """There is no host answer to compare a board with. The text says why."""


@dataclass(frozen=True)
class Refit:
    """The host's fit to one set of terms. `node` labels each sample."""

    result: FitResult
    design: Design
    frame: pd.DataFrame
    node: np.ndarray

    def gap(self, coef: Coefficients | None) -> float | None:
        """The largest distance of any coefficient from the host's, in the host's standard errors."""
        responses, terms = self.design.responses, self.design.term_names
        board = np.array([[(coef or {}).get(name, {}).get(term) for term in terms] for name in responses], dtype=float)
        host, unit = self.result.coef.reshape(board.shape), self.result.stderr.reshape(board.shape)
        floor = EXACT_TOLERANCE * np.abs(host).max(axis=1, keepdims=True) + np.finfo(np.float32).tiny
        exact = self.result.status in (statuses.EXACT_FIT, statuses.CONSTANT_CHANNEL)
        unit = np.maximum(unit, floor) if exact else np.where(unit == 0, floor, unit)
        with np.errstate(over="ignore"):
            gap = float((np.abs(board - host) / unit).max())
        return gap if np.isfinite(gap) else None


def fit_design(design: Design, node: np.ndarray | None, method: str) -> FitResult:
    """Fit a design. `node` labels each row of the table that it was made from."""
    labels = None if node is None else node[design.rows]
    return fit(design.y, design.H, labels, method, time=design.times, names=design.names, channels=design.channels)


def refit_all(recording: Recording) -> Refit:
    """The host's fit to every recorded sample, by the fleet's method. It may have no answer."""
    method = next((info.get("method", "robust") for info in recording.infos().values()), "robust")
    return _refit(recording, recording.samples(), method)


def refit_spans(
    recording: Recording, load: Callable[[Any], pd.DataFrame], spans: tuple[Span, ...], method: str
) -> Refit:
    """The host's fit to the samples in `spans`. `load` gives the recording's samples as of some boots."""
    if not spans:
        raise CannotCheck("its estimate lists no terms")
    frame = _held(recording, load(tuple((span.node, span.boot) for span in spans)), spans)
    try:
        refit = _refit(recording, frame, method)
    except InputError as error:
        raise CannotCheck(f"the host cannot fit its samples ({error})") from error
    if not np.isfinite([refit.result.coef, refit.result.stderr]).all():
        raise CannotCheck(f"the host finds no answer in the same samples ({refit.result.status})")
    return refit


def _refit(recording: Recording, frame: pd.DataFrame, method: str) -> Refit:
    node = frame[recording.node_column].to_numpy()
    design = model_design(recording.model, frame, recording.time_column)
    return Refit(fit_design(design, node, method), design, frame, node[design.rows])


def _held(recording: Recording, samples: pd.DataFrame, spans: tuple[Span, ...]) -> pd.DataFrame:
    """The rows that were in the windows. Their number must match, or they are not the samples that the board had."""
    model = recording.model
    # A node publishes a sample that says nothing about the model, but keeps it out of its window.
    samples = samples.dropna(subset=model.columns).dropna(subset=model.responses, how="all")
    times = samples[recording.time_column].to_numpy()
    by_node: dict[Any, Any] = samples.groupby(recording.node_column).indices
    gaps = {(info["node"], info["boot"]): info.get("gaps", []) for info in recording.history(topics.INFO)}
    held = []
    for span in spans:
        rows = by_node.get(span.node, np.zeros(0, int))
        rows = rows[(times[rows] >= span.first) & (times[rows] <= span.last)]
        for after, before in gaps.get((span.node, span.boot), []):  # recorded, but lost from the window in a reboot
            rows = rows[(times[rows] <= after) | (times[rows] >= before)]
        if len(rows) != span.size:
            raise CannotCheck(_mismatch(recording, span, len(rows)))
        held.append(rows)
    return samples.iloc[np.concatenate(held)].reset_index(drop=True)


def _mismatch(recording: Recording, span: Span, found: int) -> str:
    if recording.infos().get(span.node, {}).get("publishes_samples") is False:
        return f"samples are missing, because node {span.node!r} does not publish them (publish_samples is off)"
    return (
        f"samples {'are missing' if found < span.size else 'do not match'}: node {span.node!r} held {span.size} from "
        f"{format_time(span.first)} to {format_time(span.last)}, and the recording has {found}"
    )
