"""From the terms in a ledger to a node's estimate: θ from the pool, and verdicts from the records and the pool."""

import math
from collections import namedtuple

from .. import estimate
from ..arrays import DType, np
from ..estimate import Estimate
from ..layout import Layout
from ..term import Term
from ..verdicts import HEALTHY, NOT_JUDGED, Verdict, combined, uniform
from .record import DISPUTED, OUTVOTED, finding, is_faulty, is_pooled, usual_noise
from .summary import Pooled, unanswered, worst_status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..node import Node
    from ..trend import Trend
    from .now import Now

# `groups` has a Pooled for each group, whose `used` and `findings` are by origin. Any trend in them counts from `day`.
# `coef` and `stderr` are for the model's own origin, and None unless every group has an answer.
Answer = namedtuple("Answer", ("groups", "day", "coef", "stderr", "terms"))


def inputs(terms: "list[Term]", layout: Layout) -> "list[tuple]":
    """All that ``answer_of`` depends on, with each window's identity first."""
    return [(t.origin, t.last, t.size, t.boot, t.fits, _admission(t, layout, range(layout.p))) for t in terms if t.size]


def _admission(term: Term, layout: Layout, channels: "range | list[int]") -> "list[tuple[bool, bool]]":
    """For each channel, whether its record lets it enter θ, and whether it is faulty."""
    records = [term.record(layout, c) for c in channels] if term.clock else []
    return [(is_pooled(record), is_faulty(record)) for record in records]


def answer_of(terms: "list[Term]", layout: Layout, dtype: DType, trend: "Trend | None") -> Answer:
    """The fleet's model."""
    from .pool import pool

    terms = [term for term in terms if term.size]
    day = trend.day(sorted([term.last for term in terms])[len(terms) // 2]) if trend and terms else 0
    groups, coef, stderr = [], [], []
    for g, (p, d) in enumerate(layout.shapes):
        names, summaries, faulty = [], [], 0
        for term in terms:
            admission = _admission(term, layout, layout.groups[g][0])
            faulty += any([bad for _, bad in admission])
            summary = term.summary(layout, g, dtype) if all([good for good, _ in admission]) else None
            if summary:
                names.append(term.origin)
                summaries.append(trend.moved(summary, d, day - trend.day(term.last)) if trend else summary)
        timed = any([term.clock for term in terms])
        found = pool(summaries, p, d, faulty, timed) if summaries else unanswered(faulty)
        if found.coef is not None:
            back = trend.matrix(-day, found.coef) if trend else np.eye(d, dtype=dtype)
            coef += np.dot(back, found.coef).tolist()
            stderr += np.sqrt(np.diag(np.dot(np.dot(back, found.cov), back.transpose()))).tolist()
        hint = found.hint if found.hint and math.isfinite(float(np.sum(found.hint.coef))) else None
        by_name = [dict(zip(names, values)) for values in (found.used, found.findings)]
        groups.append(Pooled(found.status, None, None, found.spread, by_name[0], by_name[1], hint))
    summed = [
        (t.origin, t.boot, t.seq, t.first, t.last, t.size, any([group.used.get(t.origin) for group in groups]))
        for t in terms
    ]
    if len(coef) < layout.coefs or not math.isfinite(sum(coef + stderr)):
        return Answer(groups, day, None, None, summed)
    return Answer(groups, day, coef, stderr, summed)


def estimate_of(
    terms: "list[Term]", silent: "list[str]", layout: Layout, answer: "Answer | None", now: "Now | None", node: "Node"
) -> Estimate:
    """What a node believes, given the fleet's ``answer`` and its value ``now``."""
    groups = answer.groups if answer else []
    verdicts = {name: uniform("gone", layout.p) for name in silent}
    usual = [usual_noise([term.record(layout, c) for term in terms if term.clock]) for c in range(layout.p)]
    for term in terms:
        evidence, onsets = [], []
        for c in range(layout.p):
            g = layout.regressors_of(c)[0]
            pooled = groups[g].findings.get(term.origin) if groups else None
            record = term.record(layout, c) if term.clock else None
            window = pooled[layout.groups[g][0].index(c)] if pooled else ("missing",) if groups and not record else None
            evidence.append(combined(record and finding(record, usual[c]), window))
            onsets += [record.since] if record and is_faulty(record) else []
        verdicts[term.origin] = Verdict(evidence, min(onsets) if onsets else None)
    if now:
        _date(verdicts, node.estimate.verdicts, now.time)

    status = worst_status(groups)
    if status == estimate.COLLINEAR or (status == estimate.OK and not (answer and answer.coef)):
        status = estimate.WARMING_UP  # on a board, too short a window and a model that can never be fixed look the same
    if now and not now.others and any([record.age for record in node.records]):
        status = estimate.ALONE
    elif now and (OUTVOTED in now.supports or DISPUTED in now.supports):
        status = estimate.NO_MAJORITY if OUTVOTED in now.supports else estimate.DISAGREE
    if not (answer and answer.coef):
        return Estimate(status, terms=answer and answer.terms, verdicts=verdicts, now=now)
    spread = [x for group in groups for x in group.spread]
    return Estimate(status, answer.coef, answer.stderr, answer.terms, verdicts, spread, now)


def _date(verdicts: "dict[str, Verdict]", before: "dict[str, Verdict]", now: int) -> None:
    """Date each verdict of trouble that no record dates from when this node first reached it."""
    for name, verdict in verdicts.items():
        if verdict.since is None and verdict.state not in (HEALTHY, NOT_JUDGED):
            earlier = before.get(name)
            verdict.since = earlier.since if earlier and earlier.state == verdict.state and earlier.since else now
