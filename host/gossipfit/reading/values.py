"""Columns of text to floats: missing words and codes, decimal commas and thousands marks."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from gossipfit.reading.columns import IN_DOUBT, mask_codes
from gossipfit.reading.options import ReadOptions

MISSING_WORDS = (
    *("", "nan", "-nan", "na", "n/a", "n.a.", "null", "none", "nil", "missing", "unavailable", "unknown", "undefined"),
    *("-", "--", "---", "–", "—", "?", "#n/a", "#div/0!", "#value!", "#num!", "\\n", "<na>", "nat"),
)

_GAP = f"[ '’{chr(0xA0)}{chr(0x202F)}]"
_EITHER = r"[-+]?(?:\d+|[1-9]\d{0,2}[.,]\d{3})"
_OTHER = {".": ",", ",": "."}
_NUMBER = {
    mark: rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:(?:[{other}]|{_GAP})\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    for mark, other in _OTHER.items()
}


def typed(cells: pd.DataFrame, labels: Collection[str], options: ReadOptions, semicolons: bool) -> pd.DataFrame:
    """Each column as floats if all its cells are numbers or missing, and otherwise as text.

    A column such as 1,234 takes its decimal mark from the rest of the table. If that does not settle it, it stays
    text and is refused only when it is used. Beside semicolons 1.234 is in the same doubt.
    """
    present = {str(name): blanked(cells[name], options) for name in cells if name not in labels}
    signed = {name: column.str.replace("−", "-") for name, column in present.items()}
    marks = {name: _marks(column.dropna()) for name, column in signed.items()}
    shown = {found for found in marks.values() if len(found) == 1}
    if options.decimal:
        shown = {"." if options.decimal == "point" else ","}
    frame, in_doubt = {}, []
    for name in cells:
        if name in labels:
            frame[name] = _plain(cells[name].mask(cells[name] == ""))
            continue
        mark = marks[name]
        if len(mark) == 2:
            column = signed[name]
            if len(shown) == 1:
                (mark,) = shown
            elif column.str.contains(",", regex=False).any() or (semicolons and column.str.contains(r"\.").any()):
                mark = ""
                in_doubt.append(name)
            else:
                mark = "."
        frame[name] = mask_codes(_floats(signed[name], mark), options.missing) if mark else _plain(present[name])
    table = pd.DataFrame(frame)
    if in_doubt:
        table.attrs[IN_DOUBT] = in_doubt
    return table


def blanked(cells: pd.Series, options: ReadOptions) -> pd.Series:
    """The cells, with NA for each that means no reading."""
    words = [*MISSING_WORDS, "inf", "-inf", "+inf", *(word.strip().lower() for word in options.missing)]
    return cells.mask(cells.str.lower().isin(words))


def _marks(cells: pd.Series) -> str:
    """The decimal marks with which every cell is a number."""
    if cells.str.fullmatch(_EITHER).all():
        return ".,"
    return next((mark for mark, number in _NUMBER.items() if cells.str.fullmatch(number).all()), "")


def _floats(cells: pd.Series, mark: str) -> pd.Series:
    plain = cells.str.replace(f"[{_OTHER[mark]}]|{_GAP}", "", regex=True).str.replace(",", ".")
    return pd.Series(plain.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan), index=cells.index)


def _plain(cells: pd.Series) -> pd.Series:
    return pd.Series(cells.to_numpy(object, na_value=np.nan), index=cells.index, dtype=object)
