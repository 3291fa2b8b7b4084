"""Read logs as they were saved into one table. Whatever could be read in two ways is refused, with the cause."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from gossipfit.errors import InputError
from gossipfit.files import FilePath
from gossipfit.logs import grid, shapes
from gossipfit.logs.columns import listed
from gossipfit.logs.dates import read_times, refuse_serial_days
from gossipfit.logs.layout import find_table
from gossipfit.logs.options import ReadOptions
from gossipfit.logs.time_columns import time_text
from gossipfit.logs.values import blanked, typed

NO_TIME = "no definite time"


@dataclass(frozen=True)
class Table:
    """A log's rows, and what was passed over on the way."""

    frame: pd.DataFrame  # a column is float if all its cells are numbers or missing, and otherwise text
    time_column: str | None  # given or found; it holds Unix seconds, and is missing only with `keep_untimed`
    skipped: dict[str, int]  # rows, by reason
    node_column: str | None = None


def read_table(paths: FilePath | Sequence[FilePath], options: ReadOptions | None = None) -> Table:
    """Read one or more files that have the same columns."""
    options = options or ReadOptions()
    files = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if lists := [code for code in options.missing if re.fullmatch(r"[-\d.]+(,[-\d.]+){2,}|[-\d.]+,-[\d.]+", code)]:
        raise InputError(f"--missing takes one value, not {lists[0]!r}. Repeat the option for each.")
    if options.node is not None and options.node == options.time:
        raise InputError("--node and --time name the same column")
    skipped: Counter[str] = Counter()
    try:
        cells, semicolons = _joined(files, options, skipped)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or files[0]}: {error.strerror or error}") from error
    cells = shapes.spread(shapes.chosen(cells, options, skipped), options)
    time, seconds = _times(cells, options)
    labels = [name for name in (options.node, *options.text) if name is not None]
    frame = typed(cells.drop(columns=[time] if time in cells else []), labels, options, semicolons)
    if time is not None:
        frame.insert(list(cells.columns).index(time) if time in cells else 0, time, seconds)
        untimed = np.isnan(seconds)
        if untimed.all():
            raise InputError(f"no row has a value for {time!r}")
        if not options.keep_untimed:
            skipped[NO_TIME] += int(untimed.sum())
            frame = frame[~untimed]
        frame = frame.reset_index(drop=True)
    if not options.node_columns:
        return Table(frame, time, dict(+skipped), options.node)
    wanted = [*options.wanted, *options.text, *filter(None, [time])] if options.wanted else []
    frame = shapes.stacked(frame, replace(options, wanted=wanted))
    return Table(frame, time, dict(+skipped), options.node or shapes.NODE)


def _joined(files: list[Path], options: ReadOptions, skipped: Counter[str]) -> tuple[pd.DataFrame, bool]:
    """All the files' cells as text, and whether any is separated by semicolons."""
    if len({path.resolve() for path in files}) < len(files):
        raise InputError("the same file is given twice, which would count its rows twice")
    if sum(path.stat().st_size for path in files) > grid.MAX_BYTES:
        raise InputError(f"the log is larger than the limit of {grid.MAX_BYTES >> 20} MiB. Give a part of it.")
    tables: list[pd.DataFrame] = []
    semicolons, stems = False, len({path.stem for path in files}) == len(files)
    for path in files:
        if path.suffix.lower() in (".parquet", ".pq"):
            table = grid.read_parquet(path, options.columns)
        else:
            cells, separator = grid.read_grid(path, options)
            table = find_table(path, cells, separator, options, skipped)
            semicolons |= separator == ";"
        if table.empty:
            raise InputError(f"{path} has a header but no rows")
        if "file" in (options.node, options.channels) and "file" not in table:
            table["file"] = pd.Series(path.stem if stems else str(path), index=table.index, dtype=grid.TEXT)
        if tables and (odd := sorted(set(table.columns) ^ set(tables[0].columns))):
            raise InputError(f"{files[0]} and {path} have different columns: only one of them has {listed(odd)}")
        tables.append(table)
    return pd.concat(tables, ignore_index=True), semicolons


def _times(cells: pd.DataFrame, options: ReadOptions) -> tuple[str | None, np.ndarray]:
    """The name of the column of times, and its seconds."""
    if (found := time_text(cells, options)) is None:
        return None, np.empty(0)
    name, text = found
    series = pd.factorize(cells[options.node])[0] if options.node in cells else None
    text = blanked(text, options).str.replace(r"^(\d+),(\d{1,2}|\d{4,})$", r"\1.\2", regex=True)
    if options.time_format is None:
        refuse_serial_days(text, f"column {name!r}")
    return name, read_times(text, f"column {name!r}", options, series)
