"""Columns of text to floats: missing words and codes, decimal commas and thousands marks."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from gossipfit.errors import InputError
from gossipfit.logs.columns import mask_codes
from gossipfit.logs.options import ReadOptions

MISSING_WORDS = (
    *("", "nan", "-nan", "na", "n/a", "n.a.", "null", "none", "nil", "missing", "unavailable", "unknown", "undefined"),
    *("-", "--", "---", "–", "—", "?", "#n/a", "#div/0!", "#value!", "#num!", "\\n", "<na>", "nat"),
)

_GAP = f"[ '’{chr(0xA0)}{chr(0x202F)}]"
_OTHER = {".": ",", ",": "."}
_WHOLE = {mark: rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:[{other}]|{_GAP})\d{{3}})+)" for mark, other in _OTHER.items()}
_NUMBER = {mark: rf"[-+]?(?:{_WHOLE[mark]}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?" for mark in _OTHER}


def typed(cells: pd.DataFrame, labels: Collection[str], options: ReadOptions, semicolons: bool) -> pd.DataFrame:
    """Each column as floats if all its cells are numbers or missing, and otherwise as text."""
    present = {name: blanked(cells[name], options) for name in cells.columns if name not in labels}
    signed = {name: column.str.replace("−", "-") for name, column in present.items()}
    marks = {name: _marks(column.dropna()) for name, column in signed.items()}
    shown = "".join({found for found in marks.values() if len(found) == 1})
    frame = {}
    for name in cells.columns:
        mark = marks.get(name, "")
        if len(mark) == 2:
            mark = _settled(signed[name], shown, options, semicolons)
        if mark:
            frame[name] = mask_codes(_floats(signed[name], mark), options.missing)
        else:
            frame[name] = _plain(cells[name].mask(cells[name] == "") if name in labels else present[name])
    return pd.DataFrame(frame, index=cells.index)


def _settled(cells: pd.Series, shown: str, options: ReadOptions, semicolons: bool) -> str:
    """The decimal mark of a column such as 1,234, from the marks `shown` by the others; "" if it is not needed.

    1.234 is a decimal unless semicolons or decimal commas put that in doubt, and a thousand only beside both.
    """
    if options.decimal:
        return "." if options.decimal == "point" else ","
    commas, points = (cells[cells.str.contains(mark, regex=False, na=False)] for mark in ",.")
    if shown == "." or (shown == "," and (semicolons or points.empty)):
        return shown
    if commas.empty and (points.empty or "." in shown or not (semicolons or shown)):
        return "."
    if options.wanted and cells.name not in options.wanted and not options.node_columns:
        return ""
    raise InputError(
        f"column {cells.name!r} has {[*commas[:1], *points[:1]][0]!r}, whose mark could set off decimals or thousands. "
        "Give --decimal point or --decimal comma."
    )


def blanked(cells: pd.Series, options: ReadOptions) -> pd.Series:
    """The cells, with NA for each that means no reading."""
    words = [*MISSING_WORDS, "inf", "-inf", "+inf", *(word.strip().lower() for word in options.missing)]
    return cells.mask(cells.str.lower().isin(words))


def _marks(cells: pd.Series) -> str:
    """The decimal marks with which every cell is a number."""
    return "".join(mark for mark, number in _NUMBER.items() if cells.str.fullmatch(number).all())


def _floats(cells: pd.Series, mark: str) -> pd.Series:
    plain = cells.str.replace(f"[{_OTHER[mark]}]|{_GAP}", "", regex=True).str.replace(",", ".")
    return pd.Series(plain.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan), index=cells.index)


def _plain(cells: pd.Series) -> pd.Series:
    return pd.Series(cells.to_numpy(object, na_value=np.nan), index=cells.index, dtype=object)
