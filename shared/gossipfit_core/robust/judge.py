"""Judging one sensor against the fleet at the same moment, and against how it usually differs (5) to (7)."""

import math

from ..arrays import median
from .constants import (
    CLIP,
    GAIN,
    GATE,
    LAG,
    NOISE_MEMORY,
    OFFSET_MEMORY,
    SETTLING,
    STRIKES,
    STUCK_RUN,
    WANDER_MEMORY,
)
from .record import AGREED, BAD, DISPUTED, FROZEN, GOOD, INSIDE, OUTSIDE, OUTVOTED, UNKNOWN, UNTRIED, Record, build
from .resolution import is_stuck, last_digit
from .share import Moment
from .spread import FEWEST_JUDGES, MAD, PER_DIFFERENCE
from .standing import is_faulty, replaced


def judge(
    record: Record, time: int, y: "float | None", explained: float, moment: "Moment | None", k: int, given: float
) -> "tuple[Record, int]":
    """The record after the reading y, and whether that reading is GOOD, BAD or UNKNOWN.

    The node is the k-th of those behind ``moment``. ``explained`` is what its own regressors add to the fleet's value,
    and ``given`` its resolution if the driver knows it. A log of a year passes through here ten million times, which
    is why the usual path is in one function, with conditional expressions where ``min`` and ``max`` would read better.
    """
    offset, baseline, noise, wander, _, before, last, step, anchor, _, usual, age, run, run_since, since, strikes, missed, fault, standing, trial = record  # fmt: skip  # noqa: E501
    if y is None or moment is None or (len(moment.readings) < 2 and not is_faulty(record)):  # nobody to compare with
        missed = min(missed + 1, STRIKES + 1) if y is None else 0
        return replaced(record, missed=missed), BAD if is_faulty(record) else UNKNOWN
    value, level, _, support, readings, pull, scatter, _, usual_wander, least_limit, _, standings, _ = moment

    # Compare (5) and (6).
    grain, x, young = given or step or last_digit(y), y - explained, age < SETTLING
    error = x - value
    own = error - pull
    if standings and standing == UNTRIED and age > OFFSET_MEMORY:
        young = True  # a pair has met a third, and its past says nothing of which of the two erred
    if young and not (trial or fault):  # a restart loses the trial, so it begins again
        age, offset, baseline, since, usual = 0, own, own, since or time, value
    departure = own - baseline
    if y != last or not run:
        run, run_since, anchor, clipped, held = 1, time, anchor if fault == FROZEN else value + explained, False, False
    else:
        run += 1
        held = run >= STUCK_RUN
        # At the end of its range a sensor repeats, and reads too low although nobody reads higher, or the reverse.
        # One that was struck as its run began has jumped there instead.
        clipped = (readings[-1] - x if departure < 0.0 else x - readings[0]) <= grain
        clipped = clipped and not (fault or standing == OUTSIDE or (strikes and since <= run_since))
    scatter = noise if noise > scatter else scatter
    gate, limit = GATE * scatter + grain, GATE * wander + grain
    limit = limit if limit > least_limit else least_limit
    out, mark = False, GOOD
    if not (clipped or (-limit <= departure <= limit and -gate <= error - offset <= gate)):
        late = LAG * (abs(y - last) - 2 * abs(explained)) if (y - last) * departure < 0 else 0.0
        if abs(departure) > _excuse(record, moment, late) + grain:
            out = abs(departure) > limit
            mark = GOOD if abs(error - offset) <= gate else BAD if len(readings) >= FEWEST_JUDGES else UNKNOWN
    if support != AGREED or young:
        mark = UNKNOWN
    stuck = held and not clipped and _is_frozen(record, x, abs(value + explained - anchor), out, given, moment)
    troubled, saturated = fault or out or stuck, clipped and held

    # Learn (7). Successive differences show noise, but neither a drift nor more than one block of a jump.
    if age and not (fault or saturated):
        jitter, cap = abs(error - before) * PER_DIFFERENCE, CLIP * scatter + grain
        noise += ((jitter if jitter < cap else cap) - noise) / (age if age < NOISE_MEMORY else NOISE_MEMORY)
    if not troubled:
        if run == 1 and age and not 0.0 < step <= abs(y - last):
            step = _step(record, abs(y - last), abs(error - before), grain, given, len(readings))
        age += 1
        offset += (own - offset) / (age if age < OFFSET_MEMORY else OFFSET_MEMORY)
    # Two that have lost their third would each take half of the other's drift for their own.
    learns, learned, on_trial = not (troubled or saturated or (standing and len(readings) < FEWEST_JUDGES)), 0.0, False
    if young or trial:
        if young and not fault:  # any of its first readings may be the wrong one, so the trial takes them all
            learns, age = True, age + bool(troubled)
        if trial and held and run >= age and _shares_an_end(x, readings):  # fog hides its offset
            learns, age = False, min(age, SETTLING)
        on_trial = age <= OFFSET_MEMORY and (len(trial) > 0 or age == 1)
        trial = trial if on_trial else b""
    if learns and not on_trial:
        # What one sensor may add to its own wander is capped, or a drift would excuse itself. So is what it may add to
        # its baseline, unless that brings it nearer to the others, as after a warm-up. A pair's wander is its own.
        cap = CLIP * (usual_wander if usual_wander > noise and len(readings) >= FEWEST_JUDGES else noise) + grain
        move = cap if departure > cap else -cap if departure < -cap else departure
        weight = (1.0 if move == departure or abs(own - level) < abs(baseline - level) else move / departure) / age
        learned = weight * departure
        baseline += learned
        usual += weight * (value - usual)
        wander *= wander
        wander = math.sqrt(wander + (move * move - wander) / (age if age < WANDER_MEMORY else WANDER_MEMORY))
    if standings:
        from .admission import standing_after

        standing = standing_after(record, standings[k], age, own if out else record.baseline, level)
    after = build(Record, (
        offset, baseline, noise, wander, level, error, y, step, anchor, learned, usual,
        age, run, run_since, since, strikes if troubled or held else 0, 0, fault, standing, trial,
    ))  # fmt: skip
    if on_trial and learns:
        from .trial import reviewed

        after = reviewed(after, time, own, moment)

    if not troubled:
        return after, BAD if standing == OUTSIDE else mark
    from .fault import convalescent, frozen, struck

    if stuck and fault != FROZEN:
        after = frozen(after, time)
    elif fault:
        after = convalescent(after, departure, limit, out and anchor != last != y, value + explained)
    else:
        after = struck(after, time, departure, limit, moment, is_faulty(record))
    return after, BAD if is_faulty(after) else mark


def _step(record: Record, change: float, jitter: float, grain: float, given: float, sensors: int) -> float:
    """The resolution after the least ``change`` so far, by which the sensor moved ``jitter`` against the others."""
    chance = not grain and record.run < 2  # it has shown neither a last digit nor a repeat
    shared = change > CLIP * jitter + grain  # the air did that
    glitch = record.strikes or (record.age < SETTLING and sensors < FEWEST_JUDGES)  # the way back, or none could tell
    return record.step if chance or shared or glitch else given or change


def _shares_an_end(x: float, readings: "list[float]") -> bool:
    return readings.count(x) > 1 and x in (readings[0], readings[-1])


def _excuse(record: Record, moment: Moment, late: float) -> float:
    """How far the moment lets a sensor depart (5). Sound ones feel a change unequally, and some are ``late`` to."""
    moves = moment.moves
    departures = MAD * median([abs(x - moment.pull) for x in moves]) if len(moves) >= FEWEST_JUDGES else 0.0
    # Disagreement excuses little more than the air has changed, or sensors that fail together would excuse each other.
    change = abs(moment.value - record.usual)
    unequal = min(GATE * max(moment.scatter, departures), 2 * moment.limit + change)
    # One that stands apart is not late: it is warming up, or has been mended.
    return max(GATE * record.noise, unequal, GAIN * change, late if record.standing <= INSIDE else 0.0)


def _is_frozen(record: Record, x: float, moved: float, out: bool, given: float, moment: Moment) -> bool:
    """(6) for a sensor that repeats its reading again, in a run during which the value has ``moved``."""
    faulty = is_faulty(record)
    # The value is no evidence against the one of two that it follows, nor if the other may be dying too.
    followed = moment.support == DISPUTED and not out and record.run < record.age
    if (followed or moment.support == OUTVOTED) and len(moment.readings) < FEWEST_JUDGES and not faulty:
        return False
    step = given or record.step or (0.0 if faulty else last_digit(record.reading))  # an error code may be round
    could_be_clipped = not (faulty or out or moment.readings[0] + step < x < moment.readings[-1] - step)
    noise = 0.0 if could_be_clipped else moment.usual_noise
    wander = max(moment.scatter, record.wander)
    if len(moment.readings) < FEWEST_JUDGES and record.run >= record.age:  # in a pair, this very run has made both
        wander = moment.usual_noise
    return is_stuck(record.run + 1, step, moved, wander, noise)
