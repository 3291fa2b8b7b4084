"""The comparison on a board: from the bulletins in a ledger to the value now, and to the node's own habits."""

import math
import struct
from collections import namedtuple

from ..arrays import HUGE
from ..compare.findings import finding, has_sound_past, usual_noise
from ..compare.habit import BAD, GOOD, MENDED, OFFSET, Habit, is_lying, rebase
from ..compare.spread import FEWEST_JUDGES, median
from ..compare.thresholds import GATE
from ..compare.value import Moment, answer, combine
from ..estimate import Now
from ..gossip.bulletin import CLOCKED
from ..model import finite
from ..window import usable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..gossip.bulletin import Bulletin
    from .state import State

    Blocks = dict[str, tuple]  # by origin, the reports of one block

# One channel at one moment, as one node sees it. `apart` is its regressors less the typical ones, and `explained` what
# they add to the value, or None if that is not known. `others` has the same for each other node that is not silent.
# Where regressors differ, `rows` has those of each sound node, followed by its reading.
_Comparison = namedtuple("_Comparison", ("moment", "apart", "explained", "others", "rows"))


def survey(node: "State", sample: "int | None", overdue: bool) -> bool:
    """Set the node's ``now`` and ``troubles`` by the newest block that most have reported, and say whether it did.

    Given a ``sample``, it judges the node's own newest block instead, which is nearly always the same one. That is the
    time of the block's sample, or -1. ``overdue`` says that the node has waited long enough for its peers' readings.
    """
    bulletins = [bulletin for bulletin in node.ledger.bulletins() if bulletin.clock]
    newest = time = node.blocks[0][0] if node.blocks else 0
    if node.blocks and node.clock == CLOCKED:
        newest = _newest(node, bulletins, overdue)
    time = newest if sample is None else time
    blocks = _blocks(node, bulletins, time) if node.blocks else {}
    rows, troubles, others, node.placed = [], [], 0, False
    for c in range(node.layout.p):
        coef = _coef(node, c, time)
        found = _compare(bulletins, blocks, c, coef, node)
        rows.append(_value(node, c, blocks, coef, found))
        troubles.append(_troubles(node, c, bulletins, found.moment))
        others = max(others, len(found.others))
        if sample is not None:
            _judge(node, c, coef, found, sample)
    if time == newest:
        node.troubles = troubles
        node.now = Now(time, *([list(column) for column in zip(*rows)] + [others])) if node.blocks else None
    return time == newest


def _judge(node: "State", c: int, coef: "list[float] | None", found: _Comparison, sample: int) -> None:
    """Judge the node's newest reading in one channel, and mark its sample."""
    from ..compare.judge import judge

    block, habit, explained = node.blocks[0], node.habits[c], found.explained
    reading, age = block[1 + c], block[c - node.layout.p]
    _learn_slopes(node, c, coef, found)
    # Baselines that were learned against different peers would not fit together.
    if reading == reading and not age and explained is not None and not node.rushed:
        mark = judge(habit, block[0], reading, explained, found.moment, node.resolution[c])
        if mark == MENDED:
            node.window.mark(c, 0, node.blocks[1][0] - 1, BAD)
        node.window.mark(c, habit.since if is_lying(habit) else sample, sample, GOOD if mark == MENDED else mark)
        if mark != BAD or node.lessons[c][1] is None:
            node.lessons[c] = (node.lessons[c][0], explained, node.lessons[c][2])


def _value(node: "State", c: int, blocks: "Blocks", coef: "list[float] | None", found: _Comparison) -> list:
    """One channel's value at the node, its two errors, and what it rests on."""
    explained = found.explained
    if explained and node.name in blocks and _is_far(node.habits[c], blocks[node.name][1 + c], found, 0.0):
        known = found.others + [node.lessons[c][1] or 0.0]  # the fault may lie in a measured regressor
        explained = max(min(known), min(explained, max(known)))
    value, stderr, noise = answer(found.moment, explained or 0.0)
    if explained is None:  # until θ is known, this node may stand anywhere among the others
        value, stderr = math.nan if coef else value, math.sqrt(stderr**2 + found.moment.scatter**2)
    return [finite(x) if value == value else None for x in (value, stderr, noise)] + [found.moment.support]


def _troubles(node: "State", c: int, bulletins: "list[Bulletin]", moment: Moment) -> "dict[str, tuple]":
    """The finding of each habit that does not simply agree, and the first sign of a fault or start of a silence."""
    node.usual[c], troubles = usual_noise(moment.habits), {}
    for bulletin, habit in zip(bulletins, moment.habits):
        found = finding(habit, node.usual[c], moment.quantity)
        if found != ("agrees",):
            since = habit.since if habit.verdict >= OFFSET else found == ("missing",) and habit.heard or None
            troubles[bulletin.origin] = (found, since)
    return troubles


def _learn_slopes(node: "State", channel: int, coef: "list[float] | None", found: _Comparison) -> None:
    """Learn how nodes differ by their regressors (1)."""
    (before, trusted, equations), habit = node.lessons[channel], node.habits[channel]
    if coef and len(found.rows) >= FEWEST_JUDGES and not node.rushed:
        from .contrast import contrasted

        equations = contrasted(found.rows, found.moment.wander, equations, coef, node.dtype)
    shift = _dot(found.apart, coef) - _dot(found.apart, before) if coef and before else 0.0
    if shift and habit.verdict < OFFSET and _is_far(habit, node.blocks[0][1 + channel], found, shift):
        coef = before  # the glitch may be in a regressor, and so in the shift
    elif shift:
        rebase(habit, shift)
    node.lessons[channel] = (coef, trusted, equations)


def _is_far(habit: Habit, reading: float, found: _Comparison, shift: float) -> bool:
    """Whether the node's own reading is a glitch, once its baseline has moved by ``shift``."""
    moment = found.moment
    usual = habit.baseline - moment.level - shift if habit.age else 0.0
    return abs(reading - found.explained - usual - moment.value) > GATE * max(moment.scatter, moment.wander)


def _newest(node: "State", bulletins: "list[Bulletin]", overdue: bool) -> int:
    """The time of the newest block that most nodes have reported. It is never older than the node's own last two.

    The first reading of a block may be a glitch, so the block before stands until the node's own is ``overdue``.
    """
    time, before = node.blocks[0][0], node.blocks[1][0]
    times, end = (min(2 * time - before, 0xFFFFFFFF), time, before), 1 + node.layout.block_size
    stamps = [b.report[1:5] for b in bulletins] + [b.report[end : end + 4] for b in bulletins if before < time]
    counts = [stamps.count(struct.pack("<I", t)) for t in times]
    return [t for t, count in zip(times, counts) if 2 * count > max(counts) or (overdue and t == time)][0]


def _blocks(node: "State", bulletins: "list[Bulletin]", time: int) -> "Blocks":
    """The reports of the block at ``time``. Of a node with no common clock its newest is taken, while it is fresh."""
    found, layout = {}, node.layout
    for bulletin in bulletins:
        block = bulletin.block(layout, 0)
        if node.clock != CLOCKED or bulletin.clock != CLOCKED:
            if node.ledger.entries[bulletin.origin].age <= 2 * node.patience:
                found[bulletin.origin] = block
        elif block[0] == time or (block := bulletin.block(layout, 1))[0] == time:
            found[bulletin.origin] = block
    return found


def _coef(node: "State", channel: int, time: int) -> "list[float] | None":
    hint = node.hint(node.layout.regressors_of(channel)[0], time) if node.layout.carried else None
    equations = node.lessons[channel][2]
    if not hint or equations is None:
        return hint and hint.coef.tolist()
    from .contrast import slopes

    return slopes(equations, hint.coef)


def _dot(a: "list[float]", b: "list[float]") -> float:
    return sum([x * y for x, y in zip(a, b)])


def _apart(blocks: "Blocks", channel: int, node: "State") -> "dict[str, list[float]] | None":
    """Each node's regressors less the typical ones, of the nodes that have them. None if all are alike."""
    if not node.layout.carried:
        return None
    columns = [1 + node.layout.p + j for j in node.layout.regressors_of(channel)[1]]
    rows = {name: usable([block[j] for j in columns]) for name, block in blocks.items()}
    known = [row for row in rows.values() if not math.isnan(sum(row))]
    if all([row == known[0] for row in known]):
        return None
    typical = [median(list(column)) for column in zip(*known)]
    return {name: [x - y for x, y in zip(row, typical)] for name, row in rows.items() if not math.isnan(sum(row))}


def _compare(
    bulletins: "list[Bulletin]", blocks: "Blocks", channel: int, coef: "list[float] | None", node: "State"
) -> _Comparison:
    """The moment of the readings in ``blocks``, less what their regressors explain (1)."""
    apart, layout = _apart(blocks, channel, node), node.layout
    placed = apart if coef else None  # θ matters only where regressors differ
    node.placed = node.placed or apart is not None
    readings: list[float | None] = []
    habits, ages, others, rows = [], [], [], []
    for bulletin in bulletins:
        name, habit = bulletin.origin, bulletin.habit(layout, channel)
        block = blocks.get(name) if placed is None or name in placed else None
        x, explained = block[1 + channel] if block else math.nan, 0.0
        if placed and block:
            explained = _dot(placed[name], coef or [])
            x -= explained
        habits.append(habit)
        ages.append(block[channel - layout.p] if block else 0)
        if not -HUGE < x < HUGE:
            readings.append(None)
            continue
        readings.append(x)
        if name != node.name:
            others.append(explained)
        if placed and block and not ages[-1] and has_sound_past(habit):
            rows.append(placed[name] + [block[1 + channel]])
    own = placed.get(node.name) if placed else None
    explained_here = 0.0 if apart is None else _dot(own, coef or []) if own else None
    moment = combine(habits, readings, ages if any(ages) else None, node.quantities[channel])
    return _Comparison(moment, own or [], explained_here, others, rows)
