"""One sensor's offset and gain, their intervals, and the error on time that the fit did not see."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from gossipfit.calibration.cleaning import Pairs
from gossipfit.calibration.series import correlation, noise
from gossipfit.regression.fitting import fit

BLOCKS = 48  # the fewest
FOLDS = 5
FOLLOWS = 0.8  # the least correlation of a sensor that follows the reference
GAIN_DOUBT = 0.02  # a gain that is less sure than this is used only if it is plainly not 1
STRETCHES = 8
NOISE_SHARE = 1e-4  # of the readings' variance, which averaging may leave


@dataclass(frozen=True)
class Line:
    """true = offset + gain × reading. Intervals are 95%; `gain_interval` is None when only the offset was fitted."""

    offset: float
    gain: float
    offset_interval: tuple[float, float]
    gain_interval: tuple[float, float] | None
    error_before: float  # root mean square
    error_after: float
    correlation: float
    span: tuple[float, float]  # the lowest and highest reading used


def fit_line(pairs: Pairs) -> Line:
    """Fit offset and gain, or the offset alone when the range is too narrow to fix a gain."""
    blocks = _blocks(pairs)
    times, reading, truth = blocks
    r = correlation(reading, truth)
    found = _with_gain(pairs, blocks, r) if abs(r) >= FOLLOWS else None
    if found is None:
        (offset,), half = _regress(truth - reading, np.ones((len(times), 1)), times)
        gain = 1.0
    else:
        (offset, gain), half = found
    return Line(
        offset=float(offset),
        gain=float(gain),
        offset_interval=(offset - half[0], offset + half[0]),
        gain_interval=None if found is None else (gain - half[1], gain + half[1]),
        error_before=float(np.sqrt(np.mean((pairs.truth - pairs.reading) ** 2))),
        error_after=_held_out_error(pairs, found is not None),
        correlation=r,
        span=(float(pairs.reading.min()), float(pairs.reading.max())),
    )


def _blocks(pairs: Pairs) -> np.ndarray:
    """Times, readings and truth as means of neighbours, in blocks short enough to keep the truth's variation.

    Noise in a regressor pulls the gain towards zero, and averaging removes most of it.
    """
    table = np.array([pairs.times, pairs.reading, pairs.truth])
    needed = noise(pairs.reading) ** 2 / (NOISE_SHARE * pairs.reading.var() or 1)
    size = min(len(pairs.times) // BLOCKS, int(needed) + 1)
    while size > 1:
        starts = np.linspace(0, table.shape[1], table.shape[1] // size + 1).astype(int)
        means = np.add.reduceat(table, starts[:-1], axis=1) / np.diff(starts)
        if means[2].var() >= 0.9 * pairs.truth.var():
            return means
        size //= 2
    return table


def _with_gain(pairs: Pairs, blocks: np.ndarray, r: float) -> tuple[np.ndarray, np.ndarray] | None:
    """Offset and gain with the half-widths of their intervals, or None if a gain of 1 is the safer guess."""
    times, reading, truth = blocks
    coef, half = _regress(truth, np.column_stack([np.ones(len(times)), reading]), times)
    gain = coef[1]
    doubt = half[1] + abs(gain) * (1 / r**2 - 1)  # chance, and the most that noise can have pulled it
    wide = pairs.truth.std() > 5 * np.std(pairs.truth - gain * pairs.reading)
    return (coef, half) if wide or doubt <= GAIN_DOUBT * abs(gain) or abs(gain - 1) > 1.5 * doubt else None


def _regress(y: np.ndarray, H: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The robust fit's coefficients, and the half-widths of their 95% intervals.

    That fit allows for correlation between neighbours only. It misses slow drift under white noise, and grows without
    bound when residuals are smooth. So its interval is kept within one to two times a jackknife's over stretches.

    It also distrusts a small group of remote readings. Here they have passed cleaning, and are the very ones that fix
    the gain, as from an ice bath. If it drops most of the range, least squares takes its place.
    """
    result = fit(y, H, time=times)
    rests = [np.delete(np.arange(len(y)), part) for part in np.array_split(np.arange(len(y)), STRETCHES)]
    refits = [np.linalg.lstsq(H[rest], y[rest])[0] for rest in rests]
    jackknife = stdtrit(STRETCHES - 1, 0.975) * np.sqrt((STRETCHES - 1) * np.var(refits, axis=0))
    if not result.used.any() or H[result.used, -1].std() < 0.7 * H[:, -1].std():
        return np.linalg.lstsq(H, y)[0], jackknife
    return result.coef, np.clip(result.conf_int()[:, 1] - result.coef, jackknife, 2 * jackknife)


def _held_out_error(pairs: Pairs, with_gain: bool) -> float:
    """Each fifth of the log, corrected by least squares on the rest. Stretches are whole, as neighbours are alike."""
    errors = []
    for held in np.array_split(np.arange(len(pairs.times)), FOLDS):
        reading, truth = np.delete(pairs.reading, held), np.delete(pairs.truth, held)
        gain = np.cov(reading, truth)[0, 1] / reading.var(ddof=1) if with_gain and np.ptp(reading) else 1.0
        errors.append(pairs.truth[held] - truth.mean() - gain * (pairs.reading[held] - reading.mean()))
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
