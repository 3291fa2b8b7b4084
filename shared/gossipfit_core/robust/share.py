"""What the sensors of one channel see together at one moment: the fleet's value (2) to (4).

It is written on plain numbers, since a fleet is too small for arrays to pay, on a board or over a long log.
"""

import math
from collections import namedtuple

from ..arrays import TINY, median
from .constants import (
    ACCURACY,
    DISAGREE,
    GATE,
    LEAD,
    OFFSET_MEMORY,
    ORDINARY,
    SETTLING,
    SHARED,
    STRIKES,
    STUCK_RUN,
    WANDER_MEMORY,
)
from .record import AGREED, DISPUTED, DOUBTED, INSIDE, LONE, OUTSIDE, OUTVOTED, UNTRIED, Record
from .resolution import is_idle
from .spread import FEWEST_JUDGES, MAD, standings
from .standing import can_outvote, is_due, is_silent, step_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Moment = namedtuple(
    "Moment",
    (
        "value",  # on the scale of the nodes' offsets; the fleet's value is `value + level`
        "level",
        "noise",  # the standard error of `value`
        "support",
        "readings",  # those of the sound nodes, sorted
        "pull",  # how far the offsets have together moved from the baselines
        "scatter",  # the larger of the usual noise and the disagreement of the moment
        "usual_noise",
        "usual_wander",
        "limit",  # the least departure from a baseline that counts against a sensor
        "ordinary",  # the standard deviation between the baselines of nodes that stand inside it
        "standings",  # one for each record when any is due for trial, and otherwise empty
        "moves",  # of the offsets from their baselines
    ),
)


def share(records: "list[Record]", readings: "list[Any]", faulty: int) -> "Moment | None":
    """The moment at which the nodes with these records gave these readings, of which some may be None.

    ``faulty`` counts the faulty nodes that are not silent. There is no moment if no sound node gave a reading.
    """
    # One that has just missed a block still has a vote, or a minority would win whenever enough others are away.
    sound, raw, away = [], [], []
    for r, x in zip(records, readings):
        standing = r.standing
        if x is None:
            if standing == INSIDE and not (r.fault or is_silent(r)):
                away.append(r)
        elif not r.fault and standing != OUTSIDE:
            sound.append(r)
            raw.append(x)
    if not sound:
        return None
    unproven = [r for r in sound if r.age <= OFFSET_MEMORY or not r.step]
    known, seen = _witnesses(sound, raw) if unproven else (sound, raw)
    inside = [r for r in known if r.standing == INSIDE]
    level, baselines = median([r.level for r in known if r.age] or [0.0]), [r.baseline for r in inside]
    if inside:
        # (3) The level may lack one that came late, so it follows their learning only towards their mean baseline.
        # What is left of the gap closes too slowly to be a step.
        gap = sum(baselines) / len(inside) - level
        level += sorted([0.0, sum([r.learned for r in inside]) / len(inside), gap])[1] + gap / WANDER_MEMORY
    corrected = [x - (r.offset if r.age else level) for r, x in zip(known, seen)]
    usual_noise, usual_wander = median([r.noise for r in known]), median([r.wander for r in known])
    held = [r.reading - r.offset for r in away]
    new = [x for r, x in zip(sound, raw) if not r.age] if 1 < len(known) < len(sound) else []
    if new:  # they have no offsets yet, but together they can tell which of two has a glitch
        held.append(median(new) - level)
    ordinary, raw = deviation(baselines), sorted(raw)
    limit = max(GATE * usual_wander, ORDINARY * ordinary)
    value, noise, disagreement = _mean(known, corrected, held, usual_noise)
    support = LONE if len(sound) + faulty == 1 else AGREED
    if len(known) == 2:
        value, noise, disagreement, support = _of_two(known, seen, corrected, (value, noise, disagreement))
    elif disagreement > limit and _is_split(known, value, disagreement - limit):
        # Such disagreement must neither excuse a departure nor be learned as noise.
        value, disagreement, support = median(corrected), 0.0, DISPUTED
    elif [r for r in known if r.strikes and _is_among_frozen(r, known)]:
        support = DISPUTED

    moves, third = sorted([r.offset - r.baseline for r in known + away]), (len(known + away) + 1) // 3
    middle = moves[third : len(moves) - third] or moves
    pull = sum(middle) / len(middle)  # (3)
    found: list[int] = []
    if (unproven or len(inside) < len(records)) and [r for r in records if is_due(r)]:
        found, level = _try(records, known + away, level)
    if len(sound) == 2 and not inside and abs(value + level - sum(raw) / 2) > raw[1] - raw[0] + step_of(known[0]):
        level = sum(raw) / 2 - value  # no third has vouched for their offsets, and their readings belie them
    scatter = max(usual_noise, disagreement)
    if len(sound) < faulty:  # the survivors of a dying fleet must show that they are not dying too
        agreed = support == AGREED and max(2 * disagreement, moves[-1] - moves[0]) <= limit
        support = AGREED if agreed and can_outvote(sound) else OUTVOTED
    return Moment(
        value, level, noise, support, raw, pull, scatter, usual_noise, usual_wander, limit, ordinary, found, moves
    )


def standard_error(moment: Moment) -> float:
    """The standard error of the fleet's value, with the offset that all the sensors may share (4).

    It is NaN for a lone sensor that has never been compared.
    """
    if moment.support == LONE and not moment.usual_noise:
        return math.nan
    spread = moment.ordinary or deviation(moment.readings)
    return math.sqrt(moment.noise**2 + spread**2 / len(moment.readings))


def deviation(values: "list[float]") -> float:
    """The standard deviation, or 0 for fewer than two values."""
    if len(values) < 2:
        return 0.0
    mean = sum(values) / len(values)
    return math.sqrt(sum([(x - mean) * (x - mean) for x in values]) / (len(values) - 1))


def _witnesses(sound: "list[Record]", readings: "list[float]") -> "tuple[list[Record], list[float]]":
    """The sensors that set the value, and their readings.

    One that has never been seen to change cannot outvote those that have, and a new one has no offset yet. Even
    one measured offset is enough, or new sensors would learn theirs on a scale of their own.
    """
    aged = [k for k, r in enumerate(sound) if r.age]
    lively = [k for k in aged if sound[k].step or sound[k].run < STUCK_RUN]
    chosen = lively if len(lively) >= FEWEST_JUDGES else aged
    if len(chosen) < 2 and not [k for k in chosen if sound[k].age >= STRIKES]:
        return sound, readings
    return [sound[k] for k in chosen], [readings[k] for k in chosen]


def _mean(records: "list[Record]", corrected: "list[float]", held: "list[float]", usual_noise: float) -> tuple:
    """The weighted mean of the readings near their median (2), its standard error, and their disagreement.

    ``held`` are votes that count for less than a reading: the last of a sensor that gave none, or that of new ones.
    """
    centre = median(corrected + held)
    if held:  # they only choose among the middle readings
        middle = sorted(corrected)[(len(corrected) - 1) // 2 : len(corrected) // 2 + 1]
        centre = max(middle[0], min(centre, middle[-1]))
    distances = [abs(x - centre) for x in corrected + held]
    disagreement = MAD * max(median(distances), min(distances[: len(corrected)]))
    least = max(disagreement, usual_noise / LEAD, TINY)
    total = weights = 0.0
    for record, x in zip(records, corrected):
        scale = record.noise
        scale = scale if scale > least else least
        x -= centre
        far = x / (GATE * scale + record.step)
        if -1.0 < far < 1.0:
            root = least / scale * (1.0 - far * far)
            weight = root * root
            total += weight * x
            weights += weight
    return centre + total / weights, least / math.sqrt(weights), disagreement


def _is_among_frozen(live: Record, records: "list[Record]") -> bool:
    """Whether a live sensor is about to be named by a frozen majority, which agrees perfectly and proves nothing."""
    if abs(live.strikes) < STRIKES - 1 or is_idle(live.run, step_of(live), live.noise):
        return False
    return 2 * len([r for r in records if is_idle(r.run, step_of(r), max(live.noise, r.noise))]) > len(records)


def _is_split(records: "list[Record]", value: float, excess: float) -> bool:
    """Whether sensors disagree by an ``excess`` that no change in the air explains, as when half have a glitch."""
    step = median([step_of(r) for r in records])
    change = abs(value - median([r.usual for r in records]))
    return excess > step + SHARED * change and median([r.age for r in records]) >= SETTLING


def _of_two(records: "list[Record]", readings: "list[float]", corrected: "list[float]", mean: tuple) -> tuple:
    """Two readings have no majority. If they part, the less doubtful is followed, or failing that both."""
    (first, second), (a, b) = records, readings
    scale = max([max(r.wander, step_of(r)) for r in (first, second)])
    gap = abs(corrected[0] - corrected[1])
    wander = first.wander + second.wander  # of the gap: each has learned half of it
    if gap <= GATE * max(scale, wander) or min(first.age, second.age) < STUCK_RUN:
        # Two that never met a third have only this sign of an offset too large to be one.
        tried = INSIDE in (first.standing, second.standing)
        apart = not tried and abs(a - b) > max(DISAGREE * scale, abs(a) / 2, abs(b) / 2)
        return mean + (DISPUTED if apart and first.age >= STUCK_RUN else AGREED,)
    last = first.reading - first.error
    doubts = [
        (
            # It is frozen, while the other has gone on changing since they parted, as an error code does not.
            is_idle(r.run, step_of(r), other.noise) and other.strikes != 0 and other.run_since > other.since,
            abs(r.strikes) >= STRIKES,
            abs(c - last) > 3 * gap / 4,  # it made the whole gap, and not half, as each does after a drift
        )
        for r, other, c in zip((first, second), (second, first), corrected)
    ]
    value = sum(corrected) / 2 if doubts[0] == doubts[1] else corrected[doubts[1] < doubts[0]]
    return value, gap / 2, 0.0, DISPUTED


def _try(records: "list[Record]", known: "list[Record]", level: float) -> "tuple[list[int], float]":
    """Every baseline's standing (8), and the level (3), which moves only as a node joins or fails its trial.

    There are no standings until enough baselines have been measured, since an admission may be final.
    """
    present = {id(r) for r in known}
    # A baseline that was admitted still shows how far sound sensors differ, after its sensor has failed or left.
    witnesses = [k for k, r in enumerate(records) if id(r) in present or r.standing in (INSIDE, OUTSIDE)]
    measured = [k for k in witnesses if records[k].age >= STRIKES]  # a younger baseline may be a glitch
    witnesses = measured if len(measured) >= FEWEST_JUDGES else witnesses
    baselines = [records[k].baseline for k in witnesses]
    centre = median(baselines)
    nearest = sorted([(abs(x - centre), x) for x in baselines])[: len(baselines) // 2 + 1]
    centre = sum([x for _, x in nearest]) / len(nearest)
    steps = [step_of(r) for r in records]
    squares = [(r.baseline - centre) ** 2 for r in records]
    variances = [max(r.noise, r.wander, step / 2, TINY) ** 2 for r, step in zip(records, steps)]
    step = median([steps[k] for k in witnesses])
    least = max(median([variances[k] for k in witnesses]), step * step)  # sound sensors differ by several steps
    found = standings(squares, variances, [1.0] * len(records), witnesses, 1.0, least)
    step = max([step] + [records[k].step for k in witnesses if found[k] == INSIDE])
    found = [
        min(x, DOUBTED) if square < (ACCURACY * max(own, step)) ** 2 else x
        for x, square, own in zip(found, squares, steps)
    ]
    # A lone sensor keeps the level of its pair, unless its partner has been stuck from the start.
    company = len(known) > 1 or [r for r in records if r.fault and r.run > r.age and not r.step]
    tried = [(r, x) for r, x in zip(records, found) if id(r) in present]
    inside = [r.baseline for r, x in tried if x <= INSIDE]
    unsettled = [r for r, x in tried if r.standing == UNTRIED or (x > r.standing and r.age <= OFFSET_MEMORY)]
    if company and inside and unsettled:
        level = sum(inside) / len(inside)
    return found if witnesses is measured else [], level
