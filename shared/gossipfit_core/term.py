"""A term: all that the fleet needs to know about one node. It is held as it travels, and read when it is needed."""

import struct

from . import wire
from .arrays import DType, np
from .layout import Layout
from .robust.record import FORMAT, FROZEN, OUTSIDE, Record
from .robust.summary import Summary, spans

LARGEST_NUMBER = 1e17  # squares must stay finite in float32
_HEADER = "<IIHB"

# What a node's times are.
COUNTED = 0  # an order with no meaning, so nodes are not compared
UNSET = 1  # real, but on a clock of its own
CLOCKED = 2


class Term:
    """A window of ``size`` samples from ``first`` to ``last``.

    ``fits`` holds a Summary for each group. Unless ``clock`` is COUNTED, ``live`` holds the node's newest block, the
    one before, and a Record for each channel. A block is its time, p readings and the regressors, NaN where missing.
    """

    def __init__(self, first: int, last: int, size: int, clock: int, live: bytes, fits: bytes) -> None:
        self.first, self.last, self.size, self.clock, self.live, self.fits = first, last, size, clock, live, fits
        self.origin = ""
        self.boot = self.seq = 0

    def pack(self) -> bytes:
        """The term's bytes on the wire, without its origin and version."""
        return struct.pack(_HEADER, self.first, self.last, self.size, self.clock) + self.live + self.fits

    def block(self, layout: Layout, age: int) -> tuple:
        """The newest block, or with an ``age`` of 1 the one before."""
        return struct.unpack_from(layout.block_format, self.live, age * struct.calcsize(layout.block_format))

    def record(self, layout: Layout, channel: int) -> Record:
        """The node's record of one channel."""
        at = layout.live_size - (layout.p - channel) * struct.calcsize(FORMAT)
        return Record(*struct.unpack_from(FORMAT, self.live, at))

    def summary(self, layout: Layout, group: int, dtype: DType) -> "Summary | None":
        """The summary of one group, or None if the node kept no sample of it."""
        kept, dof, numbers = _numbers(self.fits, layout, group)
        return Summary(np.array(numbers, dtype=dtype), kept, dof) if kept else None


def pack_live(layout: Layout, blocks: "list[tuple]", records: "list[Record]") -> bytes:
    """A term's ``live``."""
    packed = [struct.pack(layout.block_format, *block) for block in blocks]
    return b"".join(packed + [struct.pack(FORMAT, *record) for record in records])


def pack_summary(layout: Layout, group: int, summary: "Summary | None") -> bytes:
    """One group's share of a term's ``fits``. A summary that is out of range counts as none."""
    numbers, d = summary.numbers.tolist() if summary else [], layout.shapes[group][1]
    if not (summary and all([abs(x) <= LARGEST_NUMBER for x in numbers])):
        return bytes(4 + 4 * layout.sizes[group])
    for i in range(d - 1, 0, -1):
        del numbers[d + i * (d + 1) : d + i * (d + 2)]
    return struct.pack("<HH", summary.kept, summary.dof) + wire.pack_floats(numbers)


def _numbers(fits: bytes, layout: Layout, group: int) -> "tuple[int, int, list[float]]":
    at, d = sum([4 + 4 * size for size in layout.sizes[:group]]), layout.shapes[group][1]
    kept, dof = struct.unpack_from("<HH", fits, at)
    numbers = list(struct.unpack_from("<%df" % layout.sizes[group], fits, at + 4))
    for i in range(1, d):
        numbers[d + i * (d + 1) : d + i * (d + 1)] = [0.0] * i
    return kept, dof, numbers


def read_term(reader: wire.Reader, origin: str, boot: int, seq: int, layout: Layout) -> Term:
    """The next term in a message. Raises BadMessage unless every later step is safe with it."""
    first, last, size, clock = reader.unpack(_HEADER)
    term = Term(first, last, size, clock, reader.take(layout.live_size if clock else 0), reader.take(layout.fits_size))
    term.origin, term.boot, term.seq = origin, boot, seq
    sound = seq > 0 and first <= last and size <= wire.MAX_WINDOW and clock <= CLOCKED
    for g, (p, d) in enumerate(layout.shapes):
        (kept, dof, numbers), parts = _numbers(term.fits, layout, g), spans(p, d)
        _require_finite(numbers)
        diagonals = [numbers[part[0] + c * (p + 1)] for part in (parts.root, parts.noise) for c in range(p)]
        plausible = (
            kept <= size and dof >= p and min(diagonals) >= 1 / LARGEST_NUMBER and max(map(abs, numbers[-2:])) <= 1
        )
        sound = sound and (not kept or plausible)
    for c in range(layout.p if clock else 0):
        record = term.record(layout, c)
        _require_finite(record[:9])
        sound = sound and min(record.noise, record.wander, record.step) >= 0
        sound = sound and record.fault <= FROZEN and record.standing <= OUTSIDE
    for age in range(2 if clock else 0):
        _require_finite([x for x in term.block(layout, age) if x == x])
    if not sound:
        raise wire.BadMessage(wire.MALFORMED)
    return term


def _require_finite(numbers: "list[float]") -> None:
    for x in numbers:
        if not -LARGEST_NUMBER <= x <= LARGEST_NUMBER:
            raise wire.BadMessage(wire.NON_FINITE)
