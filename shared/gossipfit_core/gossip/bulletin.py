"""A bulletin: all that the fleet needs to know about one node. It is held as it travels, and read when it is needed."""

import struct

from ..compare.habit import IMPOSSIBLE, Shown
from . import wire
from .layout import HABIT_FORMAT, HABIT_SIZE, Layout

LARGEST_NUMBER = 1e17  # squares must stay finite in float32
HEADER = "<IIHB"
HEADER_SIZE = 11

# What a node's times are.
COUNTED = 0  # an order with no meaning, so nodes are not compared
UNSET = 1  # real, but on a clock of its own
CLOCKED = 2


class Bulletin:
    """``data`` begins with the first and last time of a window, its ``size``, and the ``clock``.

    Unless that is COUNTED, the node's newest block follows, then the one before, and a habit for each channel. A block
    is its time, p readings, the regressors and p ages. What is missing is NaN. A Summary for each group comes last.
    """

    def __init__(self, origin: str, boot: int, seq: int, data: bytes) -> None:
        self.origin, self.boot, self.seq, self.data = origin, boot, seq, data
        self.size, self.clock = struct.unpack_from("<HB", data, 8)

    def span(self) -> "tuple[int, int]":
        """The times of the window's first and last sample."""
        return struct.unpack_from("<II", self.data)

    def basis(self, layout: Layout) -> list:
        """All of it that θ depends on: the window, its summaries, and each habit's verdict."""
        data, end = self.data, len(self.data) - layout.fits_size
        return [data[:HEADER_SIZE], data[end:]] + [
            data[end - 4 - c * HABIT_SIZE] for c in range(layout.p * bool(self.clock))
        ]

    def block(self, layout: Layout, age: int) -> tuple:
        """The newest block, or with an ``age`` of 1 the one before."""
        return struct.unpack_from(layout.block_format, self.data, HEADER_SIZE + age * layout.block_size)

    def habit(self, layout: Layout, channel: int) -> Shown:
        """What the node shows of one channel's habit."""
        at = HEADER_SIZE + 2 * layout.block_size + channel * HABIT_SIZE
        return Shown(*struct.unpack_from(HABIT_FORMAT, self.data, at))

    def fit(self, layout: Layout, group: int) -> tuple:
        """One group's summary as it travels: the samples kept, the degrees of freedom, and the numbers."""
        fields, back = layout.fits[group]
        return struct.unpack_from(fields, self.data, len(self.data) - back)


def read_bulletin(reader: wire.Reader, origin: str, boot: int, seq: int, layout: Layout) -> Bulletin:
    """The next bulletin in a message. Raises BadMessage unless every later step is safe with it."""
    header = reader.take(HEADER_SIZE)
    first, last, size, clock = struct.unpack(HEADER, header)
    bulletin = Bulletin(origin, boot, seq, header + reader.take(layout.bulletin_size if clock else layout.fits_size))
    sound, total = seq > 0 and first <= last and size <= wire.MAX_WINDOW and clock <= CLOCKED, 0.0
    for g, (p, _) in enumerate(layout.shapes):
        fit = bulletin.fit(layout, g)
        total += sum(map(abs, fit))
        roots = len(fit) - 2 * (p * p + p + 1)  # see summary.Spans
        least = min([fit[roots + k * p * p + c * (p + 1)] for k in (0, 1) for c in range(p)])
        plausible = fit[0] <= size and fit[1] >= p and least >= 1 / LARGEST_NUMBER and max(map(abs, fit[-2:])) <= 1
        sound = sound and (not fit[0] or plausible)
    for c in range(layout.p if clock else 0):
        habit = bulletin.habit(layout, c)
        total += sum(map(abs, habit[:9]))
        sound = sound and min(habit.scale, habit.noise, habit.reach, habit.step) >= 0 and habit.verdict <= IMPOSSIBLE
    for age in range(2 if clock else 0):
        block = bulletin.block(layout, age)
        total += sum([abs(x) for x in block[1:] if x == x])
        sound = sound and all([x >= 0 for x in block[-layout.p :]])
    if not total <= LARGEST_NUMBER:
        raise wire.BadMessage(wire.NON_FINITE)
    if not sound:
        raise wire.BadMessage(wire.MALFORMED)
    return bulletin
