"""One node of the default method, as a state machine with no I/O and no clock."""

from . import wire
from .arrays import FLOAT, DType, np, unload
from .estimate import Estimate
from .layout import Layout
from .ledger import Ledger
from .robust.constants import REVISIONS, STRIKES
from .robust.record import BAD, INSIDE, UNKNOWN, fresh, usual_noise, was_mended
from .robust.summary import Hint, is_outdated, shared_signal
from .term import CLOCKED, Term, pack_live, pack_summary
from .window import Window, usable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .robust.answer import Answer
    from .robust.now import Now
    from .trend import Trend


class Node:
    """Feed it samples, the end of each block and peers' messages. Once a round, publish what ``step`` returns.

    ``relay`` is for a node that hears only its neighbours. ``expiry`` counts calls of ``step``, and so does
    ``patience``, the wait for most peers' readings of a block. ``boot`` must grow at every restart, and should be
    stored again if the node raises it. ``clock`` says what its times are; ``resolution`` is each sensor's known step.

    While ``frugal`` is set, a board holds the code of only one step at a time, which saves heap and costs time.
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
    ) -> None:
        wire.check_shape(layout.p, layout.coefs, window)
        if layout.term_size > wire.MAX_MESSAGE - wire.OVERHEAD:
            raise ValueError("the model needs more than the %d bytes that a message holds" % wire.MAX_MESSAGE)
        self.name, self.layout, self.clock, self.trend, self.patience = name, layout, clock, trend, patience
        self.dtype = FLOAT if dtype is None else dtype
        self.resolution = resolution or [0.0] * layout.p
        self.window = Window(layout.p, layout.width, window, self.dtype)
        self.ledger = Ledger(name, layout, model_id, boot, relay, expiry)
        self.drops = self.ledger.drops
        self.estimate = Estimate()
        self.records = [fresh()] * layout.p
        self.outliers: list[bool] = []
        self.frugal = False
        self._blocks: list[tuple] = []  # the newest and the one before
        self._unjudged: int | None = None  # the time of the window's sample in the newest block, or -1 if it has none
        self._ended = self._judged_sample = -1  # the round in which that block ended; the last sample judged
        self._lessons: list[tuple] = [(None, None)] * layout.p  # θ at the last judging, and `explained` when last sound
        self._fits: tuple = (0, 0, 0, b"".join([pack_summary(layout, g, None) for g in range(len(layout.groups))]))
        self._used: list[Hint | None] = [None] * len(layout.groups)  # the hints that its summaries were made with
        self._answer: Answer | None = None
        self._pooled: list[tuple] = []  # what that answer was made from
        self._summarised = self._revisions = 0
        self._seen = (0, False)

    @property
    def boot(self) -> int:
        """The boot number in this node's terms."""
        return self.ledger.own.boot

    @property
    def round(self) -> int:
        """The number of steps so far."""
        return self.ledger.own.beat

    def add_sample(self, time: int, y: list, row: list) -> None:
        """Add p readings (None or NaN where missing) and their regressors to the window."""
        self.window.add(time, y, row)

    def end_block(self, time: int, y: list, row: "list | None") -> None:
        """Report the block that began at ``time``, after adding its sample if it has one. Every block must end."""
        if self.clock:
            self._judge()
            times, block = self.window.times, tuple([time] + usable(y) + usable(row or [None] * self.layout.width))
            self._blocks = [block, self._blocks[0] if self._blocks else block]
            self._unjudged = times[-1] if times and times[-1] > self._judged_sample and times[-1] >= time else -1
            self._ended = self.round
            self._publish()

    def forget_before(self, time: int) -> None:
        """Drop the samples older than ``time``."""
        self.window.forget_before(time)

    def accept(self) -> None:
        """Take this node's sensors as right where they now stand, as after they were moved or replaced."""
        self.records = [fresh(INSIDE)] * self.layout.p
        self._publish()

    def receive(self, payload: bytes) -> None:
        """Take in a peer's message. A bad one is counted in ``drops``."""
        self.ledger.receive(payload)

    def reported(self, time: int) -> "list[str]":
        """The nodes that have reported the block at ``time`` or a later one."""
        return [term.origin for term in self.ledger.terms() if term.clock and term.block(self.layout, 0)[0] >= time]

    def step(self, refit: bool = True) -> "list[bytes]":
        """Run one round, and return the messages to publish. Without ``refit``, θ is left as it is."""
        self.ledger.grow_older()
        if self._unjudged is not None and self._is_reported():
            self._judge()
        if refit and self._answer is None:
            self.refresh()
        # A sample waits for its comparison, so that a block costs one fit. Two that wait mean that blocks come fast.
        if refit and self.window.changes != self._summarised and (self._unjudged is None or self._is_behind()):
            self._summarise()
            self.refresh()
        else:
            self.refresh(refit)
            if refit and self._unjudged is None and self._revisions < REVISIONS and self._is_outdated():
                self._revisions += 1
                self._summarise()
        return self.ledger.messages()

    def refresh(self, refit: bool = True) -> None:
        """Bring ``estimate`` up to date with the terms received. ``step`` does this too."""
        seen = (self.ledger.changes, self.round - self._ended > self.patience)
        if seen == self._seen:
            return
        from .robust.answer import estimate_of, inputs

        terms = self.ledger.terms()
        pooled = inputs(terms, self.layout)
        if refit and pooled != self._pooled:
            if [entry[:3] for entry in pooled] != [entry[:3] for entry in self._pooled]:
                self._revisions = 0
            self._answer = None  # frees it first
            self._answer = self.combine(terms)
        if refit:
            self._pooled, self._seen = pooled, seen
        self._put_away("pool stack")
        now = self._now(terms, seen[1])
        self.estimate = estimate_of(terms, self.ledger.silent(), self.layout, self._answer, now, self)
        self._put_away("answer now share judge spread resolution")

    def combine(self, terms: "list[Term]") -> "Answer":
        """The fleet's model from these terms."""
        from .robust.answer import answer_of

        return answer_of(terms, self.layout, self.dtype, self.trend)

    def _put_away(self, modules: str) -> None:
        if self.frugal:
            unload(modules)

    def _publish(self) -> None:
        first, last, size, fits = self._fits
        live = pack_live(self.layout, self._blocks, self.records) if self._blocks else b""
        self.ledger.publish(Term(first, last, size, self.clock if live else 0, live, fits) if live or size else None)

    def _hint(self, group: int, time: int) -> "Hint | None":
        """The fleet's hint for a group, with any trend counted from the day of ``time``."""
        answer = self._answer
        hint = answer and answer.groups[group].hint
        if not (answer and hint and self.trend):
            return hint
        return Hint(np.dot(self.trend.matrix(self.trend.day(time) - answer.day, hint.coef), hint.coef), *hint[1:])

    def _coef(self, channel: int, time: int) -> "list[float] | None":
        hint = self._hint(self.layout.regressors_of(channel)[0], time)
        return hint and hint.coef.tolist()

    def _judge(self) -> None:
        """Compare the newest block with the fleet's, once, and learn from it."""
        sample, self._unjudged = self._unjudged, None
        if sample is None:
            return
        from .robust.now import blocks_at, judged

        block, window, p = self._blocks[0], self.window, self.layout.p
        reports = blocks_at(
            self._current(self.ledger.terms()), self.layout, block[0] if self.clock == CLOCKED else None
        )
        for c in range(p):
            coef, before = self._coef(c, block[0]), self.records[c]
            self.records[c], mark, explained = judged(reports, c, coef, self._lessons[c][0], block, self)
            trusted = self._lessons[c][1]
            self._lessons[c] = (coef, trusted if mark == BAD and trusted is not None else explained)
            if sample in window.times:
                window.marks[window.times.index(sample) * p + c] = mark
            for i in range(len(window.times) if was_mended(before, self.records[c]) else 0):
                window.marks[i * p + c] = BAD if i < len(window.times) - STRIKES else UNKNOWN
        self._judged_sample = max(sample, self._judged_sample)
        self._publish()
        self._put_away("now share judge spread resolution")

    def _now(self, terms: "list[Term]", overdue: bool) -> "Now | None":
        if not self._blocks:
            return None
        from .robust.now import newest, now_of

        time, reports = newest(self._current(terms), self.layout, self._blocks, self.clock == CLOCKED, overdue)
        coefs = [self._coef(c, time) for c in range(self.layout.p)]
        return now_of(time, reports, coefs, [lesson[1] for lesson in self._lessons], self)

    def _current(self, terms: "list[Term]") -> "list[Term]":
        """Without a common clock, only the age of the news of a node shows that its block is old."""
        entries = self.ledger.entries
        return [t for t in terms if t.clock == self.clock == CLOCKED or entries[t.origin].age <= 2 * self.patience]

    def _is_reported(self) -> bool:
        """Whether every node that reported the block before has reported the newest, or has had time enough.

        In its first block a node does not know whom to expect, and offsets learned against different peers do not fit.
        """
        newest, before = self._blocks[0][0], self._blocks[1][0]
        if self.clock != CLOCKED or self.round - self._ended > 4 * self.patience:
            return True
        return before < newest and self.reported(newest) == self.reported(before)

    def _is_behind(self) -> bool:
        return len([time for time in self.window.times[-2:] if time > self._fits[1] or not self._fits[2]]) > 1

    def _is_outdated(self) -> bool:
        """Whether the fleet has moved enough to change one of this node's summaries."""
        term = self.ledger.own.term
        for g in range(len(self._used) if term else 0):
            hint, summary = self._hint(g, self._fits[1]), term and term.summary(self.layout, g, self.dtype)
            if hint and summary and is_outdated(summary, self._used[g], hint, UNKNOWN in list(self.window.marks)):
                return True
        return False

    def _summarise(self) -> None:
        from .robust.local import local_step

        window, layout, times = self.window, self.layout, self.window.times
        fits, outliers = [], [False] * len(times)
        for g, (channels, regressors) in enumerate(layout.groups):
            summary, hint = None, self._hint(g, times[-1]) if times else None
            if times:
                table = window.table(regressors + [layout.width + c for c in channels])
                if self.trend:
                    self.trend.align(table, times)
                marks = [max([window.marks[n * layout.p + c] for c in channels]) for n in range(len(times))]
                records = [term.record(layout, channels[0]) for term in self.ledger.terms() if term.clock]
                shared = shared_signal(hint, usual_noise(records))
                summary, _, outlier = local_step(table, len(channels), np.array(marks), hint, self.clock > 0, shared)
                outliers = [before or bool(flag) for before, flag in zip(outliers, outlier.tolist())]
            fits.append(pack_summary(layout, g, summary))
            self._used[g] = hint
        self._fits = (times[0], times[-1], len(times), b"".join(fits)) if times else (0, 0, 0, b"".join(fits))
        self.outliers = outliers
        self._publish()
        self._summarised = window.changes  # last, so that a step that runs out of memory is tried again
        self._put_away("local select trim summarise spread resolution")
