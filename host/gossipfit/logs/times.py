"""Times as users write them, to Unix seconds. A time with no zone is UTC."""

import numpy as np
import pandas as pd

from gossipfit.errors import InputError
from gossipfit.logs.dates import read_times
from gossipfit.logs.options import ReadOptions
from gossipfit.times import DAY, MAX_DURATION

STRAY_SHARE = 0.05  # of the times, at each end, that a clock which was unset or wrong may have spoilt


def parse_times(column: pd.Series, what: str | None = None, options: ReadOptions | None = None) -> np.ndarray:
    """Unix seconds, as floats with NaN where missing, from datetimes, text or numbers.

    `what` names the source in a message; by default it is the column.
    """
    return read_times(column, what or f"column {column.name!r}", options or ReadOptions())


def parse_time(text: str, what: str, options: ReadOptions | None = None) -> float:
    """One time, such as the value of --from, in Unix seconds."""
    seconds = float(parse_times(pd.Series([text.strip()]), what, options)[0])
    if np.isnan(seconds):
        raise InputError(f"{what} needs one definite time, such as 2024-03-20 or 2024-03-20T14:30+01:00")
    return seconds


def stray_times(times: np.ndarray) -> np.ndarray:
    """The few times, such as 1970 or 2036, beyond a gap of over a year and three times the span of the rest."""
    if not len(times) or not np.fmax.reduce(times) - np.fmin.reduce(times) > MAX_DURATION:
        return np.zeros(len(times), dtype=bool)
    known = np.sort(times[np.isfinite(times)])
    few = max(int(STRAY_SHARE * len(known)), len(known) >= 10)
    gaps = np.flatnonzero(np.diff(known) > max(MAX_DURATION, 3 * (known[-1 - few] - known[few])))
    first, last = gaps[gaps < few].max(initial=-1) + 1, gaps[gaps >= few].min(initial=len(known) - 1)
    return (times < known[first]) | (times > known[last])


def first_midnight(times: np.ndarray) -> int:
    """The UTC midnight at or before the earliest time that is not stray: the default origin of `trend()`."""
    known = times[np.isfinite(times) & ~stray_times(times)]
    return int(known.min() // DAY * DAY) if known.size else 0
