"""One node of the default method, as a state machine with no I/O and no clock."""

import math

from . import estimate, wire
from .arrays import FLOAT, DType, np, unload
from .estimate import Estimate
from .hint import Basis, Hint
from .ledger import Ledger
from .term import Layout, Term
from .verdicts import HEALTHY, Verdict, uniform
from .window import Window

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .combine import Combined
    from .summary import Summary

_LOCAL_STEP = ("summary", "samples", "local_fit", "trim", "readings")
_COMBINING = ("combine", "judging", "pooling", "screen", "stack")
REVISIONS = 10  # terms that a node may publish while nobody's samples change; it guarantees that a fleet settles


class Node:
    """Feed it samples and peers' messages; once a round, call ``step`` and publish what that returns.

    ``relay`` is for a node that hears only its neighbours. ``expiry`` counts calls of ``step``. ``boot`` must grow at
    every restart, and should be stored again if the node raises it. ``timed`` says that sample times are real.
    ``resolution`` is the step of each channel's sensor, where known.

    While ``frugal`` is set, a board holds the code of only half a round at a time, which saves heap and costs time.
    """

    def __init__(
        self,
        name: str,
        channels: int,
        coefs: int,
        model_id: int = 0,
        window: int = 48,
        boot: int = 0,
        relay: bool = False,
        timed: bool = True,
        expiry: int = 12,
        dtype: DType = None,
        resolution: "list[float] | None" = None,
    ) -> None:
        wire.check_shape(channels, coefs, window)
        dtype = FLOAT if dtype is None else dtype
        self.name, self.timed, self.resolution = name, timed, resolution
        self.layout = Layout(channels, coefs)
        self.window = Window(channels, coefs, window, dtype)
        self.ledger = Ledger(name, self.layout, model_id, boot, relay, expiry, dtype)
        self.drops = self.ledger.drops
        self.estimate = Estimate()
        self.outliers: list[bool] = []
        self._summary: Summary | None = None
        self._basis: Basis | None = None
        self._hint: Hint | None = None
        self.frugal = False
        self._summarised = self._combined = self._revisions = 0
        self._windows: list[tuple] = []

    @property
    def boot(self) -> int:
        """The boot number in this node's terms."""
        return self.ledger.own.boot

    @property
    def round(self) -> int:
        """The number of steps so far."""
        return self.ledger.own.beat

    def add_sample(self, time: int, y: list, H: list) -> None:
        """Add p readings (None or NaN where missing) and their p rows of d regressors."""
        self.window.add(time, y, H)

    def forget_before(self, time: int) -> None:
        """Drop the samples older than ``time``."""
        self.window.forget_before(time)

    def receive(self, payload: bytes) -> None:
        """Take in a peer's message. A bad one is counted in ``drops``."""
        self.ledger.receive(payload)

    def step(self) -> "list[bytes]":
        """Run one round, and return the messages to publish."""
        self.ledger.grow_older()
        if self.window.changes != self._summarised:
            if self._hint is None:
                self.refresh()
            self._summarise()
            self.refresh()
        else:
            self.refresh()
            if self._revisions < REVISIONS and self._basis and self._hint and self._basis.outdated(self._hint):
                self._revisions += 1
                self._summarise()
        return self.ledger.messages()

    def _summarise(self) -> None:
        from .summary import summarise

        window, summary, hint = self.window, self._summary, self._hint
        times, slid = window.times, window.changes == self._summarised + 2  # one sample came and one went
        self._summary = None
        if not times:
            summary = None
        elif not (slid and summary and hint and times[-1] > summary.term.last and summary.slide(window.table(), hint)):
            summary = None  # frees it first
            summary = summarise(window.table(), self.layout, hint, self.timed, self.resolution)
        self._summary, self._basis = None if self.frugal else summary, summary.basis if summary else None
        if summary:
            summary.term.first, summary.term.last = times[0], times[-1]
        self.outliers = [bool(flag) for flag in summary.outliers().tolist()] if summary else [False] * len(times)
        self.ledger.publish(summary.term if summary else None)
        self._summarised = window.changes  # last, so that a step that runs out of memory is tried again
        if self.frugal:
            unload(_LOCAL_STEP)

    def refresh(self) -> None:
        """Bring ``estimate`` up to date with the terms received. ``step`` does this too."""
        if self._combined != self.ledger.changes:
            self._conclude(self.ledger.terms())
            self._combined = self.ledger.changes

    def _conclude(self, terms: "list[Term]") -> None:
        windows = [(term.origin, term.boot, term.last, term.size) for term in terms]
        if windows != self._windows:
            self._windows, self._revisions = windows, 0
        verdicts = {name: uniform("gone", self.layout.p) for name in self.ledger.silent()}
        if not terms:
            self.estimate, self._hint = Estimate(verdicts=verdicts), None
            return
        result = self.combine(terms)
        self._hint = result.hint if result.sound and _finite(result.hint.coef.tolist()) else None
        for term, verdict in zip(terms, result.verdicts):
            verdicts[term.origin] = verdict
        self._date(verdicts, max([term.last for term in terms]))
        status, coef, stderr = result.status, None, None
        if result.coef is not None and result.cov is not None:
            coef, stderr = result.coef.tolist(), np.sqrt(np.diag(result.cov)).tolist()
        if status == estimate.COLLINEAR or (coef and stderr and not _finite(coef + stderr + result.spread)):
            # On a board, too short a window and a model that can never be fixed look the same.
            status, coef, stderr = estimate.WARMING_UP, None, None
        summed = [(t.origin, t.boot, t.seq, t.first, t.last, t.size, used) for t, used in zip(terms, result.used)]
        self.estimate = Estimate(status, coef, stderr, summed, verdicts, result.spread if coef else None)

    def combine(self, terms: "list[Term]") -> "Combined":
        """The fleet's answer from these terms."""
        from .combine import Combined

        if self.frugal:
            unload(_COMBINING)  # the class keeps them alive until the result is dropped
        return Combined(terms, self.layout)

    def _date(self, verdicts: "dict[str, Verdict]", now: int) -> None:
        """Date each verdict but a healthy one from its evidence, or else from when this node first reached it."""
        for name, verdict in verdicts.items():
            if verdict.state != HEALTHY:
                before = self.estimate.verdicts.get(name)
                since = now if verdict.since is None else verdict.since
                if before and before.state == verdict.state and before.since is not None:
                    since = min(since, before.since)
                verdicts[name] = Verdict(verdict.findings, since if self.timed else None)


def _finite(values: "list[float]") -> bool:
    return all([math.isfinite(x) for x in values])
