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
from .fault import convalescent, frozen, struck
from .record import AGREED, BAD, DISPUTED, DOUBTED, FROZEN, GOOD, INSIDE, OUTSIDE, UNKNOWN, UNTRIED, Record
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
    faulty = fault != 0 or standing == OUTSIDE
    if y is None or moment is None or len(moment.readings) + faulty < 2:  # there is nobody to compare with
        return replaced(record, missed=min(missed + 1, STRIKES + 1) if y is None else 0), BAD if faulty else UNKNOWN
    value, level, _, support, readings, pull, scatter, _, usual_wander, least_limit, _, standings, _ = moment

    # Compare.
    grain, change = given or step or last_digit(y), 0.0
    if run and y == last:
        run += 1
    else:
        # The least change of a sensor that has shown neither a repeat nor a last digit is mere chance.
        change = abs(y - last) if age and (run > 1 or grain) else 0.0
        run, run_since, anchor = 1, time, anchor if fault == FROZEN else value + explained
    x = y - explained
    error = x - value
    young = age < SETTLING
    if young and not (trial or fault):  # a restart loses the trial, so it begins again
        age, offset, baseline, since, usual = 0, error - pull, error - pull, since or time, value
    departure = error - pull - baseline
    scatter = noise if noise > scatter else scatter
    gate, limit = GATE * scatter + grain, GATE * wander + grain
    limit = limit if limit > least_limit else least_limit
    # At the end of its range a sensor repeats, and reads too low although nobody reads higher, or the reverse.
    # One that was struck as its run began has jumped there instead.
    clipped = run > 1 and not (faulty or (strikes and since <= run_since))
    clipped = clipped and (x >= readings[-1] - grain if departure < 0.0 else x <= readings[0] + grain)
    out = not (clipped or -limit <= departure <= limit)  # (5)
    near = clipped or -gate <= error - offset <= gate
    if out or not near:
        late = LAG * (abs(y - last) - 2 * abs(explained)) if (y - last) * departure < 0 else 0.0
        excused = abs(departure) <= _excuse(record, moment, late) + grain
        out, near = out and not excused, near or excused
    held = run >= STUCK_RUN
    stuck = held and not clipped and _is_frozen(record, x, abs(value + explained - anchor), out, given, moment)
    if support != AGREED or young:
        mark = UNKNOWN
    else:
        mark = GOOD if near else BAD if len(readings) >= FEWEST_JUDGES else UNKNOWN

    # Learn (7). Successive differences show noise, but neither a drift nor more than one block of a jump.
    if age and not (fault or (clipped and held)):
        jitter, cap = abs(error - before) * PER_DIFFERENCE, CLIP * scatter + grain
        noise += ((jitter if jitter < cap else cap) - noise) / (age if age < NOISE_MEMORY else NOISE_MEMORY)
    troubled, learned = fault or out or stuck, 0.0
    if not troubled:
        # A step shows against the others. The way back from a glitch is none, and two young sensors cannot tell one.
        if change and not 0.0 < step <= change and change <= CLIP * abs(error - before) + grain:
            step = step if strikes or (young and len(readings) < FEWEST_JUDGES) else given or change
        age += 1
        offset += (error - pull - offset) / (age if age < OFFSET_MEMORY else OFFSET_MEMORY)
    # Two that have lost their third would each take half of the other's drift for their own.
    learns = not (troubled or (clipped and held) or (standing and len(readings) < FEWEST_JUDGES))
    if young and not fault:  # any of its first readings may be the wrong one, so the trial takes them all
        learns, age = True, age + bool(troubled)
    if trial and held and run >= age and readings.count(x) > 1 and x in (readings[0], readings[-1]):
        # Sensors that have only ever shown one shared end of their range, as in fog, hide their offsets.
        learns, age = False, min(age, SETTLING)
    on_trial = age <= OFFSET_MEMORY and (trial or age == 1)
    if learns and not on_trial:
        # What one sensor may add to its own wander is capped, or a drift would excuse itself. So is what it may add to
        # its baseline, unless that brings it nearer to the others, as after a warm-up.
        cap = CLIP * (usual_wander if usual_wander > noise else noise) + grain
        move = cap if departure > cap else -cap if departure < -cap else departure
        whole = move == departure or abs(baseline + departure - level) < abs(baseline - level)
        learned = (departure if whole else move) / age
        baseline += learned
        usual += (value - usual) * (1 / age if whole else learned / departure)
        memory = age if age < WANDER_MEMORY else WANDER_MEMORY
        wander = math.sqrt(wander * wander + (move * move - wander * wander) / memory)
    if standings and standing != INSIDE:
        standing = _standing(standing, standings[k], age >= SETTLING, out and abs(strikes) == STRIKES - 1)
    record = Record(
        offset, baseline, noise, wander, level, error, y, step, anchor, learned, usual,
        age, run, run_since, since, strikes if troubled or held else 0, 0, fault, standing, trial if on_trial else b"",
    )  # fmt: skip
    if on_trial and learns:
        from .trial import reviewed

        record = reviewed(record, time, error - pull, moment)

    if not troubled:
        return record, BAD if standing == OUTSIDE else mark
    if stuck and fault != FROZEN:
        record = frozen(record, time)
    elif fault:
        record = convalescent(record, departure, limit, out and anchor != last != y, value + explained)
    elif out:
        record = struck(record, time, departure, limit, support != DISPUTED and len(readings) + faulty >= FEWEST_JUDGES)
    return record, BAD if record.fault or record.standing == OUTSIDE else mark


def _standing(before: int, found: int, settled: bool, struck_out: bool) -> int:
    """The standing after a spread test (8). A sensor that was named stays so until it is well inside."""
    if settled and found != UNTRIED:
        return OUTSIDE if before == OUTSIDE and found == DOUBTED else found
    return OUTSIDE if struck_out and found == OUTSIDE else before  # one that runs away would never settle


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
    step = given or record.step or (0.0 if faulty else last_digit(record.reading))  # an error code may be round
    could_be_clipped = not (faulty or out or moment.readings[0] + step < x < moment.readings[-1] - step)
    noise = 0.0 if could_be_clipped else moment.usual_noise
    wander = max(moment.scatter, record.wander)
    if len(moment.readings) < FEWEST_JUDGES and record.run >= record.age:  # in a pair, this very run has made both
        wander = moment.usual_noise
    return is_stuck(record.run + 1, step, moved, wander, noise)
