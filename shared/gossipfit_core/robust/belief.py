"""A node's estimate: the fleet's θ and value, and a verdict on every node from its habits and the pool."""

from .. import estimate
from ..compare.findings import finding, usual_noise
from ..compare.habit import OFFSET
from ..compare.value import DISPUTED, NOTHING, OUTVOTED
from ..estimate import Estimate, Now, Verdict
from ..verdicts import HEALTHY, NOT_JUDGED, combined, uniform, verdict_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..gossip.bulletin import Bulletin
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
        usual_noise([bulletin.habit(layout, c) for bulletin in bulletins if bulletin.clock]) for c in range(layout.p)
    ]
    # Where half have stopped reading, their windows hold other weather than that of a live node.
    capacity = node.window.capacity if not now or 2 * (now.others + 1) > len(bulletins) else 0
    for bulletin in bulletins:
        verdict = _verdict(node, bulletin, groups, usual, capacity)
        verdicts[bulletin.origin] = well if verdict.evidence == well.evidence else verdict
    if now:
        _date(verdicts, node.estimate.verdicts, now.time)

    status = worst_status(groups)
    if status == estimate.COLLINEAR or (status == estimate.OK and not (answer and answer.coef)):
        status = estimate.WARMING_UP  # on a board, too short a window and a model that can never be fixed look the same
    if now:
        status = _status_now(node, now) or status
    if not (answer and answer.coef):
        return Estimate(status, bulletins=answer and answer.bulletins, verdicts=verdicts, now=now)
    spread = [x for group in groups for x in group.spread]
    return Estimate(status, answer.coef, answer.stderr, answer.bulletins, verdicts, spread, now)


def _verdict(
    node: "State", bulletin: "Bulletin", groups: "list[Pooled]", usual: "list[float]", capacity: int
) -> Verdict:
    """The verdict on one node. A fault dates from its first sign, and a silence from the last reading."""
    layout, evidence, onsets, silences = node.layout, [], [], []
    for c in range(layout.p):
        g = layout.regressors_of(c)[0]
        pooled = groups[g].findings.get(bulletin.origin) if groups else None
        window = pooled and pooled[layout.groups[g][0].index(c)]
        if not bulletin.clock:
            evidence.append(window or (("missing",) if groups else ("few",)))
            continue
        habit = bulletin.habit(layout, c)
        evidence.append(combined(finding(habit, usual[c], node.quantities[c]), window, bulletin.size, capacity))
        if habit.verdict >= OFFSET:
            onsets.append(habit.since)
        elif evidence[-1] == ("missing",) and habit.heard:
            silences.append(habit.heard)
    return verdict_of(evidence, min(onsets or silences) if onsets or silences else None)


def _status_now(node: "State", now: Now) -> "str | None":
    """What is amiss with the value, if anything."""
    if min(now.supports) == NOTHING and any([habit.heard for habit in node.habits]):
        return estimate.NO_READING
    if not now.others and any([habit.age for habit in node.habits]):
        return estimate.ALONE
    if OUTVOTED in now.supports:
        return estimate.NO_MAJORITY
    return estimate.DISAGREE if DISPUTED in now.supports else None


def _date(verdicts: "dict[str, Verdict]", before: "dict[str, Verdict]", now: int) -> None:
    """Date each verdict of trouble that no habit dates from when this node first reached it."""
    for name, verdict in verdicts.items():
        if verdict.since is None and verdict.state not in (HEALTHY, NOT_JUDGED):
            earlier = before.get(name)
            since = earlier.since if earlier and earlier.state == verdict.state and earlier.since else now
            verdicts[name] = verdict_of(verdict.evidence, since)
