"""A sensor's trial: its first blocks, in which its record is worked out afresh from all of them (7).

A running mean can cap what one block teaches only once it knows the noise. Before that, one glitch would pass for
noise, and hide every other for days. A board whose sensors are past their trial never loads this.
"""

import struct

from ..arrays import median
from .constants import CLIP, GATE, SETTLING, SHARED
from .record import GOOD, INSIDE, TRIAL_BLOCK_SIZE, UNKNOWN, Record
from .share import Moment, deviation
from .spread import MAD, PER_DIFFERENCE
from .standing import replaced, step_of

_BLOCK = "<I2d2B"  # its time, the sensor's error, the fleet's value, whether the sensor had ever changed, its standing
_ERROR, _VALUE, _STANDING = 1, 2, 4


def reviewed(record: Record, time: int, error: float, moment: Moment) -> Record:
    """The record with one more block in its trial."""
    trial = record.trial + struct.pack(_BLOCK, time, error, moment.value, record.run < record.age, record.standing)
    errors = _column(trial, _ERROR)
    centre, gate = _core(errors, record)
    kept = [x for x in errors if abs(x - centre) <= gate]
    baseline = sum(kept) / len(kept)
    noise = PER_DIFFERENCE * sum([abs(a - b) for a, b in zip(kept, kept[1:])]) / max(len(kept) - 1, 1)
    if record.age < SETTLING:  # a warm-up must not pass for noise
        noise = min(noise, CLIP * moment.scatter)
    return replaced(
        record,
        offset=baseline,
        baseline=baseline,
        noise=noise,
        wander=min(deviation(kept), CLIP * max(moment.scatter, moment.usual_wander)),  # or a drift would excuse itself
        learned=baseline - record.baseline,
        usual=median(_column(trial, _VALUE)),
        trial=trial,
    )


def hindsight(record: Record) -> "list[tuple[int, int]]":
    """The time and the mark of each reading that came before the noise was known.

    They are UNKNOWN until it has changed, since sensors that are switched on together may all give an error code.
    """
    centre, gate = _core(_column(record.trial, _ERROR), record)
    marks = []
    for at in range(0, min(len(record.trial), SETTLING * TRIAL_BLOCK_SIZE), TRIAL_BLOCK_SIZE):
        time, error, value, changed, _ = struct.unpack_from(_BLOCK, record.trial, at)
        near = abs(error - centre) <= gate + SHARED * abs(value - record.usual)
        marks.append((time, GOOD if near and changed else UNKNOWN))
    return marks


def is_provisional(record: Record) -> bool:
    """Whether it was the spread test that admitted this sensor, and not its owner, before the trial began."""
    return _column(record.trial, _STANDING)[0] != INSIDE


def shifted(trial: bytes, shift: float) -> bytes:
    """The trial with ``shift`` taken from every error."""
    moved = b""
    for at in range(0, len(trial), TRIAL_BLOCK_SIZE):
        time, error, value, changed, standing = struct.unpack_from(_BLOCK, trial, at)
        moved += struct.pack(_BLOCK, time, error - shift, value, changed, standing)
    return moved


def _column(trial: bytes, field: int) -> list:
    return [struct.unpack_from(_BLOCK, trial, at)[field] for at in range(0, len(trial), TRIAL_BLOCK_SIZE)]


def _core(errors: "list[float]", record: Record) -> "tuple[float, float]":
    """The errors' median, and how far from it they are no glitch. Of two halves, the one nearer to the fleet counts."""
    ordered, half = sorted(errors), (len(errors) - 1) // 2
    centre = min([(abs(x - record.level), x) for x in (ordered[half], ordered[-1 - half])])[1]
    spread = MAD * sorted([abs(x - centre) for x in errors])[half]
    return centre, GATE * spread + step_of(record)
