"""Times and durations as users write them, to and from Unix seconds. A time with no zone is UTC."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from gossipfit.errors import InputError
from gossipfit.reading.dates import MAX_SECONDS as MAX_SECONDS
from gossipfit.reading.dates import read_times
from gossipfit.reading.options import ReadOptions

DAY = 86_400
MAX_DURATION = 366 * DAY
STRAY_SHARE = 0.05  # of the times, at each end, that a clock which was unset or wrong may have spoilt

_UNITS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), DAY),
}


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


def parse_duration(text: str) -> int:
    """Whole seconds from a number and a unit, such as 30min."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+)", text.strip().lower())
    if not match or match[2] not in _UNITS:
        raise InputError(f"{text!r} is not a duration. Write a number and one of s, min, h or d, as in 30min.")
    seconds = round(float(match[1]) * _UNITS[match[2]], 6)
    if not seconds.is_integer() or not 1 <= seconds <= MAX_DURATION:
        raise InputError(f"the duration {text!r} must be a whole number of seconds, from 1s to {MAX_DURATION // DAY}d")
    return int(seconds)


def format_time(seconds: float) -> str:
    """Unix seconds as people read them."""
    return f"{datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=float(seconds)):%Y-%m-%d %H:%M:%S} UTC"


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
