"""The comparison on a board: from the bulletins in a ledger to the value now, and to the node's own habits."""

import math
from collections import namedtuple

from ..arrays import HUGE
from ..compare.findings import has_sound_past
from ..compare.habit import BAD, GOOD, MENDED, OFFSET, Habit, is_lying, rebase
from ..compare.spread import FEWEST_JUDGES, median
from ..compare.thresholds import GATE
from ..compare.value import answer, combine
from ..estimate import Now
from ..gossip.bulletin import CLOCKED
from ..model import finite

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .state import State

    Blocks = dict[str, tuple]  # by origin, the reports of one block

# One channel at one moment, as one node sees it. `apart` is its regressors less the typical ones, and `explained` what
# they add to the value, or None if that is not known. `others` has the same for each other node that is not silent.
# Where regressors differ, `rows` has those of each sound node, followed by its reading.
_Comparison = namedtuple("_Comparison", ("moment", "apart", "explained", "others", "rows"))


def judge_block(node: "State", sample: int) -> None:
    """Judge the node's newest block, and mark its sample, which has this time or is -1."""
    from ..compare.judge import judge

    block, p = node.blocks[0], node.layout.p
    blocks = _reports(node, block[0] if node.clock == CLOCKED else None)
    for c, habit in enumerate(node.habits):
        reading, age = block[1 + c], block[c - p]
        explained, moment = _learn_slopes(node, c, blocks)
        # Baselines that were learned against different peers would not fit together.
        if reading == reading and not age and explained is not None and not node.rushed:
            mark = judge(habit, block[0], reading, explained, moment, node.resolution[c])
            if mark == MENDED:
                node.window.mark(c, 0, node.blocks[1][0] - 1, BAD)
            node.window.mark(c, habit.since if is_lying(habit) else sample, sample, GOOD if mark == MENDED else mark)
            if mark != BAD or node.lessons[c][1] is None:
                node.lessons[c] = (node.lessons[c][0], explained, node.lessons[c][2])


def now_of(node: "State", overdue: bool) -> Now:
    """The value at a node. ``overdue`` says that it has waited long enough for its peers' readings of its block."""
    time, blocks = _newest(node, overdue)
    rows, others = [], 0
    for c, (_, trusted, _) in enumerate(node.lessons):
        coef = _coef(node, c, time)
        found = _compare(blocks, c, coef, node)
        explained, others = found.explained, max(others, len(found.others))
        if explained and node.name in blocks and _is_far(node.habits[c], blocks[node.name][1 + c], found, 0.0):
            known = found.others + [trusted or 0.0]  # the fault may lie in a measured regressor
            explained = max(min(known), min(explained, max(known)))
        value, stderr, noise = answer(found.moment, explained or 0.0)
        if explained is None:  # until θ is known, this node may stand anywhere among the others
            value, stderr = math.nan if coef else value, math.sqrt(stderr**2 + found.moment.scatter**2)
        rows.append([finite(x) if value == value else None for x in (value, stderr, noise)] + [found.moment.support])
    return Now(time, *([[row[i] for row in rows] for i in range(4)] + [others]))


def _learn_slopes(node: "State", channel: int, blocks: "Blocks") -> tuple:
    """Learn how nodes differ by their regressors (1), and return what that explains at this node, and the moment."""
    (before, trusted, equations), habit = node.lessons[channel], node.habits[channel]
    coef = _coef(node, channel, node.blocks[0][0])
    found = _compare(blocks, channel, coef, node)
    if coef and len(found.rows) >= FEWEST_JUDGES and not node.rushed:
        from .contrast import contrasted

        equations = contrasted(found.rows, found.moment.wander, equations, coef, node.dtype)
    shift = _dot(found.apart, coef) - _dot(found.apart, before) if coef and before else 0.0
    if shift and habit.verdict < OFFSET and _is_far(habit, node.blocks[0][1 + channel], found, shift):
        coef = before  # the glitch may be in a regressor, and so in the shift
    elif shift:
        rebase(habit, shift)
    node.lessons[channel] = (coef, trusted, equations)
    return found.explained, found.moment


def _is_far(habit: Habit, reading: float, found: _Comparison, shift: float) -> bool:
    """Whether the node's own reading is a glitch, once its baseline has moved by ``shift``."""
    moment = found.moment
    usual = habit.baseline - moment.level - shift if habit.age else 0.0
    return abs(reading - found.explained - usual - moment.value) > GATE * max(moment.scatter, moment.wander)


def _reports(node: "State", time: "int | None") -> "Blocks":
    """The reports of the block at ``time``. Of a node with no common clock its newest is taken, while it is fresh."""
    found = {}
    for bulletin in node.ledger.bulletins():
        timed = time is not None and bulletin.clock == CLOCKED
        for age in range(2 if bulletin.clock else 0):
            block = bulletin.block(node.layout, age)
            if block[0] == time if timed else node.ledger.entries[bulletin.origin].age <= 2 * node.patience:
                found[bulletin.origin] = block
                break
    return found


def _newest(node: "State", overdue: bool) -> "tuple[int, Blocks]":
    """The newest block that most nodes have reported. It is never older than the node's own last two.

    The first reading of a block may be a glitch, so the block before stands until the node's own is ``overdue``.
    """
    time, before = node.blocks[0][0], node.blocks[1][0]
    if node.clock != CLOCKED:
        return time, _reports(node, None)
    counts = [(t, len(_reports(node, t))) for t in (2 * time - before, time, before)]
    most = max([count for _, count in counts])
    chosen = [t for t, count in counts if 2 * count > most or (overdue and t == time)][0]
    return chosen, _reports(node, chosen)


def _coef(node: "State", channel: int, time: int) -> "list[float] | None":
    hint = node.hint(node.layout.regressors_of(channel)[0], time)
    equations = node.lessons[channel][2]
    if not hint or equations is None:
        return hint and hint.coef.tolist()
    from .contrast import slopes

    return slopes(equations, hint.coef)


def _dot(a: "list[float]", b: "list[float]") -> float:
    return sum([x * y for x, y in zip(a, b)])


def _apart(blocks: "Blocks", channel: int, node: "State") -> "dict[str, list[float]] | None":
    """Each node's regressors less the typical ones, of the nodes that have them. None if all are alike."""
    columns = [1 + node.layout.p + j for j in node.layout.regressors_of(channel)[1]]
    rows = {name: [block[j] for j in columns] for name, block in blocks.items()}
    known = [row for row in rows.values() if not math.isnan(sum(row))]
    if all([row == known[0] for row in known]):
        return None
    typical = [median(list(column)) for column in zip(*known)]
    return {name: [x - y for x, y in zip(row, typical)] for name, row in rows.items() if not math.isnan(sum(row))}


def _compare(blocks: "Blocks", channel: int, coef: "list[float] | None", node: "State") -> _Comparison:
    """The moment of the readings in ``blocks``, less what their regressors explain (1)."""
    apart = _apart(blocks, channel, node)
    placed = apart if coef else None  # θ matters only where regressors differ
    habits, readings, ages, others, rows = [], [], [], [], []
    for bulletin in node.ledger.bulletins():
        if bulletin.clock:
            name, habit = bulletin.origin, bulletin.habit(node.layout, channel)
            block = blocks.get(name) if placed is None or name in placed else None
            explained = _dot(placed[name], coef or []) if placed and block else 0.0
            x = block[1 + channel] - explained if block else math.nan
            habits.append(habit)
            readings.append(x if abs(x) < HUGE else None)
            ages.append(block[channel - node.layout.p] if block else 0)
            others += [explained] if abs(x) < HUGE and name != node.name else []
            if placed and block and abs(x) < HUGE and not ages[-1] and has_sound_past(habit):
                rows.append(placed[name] + [block[1 + channel]])
    own = placed.get(node.name) if placed else None
    explained_here = 0.0 if apart is None else _dot(own, coef or []) if own else None
    moment = combine(habits, readings, ages if any(ages) else None, node.quantities[channel])
    return _Comparison(moment, own or [], explained_here, others, rows)
