"""One file as a grid of text: "" is an empty cell, NA is past the end of a row, and the index counts from line 1."""

import csv
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from gossipfit.errors import InputError
from gossipfit.logs.columns import listed
from gossipfit.logs.options import ReadOptions

MAX_BYTES = 2**29
MAX_CELLS = 100_000_000
MAX_COLUMNS = 10_000
TEXT = pd.StringDtype("pyarrow")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}

_ROW = pa.large_list(pa.large_string())


def read_grid(path: Path, options: ReadOptions) -> tuple[pd.DataFrame, str | None]:
    """The cells of a workbook or a text file, and the text's separator."""
    if path.suffix.lower() in WORKBOOKS:
        return _stripped(_workbook(path, options.sheet)), None
    try:
        with path.open(encoding=options.encoding, newline="") as file:
            head = list(islice(file, 300))
            if "\0" in "".join(head[:1]):
                raise UnicodeError
            head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
            separator = SEPARATORS[options.separator] if options.separator else _separator(head)
            return _stripped(_split(path, chain(head, file), separator)), separator
    except UnicodeError as error:
        name = "UTF-8" if options.encoding == ReadOptions.encoding else options.encoding
        raise InputError(f"{path} is not {name} text. Name its encoding, as in --encoding cp1252 or utf-16.") from error
    except LookupError as error:
        raise InputError(f"--encoding {options.encoding!r} is not a known text encoding") from error


def read_parquet(path: Path, names: Sequence[str] = ()) -> pd.DataFrame:
    """A Parquet file's columns as text, so that they take the same way as any other file's. `names` rename them."""
    import pyarrow.parquet as pq

    try:
        about = pq.read_metadata(path)
        check_size(str(path), about.num_rows, about.num_columns)
        frame = pd.read_parquet(path)
        frame = frame.reset_index(drop=not any(frame.index.names) and frame.index.dtype.kind != "M")
        text = {str(name): pd.array(pa.array(cells).cast(pa.string()), dtype=TEXT) for name, cells in frame.items()}
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"{path} cannot be read as a Parquet table of numbers, text and times: {error}") from error
    if names and not len(names) == len(set(names)) == len(text):
        raise InputError(f"{path} has the columns {listed(list(text))}, so --columns needs {len(text)} different names")
    return pd.DataFrame(text).fillna("").set_axis(list(names or text), axis=1)


def check_size(what: str, rows: int, columns: int) -> None:
    """Refuse a table past the limits before it fills the memory."""
    if columns > MAX_COLUMNS:
        raise InputError(f"{what} has {columns} columns; the limit is {MAX_COLUMNS}")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{what} has more than the limit of {MAX_CELLS:,} cells")


def _separator(head: list[str]) -> str:
    """The mark that most rows hold. Of several, the first that a line of names holds too."""
    lines = [re.sub(r'"[^"]*"', lambda cell: re.sub(r"[\t;|, ]", "_", cell[0]), line[:5000]) for line in head]
    lines = [line.strip(" \r\n") for line in lines if re.search(r"\w", line) and not line.startswith("#")]
    rows = lines[len(lines) // 2 :]
    marks = [mark for mark in "\t;|," if 2 * sum(mark in row for row in rows) > len(rows)]
    names = [line for line in lines if not re.search(r"(^|[\t;|, ])[-+]?\d[\d.]*($|[\t;|, ])", line)]
    if marks:
        return next((mark for mark in marks if any(mark in line for line in names)), marks[0])
    if 2 * sum(" " in row for row in rows) > len(rows):
        return " "
    return next((mark for mark in "\t;|" if lines and mark in lines[0]), ",")


def _split(path: Path, lines: Iterator[str], separator: str) -> pd.DataFrame:
    """The csv module splits the rows, because pandas pads a short row in silence."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    parts, count, width = [], 0, 1
    try:
        while rows := list(islice(reader, 200)):
            count, width = count + len(rows), max(width, *map(len, rows))
            check_size(str(path), count, width)
            parts.append(pa.array(rows, _ROW))
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: not valid CSV ({error}). Check the quotes.") from error
    grid = _columns(pa.chunked_array(parts, _ROW).combine_chunks(), width)
    if reader.line_num > count:
        _refuse_open_quote(path, grid, separator)
    return grid


def _columns(rows: pa.LargeListArray, width: int) -> pd.DataFrame:
    """Rows of any lengths as columns."""
    offsets = rows.offsets.to_numpy()
    places = (pa.array(offsets[:-1] + k, mask=offsets[:-1] + k >= offsets[1:]) for k in range(width))
    return pd.DataFrame({k: pd.array(rows.values.take(place), dtype=TEXT) for k, place in enumerate(places)})


def _refuse_open_quote(path: Path, grid: pd.DataFrame, separator: str) -> None:
    """A cell may run over lines, but one that holds whole rows comes of a quote that was never closed."""
    row = rf"[\r\n][^\r\n]*(\d\{separator}|\{separator}-?\d)".replace("(", "(?:")
    for _, cells in grid.items():
        if len(found := cells.index[cells.str.contains(row, na=False)]):
            raise InputError(f"{path}, line {found[0] + 1}: a cell runs on over the next rows. Check the quotes.")


def _workbook(path: Path, sheet: str | None) -> pd.DataFrame:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES >> 20} MiB")
        with pd.ExcelFile(path, engine="calamine") as book:
            names = [str(name) for name in book.sheet_names]
            if sheet is not None and sheet not in names:
                raise InputError(f"{path} has no sheet {sheet!r}. Give --sheet one of {listed(names)}.")
            chosen = names if sheet is None else [sheet]
            sheets = pd.read_excel(book, list(chosen), header=None, dtype=object, na_filter=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from error
    filled = {str(name): cells for name, cells in sheets.items() if not cells.empty}
    if len(filled) > 1:
        raise InputError(f"{path} has the sheets {listed(list(filled))}. Choose one with --sheet.")
    return next(iter(filled.values()), pd.DataFrame()).astype(TEXT).fillna("")


def _stripped(grid: pd.DataFrame) -> pd.DataFrame:
    """Cells less their padding, and less the commas that a second save adds to the rows of a semicolon file."""
    grid = pd.DataFrame({column: cells.str.strip() for column, cells in grid.items()})
    for column in grid.columns[-1:]:
        grid[column] = grid[column].str.rstrip(",")
    return grid.set_axis(grid.index + 1)
