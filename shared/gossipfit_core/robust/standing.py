"""What a record says of its sensor, and how one record is made from another."""

from ..arrays import median
from .constants import NOISY, OFFSET_MEMORY, SETTLING, STRIKES, STUCK_RUN, STUCK_STEPS
from .record import DOUBTED, FIELDS, FROZEN, INSIDE, OUTSIDE, UNTRIED, Record
from .resolution import last_digit


def replaced(record: Record, **changes: "float | bytes") -> Record:
    """A copy with these fields changed. MicroPython's named tuples have no ``_replace``."""
    return Record(*[changes.get(name, value) for name, value in zip(FIELDS, record)])


def rebased(record: Record, shift: float) -> Record:
    """The record after θ has changed, and now explains ``shift`` more of this node's difference from the others."""
    if record.trial:
        from .trial import shifted

        record = replaced(record, trial=shifted(record.trial, shift))
    return replaced(record, offset=record.offset - shift, baseline=record.baseline - shift, error=record.error - shift)


def step_of(record: Record) -> float:
    """The sensor's resolution, as far as it is known."""
    return record.step or last_digit(record.reading)


def is_faulty(record: Record) -> bool:
    """Whether the sensor is biased or stuck."""
    return record.fault != 0 or record.standing == OUTSIDE


def is_due(record: Record) -> bool:
    """Whether the spread test (8) is due: until the sensor has a standing, and now and then while that may change."""
    final = record.standing == INSIDE and record.age > OFFSET_MEMORY
    return not (final or record.fault or record.missed or (record.standing and record.age % SETTLING))


def was_mended(old: Record, new: Record) -> bool:
    """Whether the sensor has just begun a new trial nearer to the others, as it has been for STRIKES readings."""
    return old.age > 0 and not new.age and abs(new.baseline - new.level) < abs(old.baseline - new.level)


def is_silent(record: Record) -> bool:
    """Whether the sensor has given no reading for some blocks."""
    return record.missed > STRIKES


def can_outvote(records: "list[Record]") -> bool:
    """Whether two of these sensors can be trusted against more that are faulty. Failing ones end up frozen alike."""
    return len([r for r in records if r.run < STUCK_RUN or STUCK_STEPS * r.noise < r.step]) >= 2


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
    # A first measure of noise is too rough for this.
    if record.age >= 2 * SETTLING and record.noise > max(NOISY * usual, step_of(record)):
        return ("noise", record.noise, usual)
    return ("left out",) if record.standing == DOUBTED else ("agrees",)


def is_pooled(record: Record) -> bool:
    """Whether the sensor's window may enter θ."""
    return not record.fault and record.standing <= INSIDE
