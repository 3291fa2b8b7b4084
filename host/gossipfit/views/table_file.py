"""Write a table as CSV or Parquet, whole or not at all, and safe to open in a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gossipfit.errors import InputError
from gossipfit.files import check_output, replacing
from gossipfit.logs.progress import Progress, quiet

SUFFIXES = (".csv", ".parquet")
_WRITTEN = 100_000  # rows of CSV at a time
_FORMULA_STARTS = ("=", "+", "-", "@")


def check_target(path: str | Path, *, overwrite: bool = False, inputs: Iterable[str | Path] = ()) -> None:
    """Raise InputError unless a table may be written at `path`. Call it before long work, to refuse early."""
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"cannot tell how to write {path}: end its name with {' or '.join(SUFFIXES)}")
    check_output(path, overwrite, inputs)


def write_table(
    frame: pd.DataFrame,
    path: str | Path,
    *,
    overwrite: bool = False,
    inputs: Iterable[str | Path] = (),
    progress: Progress = quiet,
) -> None:
    """Write `frame` without its index, in the format of the suffix. None of `inputs` is ever replaced.

    In a CSV file, text that a spreadsheet would run gets a leading apostrophe. Parquet has types, and is exact.
    """
    check_target(path, overwrite=overwrite, inputs=inputs)
    with replacing(Path(path)) as file:
        if Path(path).suffix.lower() == ".csv":  # with CRLF line ends, a cell that holds either character is quoted
            for first in range(0, max(len(frame), 1), _WRITTEN):
                part = _inert_table(frame.iloc[first : first + _WRITTEN])
                part.to_csv(file, index=False, header=not first, lineterminator="\r\n")
                progress("writing", first + len(part), len(frame))
        else:
            _typed_table(frame).to_parquet(file, index=False)


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str) or not cell.lstrip().startswith(_FORMULA_STARTS):
        return cell
    try:
        float(cell)  # "-3.5" in a column of text is a number to a spreadsheet too
    except ValueError:
        return "'" + cell
    return cell


def _inert_table(frame: pd.DataFrame) -> pd.DataFrame:
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        column = frame.iloc[:, position]
        if isinstance(dtype, pd.DatetimeTZDtype) or pd.api.types.infer_dtype(column) == "string":
            codes, found = pd.factorize(column)  # times and labels repeat, so each is spelt once
            safe.isetitem(position, np.array([*(_inert(str(cell)) for cell in found), None], dtype=object)[codes])
        elif dtype.kind in "OU":
            safe.isetitem(position, column.map(_inert).array)
    return safe.rename(columns=_inert)


def _typed_table(frame: pd.DataFrame) -> pd.DataFrame:
    """A Parquet column has one type, so one that mixes numbers and text becomes text."""
    mixed = [name for name in frame if pd.api.types.infer_dtype(frame[name]) in ("mixed", "mixed-integer")]
    return frame.astype(dict.fromkeys(mixed, "string")).rename(columns=str)
