"""Choose the readings that show a sensor's ordinary behaviour: not stuck, not warming up, not a glitch."""

from dataclasses import dataclass

import numpy as np

from gossipfit.calibration.series import MIN_READINGS, Series, extent, noise, paired, scatter
from gossipfit_core.robust.constants import GATE, STUCK_RUN
from gossipfit_core.robust.resolution import is_stuck, resolution


@dataclass(frozen=True, eq=False)
class Pairs:
    """The readings that were kept, each with its true value, and how many were dropped for each reason."""

    times: np.ndarray
    reading: np.ndarray
    truth: np.ndarray
    dropped: dict[str, int]


def clean_pairs(sensor: Series, reference: Series) -> Pairs:
    """Align a sensor with the reference, and drop what should not shape its calibration."""
    dropped = {"stuck": 0, "warm_up": 0, "glitches": 0}
    if len(sensor) < MIN_READINGS:
        return Pairs(np.empty(0), np.empty(0), np.empty(0), dropped)
    times, reading, truth = paired(sensor, reference)
    if len(times) >= MIN_READINGS:
        stuck = _stuck(reading, truth)
        times, reading, truth = times[~stuck], reading[~stuck], truth[~stuck]
        dropped["stuck"] = int(stuck.sum())
    if len(times) < MIN_READINGS:
        return Pairs(times, reading, truth, dropped)
    departure = _departures(reading, truth)
    warming = _warming(Series(times, departure))
    kept = ~warming & (abs(departure) <= GATE)
    dropped.update(warm_up=int(warming.sum()), glitches=int((~kept & ~warming).sum()))
    return Pairs(times[kept], reading[kept], truth[kept], dropped)


def _stuck(reading: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Runs of one value over which the truth moved by more than a coarse sensor could miss."""
    units = min(1.0, extent(truth) / extent(reading)) if extent(reading) else 1.0
    step = max(resolution(reading) * units, resolution(truth))
    wander = max(2 * noise(truth), extent(truth) / 40)  # with no fleet to measure it on, a few percent of the range
    edges = np.flatnonzero(np.r_[True, np.diff(reading) != 0, True])
    stuck = np.zeros(len(reading), dtype=bool)
    for run in np.flatnonzero(np.diff(edges) >= STUCK_RUN):
        rows = slice(edges[run], edges[run + 1])
        stuck[rows] = is_stuck(rows.stop - rows.start, step, extent(truth[rows]), wander)
    return stuck


def _departures(reading: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each reading's distance from a resistant line, in standard deviations.

    The line predicts the reading from the truth, so a wild reading has no leverage. Its slope is the median over pairs,
    weighted by their distance, so a short visit to a second level, such as an ice bath, still sets it.
    """
    first, second = np.random.default_rng(0).integers(len(truth), size=(2, 4000))
    run, rise = truth[first] - truth[second], reading[first] - reading[second]
    run, rise = run[run != 0], rise[run != 0]
    slope = float(np.quantile(rise / run, 0.5, weights=abs(run), method="inverted_cdf")) if len(run) else 0.0
    residual = reading - slope * truth
    # A reading within a few percent of the range is never a glitch: the sensor may be curved, or slow.
    floor = max(noise(reading), resolution(reading) / 2, 0.002 * abs(slope) * extent(truth), 1e-12)
    return (residual - np.median(residual)) / max(scatter(residual), floor)


def _warming(departure: Series) -> np.ndarray:
    """After the start and after each gap: readings that begin far off, until they first come close."""
    warming = np.zeros(len(departure), dtype=bool)
    starts = np.flatnonzero(np.r_[True, np.diff(departure.times) > departure.longest_step])
    for start, end in zip(starts, [*starts[1:], len(departure)], strict=True):
        values = departure.values[start:end]
        settled = np.flatnonzero(values * np.sign(values[0]) < 1)
        if abs(values[0]) > 4 and len(settled) and settled[0] > 1:
            warming[start : start + settled[0]] = True
    return warming
