"""The fleet's value now, and the comparison of a node's newest block, from the terms in a ledger (1) to (4)."""

import math
from collections import namedtuple

from ..arrays import HUGE, median
from ..layout import Layout
from ..term import CLOCKED, Term
from .judge import judge
from .record import BAD, OUTVOTED, Record, is_faulty, is_silent, rebased
from .share import deviation, share, standard_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..node import Node

    Reports = list[tuple[Term, tuple]]  # the nodes that have reported one block, each with that block

# The value at one node for the block at `time`. `value`, `stderr` and `noise` have an entry for each channel, which is
# None where there is no value to trust. `supports` says what each rests on, and `others` is how many other nodes read.
Now = namedtuple("Now", ("time", "value", "stderr", "noise", "supports", "others"))

# One channel at one moment, as one node sees it. `position` is its place among the nodes behind `moment`. `apart` is
# its regressors less the typical ones, and `explained` what they add to the value, or None if that is not known.
# `others` has the same for each other node that gave a reading.
_Comparison = namedtuple("_Comparison", ("moment", "position", "apart", "explained", "others"))


def blocks_at(terms: "list[Term]", layout: Layout, time: "int | None") -> "Reports":
    """The reports of the block at ``time``. Of a node with no common clock, or with no time, its newest is taken."""
    found = []
    for term in terms:
        for age in range(2 if term.clock else 0):
            block = term.block(layout, age)
            if time is None or term.clock != CLOCKED or block[0] == time:
                found.append((term, block))
                break
    return found


def newest(
    terms: "list[Term]", layout: Layout, own: "list[tuple]", clocked: bool, overdue: bool
) -> "tuple[int, Reports]":
    """The newest block that most nodes have reported, given a node's ``own`` last two. It is never an older one.

    The first reading of a block may be a glitch, so the block before stands until the node's own is ``overdue``.
    """
    if not clocked:
        return own[0][0], blocks_at(terms, layout, None)
    time, before = own[0][0], own[1][0]
    choices = [(t, blocks_at(terms, layout, t)) for t in (2 * time - before, time, before)]
    most = max([len(reports) for _, reports in choices])
    return [(t, reports) for t, reports in choices if 2 * len(reports) > most or (overdue and t == time)][0]


def judged(
    reports: "Reports",
    channel: int,
    coef: "list[float] | None",
    before: "list[float] | None",
    block: tuple,
    node: "Node",
) -> "tuple[Record, int, float | None]":
    """The node's record after its ``block``, the mark of that reading, and what its regressors explained.

    ``before`` is the θ at which the record was last brought up to date.
    """
    comparison, record = _compare(reports, channel, coef, node), node.records[channel]
    if coef and before and any(comparison.apart):
        record = rebased(record, _dot(comparison.apart, coef) - _dot(comparison.apart, before))
    return _judge(record, comparison, block, channel, node) + (comparison.explained,)


def now_of(time: int, reports: "Reports", coefs: list, trusted: list, node: "Node") -> Now:
    """The value at a node. ``trusted`` is what its regressors explained of each channel when it was last sound."""
    rows, others = [], 0
    for c, coef in enumerate(coefs):
        comparison = _compare(reports, c, coef, node)
        moment, explained, others = comparison.moment, comparison.explained, max(others, len(comparison.others))
        if explained and _judge(node.records[c], comparison, reports[comparison.position][1], c, node)[1] == BAD:
            # The fault may lie in a measured regressor, which must not carry the value off.
            known = comparison.others + [trusted[c] or 0.0]
            explained = max(min(known), min(explained, max(known)))
        row = [None, None, None, moment and moment.support]
        if moment and moment.support != OUTVOTED and (explained is not None or not coef):
            # Until θ is known, this node may stand anywhere among the others.
            unsure = deviation(moment.readings) if explained is None else 0.0
            value = moment.value + moment.level + (explained or 0.0)
            row[:3] = [value, math.sqrt(standard_error(moment) ** 2 + unsure**2), moment.noise]
        rows.append(row if row[0] is None or math.isfinite(row[0] + row[1]) else [None] * 4)
    return Now(time, *([[row[i] for row in rows] for i in range(4)] + [others]))


def _judge(record: Record, comparison: _Comparison, block: tuple, channel: int, node: "Node") -> "tuple[Record, int]":
    y, (moment, position, _, explained, _) = block[1 + channel], comparison
    known = moment if explained is not None else None
    return judge(record, block[0], y if y == y else None, explained or 0.0, known, position, node.resolution[channel])


def _dot(a: "list[float]", b: "list[float]") -> float:
    return sum([x * y for x, y in zip(a, b)])


def _compare(reports: "Reports", channel: int, coef: "list[float] | None", node: "Node") -> _Comparison:
    """(1) for every node that reported. θ matters only where their regressors differ."""
    layout = node.layout
    columns = [1 + layout.p + j for j in layout.regressors_of(channel)[1]]
    records = [term.record(layout, channel) for term, _ in reports]
    rows = [[block[j] for j in columns] for _, block in reports]
    position = ([term.origin for term, _ in reports] + [node.name]).index(node.name)
    known = [k for k, row in enumerate(rows) if not math.isnan(sum(row))]
    alike = all([rows[k] == rows[known[0]] for k in known])
    if alike or not coef:  # a node that lacks its own, as for want of a clock, then needs none
        known, rows = list(range(len(rows))), [[]] * len(rows)
    typical = [median([rows[k][j] for k in known]) for j in range(len(rows[known[0]]) if known else 0)]
    readings: list = [None] * len(rows)
    apart, explained, others = [], 0.0 if alike else None, []
    for k in known:
        own = [x - usual for x, usual in zip(rows[k], typical)]
        share_of = _dot(own, coef or [])
        if k == position and (alike or coef):
            apart, explained = own, share_of
        x = reports[k][1][1 + channel] - share_of
        if abs(x) < HUGE:
            readings[k] = x
            others += [share_of] * (k != position)
    moment = share(records, readings, len([r for r in records if is_faulty(r) and not is_silent(r)]))
    return _Comparison(moment, position, apart, explained, others)
