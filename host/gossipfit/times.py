"""Times and durations as users write them, to and from Unix seconds. A time with no zone is UTC."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from gossipfit.errors import InputError

DAY = 86_400
MAX_SECONDS = 2**33  # the year 2242; a larger number is far more likely to be milliseconds
MAX_DURATION = 366 * DAY

_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|[+-]\d\d(?::?\d\d)?)?)?"
_ZONED = r".{16,}(?:Z|[+-]\d\d(?::?\d\d)?)"
_UNITS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), DAY),
}


def parse_times(column: pd.Series, what: str | None = None) -> np.ndarray:
    """Unix seconds, as floats with NaN where missing, from datetimes, ISO 8601 text or numbers.

    `what` names the source in a message; by default it is the column.
    """
    what = what or f"column {column.name!r}"
    if column.dtype.kind == "M":
        return _seconds(pd.to_datetime(column, utc=True))
    if column.dtype.kind == "m":
        raise InputError(f"{what} holds durations, not times")
    try:
        values = pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan)
    except (ValueError, TypeError, OverflowError):
        return _from_text(column.astype("string").str.replace(r" ?UTC$", "Z", regex=True), what)
    return _from_numbers(values, what)


def parse_time(text: str, what: str) -> float:
    """One time, such as the value of --from, in Unix seconds."""
    seconds = float(parse_times(pd.Series([text.strip()]), what)[0])
    if np.isnan(seconds):
        raise InputError(f"{what} needs a time, such as 2024-03-20 or 2024-03-20T14:30")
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


def first_midnight(times: np.ndarray) -> int:
    """The UTC midnight at or before the earliest time: the default origin of `trend()`."""
    known = times[np.isfinite(times)]
    return int(known.min() // DAY * DAY) if known.size else 0


def _seconds(stamps: pd.Series) -> np.ndarray:
    return (stamps - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds().to_numpy(dtype=float)


def _from_numbers(values: np.ndarray, what: str) -> np.ndarray:
    known = values[~np.isnan(values)]
    if (huge := known[np.abs(known) >= MAX_SECONDS]).size:
        raise InputError(f"{what} has {huge[0]:.0f}, which is too large for Unix seconds. Is it in milliseconds?")
    month, day = known // 100 % 100, known % 100
    if known.size and np.all((known > 19e6) & (known < 21e6) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)):
        raise InputError(f"{what} has {known[0]:.0f}, which may be a date or Unix seconds. Write dates as 2024-03-20.")
    return values


def _from_text(text: pd.Series, what: str) -> np.ndarray:
    known = text.dropna()
    stamps = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    bad = known[~known.str.fullmatch(_ISO).to_numpy(bool) | stamps[text.notna().to_numpy()].isna().to_numpy()]
    if len(bad):
        cell = bad.iloc[0][:60]
        doubt = ": the day or the month could come first" if re.match(r"\d\d?[/.-]\d\d?[/.-]\d", cell) else ""
        raise InputError(
            f"{what} has {cell!r}, which cannot be read as a time{doubt}. "
            "Write times as 2024-03-20T14:30:00, or as Unix seconds."
        )
    zoned = known.str.fullmatch(_ZONED).to_numpy(bool)
    if zoned.any() and not zoned.all():
        raise InputError(
            f"{what} mixes times with a zone ({known[zoned].iloc[0]!r}) and without ({known[~zoned].iloc[0]!r}), "
            "so their order is in doubt"
        )
    return _seconds(stamps)
