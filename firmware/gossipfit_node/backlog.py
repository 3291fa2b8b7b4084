"""Samples that the broker has not yet acknowledged."""

from gossipfit_node.timer import Timer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gossipfit_node.runtime import Clock
    from gossipfit_node.tally import Tally

LIMIT = 64
BATCH = 16
RESEND_S = 10


class Backlog:
    """A bounded queue of encoded samples, sent one batch at a time. When it is full the oldest is dropped."""

    def __init__(self, clock: "Clock", drops: "Tally") -> None:
        self.packet_id = 1  # of the batch in flight; 1 itself is the subscription's
        self._samples: list[str] = []
        self._in_flight = 0
        self._resend = Timer(clock, RESEND_S)
        self._drops = drops

    def __len__(self) -> int:
        return len(self._samples)

    def add(self, sample: str) -> None:
        if len(self._samples) == LIMIT:
            self._samples.pop(0)
            self._in_flight = max(self._in_flight - 1, 0)
            self._drops.add("backlog full")
        self._samples.append(sample)

    def acknowledge(self, packet_id: int) -> None:
        if self._in_flight and packet_id == self.packet_id:
            self._samples = self._samples[self._in_flight :]
            self._in_flight = 0

    def resend(self) -> None:
        """Give up waiting for the batch in flight."""
        self._in_flight = 0

    def next_batch(self) -> "list[str]":
        """The samples to send now under a new `packet_id`: none while the last batch may yet be acknowledged."""
        if not self._samples or (self._in_flight and not self._resend.expired()):
            return []
        self.packet_id = self.packet_id + 1 if self.packet_id < 0xFFFF else 2
        self._in_flight = min(len(self._samples), BATCH)
        self._resend.start(RESEND_S)
        return self._samples[: self._in_flight]
