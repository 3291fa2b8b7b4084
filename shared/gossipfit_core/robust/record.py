"""What a node remembers of one of its sensors.

Each node keeps its own records and publishes them, so every board sees the same verdicts, whatever its past.
"""

import sys
from collections import namedtuple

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
DISPUTED = 1  # sensors that disagree, with no telling which is right
OUTVOTED = 2  # no two sound sensors that agree, among more that are faulty: the value is not to be used
LONE = 3  # one reading

FORMAT = "<11f4Ib3B0s"  # of the fields below, on the wire and on flash, where the trial is left out
RECORD_SIZE = 64
TRIAL_BLOCK_SIZE = 22  # bytes that each block adds to the trial
FIELDS = (
    "offset",  # from the fleet, lately; for a faulty sensor, in the last block
    "baseline",  # the mean offset over its whole life
    "noise",  # standard deviation from one block to the next
    "wander",  # standard deviation about the baseline
    "level",  # of the fleet, as this node last saw it
    "error",  # its last reading less the fleet's value
    "reading",
    "step",  # its resolution, or 0 while that is unknown
    "anchor",  # the fleet's value when the run began; once stuck, the reading that it stuck at
    "learned",  # how far its last reading moved the baseline
    "usual",  # the mean of the fleet's value over its whole life
    "age",  # the blocks that it has learned from
    "run",  # equal readings in a row
    "run_since",
    "since",  # when its strikes, its fault or its trial began
    "strikes",  # blocks in a row beyond the limit, with their sign; for a faulty sensor, blocks in a row well inside
    "missed",  # blocks in a row without a reading
    "fault",
    "standing",
    "trial",  # its first blocks, as trial.py packs them, until it has learned from enough
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Record = Any
else:
    Record = namedtuple("Record", FIELDS)

# build(Record, fields). CPython's own constructor is written in Python, and would cost `track` a twentieth of its time.
build: "Any" = tuple.__new__ if sys.implementation.name == "cpython" else lambda kind, fields: kind(*fields)


def fresh(standing: int = UNTRIED) -> Record:
    """The record of a sensor of which nothing is known."""
    return Record(*([0.0] * 11 + [0] * 7 + [standing, b""]))
