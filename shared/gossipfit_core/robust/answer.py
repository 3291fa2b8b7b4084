"""From the bulletins in a ledger to the fleet's θ."""

import math
from collections import namedtuple

from .. import estimate
from ..arrays import DType, count, np, row_squares
from ..compare.findings import has_sound_past
from ..compare.habit import UNKNOWN, is_lying
from ..gossip.bulletin import Bulletin
from ..gossip.layout import Layout
from .constants import MOVED
from .pool import pool
from .stack import stacked
from .summary import Hint, Pooled, Summary, unpacked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .state import State
    from .trend import Trend

# `groups` has a Pooled for each group, whose `findings` are by origin. Any trend in them counts from `day`.
# `coef` and `stderr` are for the model's own origin, and None unless every group has an answer.
Answer = namedtuple("Answer", ("groups", "day", "coef", "stderr", "bulletins"))


def _admitted(
    bulletins: "list[Bulletin]", layout: Layout, group: int, dtype: DType, trend: "Trend | None", day: int
) -> tuple:
    """The nodes whose habits let them enter θ, their Stack, and how many faulty nodes vote against them."""
    names, summaries, faulty, d = [], [], 0, layout.shapes[group][1]
    for bulletin in bulletins:
        habits = [bulletin.habit(layout, c) for c in layout.groups[group][0] if bulletin.clock]
        usable = all(map(has_sound_past, habits))
        faulty += any(map(is_lying, habits))
        summary = unpacked(bulletin.fit(layout, group), d, dtype) if usable else None
        if summary:
            names.append(bulletin.origin)
            summaries.append(trend.moved(summary, d, day - trend.day(bulletin.span()[1])) if trend else summary)
    return names, summaries and stacked(summaries, *layout.shapes[group]), faulty if len(names) < 2 else 0


def answer_of(bulletins: "list[Bulletin]", layout: Layout, dtype: DType, trend: "Trend | None") -> Answer:
    """The fleet's model."""
    bulletins = [bulletin for bulletin in bulletins if bulletin.span()[2]]
    day = (
        trend.day(sorted([bulletin.span()[1] for bulletin in bulletins])[len(bulletins) // 2])
        if trend and bulletins
        else 0
    )
    groups, coef, stderr, used = [], [], [], []
    for g, (_, d) in enumerate(layout.shapes):
        names, stack, faulty = _admitted(bulletins, layout, g, dtype, trend, day)
        found = pool(stack, faulty, any([bulletin.clock for bulletin in bulletins])) if names else unanswered(faulty)
        stack = None  # or a board would hold it while it makes the next
        if found.coef is not None:
            back = trend.matrix(-day, found.coef) if trend else np.eye(d, dtype=dtype)
            coef += np.dot(back, found.coef).tolist()
            stderr += np.sqrt(np.diag(np.dot(np.dot(back, found.cov), back.transpose()))).tolist()
        hint = found.hint if found.hint and math.isfinite(float(np.sum(found.hint.coef))) else None
        groups.append(Pooled(found.status, None, None, found.spread, None, dict(zip(names, found.findings)), hint))
        used += [name for name, counts in zip(names, found.used) if counts]
    summed = [(t.origin, t.boot, t.fitted) + t.span() + (t.origin in used,) for t in bulletins]
    if len(coef) < layout.coefs or not math.isfinite(sum(coef + stderr)):
        return Answer(groups, day, None, None, summed)
    return Answer(groups, day, coef, stderr, summed)


def is_outdated(summary: Summary, used: "Hint | None", hint: Hint, trimmed: bool) -> bool:
    """Whether the fleet has moved enough to change a summary that was made with the hint ``used``.

    With one channel, θ enters a summary only through samples that were ``trimmed`` by the formula.
    """
    if used is None:
        return True
    d, before, after = len(hint.coef), row_squares(used.noise), row_squares(hint.noise)
    if count(abs(after - before) > before / 4):
        return True
    slopes = summary.numbers[d : d * (d + 2)].reshape((d, d + 1))[:, :d]
    move = np.clip(np.dot(slopes, hint.coef - used.coef), -1e9, 1e9)
    return (trimmed or len(before) > 1) and float(np.dot(move, move)) > MOVED * summary.kept


def needs_revision(node: "State") -> bool:
    """Whether the fleet's answer would change one of the node's summaries."""
    bulletin, trimmed = node.ledger.own.bulletin, UNKNOWN in list(node.window.marks)
    for g, used in enumerate(node.hints if bulletin else ()):
        hint = node.hint(g, node.span()[1])
        summary = bulletin and unpacked(bulletin.fit(node.layout, g), node.layout.shapes[g][1], node.dtype)
        if hint and summary and is_outdated(summary, used, hint, trimmed):
            return True
    return False


def unanswered(faulty: int) -> Pooled:
    """The outcome for a group of which no sound node has a summary."""
    return Pooled(estimate.NO_MAJORITY if faulty else estimate.WARMING_UP, None, None, None, [], [], None)
