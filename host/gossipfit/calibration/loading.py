"""Turn wide or long logs into named series, and pick the reference among them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from gossipfit.calibration.series import Series
from gossipfit.errors import InputError
from gossipfit.files import FilePath
from gossipfit.logs.columns import is_words, listed, numbers, require_columns
from gossipfit.logs.options import ReadOptions
from gossipfit.logs.table import read_table

FILE = "file"  # the column in which the reader names each row's file


@dataclass(frozen=True)
class Instruments:
    """A log's instruments by name. Each is a column of readings indexed by time, not yet checked to be numbers."""

    columns: dict[str, pd.Series]
    skipped: dict[str, int]
    long: bool = False  # all come from one column, so they measure the same thing

    def series(self, name: str) -> Series:
        """One instrument's readings."""
        require_columns(pd.DataFrame(columns=list(self.columns)), [name])
        return Series.of(self.columns[name].index.to_numpy(float), numbers(self.columns[name]))

    def numeric(self) -> list[str]:
        """The names of those that hold numbers, even if a stray word spoils them."""
        return [
            name
            for name, column in self.columns.items()
            if 2 * pd.to_numeric(column, errors="coerce").count() > column.count()
        ]


def load(paths: Sequence[FilePath], options: ReadOptions, shared: str | None = None) -> Instruments:
    """The columns of a wide log, or the nodes of a long one. The column `shared`, if there is one, is of no node."""
    value = options.values if options.channels is None else None
    by_file = len(paths) > 1 and options.node is None
    reading = replace(options, values=None if value else options.values, node=FILE if by_file else options.node)
    table = read_table(paths, reading)
    if table.time_column is None:
        raise InputError(f"{paths[0]} has no column of times that can be recognised. Name it with --time.")
    frame = table.frame.set_index(table.time_column)
    require_columns(frame, filter(None, [options.node, value]))
    node = options.node or _label_column(frame.drop(columns=FILE) if by_file else frame)
    if node is None and by_file and _files_are_sensors(frame):
        node = FILE
    if node is None:
        _require_wide(frame)
        return Instruments({name: frame[name] for name in ([value] if value else frame.columns)}, table.skipped)
    values = [value] if value else [str(name) for name in frame.select_dtypes("number") if name != shared]
    if len(values) != 1:
        raise InputError(
            f"column {node!r} names the sensors. Say which column holds their readings with --values: "
            f"{listed([name for name in frame.columns if name not in (node, FILE)])}"
        )
    columns = {str(name): column for name, column in frame.groupby(node, sort=False)[values[0]]}
    if shared is not None and shared in frame and shared not in (node, values[0]):
        columns[shared] = frame[shared]
    return Instruments(columns, table.skipped, long=True)


def _label_column(frame: pd.DataFrame) -> str | None:
    """The column that names the sensors of a long log: words that take turns, row after row, in order of time."""
    ordered = frame.dropna(axis=1, how="all").sort_index(kind="stable")
    if ordered.select_dtypes("number").count(axis=1).median() < ordered.select_dtypes("number").shape[1] / 2:
        return None  # an export that the reader has spread, with one sensor in each column already
    for name, column in ordered.items():
        if is_words(column) and 1 < column.nunique() < len(column) / 4 and (column != column.shift()).mean() > 0.3:
            return str(name)
    return None


def _files_are_sensors(frame: pd.DataFrame) -> bool:
    """Whether files give different readings of one column over the same period, unlike the parts of one log."""
    for name in frame.select_dtypes("number"):
        rows = pd.DataFrame({"time": frame.index, "value": frame[name].to_numpy(), FILE: frame[FILE].to_numpy()})
        rows = rows.dropna().drop_duplicates(["time", "value"]).sort_values("time", kind="stable")
        if len(rows) > 10 and (rows[FILE] != rows[FILE].shift()).mean() > 0.3:
            return True
    return False


def _require_wide(frame: pd.DataFrame) -> None:
    """Refuse a long log whose sensors are numbered, which would else be averaged into one."""
    for name, column in frame.select_dtypes("number").items():
        labels = column.dropna().sort_index(kind="stable")
        counts = labels.value_counts()
        few = 1 < len(counts) < len(labels) / 10 and counts.min() > counts.max() / 4
        if few and (labels % 1 == 0).all() and (labels.diff() != 0).mean() > 0.9:
            raise InputError(f"column {name!r} seems to number the sensors of a long log. Say so with --node {name}.")
