"""Spectra as tables: with or without a header, under title lines, and with any usual separator and decimal mark."""

import re
from pathlib import Path

import numpy as np

from gossipfit.counts.spectra.spectrum import Spectrum
from gossipfit.errors import InputError
from gossipfit.logs.grid import read_grid
from gossipfit.logs.options import ReadOptions

Row = tuple[int, list[str]]  # line number, cells

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_LIVE_TIME = re.compile(r"\W*(?:live|measurement)[ _]?time\W*(?:s|secs?|seconds)?\W+(\d+(?:[.,]\d+)?) ?s?\W*", re.I)
_TIME_IN_NAME = re.compile(r"_(\d+)s(?: ?\(\d+\))?$")  # a second download is named `..._300s (1)`
_ROLES = {"energy": r"energ|[km]ev", "channel": r"^(ch|bin)|channel", "counts": r"count|^data$|^cts|impuls"}


def read_csv(path: Path) -> Spectrum:
    """Counts, with an energy (the channel's lower edge) or a channel number beside them if the file has one."""
    rows = _rows(path)
    first = next((k for k, (_, cells) in enumerate(rows) if _NUMBER.fullmatch(cells[0])), None)
    if first is None:
        raise InputError(f"{path} has no rows of numbers")
    above, body = [cells for _, cells in rows[:first]], rows[first:]
    width = len(body[0][1])
    for line, cells in body:
        if len(cells) != width:
            raise InputError(f"{path}, line {line}: {len(cells)} fields, but line {body[0][0]} has {width}")
    header = _header(path, above, width)
    roles = _named_roles(path, header) if header and width > 1 else _unnamed_roles(path, body)
    _refuse_thousands(path, body, roles["counts"])
    columns = {role: _numbers(path, body, column) for role, column in roles.items()}
    if "channel" in columns and len(gaps := np.flatnonzero(np.diff(columns["channel"]) != 1)):
        raise InputError(f"{path}, line {body[gaps[0] + 1][0]}: channels must go up by one, with a row for each")
    edges = None
    if "energy" in columns and len(body) > 1:
        energy = columns["energy"] * (1000 if header and "mev" in header[roles["energy"]].lower() else 1)
        edges = np.append(energy, 2 * energy[-1] - energy[-2])
    return Spectrum(path, columns["counts"], edges, _live_time(path, above))


def _rows(path: Path) -> list[Row]:
    """The lines that hold anything, less the empty cells round the table."""
    try:
        grid, _ = read_grid(path, ReadOptions())
    except InputError as error:
        if isinstance(error.__cause__, UnicodeError):  # the reader's advice names an option that `unmix` lacks
            raise InputError(f"{path} is not UTF-8 text. Save it as CSV with the encoding UTF-8.") from error
        raise
    rows: list[Row] = list(zip(grid.index, grid.fillna("").to_numpy().tolist(), strict=True))
    used = {column for _, cells in rows for column, cell in enumerate(cells) if _NUMBER.fullmatch(cell)}
    left = min(used, default=0)
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
        if not any(cells[:left]):
            del cells[:left]
    return [(line, cells) for line, cells in rows if cells and not cells[0].startswith("sep=")]


def _header(path: Path, above: list[list[str]], width: int) -> list[str] | None:
    """Of the two lines above the numbers, the one that names most columns. The other is a title or holds units."""

    def known(cells: list[str]) -> int:
        return sum(any(re.search(word, cell, re.I) for word in _ROLES.values()) for cell in cells)

    lines = [cells for cells in above[-2:] if len(cells) >= width and not _NUMBER.fullmatch(cells[-1])]
    header = max(reversed(lines), key=known, default=[])
    if len(header) > width and known(header) > 1:
        raise InputError(f"{path}: the column {header[width]!r} has no values")
    return header if len(header) == width else None


def _named_roles(path: Path, header: list[str]) -> dict[str, int]:
    """Which column is which, by name. Beside an energy or a channel, one other column is the counts."""
    found = {role: [k for k, name in enumerate(header) if re.search(word, name, re.I)] for role, word in _ROLES.items()}
    found["counts"] = [k for k in found["counts"] if not re.search(r"rate|cps|/ ?s|err|unc", header[k], re.I)]
    found["energy"] = [k for k in found["energy"] if k not in found["counts"]]
    found["channel"] = [k for k in found["channel"] if k not in found["counts"] + found["energy"]]
    if not found["counts"]:
        found["counts"] = [k for k in range(len(header)) if k not in found["energy"] + found["channel"]]
    if any(len(columns) > 1 for columns in found.values()) or not found["counts"]:
        raise InputError(
            f"{path}: cannot tell the columns apart ({', '.join(header[:10])}). "
            "Name one 'counts', and at most one each 'energy' and 'channel'."
        )
    return {role: columns[0] for role, columns in found.items() if columns}


def _unnamed_roles(path: Path, body: list[Row]) -> dict[str, int]:
    """Counts come last. Whole numbers from 0 or 1 before them are channels, as Radiacode's app writes them."""
    width = len(body[0][1])
    if width > 3:
        raise InputError(f"{path} has {width} columns and no header. Name them: channel, energy, counts.")
    if width != 2:
        return {"counts": 0} if width == 1 else {"channel": 0, "energy": 1, "counts": 2}
    first = _numbers(path, body, 0)
    is_channel = first[0] in (0, 1) and np.median(np.diff(first, prepend=first[0] - 1)) == 1
    return {"channel" if is_channel else "energy": 0, "counts": 1}


def _numbers(path: Path, body: list[Row], column: int) -> np.ndarray:
    for line, cells in body:
        if not _NUMBER.fullmatch(cells[column]):
            raise InputError(f"{path}, line {line}: {cells[column][:40]!r} is not a plain number")
    return np.array([float(cells[column].replace(",", ".")) for _, cells in body])


def _refuse_thousands(path: Path, body: list[Row], column: int) -> None:
    """Among whole numbers, 1,234 or 1.234 is more likely a thousand than a fraction."""
    marked = [(line, cells[column]) for line, cells in body if not cells[column].isdigit()]
    if marked and all(_GROUPED.fullmatch(cell) for _, cell in marked):
        line, cell = marked[0]
        raise InputError(f"{path}, line {line}: {cell!r} is ambiguous. Save the counts with no thousands separator.")


def _live_time(path: Path, above: list[list[str]]) -> float | None:
    """Seconds, from a line such as `Live time (s), 300` above the table, or from a name such as `soil_300s.csv`."""
    matches = [*(_LIVE_TIME.fullmatch(" ".join(cells)[:200]) for cells in above), _TIME_IN_NAME.search(path.stem)]
    return next((float(match[1].replace(",", ".")) or None for match in matches if match), None)
