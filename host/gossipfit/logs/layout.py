"""Find the header and the rows of data in a grid of text, and count the rows that are neither."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from gossipfit.errors import InputError
from gossipfit.logs.columns import listed
from gossipfit.logs.dates import STAMP
from gossipfit.logs.options import ReadOptions
from gossipfit.logs.values import MISSING_WORDS

HEAD = 300  # rows in which the header is looked for

_VALUE = rf"[-+−]?[.,]?\d[\d.,:'’ {chr(0xA0)}{chr(0x202F)}]*(?:E[-+]?\d+| ?[AP]M| ?%| ?°[CF])?|{STAMP}"
_UNIT = re.compile(r"[\[(].*[\])]|.*[°%/].*|-|deg ?[cf]|[cfkvsm]|[hk]?pa|pp[mb]|lux|mv|utc|units?|", re.I)
_INFLUX = ["", "result", "table"]
_SUMMARY = r"(?:grand )?totals?:?|sum:?|average:?|mean:?"


def find_table(
    path: Path, grid: pd.DataFrame, separator: str | None, options: ReadOptions, skipped: Counter[str]
) -> pd.DataFrame:
    """The rows of data under their column names. Other rows are counted in `skipped`."""
    grid = _without(grid, _filled(grid).sum(axis=1) == 0, "empty", skipped)
    if grid.empty:
        raise InputError(f"{path} is empty")
    # InfluxDB starts each table with a header of its own.
    if _starts_with(grid, _INFLUX).any() and not options.columns:
        grid = _without(grid, _comments(grid), "comment", skipped)
        edges = [*np.flatnonzero(_starts_with(grid, _INFLUX)), len(grid)]
        parts = [grid.iloc[first:last] for first, last in zip(edges, edges[1:], strict=False) if last > first + 1]
        tables = [_named(path, part.iloc[1:], list(part.iloc[0].dropna()), options, skipped) for part in parts]
        return pd.concat(tables).fillna("") if tables else pd.DataFrame()
    return _one_table(path, grid, separator, options, skipped)


def _one_table(
    path: Path, grid: pd.DataFrame, separator: str | None, options: ReadOptions, skipped: Counter[str]
) -> pd.DataFrame:
    comments = _comments(grid)
    remarks, grid = grid[comments], grid[~comments]
    head = grid.iloc[:HEAD].fillna("")
    values = head.apply(_is_value).to_numpy(bool)
    blank = head.apply(lambda cells: cells.str.lower().isin(MISSING_WORDS) | cells.isin(options.missing))
    words = ~values & ~blank.to_numpy(bool)
    rows = np.flatnonzero(values.any(axis=1))
    rows = rows[len(rows) // 2 :]
    numeric = values[rows].sum(axis=0) > words[rows].sum(axis=0)
    if grid.empty or (not numeric.any() and len(grid) == 1):
        raise InputError(f"{path} has a header but no rows")
    at = _header_row(head, values[:, numeric], words[:, numeric])
    header = [] if at is None else list(grid.iloc[at].dropna())
    if at is None and len(above := remarks[remarks.index < grid.index[0]]):
        last = list(above.iloc[-1].dropna())
        last = [last[0].lstrip("#/ "), *last[1:]][int(separator == " " and last[0] == "#") :]
        if len(last) == grid.iloc[0].count():
            header, remarks = last, remarks.drop(above.index[-1])
    skipped.update({"comment": len(remarks), "title": at or 0})
    body = grid if at is None else grid.iloc[at + 1 :]
    if header:
        body = _without(body, _starts_with(body, header), "repeated header", skipped)
    if numeric.any():
        body = _without(body, _wordy(body, body.columns[numeric], options), "unit or text", skipped)
    summary = body[0].iloc[-3:].str.fullmatch(_SUMMARY, case=False, na=False).reindex(body.index, fill_value=False)
    body = _without(body, summary.to_numpy(bool), "summary", skipped)
    if separator == "\t" and len(header) == 1 and len(body) and len(header[0].split()) == body.iloc[0].count():
        header = header[0].split()
    return _named(path, body, list(options.columns) or header, options, skipped)


def _header_row(head: pd.DataFrame, values: np.ndarray, words: np.ndarray) -> int | None:
    """Of the rows above the data, the fullest that has words where the data have values."""
    if not values.size:
        return 0
    if head.iloc[0, 0] == "TOA5":
        return 1
    filled = _filled(head).sum(axis=1)
    usual = np.median(filled[len(filled) // 2 :])
    solid = np.flatnonzero(~words.any(axis=1) & (2 * values.sum(axis=1) > values.shape[1]) & (filled >= usual))
    above = range(solid[0] if len(solid) else len(head))

    def merit(row: int) -> tuple[int, int, bool, int]:
        units = all(_UNIT.fullmatch(cell) for cell in head.iloc[row, 1:])
        # Two cells are as likely a "key, value" line above the header as units below it.
        return filled[row], words[row].sum(), not units, row if usual <= 2 else -row

    return max((row for row in above if words[row, 0] or words[row].mean() > 0.5), key=merit, default=None)


def _named(
    path: Path, body: pd.DataFrame, header: list[str], options: ReadOptions, skipped: Counter[str]
) -> pd.DataFrame:
    """The rows that fit the header. A few that do not are torn lines; many mean that the header is wrong."""
    if body.empty:
        raise InputError(f"{path} has a header but no rows")
    filled = _filled(body)
    needs = filled.shape[1] - filled[:, ::-1].argmax(axis=1)
    if not header:
        raise InputError(f"{path} has no header. Name the columns, {needs.max()} in all, with --columns NAME,NAME,...")
    long = needs > len(header)
    if long.sum() > len(body) // 100:
        raise InputError(
            f"{path}, line {body.index[long][0]}: {needs[long][0]} fields, but the header has {len(header)}. Name "
            "every column with --columns NAME,NAME,... or, if the row is split in the wrong places, give --separator."
        )
    named = max((position for position, name in enumerate(header, 1) if name), default=0)
    lengths = body.notna().to_numpy().sum(axis=1)
    short = (lengths < named) & (not options.pad_rows)
    if short.all() or short[:-1].sum() > len(body) // 10:
        raise InputError(
            f"{path}, line {body.index[short][0]}: {lengths[short][0]} fields, but the header has {named}. If such "
            "rows lack their last fields, give --pad-rows; or else name the columns with --columns."
        )
    skipped.update({"overlong": int(long.sum()), "incomplete": int(short.sum())})
    used = [k for k, name in enumerate(header) if name or (k < filled.shape[1] and filled[:, k].any())]
    names = [" ".join(header[k].split()) or f"column {k + 1}" for k in used]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path} has more than one column named {listed(repeated)}. Rename them with --columns.")
    return body[~long & ~short].reindex(columns=used).astype(body[0].dtype).fillna("").set_axis(names, axis=1)


def _comments(grid: pd.DataFrame) -> np.ndarray:
    """Rows that start with # or //, apart from those of a node with a name such as #3."""
    marked = grid[0].str.startswith(("#", "//"), na=False).to_numpy(bool, copy=True)
    if marked.any() and grid.shape[1] > 1:
        rows = grid[marked].fillna("")
        has_value = rows.iloc[:, 1:].apply(_is_value).to_numpy(bool).any(axis=1)
        marked[marked] = ~(rows[0].str.fullmatch(r"#[\w/]+").to_numpy(bool) & has_value)
    return marked


def _wordy(body: pd.DataFrame, numeric: pd.Index, options: ReadOptions) -> np.ndarray:
    """Rows with no value where values belong. A row that only says its readings are missing is still data."""
    found = np.ones(len(body), bool)
    for column in numeric[::-1]:  # times, the slowest to match, usually come first
        found[found] = ~_is_value(body[column][found]).to_numpy(bool)
    rows = body[found]
    absent = [rows[column].str.lower().isin(MISSING_WORDS) | rows[column].isin(options.missing) for column in numeric]
    found[found] = ~np.all(absent, axis=0)
    return found


def _starts_with(grid: pd.DataFrame, cells: list[str]) -> np.ndarray:
    found = np.full(len(grid), len(cells) <= grid.shape[1])
    for column, cell in zip(grid.columns, cells, strict=False):
        found[found] = (grid[column][found].str.lstrip("\ufeff").fillna("") == cell).to_numpy(bool)
    return found


def _is_value(cells: pd.Series) -> pd.Series:
    return cells.str.upper().str.fullmatch(f"(?:{_VALUE})", na=False)


def _filled(grid: pd.DataFrame) -> np.ndarray:
    return (grid != "").to_numpy(bool, na_value=False)


def _without(grid: pd.DataFrame, rows: np.ndarray, reason: str, skipped: Counter[str]) -> pd.DataFrame:
    skipped[reason] += int(rows.sum())
    return grid[~rows] if rows.any() else grid
