"""One node of the default method, as a state machine with no I/O and no clock."""

import struct

from ..arrays import DType
from ..compare.habit import BAD, SHOWN, accepted, fields
from ..compare.screening import Quantity, admit
from ..gossip import wire
from ..gossip.bulletin import CLOCKED, HEADER, Bulletin
from ..gossip.layout import HABIT_FORMAT, Layout
from ..gossip.ledger import Ledger
from ..window import usable
from .constants import REVISIONS
from .state import State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..estimate import Now
    from .answer import Answer
    from .trend import Trend


class Node(State):
    """Feed it samples, the end of each block and peers' messages. Once a round, publish what ``step`` returns.

    ``relay`` is for a node that hears only its neighbours. ``expiry`` counts calls of ``step``, and so does
    ``patience``, the wait for most peers' readings of a block. ``boot`` must grow at every restart, and should be
    stored again if the node raises it. ``clock`` says what its times are; ``resolution`` is each sensor's known step.
    ``pause`` is called between the steps of the method, when the code of none is in use. ``quantities`` is what is
    known of each channel.
    """

    def __init__(
        self,
        name: str,
        layout: Layout,
        model_id: int = 0,
        window: int = 48,
        boot: int = 0,
        relay: bool = False,
        clock: int = CLOCKED,
        expiry: int = 12,
        dtype: DType = None,
        resolution: "list[float] | None" = None,
        trend: "Trend | None" = None,
        patience: int = 4,
        pause: "Callable[[], None]" = lambda: None,
        quantities: "list[Quantity] | None" = None,
    ) -> None:
        wire.check_shape(layout.p, layout.coefs, window)
        if layout.bulletin_size > wire.MAX_MESSAGE - wire.OVERHEAD:
            raise ValueError("the model needs more than the %d bytes that a message holds" % wire.MAX_MESSAGE)
        ledger = Ledger(name, layout, model_id, boot, relay, expiry)
        super().__init__(ledger, window, clock, dtype, resolution, trend, patience, quantities)
        self._pause = pause
        self._unjudged: int | None = None  # the time of the window's sample in the newest block, or -1 if it has none
        self._ended = self._judged_sample = -1  # the round in which that block ended; the last sample judged
        self._pooled = self._windows = -1  # the ledger's changes, and a sum of its windows, behind the answer
        self._summarised = self._revisions = 0
        self._outdated = False  # whether that answer would change one of its own summaries
        self._seen = (0, False)

    @property
    def boot(self) -> int:
        """The boot number in this node's bulletins."""
        return self.ledger.own.boot

    @property
    def round(self) -> int:
        """The number of steps so far."""
        return self.ledger.own.beat

    def add_sample(self, time: int, y: list, row: list) -> None:
        """Add p readings (None or NaN where missing) and their regressors to the window."""
        self.window.add(time, y, row)

    def end_block(self, time: int, y: list, row: "list | None", ages: "list[int] | None" = None) -> None:
        """Report the block that began at ``time``, after adding its sample if it has one. Every block must end.

        ``ages`` has the seconds for which each reading has been held, unless all are fresh.
        """
        if self.clock:
            rushed = self._ended == self.round
            self.rushed = self.rushed or rushed  # for the block before, which is judged now
            self._judge()
            self.rushed = rushed
            times, ages = self.window.times, ages or [0] * len(y)
            self._unjudged = times[-1] if times and times[-1] > self._judged_sample and times[-1] >= time else -1
            y = [self._admitted(c, time, x, ages[c]) for c, x in enumerate(usable(y))]
            block = tuple([time] + usable(y) + usable(row or [None] * self.layout.width) + ages)
            self.blocks = [block, self.blocks[0] if self.blocks else block]
            self._ended = self.round
            self._publish()

    def _admitted(self, channel: int, time: int, reading: float, age: int) -> "float | None":
        """The reading as peers get it. An impossible one is held back, and its sample is marked."""
        given = reading if reading == reading else None
        admitted = admit(self.habits[channel], time, given, age, self.quantities[channel])
        if admitted != given:
            self.window.mark(channel, time, self.window.times[-1] if self.window.times else 0, BAD)
        return admitted

    def forget_before(self, time: int) -> None:
        """Drop the samples older than ``time``."""
        self.window.forget_before(time)

    def accept(self) -> None:
        """Take this node's sensors as right where they now stand, as after they were moved or replaced."""
        self.habits = [accepted() for _ in self.habits]
        self._publish()

    def receive(self, payload: bytes) -> bool:
        """Take in a peer's message, and say whether it could be read. A bad one is counted in ``drops``."""
        return self.ledger.receive(payload)

    def reported(self, time: int) -> "list[str]":
        """The nodes that have reported the block at ``time`` or a later one."""
        return [
            bulletin.origin
            for bulletin in self.ledger.bulletins()
            if bulletin.clock and bulletin.block(self.layout, 0)[0] >= time
        ]

    def step(self, refit: bool = True) -> "list[bytes]":
        """Run one round, and return the messages to publish. Without ``refit``, θ is left as it is."""
        self.ledger.grow_older()
        if self._unjudged is not None and self._is_reported():
            self._judge()
            self._pause()
        if refit and self.answer is None:
            self.refresh()
        # A sample waits for its comparison, so that a block costs one fit. Two that wait mean that blocks come fast.
        if refit and self.window.changes != self._summarised and (self._unjudged is None or self._is_behind()):
            self._summarise()
            self._pause()
            self.refresh()
        else:
            self.refresh(refit)
            if refit and self._unjudged is None and self._revisions < REVISIONS and self._outdated:
                self._revisions += 1
                self._summarise()
        return self.ledger.messages()

    def refresh(self, refit: bool = True) -> None:
        """Bring ``estimate`` up to date with the bulletins received. ``step`` does this too."""
        seen = (self.ledger.changes, self.round - self._ended > self.patience)
        if seen == self._seen:
            return
        pooled = self.ledger.changes - self.ledger.news
        if refit and pooled != self._pooled:
            self._pool()
            self._pooled = pooled
            self._pause()
        now = self._now(seen[1]) if self.blocks else None
        self._pause()
        self._believe(now)
        if refit:
            self._seen = seen
        self._pause()

    def combine(self, bulletins: "list[Bulletin]") -> "Answer":
        """The fleet's model from these bulletins."""
        from .answer import answer_of

        return answer_of(bulletins, self.layout, self.dtype, self.trend)

    def _pool(self) -> None:
        from .answer import needs_revision

        bulletins = self.ledger.bulletins()
        windows = sum([bulletin.span()[1] + bulletin.size for bulletin in bulletins])
        if windows != self._windows:
            self._windows, self._revisions = windows, 0
        self.answer, self._outdated = None, False  # frees it first
        self.answer = self.combine(bulletins)
        self._outdated = needs_revision(self)

    def _judge(self) -> None:
        """Compare the newest block with the fleet's, once, and learn from it."""
        sample, self._unjudged = self._unjudged, None
        if sample is not None:
            from .now import judge_block

            judge_block(self, sample)
            self._judged_sample = max(sample, self._judged_sample)
            self._publish()

    def _now(self, overdue: bool) -> "Now | None":
        from .now import now_of

        return now_of(self, overdue)

    def _believe(self, now: "Now | None") -> None:
        from .belief import estimate_of

        self.estimate = estimate_of(self, now)

    def _summarise(self) -> None:
        from .local import summarised

        self.fits, self.outliers, self.hints = summarised(self)
        self._publish()
        self._summarised, self._outdated = self.window.changes, False  # last, so that a step that fails is tried again

    def _publish(self) -> None:
        first, last, size, fits = self.fits
        live = [struct.pack(self.layout.block_format, *block) for block in self.blocks]
        live += [struct.pack(HABIT_FORMAT, *fields(habit, SHOWN)) for habit in self.habits if live]
        header = struct.pack(HEADER, first, last, size, self.clock if live else 0)
        self.ledger.publish(header + b"".join(live) + fits if live or size else None)

    def _is_reported(self) -> bool:
        """Whether every node that reported the block before has reported the newest, or has had time enough.

        In its first block a node does not know whom to expect, and offsets learned against different peers do not fit.
        """
        newest, before = self.blocks[0][0], self.blocks[1][0]
        if self.clock != CLOCKED or self.round - self._ended > 4 * self.patience:
            return True
        return before < newest and self.reported(newest) == self.reported(before)

    def _is_behind(self) -> bool:
        return len([time for time in self.window.times[-2:] if time > self.fits[1] or not self.fits[2]]) > 1
