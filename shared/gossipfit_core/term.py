"""A term: all that the fleet needs to know about one node's window."""

import struct

from . import wire
from .arrays import Array, DType, np

LARGEST_NUMBER = 1e17  # squares must stay finite in float32
_HEADER = "<IIqIHHHH"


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
        # The stretches that travel: the triangular parts leave their zeros at home.
        self.sent = (
            [self.point]
            + [(self.within[0] + i * (d + 2), self.within[0] + (i + 1) * (d + 1)) for i in range(d)]
            + [self.mean]
            + [(self.root[0] + i * p, self.root[0] + i * p + i + 1) for i in range(p)]
            + [(self.noise[0], self.size)]
        )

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
        """The term's bytes on the wire, without its origin."""
        values = self.data.tolist()
        span = min(self.last - self.first, 0xFFFFFFFF)
        counts = self.size, self.missing, self.kept, self.dof
        header = struct.pack(_HEADER, self.boot, self.seq, self.last, span, *counts)
        return header + b"".join([wire.pack_floats(values[start:end]) for start, end in layout.sent])


def read_term(reader: wire.Reader, origin: str, layout: Layout, dtype: DType) -> Term:
    """The next term in a message. Raises BadMessage unless every later step is safe with it."""
    boot, seq, last, span, size, missing, kept, dof = reader.unpack(_HEADER)
    values = [0.0] * layout.size
    for start, end in layout.sent:
        values[start:end] = list(reader.floats(end - start, LARGEST_NUMBER))
    p = layout.p
    if not (
        seq > 0
        and dof <= kept <= size - missing <= size <= wire.MAX_WINDOW
        and kept > 0
        and min([values[layout.root[0] + c * (p + 1)] for c in range(p)]) >= 1 / LARGEST_NUMBER
        and min(values[layout.noise[0] :]) >= -1
        and min(values[layout.noise[0] : layout.astray[1]]) >= 0
        and 1 <= max(values[layout.run[0] : layout.run[1]]) <= size
        and max(values[layout.memory[0] :]) <= 1
    ):
        raise wire.BadMessage(wire.MALFORMED)
    term = Term(np.array(values, dtype=dtype), size, missing, kept, dof)
    term.origin, term.boot, term.seq, term.first, term.last = origin, boot, seq, last - span, last
    return term


def borrowed_dof(dof: int, p: int) -> int:
    """How many samples' worth of the fleet's typical noise a node with few of its own adds to its scatter."""
    return 2 * max(0, p + 4 - dof)


def scatter_divisor(dof: int, p: int) -> float:
    """What a node's scatter is divided by, so that the inverse of the result is unbiased for its precision."""
    total = dof + borrowed_dof(dof, p)
    return total - (p + 1) * dof / total
