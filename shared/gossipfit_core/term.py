"""A term: all that the fleet needs to know about one node's window."""

import struct

from . import wire
from .arrays import Array, DType, count, np

LARGEST_NUMBER = 1e17  # squares must stay finite in float32
_HEADER = "<qIHHHH"
_UPPER_HALF = "xxH"  # of a float


class Layout:
    """Where each part lies in a term's flat vector, for p channels and d coefficients.

    ``point`` (d) is the θ that residuals refer to, so that large values cancel before anything is summed.
    ``within`` (d, d+1) holds equations [U | z] for θ − point, from the samples about their mean, with unit noise.
    ``mean`` (p, d+1) is [mean regressors | mean residual], and ``root`` (p, p) the Cholesky factor of its covariance.

    The evidence for verdicts has p numbers each. ``noise`` is the residuals' standard deviation, 0 for an exact fit.
    ``swing`` is that of the readings. ``step`` is the sensor's resolution, 0 if none could explain a repeat. ``run``
    counts the identical readings that end the window, and is 0 for a channel without data. ``departure`` is how far
    the node's own curve lies from the fleet's, 0 if it follows it. ``astray`` (1) counts the outliers that end the
    window. ``memory`` (2) holds the lag-one correlation of the residuals and of the regressors.
    """

    def __init__(self, p: int, d: int) -> None:
        self.p, self.d, self.size = p, d, 0
        self.point = self._part(d)
        self.within = self._part(d * (d + 1))
        self.mean = self._part(p * (d + 1))
        self.root = self._part(p * p)
        self.noise = self._part(p)
        self.swing = self._part(p)
        self.step = self._part(p)
        self.run = self._part(p)
        self.departure = self._part(p)
        self.astray = self._part(1)
        self.memory = self._part(2)
        self.mask = b""  # the last mask read from the wire, the numbers that it says are sent, and their format
        self.sent: Array = None
        self.format = ""

    def _part(self, size: int) -> "tuple[int, int]":
        self.size += size
        return self.size - size, self.size


class Term:
    """One node's window of ``size`` samples from ``first`` to ``last``, of which ``kept`` entered the fit.

    The others were ``missing`` a reading or were outliers. ``dof`` is the degrees of freedom behind its noise
    covariance, and ``data`` follows a Layout.
    """

    def __init__(self, data: Array, size: int, missing: int, kept: int, dof: int) -> None:
        self.data, self.size, self.missing, self.kept, self.dof = data, size, missing, kept, dof
        self.origin = ""
        self.boot = self.seq = self.first = self.last = 0

    def pack(self, layout: Layout) -> bytes:
        """The term's bytes on the wire, without its origin and version.

        Zeros, which fill most of a formula's equations, are one bit each. The evidence needs only two digits, so
        just the upper half of each float travels.
        """
        split, values = layout.noise[0], self.data.tolist()
        rest, mask, sent = layout.size - split, bytearray((split + 7) // 8), []
        for i in range(split):
            if values[i]:
                mask[i >> 3] |= 1 << (i & 7)
                sent.append(values[i])
        evidence = struct.unpack("<" + _UPPER_HALF * rest, wire.pack_floats(values[split:]))
        span = min(self.last - self.first, 0xFFFFFFFF)
        return (
            struct.pack(_HEADER, self.last, span, self.size, self.missing, self.kept, self.dof)
            + mask
            + wire.pack_floats(sent)
            + struct.pack("<%dH" % rest, *evidence)
        )


def _read_numbers(reader: wire.Reader, layout: Layout, dtype: DType) -> "tuple[Array, tuple]":
    """A term's data, and the evidence at its end once more, as plain numbers."""
    split = layout.noise[0]
    rest = layout.size - split
    mask = reader.take((split + 7) // 8)
    if mask != layout.mask:  # the terms of one fleet mostly have their zeros in the same places
        bits = [mask[i >> 3] >> (i & 7) & 1 for i in range(split)]
        layout.sent, layout.format = np.array(bits + [1] * rest, dtype=dtype) > 0, "<%df%dH" % (sum(bits), rest)
        layout.mask = mask
    numbers = reader.unpack(layout.format)
    evidence = struct.unpack("<%df" % rest, struct.pack("<" + _UPPER_HALF * rest, *numbers[-rest:]))
    data = np.zeros(layout.size, dtype=dtype)
    data[layout.sent] = np.array(numbers[:-rest] + evidence, dtype=dtype)
    if count(abs(data) <= LARGEST_NUMBER) < layout.size:
        raise wire.BadMessage(wire.NON_FINITE)
    return data, evidence


def read_term(reader: wire.Reader, origin: str, boot: int, seq: int, layout: Layout, dtype: DType) -> Term:
    """The next term in a message. Raises BadMessage unless every later step is safe with it."""
    last, span, size, missing, kept, dof = reader.unpack(_HEADER)
    data, evidence = _read_numbers(reader, layout, dtype)
    p = layout.p
    if not (
        seq > 0
        and dof <= kept <= size - missing <= size <= wire.MAX_WINDOW
        and kept > 0
        and min(data[layout.root[0] : layout.root[1] : p + 1].tolist()) >= 1 / LARGEST_NUMBER
        and min(evidence[:-2]) >= 0
        and 1 <= max(evidence[3 * p : 4 * p]) <= size
        and max(abs(evidence[-2]), abs(evidence[-1])) <= 1
    ):
        raise wire.BadMessage(wire.MALFORMED)
    term = Term(data, size, missing, kept, dof)
    term.origin, term.boot, term.seq, term.first, term.last = origin, boot, seq, last - span, last
    return term


def borrowed_dof(dof: int, p: int) -> int:
    """How many samples' worth of the fleet's typical noise a node with few of its own adds to its scatter."""
    return 2 * max(0, p + 4 - dof)


def scatter_divisor(dof: int, p: int) -> float:
    """What a node's scatter is divided by, so that the inverse of the result is unbiased for its precision."""
    total = dof + borrowed_dof(dof, p)
    return total - (p + 1) * dof / total
