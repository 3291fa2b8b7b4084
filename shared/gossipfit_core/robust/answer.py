"""From the terms in a ledger to the fleet's θ."""

import math
from collections import namedtuple

from .. import estimate
from ..arrays import DType, count, np, row_squares
from ..gossip.layout import Layout
from ..gossip.term import Term
from .constants import MOVED
from .pool import pool
from .record import UNKNOWN
from .stack import stacked
from .standing import can_outvote, is_faulty, is_pooled
from .summary import Hint, Pooled, Summary, unpacked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .state import State
    from .trend import Trend

# `groups` has a Pooled for each group, whose `findings` are by origin. Any trend in them counts from `day`.
# `coef` and `stderr` are for the model's own origin, and None unless every group has an answer.
Answer = namedtuple("Answer", ("groups", "day", "coef", "stderr", "terms"))


def _admitted(terms: "list[Term]", layout: Layout, group: int, dtype: DType, trend: "Trend | None", day: int) -> tuple:
    """The nodes whose records let them enter θ, their Stack, and how many faulty nodes vote against them."""
    names, summaries, sound, faulty, d = [], [], [], 0, layout.shapes[group][1]
    for term in terms:
        records = [term.record(layout, c) for c in layout.groups[group][0] if term.clock]
        faulty += any(map(is_faulty, records))
        summary = unpacked(term.fit(layout, group), d, dtype) if all(map(is_pooled, records)) else None
        if summary:
            names.append(term.origin)
            sound += records[:1]
            summaries.append(trend.moved(summary, d, day - trend.day(term.span()[1])) if trend else summary)
    return names, summaries and stacked(summaries, *layout.shapes[group]), 0 if can_outvote(sound) else faulty


def answer_of(terms: "list[Term]", layout: Layout, dtype: DType, trend: "Trend | None") -> Answer:
    """The fleet's model."""
    terms = [term for term in terms if term.size]
    day = trend.day(sorted([term.span()[1] for term in terms])[len(terms) // 2]) if trend and terms else 0
    groups, coef, stderr, used = [], [], [], []
    for g, (_, d) in enumerate(layout.shapes):
        names, stack, faulty = _admitted(terms, layout, g, dtype, trend, day)
        found = pool(stack, faulty, any([term.clock for term in terms])) if names else unanswered(faulty)
        if found.coef is not None:
            back = trend.matrix(-day, found.coef) if trend else np.eye(d, dtype=dtype)
            coef += np.dot(back, found.coef).tolist()
            stderr += np.sqrt(np.diag(np.dot(np.dot(back, found.cov), back.transpose()))).tolist()
        hint = found.hint if found.hint and math.isfinite(float(np.sum(found.hint.coef))) else None
        groups.append(Pooled(found.status, None, None, found.spread, None, dict(zip(names, found.findings)), hint))
        used += [name for name, counts in zip(names, found.used) if counts]
    summed = [(t.origin, t.boot, t.seq) + t.span() + (t.size, t.origin in used) for t in terms]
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
    term, trimmed = node.ledger.own.term, UNKNOWN in list(node.window.marks)
    for g, used in enumerate(node.hints if term else ()):
        hint = node.hint(g, node.fits[1])
        summary = term and unpacked(term.fit(node.layout, g), node.layout.shapes[g][1], node.dtype)
        if hint and summary and is_outdated(summary, used, hint, trimmed):
            return True
    return False


def unanswered(faulty: int) -> Pooled:
    """The outcome for a group of which no sound node has a summary."""
    return Pooled(estimate.NO_MAJORITY if faulty else estimate.WARMING_UP, None, None, None, [], [], None)
