"""The messages of method "paper": one node's share of one iteration.

After the common frame come boot, run and iteration (u32 each), the sender's degree (u16), the number of this part and
the count of parts (u8 each), and the bracket of (23) and (24) as 32-bit floats. The rest lists the windows that the
sender has newly learned of: origin, boot (u32), first and last time (i64), size (u16) and used (u8). A long list is
spread over several parts, which repeat everything before it.
"""

import struct

from ..gossip import wire

LARGEST_COUNTER = 0xFFFFFFFF
LARGEST_VALUE = 1e35

_HEAD = "<IIIHBB"
_WINDOW = "<IqqHB"


def encode(frame: bytes, stamp: "tuple[int, int, int]", degree: int, bracket: list, windows: list) -> "list[bytes]":
    """A share's messages. ``stamp`` is (boot, run, iteration); a window is (origin, boot, first, last, size, used)."""
    floats = wire.pack_floats(bracket)
    room = wire.MAX_MESSAGE - len(frame) - struct.calcsize(_HEAD) - len(floats)
    tails = [b""]
    for window in windows:
        entry = wire.pack_name(window[0]) + struct.pack(_WINDOW, *window[1:])
        if len(tails[-1]) + len(entry) > room:
            tails.append(b"")
        tails[-1] += entry
    boot, run, iteration = stamp
    return [
        frame + struct.pack(_HEAD, boot, run, iteration, degree, part, len(tails)) + floats + tail
        for part, tail in enumerate(tails)
    ]


class Part:
    """One received message, checked. Raises ``wire.BadMessage``."""

    def __init__(self, payload: bytes, model_id: int, floats: int) -> None:
        reader = wire.Reader(payload, wire.PAPER, model_id)
        self.sender = reader.sender
        self.boot, self.run, self.iteration, self.degree, self.number, self.count = reader.unpack(_HEAD)
        if not (self.iteration > 0 and 0 < self.degree < wire.MAX_NODES and self.number < self.count):
            raise wire.BadMessage(wire.MALFORMED)
        self.bracket = reader.floats(floats, LARGEST_VALUE)
        self.windows = []
        while not reader.done():
            origin = reader.name()
            boot, first, last, size, used = reader.unpack(_WINDOW)
            if first > last or used > 1:
                raise wire.BadMessage(wire.MALFORMED)
            self.windows.append((origin, boot, first, last, size, bool(used)))
