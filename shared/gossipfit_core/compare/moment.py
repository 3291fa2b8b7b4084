"""What the sensors of one channel say together, at one moment."""

from .habit import Shown
from .screening import Quantity

# What the value rests on.
AGREED = 0
DISPUTED = 1  # sensors that disagree, with no telling which is right
LONE = 2  # one reading
OUTVOTED = 3  # too few sound sensors among the faulty, so there is no value
NOTHING = 4  # no reading

PRECISION = 1e-6  # of float32, with room for a few sums


class Moment:
    """A *corrected* reading is one less its sensor's usual error."""

    def __init__(self, habits: "list[Shown]", quantity: Quantity) -> None:
        self.habits, self.quantity = habits, quantity
        self.support = NOTHING
        self.voters = 0  # the sound sensors that gave a reading
        self.lowest = self.highest = 0.0  # of those readings
        self.age = 0  # in seconds, that most of them are within
        self.value = 0.0
        self.noise = 0.0  # its standard error, but for the offset that all sensors may share
        self.scatter = 0.0  # the standard deviation between the corrected readings
        self.low = self.high = 0.0  # their middle, within which nobody is blamed
        self.level = 0.0  # the centre of the baselines
        self.level_error = 0.0
        self.spread = 0.0  # the standard deviation between the baselines
        self.wander = 0.0  # the scale of a typical sensor
        self.step = 0.0  # the least change that any has made
        self.accuracy = 0.0  # a difference that is no fault, at this value
