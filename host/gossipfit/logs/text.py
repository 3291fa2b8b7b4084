"""Columns of text, held by Arrow."""

import pandas as pd
import pyarrow as pa

TEXT = pd.StringDtype("pyarrow")


def is_text(column: pd.Series) -> bool:
    """Whether a column of cells is text. Only Parquet gives any that are not."""
    return column.dtype.kind == "O"


def as_text(column: pd.Series) -> pd.Series:
    """A column of cells as text, with "" where it is missing."""
    if is_text(column):
        return column
    return pd.Series(pd.array(pa.array(column).cast(pa.string()), dtype=TEXT), column.index, name=column.name).fillna(
        ""
    )


def joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Tables of cells, one under the other. A column is text unless it has the same kind of type in all."""
    if len(tables) == 1:
        return tables[0].reset_index(drop=True)
    kinds: dict[str, set[str]] = {}
    for table in tables:
        for name, dtype in table.dtypes.items():
            kinds.setdefault(str(name), set()).add("number" if dtype.kind in "iuf" else str(dtype))
    mixed = [name for name, found in kinds.items() if len(found) > 1]
    tables = [table.assign(**{name: as_text(table[name]) for name in mixed if name in table}) for table in tables]
    cells = pd.concat(tables, ignore_index=True)
    gappy = [name for name in cells if is_text(cells[name]) and any(name not in table for table in tables)]
    return cells.fillna(dict.fromkeys(gappy, ""))
