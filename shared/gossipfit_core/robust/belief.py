"""A node's estimate: the fleet's θ and value, and a verdict on every node from its records and the pool."""

from .. import estimate
from ..estimate import Estimate, Now, Verdict
from ..verdicts import BIASED, HEALTHY, NOT_JUDGED, combined, state_of, uniform, verdict_of
from .constants import SETTLING
from .record import DISPUTED, OUTVOTED
from .standing import finding, is_faulty, usual_noise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .state import State
    from .summary import Pooled


def worst_status(groups: "list[Pooled]") -> str:
    """The status of a whole model."""
    statuses = [group.status for group in groups] or [estimate.WARMING_UP]
    order = (estimate.NO_MAJORITY, estimate.COLLINEAR, estimate.WARMING_UP, estimate.CONSTANT_CHANNEL, estimate.OK)
    return [status for status in order if status in statuses][0]


def estimate_of(node: "State", now: "Now | None") -> Estimate:
    """What a node believes, given the fleet's value ``now``."""
    ledger, layout, answer, bulletins = node.ledger, node.layout, node.answer, node.ledger.bulletins()
    groups = answer.groups if answer else []
    verdicts = {name: uniform("gone", layout.p) for name in ledger.silent()}
    well = uniform("agrees", layout.p)  # one for all the healthy nodes, to spare a board's heap
    usual = [
        usual_noise([bulletin.record(layout, c) for bulletin in bulletins if bulletin.clock]) for c in range(layout.p)
    ]
    for bulletin in bulletins:
        evidence, onsets = [], []
        for c in range(layout.p):
            g = layout.regressors_of(c)[0]
            pooled = groups[g].findings.get(bulletin.origin) if groups else None
            record = bulletin.record(layout, c) if bulletin.clock else None
            window = pooled[layout.groups[g][0].index(c)] if pooled else ("missing",) if groups and not record else None
            if record and window:
                window = _allowing_for_glitches(window, bulletin.size)
            evidence.append(combined(record and finding(record, usual[c]), window))
            onsets += [record.since] if record and is_faulty(record) else []
        verdicts[bulletin.origin] = (
            well if evidence == well.evidence else verdict_of(evidence, min(onsets) if onsets else None)
        )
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
        return Estimate(status, bulletins=answer and answer.bulletins, verdicts=verdicts, now=now)
    spread = [x for group in groups for x in group.spread]
    return Estimate(status, answer.coef, answer.stderr, answer.bulletins, verdicts, spread, now)


def _allowing_for_glitches(finding: tuple, samples: int) -> "tuple | None":
    """A window's finding on a sensor that the comparison is about to judge. A short window cannot trim a glitch."""
    if finding[0] == "noise" and samples < 2 * SETTLING:
        return None
    return ("left out",) if state_of(finding) == BIASED and samples < SETTLING else finding


def _date(verdicts: "dict[str, Verdict]", before: "dict[str, Verdict]", now: int) -> None:
    """Date each verdict of trouble that no record dates from when this node first reached it."""
    for name, verdict in verdicts.items():
        if verdict.since is None and verdict.state not in (HEALTHY, NOT_JUDGED):
            earlier = before.get(name)
            since = earlier.since if earlier and earlier.state == verdict.state and earlier.since else now
            verdicts[name] = verdict_of(verdict.evidence, since)
