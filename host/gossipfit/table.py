"""Read clean CSV files into a table. Whatever could be read in two ways is refused, with the cause."""

import csv
import difflib
import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gossipfit.errors import InputError
from gossipfit.times import parse_times as parse_times

MAX_FILE_BYTES = 2**30
MAX_COLUMNS = 10_000
MISSING_WORDS = ("", "NaN", "nan", "NAN", "-nan", "NA", "N/A", "n/a", "null", "NULL", "None")

_SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "vertical bars"}

FilePath = str | os.PathLike[str]


def read_table(
    paths: FilePath | Sequence[FilePath], missing: Collection[str] = (), text: Collection[str] = ()
) -> pd.DataFrame:
    """Read one or more comma-separated UTF-8 files that have the same columns.

    A column becomes float when all its cells are numbers or missing, and otherwise stays text. `missing`
    adds to MISSING_WORDS. Columns named in `text` are labels: "01", "1" and "NA" stay three different
    names, and only an empty cell is missing.
    """
    files = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if len({path.resolve() for path in files}) < len(files):
        raise InputError("the same file is given twice, which would count its rows twice")
    tables = [_read_cells(path) for path in files]
    for path, table in zip(files, tables, strict=True):
        if odd := sorted(set(table.columns) ^ set(tables[0].columns)):
            raise InputError(f"{files[0]} and {path} have different columns: only one of them has {_listed(odd)}")
    cells = pd.concat(tables, ignore_index=True)
    return pd.DataFrame(
        {name: column.mask(column == "") if name in text else _typed(column, missing) for name, column in cells.items()}
    )


def require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    """Raise InputError, with a suggestion, for the first of `names` that is not exactly one column."""
    columns = [str(column) for column in frame.columns]
    for name in names:
        if columns.count(name) > 1:
            raise InputError(f"more than one column is named {name!r}")
        if name not in frame.columns:
            folded = {column.casefold(): column for column in columns}
            close = difflib.get_close_matches(str(name).casefold(), folded, n=1)
            advice = f"Did you mean {folded[close[0]]!r}?" if close else f"The columns are {_listed(columns)}."
            raise InputError(f"there is no column {name!r}. {advice}")


def numbers(column: pd.Series) -> np.ndarray:
    """A column as floats, NaN where it is missing or infinite. Text is refused, quoting the first such cell."""
    if column.dtype.kind in "mMc":
        raise InputError(f"column {column.name!r} holds {column.dtype} values, not real numbers")
    values = pd.to_numeric(column, errors="coerce")
    bad = column[values.isna() & column.notna()]
    if len(bad):
        cell = str(bad.iloc[0])[:60]
        advice = "Write decimals with a point" if "," in cell else "If that means no reading, name it with --missing"
        raise InputError(f"column {column.name!r} must hold numbers, but has {cell!r} ({len(bad)} in all). {advice}.")
    floats = values.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(floats), floats, np.nan)


def is_words(column: pd.Series) -> bool:
    """Whether a column is plainly labels. Numbers spoilt by a stray word, a unit or a decimal comma are not."""
    cells = column.dropna()
    return column.dtype.kind == "O" and not cells.astype(str).str.match(r"[-+<>]?[.,]?\d").any()


def mask_codes(values: pd.Series, missing: Collection[str]) -> pd.Series:
    """Numbers with each code in `missing` made NaN. A code matches by value, so -200 is also -200.0."""
    return values.mask(values.isin(pd.to_numeric(pd.Series(list(missing), dtype=object), errors="coerce")))


def _read_cells(path: Path) -> pd.DataFrame:
    """One file's cells, as text. The csv module splits the rows because pandas pads a short row in silence."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, rows = _split(path, file)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV with the encoding UTF-8.") from error
    return pd.DataFrame(rows, columns=header, dtype=object)


def _split(path: Path, lines: Iterable[str]) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, every one as long as the header. Blank lines hold nothing and are passed over."""
    reader = csv.reader(lines, strict=True, skipinitialspace=True)
    stripped = ([cell.strip() for cell in row] for row in reader)
    filled = (row for row in stripped if len(row) > 1 or any(row))
    rows = []
    try:
        header = _checked_header(path, next(filled, []))
        for row in filled:
            if len(row) != len(header):
                raise InputError(
                    f"{path}, line {reader.line_num}: {len(row)} fields, but the header has {len(header)}. The first "
                    "line must name every column, and decimals must be written with a point."
                )
            if row == header:
                raise InputError(f"{path}, line {reader.line_num}: the header is repeated. Remove that line.")
            rows.append(row)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: not valid CSV ({error}). Check the quotes.") from error
    if not rows:
        raise InputError(f"{path} has a header but no rows")
    return header, rows


def _checked_header(path: Path, header: list[str]) -> list[str]:
    """The column names. A column with none, such as the index that pandas writes, is named by its position."""
    if not header:
        raise InputError(f"{path} is empty")
    if "\0" in "".join(header):
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV with the encoding UTF-8.")
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{path} has {len(header)} columns; the limit is {MAX_COLUMNS}")
    for separator, word in _SEPARATORS.items():
        if separator in header[0]:
            raise InputError(f"{path} seems to be separated by {word}. Save it with commas between the columns.")
    if pd.to_numeric(pd.Series(header), errors="coerce").notna().all():
        raise InputError(f"{path} starts with numbers. Its first line must name the columns.")
    names = [name or f"column {position}" for position, name in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path} has more than one column named {_listed(repeated)}")
    return names


def _typed(cells: pd.Series, missing: Collection[str]) -> pd.Series:
    """Floats if every cell is a number or missing, else the text."""
    present = cells.mask(cells.isin([*MISSING_WORDS, *missing]))
    try:
        values = pd.to_numeric(present).astype(float)
    except (ValueError, OverflowError):
        return present
    return mask_codes(values, missing)


def _listed(names: Sequence[str], limit: int = 20) -> str:
    return ", ".join(repr(name) for name in names[:limit]) + (", ..." if len(names) > limit else "")
