"""The frame round every gossip message, and bounds-checked reading and writing of its fields.

All numbers are little-endian and floats are 32-bit, whatever the platform's own.
"""

import struct

PROTOCOL = 3
MAX_MESSAGE = 4096
MAX_NAME = 64
OVERHEAD = 2 * MAX_NAME + 33  # bytes of a message besides its one bulletin's numbers: two names and the headers
MAX_CHANNELS = 8
MAX_COEFS = 24
MAX_NODES = 256
MAX_WINDOW = 10000

METHODS = ("robust", "paper")  # a frame gives the position here, from 1
ROBUST = 1
PAPER = 2

OVERSIZED = "oversized"
MALFORMED = "malformed"
NON_FINITE = "non-finite"
OTHER_PROTOCOL = "other protocol"
OTHER_MODEL = "other model"

_FRAME = "<BBI"


class BadMessage(Exception):
    """A peer's message cannot be used. ``args[0]`` is one of this module's reasons."""


def pack_name(name: str) -> bytes:
    """A node's name with its length in front."""
    raw = name.encode()
    if not 0 < len(raw) <= MAX_NAME:
        raise ValueError("a node's name must take 1 to %d bytes: %r" % (MAX_NAME, name))
    return bytes([len(raw)]) + raw


def pack_floats(values: "list[float]") -> bytes:
    """The values as 32-bit floats."""
    return struct.pack("<%df" % len(values), *values)


def frame(method: int, model_id: int, sender: str) -> bytes:
    """The first bytes of a message."""
    return struct.pack(_FRAME, PROTOCOL, method, model_id) + pack_name(sender)


def check_shape(channels: int, coefs: int, window: int) -> None:
    """Refuse a model or window past the limits of a node."""
    for what, size, limit in (
        ("channels", channels, MAX_CHANNELS),
        ("coefficients", coefs, MAX_COEFS),
        ("samples in its window", window, MAX_WINDOW),
    ):
        if not 0 < size <= limit:
            raise ValueError("a node takes 1 to %d %s, not %d" % (limit, what, size))


class Reader:
    """Checks a message's frame, then reads its fields in order. Every failure is a BadMessage."""

    def __init__(self, payload: bytes, method: int, model_id: int) -> None:
        if len(payload) > MAX_MESSAGE:
            raise BadMessage(OVERSIZED)
        self.payload = bytes(payload)
        self.position = 0
        protocol, their_method, their_model = self.unpack(_FRAME)
        if protocol != PROTOCOL:
            raise BadMessage(OTHER_PROTOCOL)
        if their_method != method or their_model != model_id:
            raise BadMessage(OTHER_MODEL)
        self.sender = self.name()

    def done(self) -> bool:
        """Whether every byte has been read."""
        return self.position == len(self.payload)

    def take(self, size: int) -> bytes:
        """The next bytes."""
        start = self.position
        self.position = end = start + size
        if end > len(self.payload):
            raise BadMessage(MALFORMED)
        return self.payload[start:end]

    def unpack(self, layout: str) -> tuple:
        """The next fields, by a ``struct`` layout."""
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def name(self) -> str:
        """The next node name."""
        raw = self.take(self.take(1)[0])
        if not 0 < len(raw) <= MAX_NAME:
            raise BadMessage(MALFORMED)
        try:
            return raw.decode()
        except UnicodeError:
            raise BadMessage(MALFORMED)

    def floats(self, size: int, limit: float) -> tuple:
        """The next ``size`` floats, each finite and within ``limit``."""
        values = self.unpack("<%df" % size)
        for value in values:
            if not -limit <= value <= limit:
                raise BadMessage(NON_FINITE)
        return values
