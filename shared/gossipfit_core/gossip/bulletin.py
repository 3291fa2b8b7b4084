"""A bulletin: all that the fleet needs to know about one node. It is held as it travels, and read when it is needed."""

import struct

from ..robust.record import FORMAT, FROZEN, OUTSIDE, RECORD_SIZE, Record
from . import wire
from .layout import Layout

LARGEST_NUMBER = 1e17  # squares must stay finite in float32
HEADER = "<IIHB"
HEADER_SIZE = 11

# What a node's times are.
COUNTED = 0  # an order with no meaning, so nodes are not compared
UNSET = 1  # real, but on a clock of its own
CLOCKED = 2


class Bulletin:
    """``data`` begins with the first and last time of a window, its ``size``, and the ``clock``.

    Unless that is COUNTED, the node's newest block follows, then the one before, and a Record for each channel. A block
    is its time, p readings and the regressors, NaN where missing. A Summary for each group comes last.
    """

    def __init__(self, origin: str, boot: int, seq: int, data: bytes) -> None:
        self.origin, self.boot, self.seq, self.data = origin, boot, seq, data
        self.size, self.clock = struct.unpack_from("<HB", data, 8)

    def span(self) -> "tuple[int, int]":
        """The times of the window's first and last sample."""
        return struct.unpack_from("<II", self.data)

    def basis(self, layout: Layout) -> list:
        """All of it that θ depends on: the window, its summaries, and each record's fault and standing."""
        data, end = self.data, len(self.data) - layout.fits_size
        return [data[:HEADER_SIZE], data[end:]] + [
            data[end - 2 - c * RECORD_SIZE :][:2] for c in range(layout.p * bool(self.clock))
        ]

    def block(self, layout: Layout, age: int) -> tuple:
        """The newest block, or with an ``age`` of 1 the one before."""
        return struct.unpack_from(layout.block_format, self.data, HEADER_SIZE + age * layout.block_size)

    def record(self, layout: Layout, channel: int) -> Record:
        """The node's record of one channel."""
        at = HEADER_SIZE + 2 * layout.block_size + channel * RECORD_SIZE
        return Record(*struct.unpack_from(FORMAT, self.data, at))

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
        record = bulletin.record(layout, c)
        total += sum(map(abs, record[:11]))
        sound = sound and min(record.noise, record.wander, record.step) >= 0
        sound = sound and record.fault <= FROZEN and record.standing <= OUTSIDE
    for age in range(2 if clock else 0):
        total += sum([abs(x) for x in bulletin.block(layout, age)[1:] if x == x])
    if not total <= LARGEST_NUMBER:
        raise wire.BadMessage(wire.NON_FINITE)
    if not sound:
        raise wire.BadMessage(wire.MALFORMED)
    return bulletin
