"""The fleet's value now, and the comparison of a node's newest block, from the bulletins in a ledger (1) to (4)."""

import math
from collections import namedtuple

from ..arrays import HUGE, median
from ..estimate import Now
from ..gossip.bulletin import CLOCKED, Bulletin
from ..model import finite
from .constants import STRIKES
from .judge import judge
from .record import BAD, OUTVOTED, UNKNOWN, Record
from .share import deviation, share, standard_error
from .spread import FEWEST_JUDGES
from .standing import is_faulty, is_pooled, is_silent, rebased, was_mended

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .state import State

    Reports = list[tuple[Bulletin, int]]  # the nodes that have reported one block, each with its age for them

# One channel at one moment, as one node sees it. `position` is its place among the nodes behind `moment`. `apart` is
# its regressors less the typical ones, and `explained` what they add to the value, or None if that is not known.
# `others` has the same for each other node that gave a reading. Where regressors differ, `rows` has those of each
# sound node, followed by its reading.
_Comparison = namedtuple("_Comparison", ("moment", "position", "apart", "explained", "others", "rows"))


def judged(node: "State", sample: int) -> "tuple[list[Record], list[tuple], bytearray]":
    """The node's records, lessons and marks after its newest block, whose sample has this time."""
    block, times, p = node.blocks[0], node.window.times, node.layout.p
    reports = _reports(node, block[0] if node.clock == CLOCKED else None)
    sampled = (max(sample, block[0]),) + block[1:]
    records, lessons, marks = [], [], node.window.marks[:]
    for c, (before, trusted, equations) in enumerate(node.lessons):
        coef, old = _coef(node, c, block[0]), node.records[c]
        comparison = _compare(reports, c, coef, node)
        if node.rushed:  # offsets learned against different peers would not fit
            comparison = _Comparison(None, *comparison[1:])
        elif coef and len(comparison.rows) >= FEWEST_JUDGES:
            from .contrast import contrasted

            equations = contrasted(comparison.rows, comparison.moment.usual_noise, equations, coef, node.dtype)
        shift = _dot(comparison.apart, coef) - _dot(comparison.apart, before) if coef and before else 0.0
        record, mark = _judge(rebased(old, shift) if shift else old, comparison, sampled, c, node)
        if shift and mark == BAD and not is_faulty(old):  # the glitch may be in a regressor, and so in the shift
            record, coef = _judge(old, comparison, sampled, c, node)[0], before
        records.append(record)
        lessons.append((coef, trusted if mark == BAD and trusted is not None else comparison.explained, equations))
        found = [(sample, mark)]
        if record.trial and not is_faulty(record):
            from .trial import hindsight

            found += hindsight(record)
        for time, mark in found:
            if time in times:
                marks[times.index(time) * p + c] = mark
        for i in range(len(times) if was_mended(old, record) else 0):
            marks[i * p + c] = BAD if i < len(times) - STRIKES else UNKNOWN
    return records, lessons, marks


def now_of(node: "State", overdue: bool) -> Now:
    """The value at a node. ``overdue`` says that it has waited long enough for its peers' readings of its block."""
    time, reports = _newest(node, overdue)
    rows, others = [], 0
    for c, (_, trusted, _) in enumerate(node.lessons):
        coef = _coef(node, c, time)
        comparison = _compare(reports, c, coef, node)
        moment, explained, others = comparison.moment, comparison.explained, max(others, len(comparison.others))
        own = explained and reports[comparison.position]
        if own and _judge(node.records[c], comparison, own[0].block(node.layout, own[1]), c, node)[1] == BAD:
            # The fault may lie in a measured regressor, which must not carry the value off.
            known = comparison.others + [trusted or 0.0]
            explained = max(min(known), min(explained, max(known)))
        row = [None, None, None, moment and moment.support]
        if moment and moment.support != OUTVOTED and (explained is not None or not coef):
            # Until θ is known, this node may stand anywhere among the others.
            unsure = deviation(moment.readings) if explained is None else 0.0
            value = moment.value + moment.level + (explained or 0.0)
            row[:3] = [value, math.sqrt(standard_error(moment) ** 2 + unsure**2), moment.noise]
        rows.append([finite(x) for x in row[:3]] + row[3:])
    return Now(time, *([[row[i] for row in rows] for i in range(4)] + [others]))


def _reports(node: "State", time: "int | None") -> "Reports":
    """The reports of the block at ``time``. Of a node with no common clock its newest is taken, while it is fresh."""
    found = []
    for bulletin in node.ledger.bulletins():
        timed = time is not None and bulletin.clock == CLOCKED
        for age in range(2 if bulletin.clock else 0):
            block = bulletin.block(node.layout, age)
            if block[0] == time if timed else node.ledger.entries[bulletin.origin].age <= 2 * node.patience:
                found.append((bulletin, age))
                break
    return found


def _newest(node: "State", overdue: bool) -> "tuple[int, Reports]":
    """The newest block that most nodes have reported. It is never older than the node's own last two.

    The first reading of a block may be a glitch, so the block before stands until the node's own is ``overdue``.
    """
    time, before = node.blocks[0][0], node.blocks[1][0]
    if node.clock != CLOCKED:
        return time, _reports(node, None)
    choices = [(t, _reports(node, t)) for t in (2 * time - before, time, before)]
    most = max([len(reports) for _, reports in choices])
    return [(t, reports) for t, reports in choices if 2 * len(reports) > most or (overdue and t == time)][0]


def _coef(node: "State", channel: int, time: int) -> "list[float] | None":
    hint = node.hint(node.layout.regressors_of(channel)[0], time)
    equations = node.lessons[channel][2]
    if not hint or equations is None:
        return hint and hint.coef.tolist()
    from .contrast import slopes

    return slopes(equations, hint.coef)


def _judge(record: Record, comparison: _Comparison, block: tuple, channel: int, node: "State") -> "tuple[Record, int]":
    y, (moment, position, _, explained, _, _) = block[1 + channel], comparison
    known = moment if explained is not None else None
    return judge(record, block[0], y if y == y else None, explained or 0.0, known, position, node.resolution[channel])


def _dot(a: "list[float]", b: "list[float]") -> float:
    return sum([x * y for x, y in zip(a, b)])


def _compare(reports: "Reports", channel: int, coef: "list[float] | None", node: "State") -> _Comparison:
    """(1) for every node that reported. θ matters only where their regressors differ."""
    layout = node.layout
    columns = [1 + layout.p + j for j in layout.regressors_of(channel)[1]]
    values, rows = [], []
    for bulletin, age in reports:
        block = bulletin.block(layout, age)
        values.append(block[1 + channel])
        rows.append([block[j] for j in columns])
    position = ([bulletin.origin for bulletin, _ in reports] + [node.name]).index(node.name)
    known = [k for k, row in enumerate(rows) if not math.isnan(sum(row))]
    alike = all([rows[k] == rows[known[0]] for k in known])
    if alike or not coef:  # a node that lacks its own, as for want of a clock, then needs none
        known, rows = list(range(len(rows))), [[]] * len(rows)
    records = [bulletin.record(layout, channel) for bulletin, _ in reports]  # only now has a board room for them
    typical = [median([rows[k][j] for k in known]) for j in range(len(rows[known[0]]) if known else 0)]
    readings: list = [None] * len(rows)
    apart, explained, others, sound = [], 0.0 if alike else None, [], []
    for k in known:
        own = typical and [x - usual for x, usual in zip(rows[k], typical)]
        share_of = _dot(own, coef or []) if own else 0
        if k == position and (alike or coef):
            apart, explained = own, share_of
        x = values[k] - share_of if own else values[k]
        if abs(x) < HUGE:
            readings[k] = x
            others += [share_of] * (k != position)
            if own and is_pooled(records[k]):
                sound.append(own + [values[k]])
    moment = share(records, readings, len([r for r in records if is_faulty(r) and not is_silent(r)]))
    return _Comparison(moment, position, apart, explained, others, sound)
