"""What a node remembers of one of its sensors.

Each node keeps its own records and publishes them, so every board sees the same verdicts, whatever its past.
"""

from collections import namedtuple

from ..arrays import median
from .constants import NOISY, SETTLING, STRIKES

# A sensor's standing in the spread between nodes.
UNTRIED = 0
INSIDE = 1
DOUBTED = 2  # too far to set the level or θ, but not far enough to name
OUTSIDE = 3

# Its fault, if it has one.
MOVED_OFF = 1
FROZEN = 2

# What the comparison with the fleet says of one reading.
UNKNOWN = 0
GOOD = 1
BAD = 2

# What the fleet's value rests on.
AGREED = 0
DISPUTED = 1  # two sensors that disagree
OUTVOTED = 2  # no two sound sensors that agree, among more that are faulty: the value is not to be used

FORMAT = "<9f4Ib3B"  # of the fields below, on the wire and on flash
_FIELDS = (
    "offset",  # from the fleet, lately; for a faulty sensor, in the last block
    "baseline",  # the mean offset over its whole life
    "noise",  # standard deviation from one block to the next
    "wander",  # standard deviation about the baseline
    "level",  # of the fleet, as this node last saw it
    "error",  # its last reading less the fleet's value
    "reading",
    "step",  # its resolution, or 0 while that is unknown
    "anchor",  # the fleet's value when the run began; once stuck, the reading that it stuck at
    "age",  # the blocks that it has learned from
    "run",  # equal readings in a row
    "run_since",
    "since",  # when its strikes, its fault or its trial began
    "strikes",  # blocks in a row beyond the limit, with their sign; for a faulty sensor, blocks in a row well inside
    "missed",  # blocks in a row without a reading
    "fault",
    "standing",
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Record = Any
else:
    Record = namedtuple("Record", _FIELDS)


def fresh(standing: int = UNTRIED) -> Record:
    """The record of a sensor of which nothing is known."""
    return Record(*([0.0] * 9 + [0] * 7 + [standing]))


def replaced(record: Record, **changes: float) -> Record:
    """A copy with these fields changed. MicroPython's named tuples have no ``_replace``."""
    return Record(*[changes.get(name, value) for name, value in zip(_FIELDS, record)])


def rebased(record: Record, shift: float) -> Record:
    """The record after θ has changed, and now explains ``shift`` more of this node's difference from the others."""
    return replaced(record, offset=record.offset - shift, baseline=record.baseline - shift, error=record.error - shift)


def is_faulty(record: Record) -> bool:
    """Whether the sensor is biased or stuck."""
    return record.fault != 0 or record.standing == OUTSIDE


def was_mended(old: Record, new: Record) -> bool:
    """Whether a sensor that stood apart from the start has just joined the others, for the last STRIKES readings."""
    return old.standing >= DOUBTED and not new.age


def is_silent(record: Record) -> bool:
    """Whether the sensor has given no reading for some blocks."""
    return record.missed > STRIKES


def usual_noise(records: "list[Record]") -> float:
    """The noise of a typical sensor, or 0 if none has been compared yet."""
    return median([record.noise for record in records if record.age] or [0.0])


def finding(record: Record, usual: float) -> "tuple | None":
    """What a record shows, given the ``usual`` noise, as a finding of ``verdicts``. None if it has not been judged."""
    if is_silent(record) and not is_faulty(record):
        return ("missing",)
    if record.fault == FROZEN:
        return ("stuck", record.anchor)
    if record.fault:
        return ("moved", record.offset - record.baseline)
    if record.standing == OUTSIDE:
        return ("offset", record.offset - record.level)
    if record.standing == UNTRIED:
        return None
    if record.age >= SETTLING and record.noise > max(NOISY * usual, record.step):
        return ("noise", record.noise, usual)
    return ("left out",) if record.standing == DOUBTED else ("agrees",)


def is_pooled(record: Record) -> bool:
    """Whether the sensor's window may enter θ."""
    return not record.fault and record.standing <= INSIDE
