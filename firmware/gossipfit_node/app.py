"""The node: samples go into the core, and what the core says goes to the broker."""

import gc

from gossipfit_core import topics
from gossipfit_node import backlog, runtime, store, watchdog
from gossipfit_node.config import load
from gossipfit_node.peers import Peers
from gossipfit_node.publisher import Publisher
from gossipfit_node.tally import Tally
from gossipfit_node.timer import Timer, Uptime
from gossipfit_node.wall_clock import WallClock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

HEALTH_S = 10
FIGURES_S = 60
SAVE_S = 900  # the least time between saves of the window
BAD_ROUNDS = 20  # in a row, before a reset clears the heap
MAX_LINE = 160
BOOT_FILE = "/boot_count"
LAST_BOOT = 0xFFFFFFFF  # what the wire holds


class App:
    """One node, whose config.json is in `folder`. Raises ConfigError if the settings are wrong.

    `step` never waits, so one process can run many nodes by calling each in turn. `sensors` are objects with a
    `read()` (see sampler.py), `log` is given each log line, and `state` is the folder for what outlives a release.
    """

    def __init__(
        self,
        folder: str,
        sensors: "Sequence[Any]" = (),
        clock: "runtime.Clock | None" = None,
        log: "Callable[[str], None]" = lambda line: None,
        state: "str | None" = None,
    ) -> None:
        folder = str(folder)
        self.state = folder if state is None else str(state)
        self.config = config = load(folder)
        self.clock = clock = WallClock(clock or runtime.Clock(), self.state)
        self.tally, self.uptime = Tally(), Uptime(clock)
        self.publisher, self.peers = Publisher(self), Peers(self)
        self.backlog = backlog.Backlog(clock, self.tally, config.window)
        self.wifi: Any = None
        self.sntp: Any = None
        self.hook: Any = None
        self.resolution: list[float] | None = None
        self.core: Any = None
        self.accepted: int | None = None  # the block from which its sensors were last accepted where they stood
        self.latest: dict[str, Any] = {}  # the values of the last sample
        self.round_ms = self.bad_rounds = self._latest_time = 0
        self._print, self._last_line = log, ""
        self._failed = self._unsaved = False
        self._round_timer = Timer(clock, config.round_s)
        self._health_timer = Timer(clock, HEALTH_S)
        self._save_timer = Timer(clock, min(max(SAVE_S, config.window * config.block_s // 4), 86400))
        self.source = runtime.call_once("parts", "source", self, folder, list(sensors))
        self.link = runtime.call_once("parts", "link", self, folder)
        last = store.read_number(self.state + BOOT_FILE)  # peers correct a count that is lost or low
        self._start_core(0 if last is None else last + 1)
        self._snapshot("restore_backlog")
        runtime.call_once("parts", "extras", self)

    def step(self) -> None:
        """Do whatever is due. An error in one stage is counted, and costs neither the others nor the next step."""
        new_round = self._round_timer.due()
        self._guard("network", self._poll_network)
        self._guard("sampling", self._sample, new_round)
        if new_round:
            self._guard("round", self._run_round)
        self._guard("publishing", self.publisher.poll)
        self._guard("upkeep", self._keep_up, new_round)

    def close(self) -> None:
        """Save the window, say offline and close the connection."""
        self._save()
        if self.link.idle():
            self.publisher.send(topics.STATUS, topics.OFFLINE, retain=True)
        self.link.close()
        if self.sntp:
            self.sntp.close()

    def reset(self, why: str) -> None:
        """Save all that a reboot would lose, and reboot. A computer just goes on."""
        reset = runtime.hardware("reset")
        if reset:
            self.log("resetting: " + why)
            self._guard("upkeep", self.close)
            self.clock.hand_over()
            reset()

    def log(self, line: str) -> None:
        """Print and publish a line, unless it repeats the last. Passwords are blanked, whoever wrote it."""
        line = str(line)
        for secret in self.config.secrets:
            line = line.replace(secret, "***")
        line = line[:MAX_LINE]
        if line != self._last_line:
            self._last_line = line
            self._print(line)
            self.publisher.log(self.clock.unix_time(), line)

    def drops(self) -> "dict[str, int]":
        """Everything that the node or its core has dropped, by reason."""
        counts = dict(self.core.drops)
        for reason, count in self.tally.counts.items():
            counts[reason] = counts.get(reason, 0) + count
        return counts

    def now(self) -> "tuple[int | None, list, list]":
        """The newest block's time, and each response's value and standard error, which are None if there is none.

        Where nodes are not compared, as under the paper's method, the value is the model's.
        """
        model, answer, source = self.config.model, self.core.estimate, self.source
        nothing = [None] * model.channels
        if answer.now:
            return answer.now.time if source.timed else None, answer.now.value, answer.now.stderr
        if self.config.method == "robust" and self.core.clock:
            return None, nothing, nothing
        values = dict(self.latest)
        values.update(self.config.constants)
        row = model.row(source.time, values) if source.timed or not model.timed else None
        if answer.coef is None or row is None:
            return None, nothing, nothing
        return None, [sum([x * y for x, y in zip(own, answer.coef)]) for own in model.dense(row)], nothing

    def accept(self) -> None:
        """Take this node's sensors as right where they now stand."""
        self.core.accept()
        self.accepted = max(self.source.time + self.shift, (self.accepted or 0) + 1)
        self.publisher.mark(topics.INFO)
        self._snapshot("save_records")
        self.log("its sensors were accepted where they stand")

    def _guard(self, stage: str, call: "Any", *arguments: "Any") -> None:
        watchdog.feed()
        try:
            call(*arguments)
        except Exception as error:  # noqa: BLE001 - nobody is there to restart the node
            self._failed = True
            gc.collect()
            if isinstance(error, MemoryError):
                self.core.frugal = True
            self.tally.add("out of memory" if isinstance(error, MemoryError) else "error")
            self.log("%s failed: %s: %s" % (stage, type(error).__name__, error))

    def _start_core(self, boot: int) -> None:
        """Begin from the stored window, under a boot number that replaces this node's earlier terms at its peers."""
        if self.core:
            self._snapshot("save_records")
        self.core = runtime.call_once("parts", "core", self, min(boot, LAST_BOOT))
        self._era = self.source.era
        self.shift = 0  # added to the times of a node with no clock, so that they follow the stored ones
        self.gaps: list[tuple[int, int]] = []
        self._save_boot()
        self._snapshot("restore_window")
        self._snapshot("restore_records")
        self._faults = self._list_faults()

    def _list_faults(self) -> "list[tuple]":
        return [record[-2:] for record in self.core.records] if self.config.method == "robust" else []

    def _save_boot(self) -> None:
        self._boot = self.core.boot
        self.publisher.mark(topics.INFO)
        if not store.write_number(self.state + BOOT_FILE, self._boot):
            self.tally.add("boot count not saved")

    def _snapshot(self, action: str) -> None:
        if not self.config.replays:  # a replay starts again from the top of its file
            try:
                runtime.call_once("snapshot", action, self)
            except (OSError, MemoryError) as error:
                self.tally.add("storage failed")
                self.log("%s failed: %r" % (action, error))

    def _save(self) -> None:
        if self._unsaved:
            self._unsaved = False
            self._snapshot("save")

    def _poll_network(self) -> None:
        if self.wifi:
            self.wifi.poll(self.link.heard + (self.sntp.replies if self.sntp else 0))
            if not self.wifi.joined:
                self.link.suspend()
                return
        if self.sntp:
            self.sntp.poll()
        self.link.poll()

    def _sample(self, new_round: bool) -> None:
        samples = self.source.poll(new_round, backlog.LIMIT - len(self.backlog), self.core)
        if self.source.era != self._era:
            self._start_core(self.core.boot + 1)
        for time, values, block in samples:
            self._add_sample(time + self.shift, values, None if block is None else block + self.shift)
        if samples and self.config.replays and not new_round:  # peers wait for these, and θ can wait for the round
            self._gossip(False)

    def _add_sample(self, time: int, values: "dict[str, Any]", block: "int | None") -> None:
        """Take in a sample, which is empty if nothing was read, and end the `block` if one is given."""
        config, model, timed = self.config, self.config.model, self.source.timed
        read, robust = bool(values), config.method == "robust"
        if read and config.publish_samples:
            self.backlog.add(time, values, timed)
        values.update(config.constants)
        y = [values.get(name) for name in model.responses]
        row = model.row(time, values, robust) if timed or not model.timed else None
        if read:
            self.latest, self._latest_time, self._unsaved = values, time, True
            if row is None or y == [None] * len(y):
                self.tally.add("incomplete sample" if timed or not model.timed else "clock unset")
            else:
                self.core.add_sample(time, y, row if robust else model.dense(row))
        if robust and block is not None:
            self.core.end_block(block, y, row)

    def _gossip(self, *refit: bool) -> None:
        for payload in self.core.step(*refit):
            self.publisher.send(topics.GOSSIP, payload)

    def _run_round(self) -> None:
        began, config, core = self.clock.ticks(), self.config, self.core
        now = self.source.time + self.shift
        if config.block_s:
            core.forget_before(now - config.window * config.block_s)
            if now - self._latest_time > 2 * config.block_s:
                self.latest = {}
        if self.source.finished and config.method == "paper":
            core.freeze()  # a log that is shorter than the window would otherwise never start
        self._gossip()
        if self._list_faults() != self._faults:  # at once, so that a power cut does not forgive a fault
            self._faults = self._list_faults()
            self._snapshot("save_records")
        if core.boot != self._boot:
            self._save_boot()
        self.publisher.note(topics.ESTIMATE, core.estimate)
        if config.home_assistant:
            self.publisher.note(topics.STATE, (now, core.estimate))
        times = core.window.times
        if times:
            outliers = [time for time, outlier in zip(times, core.outliers) if outlier]
            self.publisher.note(topics.FLAGS, (times[0], times[-1], outliers))
        self.round_ms = (self.clock.ticks() - began) & runtime.TICKS_MASK
        if self.hook:
            watchdog.feed()
            self.hook.run()

    def _keep_up(self, new_round: bool) -> None:
        if new_round:
            self.bad_rounds = self.bad_rounds + 1 if self._failed else 0
            self._failed = False
            if self.bad_rounds == BAD_ROUNDS:
                self.reset("%d rounds in a row had an error" % BAD_ROUNDS)
        if self._health_timer.due():
            minute = self.uptime.seconds() // FIGURES_S
            self.publisher.note(topics.HEALTH, (minute, self.drops(), dict(self.peers.strangers)))
            if self.config.tls or self.sntp:
                self.clock.keep()
        if self._save_timer.due():
            self._save()
