"""What the sensors of one channel see together at one moment: the fleet's value (2) to (4).

It is written on plain numbers, since a fleet is too small for arrays to pay, on a board or over a long log.
"""

import math
from collections import namedtuple

from ..arrays import TINY, median
from .constants import (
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
from .record import AGREED, DISPUTED, INSIDE, LONE, OUTSIDE, OUTVOTED, Record
from .resolution import is_idle
from .spread import FEWEST_JUDGES, MAD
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
        from .pair import of_two

        value, noise, disagreement, support = of_two(known, seen, corrected, (value, noise, disagreement))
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
        from .admission import admitted

        found, level = admitted(records, known + away, level)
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
