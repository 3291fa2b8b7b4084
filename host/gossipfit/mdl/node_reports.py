"""What a fit says about each node: its verdict, since when, and its runs of outliers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gossipfit.mdl.samples import Samples
from gossipfit_core.verdicts import BIASED, SILENT, STUCK, Verdict

SHORTEST_EVENT = 3


@dataclass(frozen=True)
class NodeReport:
    """One node's verdict, with the evidence."""

    verdict: str  # healthy, noisy, biased, stuck or silent
    reason: str
    channels: dict[str, str]  # the verdict for each channel
    since: float | None  # Unix seconds; None for a healthy node or without times
    noise: np.ndarray  # (p,) standard deviation of the residuals that were kept; NaN if unknown
    offset: np.ndarray  # (p,) their mean
    samples: int
    outliers: int

    @property
    def faulty(self) -> bool:
        """Whether the node is biased or stuck."""
        return self.verdict in (BIASED, STUCK)


@dataclass(frozen=True)
class Event:
    """Consecutive outliers of one node."""

    node: Any
    rows: np.ndarray  # positions among the samples
    start: float | None  # Unix seconds
    end: float | None


def onset(verdict: Verdict, times: np.ndarray, residuals: np.ndarray, usual: np.ndarray) -> float | None:
    """When a node's trouble began, from its residuals (n, p) in order of time and a healthy one's `usual` size."""
    complete = np.isfinite(residuals[:, [finding[0] != "missing" for finding in verdict.findings]]).all(axis=1)
    times, residuals = times[complete], residuals[complete]
    run = max([finding[1] for finding in verdict.findings if finding[0] in ("run", "astray")], default=0)
    if run:
        return float(times[-run])
    if not verdict.faulty:
        return None
    wrong = [state == BIASED for state in verdict.channels]
    size = abs(residuals[:, wrong])
    far = (size > np.minimum(3 * usual[wrong], np.median(size, axis=0) / 2)).any(axis=1)
    # The stretch that is most clearly far rather than near starts where the running tally last bottoms out.
    tally = np.concatenate(([0], np.cumsum(np.where(far, 1, -1))))
    peak = int(np.argmax(tally - np.minimum.accumulate(tally)))
    return float(times[np.argmin(tally[: peak + 1])])


def fell_silent(samples: Samples, rows: np.ndarray) -> float | None:
    """The time of a node's last reading, if the others went on for long after it."""
    if samples.times is None:
        return None
    times, (first, end) = samples.times[rows][np.isfinite(samples.y[rows]).any(axis=1)], samples.span
    gap = end - times[-1]
    if gap <= (end - first) / 4 or len(times) < 2:
        return None
    return float(times[-1]) if gap > 5 * np.median(np.diff(times)) else None


def without_readings(channels: list[str]) -> NodeReport:
    """The report of a node none of whose rows could be used."""
    unknown = np.full(len(channels), np.nan)
    return NodeReport(SILENT, "has no usable readings", dict.fromkeys(channels, SILENT), None, unknown, unknown, 0, 0)


def find_events(samples: Samples, outlier: np.ndarray) -> list[Event]:
    """Every run of at least SHORTEST_EVENT outliers in one node's samples."""
    events = []
    for label, rows in zip(samples.labels, samples.rows, strict=True):
        edges = np.flatnonzero(np.diff(outlier[rows], prepend=False, append=False)).reshape(-1, 2)
        for begin, end in edges[edges[:, 1] - edges[:, 0] >= SHORTEST_EVENT]:
            run = rows[begin:end]
            span = (None, None) if samples.times is None else samples.times[run[[0, -1]]].tolist()
            events.append(Event(label, run, span[0], span[1]))
    return events
