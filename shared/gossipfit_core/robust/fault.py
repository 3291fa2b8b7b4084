"""How strikes name a sensor, and what clears it (5) to (7)."""

from .constants import MENDED, OFFSET_MEMORY, SETTLING, STRIKES
from .record import DISPUTED, DOUBTED, FROZEN, INSIDE, MOVED_OFF, OUTSIDE, TRIAL_BLOCK_SIZE, UNTRIED, Record
from .share import Moment
from .spread import FEWEST_JUDGES
from .standing import is_faulty, replaced


def frozen(record: Record, time: int) -> Record:
    """The record after a block that shows the sensor to be stuck. A few in one run name it, since the run began."""
    strikes = abs(record.strikes)
    if is_faulty(record) or strikes + 1 >= STRIKES:
        return replaced(
            record, fault=FROZEN, anchor=record.reading, strikes=0, since=min(record.since, record.run_since)
        )
    return replaced(
        record, strikes=record.strikes + (-1 if record.strikes < 0 else 1), since=record.since if strikes else time
    )


def struck(record: Record, time: int, departure: float, limit: float, moment: Moment, faulty: bool) -> Record:
    """The record after a block beyond the limit. A few in a row on one side name the sensor, if others can judge it.

    One that was already ``faulty`` is not among the moment's readings.
    """
    # In a pair, which names nobody, the full count must outlast a glitch in the other.
    continues = record.strikes * departure > 0 or abs(record.strikes) == STRIKES
    strikes = min(abs(record.strikes) + 1, STRIKES) if continues else 1
    # The limit means little in the first few blocks, so a strike there dates nothing.
    since = record.since if strikes > 1 or record.standing == OUTSIDE or record.age <= STRIKES else time
    if strikes == STRIKES:
        record = replaced(record, baseline=record.baseline - record.learned)  # as `departure` was measured
        mended = _is_mended(record, departure, limit)
        if mended or _has_no_past(record):
            return _retried(record, departure, mended, since)
        if moment.support != DISPUTED and record.standing != UNTRIED and len(moment.readings) + faulty >= FEWEST_JUDGES:
            return replaced(record, fault=MOVED_OFF, strikes=0, since=since, offset=record.baseline + departure)
    return replaced(record, strikes=strikes if departure > 0 else -strikes, since=since)


def convalescent(record: Record, departure: float, limit: float, moving: bool, value: float) -> Record:
    """A faulty sensor learns nothing, so time does not forgive it. Only blocks in a row where it belongs do."""
    back, mended = abs(departure) < limit, _is_mended(record, departure, limit)
    well = (back or mended) and (record.fault != FROZEN or record.reading != record.anchor)
    offset, strikes = record.baseline + departure, record.strikes + 1 if well else 0
    thawed = record.fault == FROZEN and moving
    if back and strikes >= SETTLING:
        return replaced(record, fault=0, strikes=0, offset=offset, run=1, anchor=value)
    # It takes longer to show that one which has come to the others is not just drifting through them.
    if strikes >= OFFSET_MEMORY or (thawed and (_has_no_past(record) or record.standing == UNTRIED)):
        return replaced(_retried(record, departure, mended, record.since), anchor=value)
    if thawed:
        return replaced(record, fault=MOVED_OFF, strikes=0, offset=offset, anchor=value)
    return replaced(record, strikes=strikes, offset=offset)


def _is_mended(record: Record, departure: float, limit: float) -> bool:
    """Whether a sensor that is on trial or stood apart has come to the others, as after a warm-up or a repair."""
    apart = record.baseline - record.level
    near = max(MENDED * abs(apart) if record.standing != INSIDE else 0.0, limit if record.trial else 0.0)
    return abs(apart + departure) < near


def _has_no_past(record: Record) -> bool:
    """Whether the sensor has no baseline that it could be blamed for leaving."""
    # One whose offset was hidden goes on changing as it leaves the end of its range. One that has jumped need not.
    emerging = 0 < len(record.trial) < SETTLING * TRIAL_BLOCK_SIZE and record.run_since > record.since
    return record.age < SETTLING or record.standing == OUTSIDE or emerging


def _retried(record: Record, departure: float, mended: bool, since: int) -> Record:
    """The record on a new trial. One whose old baseline is in the level joins again, which sets the level afresh."""
    standing = record.standing
    if standing == INSIDE and record.age >= SETTLING:  # a younger one is inside because its owner accepted it
        standing = UNTRIED
    elif standing == OUTSIDE and mended:
        standing = DOUBTED
    baseline = record.baseline + departure
    return replaced(
        record, offset=baseline, baseline=baseline, age=0, strikes=0, fault=0, standing=standing, since=since, trial=b""
    )
