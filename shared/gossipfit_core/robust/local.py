"""The local step, as boards and the host both take it: from one node's window to its flags and its summary."""

from collections import namedtuple

from ..arrays import Array, count, np
from .record import BAD, UNKNOWN
from .summarise import summarise
from .summary import Hint

# `summary` is None if no sample was kept. `kept` and `outlier` are (n,); a sample with a missing reading is neither.
Local = namedtuple("Local", ("summary", "kept", "outlier"))


def local_step(
    table: Array, p: int, marks: Array, hint: "Hint | None", timed: bool, shared: float, start: "Array | None" = None
) -> Local:
    """Trim and summarise a table of ((d+1)·p, n), whose readings are NaN where missing.

    ``marks`` (n,) is what the comparison with the fleet said of each sample. Those that it could not judge are trimmed
    by the formula, at the ``hint``, or else at the node's own fit or ``start``.
    """
    table, complete = _completed(table, p)
    kept = (complete * (marks != BAD)) > 0
    if not count(kept):
        return Local(None, kept, complete)
    point = start if hint is None else hint.coef
    if point is None or count((kept * (marks == UNKNOWN)) > 0):
        from .select import first_guess, select  # a board in a healthy fleet never loads this

        part = np.compress(kept, table, axis=1)
        point = first_guess(part, p) if point is None else point
        chosen = np.zeros(len(kept), dtype=table.dtype)
        chosen[kept] = np.array(select(part, point, hint, timed), dtype=table.dtype)
        kept = (kept * (chosen + (marks != UNKNOWN))) > 0
    summary = summarise(table, kept, point, hint, timed, shared) if count(kept) else None
    return Local(summary, kept, (complete * (kept == 0)) > 0)


def _completed(table: Array, p: int) -> "tuple[Array, Array]":
    """The samples in which no channel is missing.

    A channel that would cost more than two thirds of the samples is given up instead: its rows become zeros.
    """
    seen = [np.isfinite(table[len(table) - p + c, :]) for c in range(p)]
    ranked = sorted([(-count(mask), c) for c, mask in enumerate(seen)])
    complete = seen[ranked[0][1]]
    for _, c in ranked[1:]:
        both = (complete * seen[c]) > 0
        if count(both) * 3 >= -ranked[0][0]:
            complete = both
        else:
            table = table.copy()
            table[c::p, :] = 0
    return table, complete
