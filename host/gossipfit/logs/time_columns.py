"""Find the one, two or six columns that hold a table's times, and join them."""

import re

import pandas as pd

from gossipfit.errors import InputError
from gossipfit.logs.columns import require_columns
from gossipfit.logs.dates import CLOCK, STAMP
from gossipfit.logs.options import ReadOptions

_NAME = re.compile(
    r"_?(?:(?:unix|epoch|date)[ _/]?)?time(?:[ _]?stamp)?(?:[ _]\W?\w{1,3}\W?)?|ts|epoch|unix|date"
    r"|created_at|last_changed",
    re.I,
)
_PARTS = ("year|yyyy", "month", "day", "hours?", "minutes?|min", "seconds?|sec")


def time_text(cells: pd.DataFrame, options: ReadOptions) -> tuple[str, pd.Series] | None:
    """The name for the column of times and its text, or None if the table has no times."""
    if options.time is None:
        names = _found(cells, options)
    else:
        names = [options.time] if options.time in cells else [name.strip() for name in options.time.split(",")]
        require_columns(cells, names)
    if not names:
        return None
    name = names[0] if len(names) == 1 or "time" in cells and "time" not in names else "time"
    if len(names) == 1:
        names = _with_partner(cells, names[0])
        name = options.time or names[-1]
    if len(names) > 6:
        raise InputError("--time takes one column, a date and a time, or year, month, day, hour, minute and second")
    text = cells[names[0]]
    if len(names) == 2:
        text = text.str.replace(r"[ T]00:00:00$", "", regex=True)  # as a workbook gives a date
    for joint, part in zip(" " if len(names) == 2 else "-- ::", names[1:], strict=False):
        text = (text + joint + cells[part]).where((text != "") & (cells[part] != ""), "")
    return name, (text + ":00").where(text != "", "") if len(names) == 4 else text


def _found(cells: pd.DataFrame, options: ReadOptions) -> list[str]:
    free = [name for name in cells.columns if name != options.node]
    stamps = [
        name for name in free if _holds(cells[name], STAMP) and not _holds(cells[name], rf"{CLOCK}|[\d., ]{{1,7}}")
    ]
    named = [name for name in free if _NAME.fullmatch(name)]
    counted = r"(?:\d{10}(?:\d{3}){0,3}|4\d{4})(?:[.,]\d+)?|\d{8}[T_]\d{6}Z?"
    likely = [name for name in named if name in stamps or options.time_format or _holds(cells[name], counted)]
    if likely or len(stamps) == 1:
        return (likely or stamps)[:1]
    parts = []
    for part in _PARTS:
        if not (matches := [name for name in free if re.fullmatch(part, name, re.I)]):
            break
        parts.append(matches[0])
    return parts if len(parts) >= 3 else []


def _with_partner(cells: pd.DataFrame, name: str) -> list[str]:
    """A date and the time of day beside it. Either alone would put a whole day's rows at midnight, or on no day."""
    at = list(cells.columns).index(name)
    for other in [
        *cells.columns[at + 1 : at + 2],
        *cells.columns[max(at - 1, 0) : at],
        *filter(_NAME.fullmatch, cells.columns),
    ]:
        for date, clock in ((name, other), (other, name)):
            if date != clock and _holds(cells[clock], CLOCK) and _holds(cells[date], STAMP):
                sample = cells[date].iloc[:200]
                if not (sample.str.contains(":") & ~sample.str.endswith("00:00:00")).any():
                    return [date, clock]
    return [name]


def _holds(column: pd.Series, pattern: str) -> bool:
    sample = column.iloc[:200]
    matches = sample[sample != ""].str.upper().str.fullmatch(f"(?:{pattern})")
    return bool(2 * matches.sum() > len(matches))
