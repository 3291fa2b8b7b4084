"""The node: samples go into the core, and what the core says goes to the broker."""

import asyncio
import hashlib

from gossipfit_core import topics, wire
from gossipfit_node import backlog, boots, messages, mqtt
from gossipfit_node.config import MAX_NAME_BYTES, Config, ConfigError, load
from gossipfit_node.link import KEEPALIVE_S, Link
from gossipfit_node.runtime import Clock
from gossipfit_node.tally import Tally
from gossipfit_node.timer import Timer
from gossipfit_node.transport import Tcp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

STEP_S = 0.01
HEALTH_S = 10


class App:
    """One node, whose config.json and boot counter are in `folder`. Raises ConfigError if the settings are wrong.

    `step` never waits, so one process can run many nodes by calling each in turn; `run` does that for one.
    `sensors` are objects with a `read()` (see sampler.py), and `log` is given a line when the connection changes.
    """

    def __init__(
        self,
        folder: str,
        sensors: "Sequence[Any]" = (),
        clock: "Clock | None" = None,
        log: "Callable[[str], None]" = lambda line: None,
    ) -> None:
        clock = clock or Clock()
        self._folder = str(folder)
        self._drops = Tally()
        self.config = config = load(self._folder)
        self.source = _make_source(self._folder, config, list(sensors), clock, self._drops)
        self.backlog = backlog.Backlog(clock, self._drops)
        self.link = _make_link(config, self._receive, clock, self._drops, log)
        self._topic_prefix = topics.topic(config.fleet, config.name, "")
        self._own_gossip = (self._topic_prefix + topics.GOSSIP).encode()
        self._round_timer = Timer(clock, config.round_s)
        self._health_timer = Timer(clock, HEALTH_S)
        self._connections = 0
        self._due: list[str] = []  # kinds of message that are out of date on the broker, each at most once
        self._published: dict[str, Any] = {}  # by kind, the state that was last found due
        self._start_core(boots.next_boot(self._folder))

    def step(self) -> None:
        """Do whatever is due: the network, the sensors, a round, and publishing."""
        self.link.poll()
        if self.link.connections != self._connections:
            self._announce()
        new_round = self._round_timer.due()
        samples = self.source.poll(new_round, backlog.LIMIT - len(self.backlog))
        if self.source.era != self._era:
            self._start_core(min(self.core.boot + 1, boots.LAST))
        for time, values in samples:
            self._add_sample(time, values)
        if new_round:
            self._run_round()
        if self._health_timer.due():
            self._note(topics.HEALTH, self.drops())
        self._publish_due()

    async def run(self) -> None:
        """Step until cancelled or interrupted."""
        try:
            while True:
                self.step()
                await asyncio.sleep(STEP_S)
        finally:
            self.close()

    def close(self) -> None:
        """Say offline and close the connection."""
        if self.link.idle():
            self._publish(topics.STATUS, topics.OFFLINE, retain=True)
        self.link.close()

    def drops(self) -> "dict[str, int]":
        """Everything that the node or its core has dropped, by reason."""
        counts = dict(self.core.drops)
        for reason, count in self._drops.counts.items():
            counts[reason] = counts.get(reason, 0) + count
        return counts

    def _start_core(self, boot: int) -> None:
        """Begin with an empty window, under a boot number that replaces this node's earlier terms at its peers."""
        self._era = self.source.era
        self.core = _make_core(self.config, boot, self.source.timed)
        self._save_boot()

    def _save_boot(self) -> None:
        self._boot = self.core.boot
        self._mark(topics.INFO)
        try:
            boots.save(self._folder, self._boot)
        except OSError:
            self._drops.add("boot count not saved")

    def _receive(self, topic: bytes, payload: bytes) -> None:
        # A wildcard subscription echoes the node's own gossip, and amqtt sends retained topics unasked.
        if topic != self._own_gossip and topic.endswith(b"/gossip"):
            self.core.receive(payload)

    def _add_sample(self, time: int, values: "dict[str, Any]") -> None:
        model, timed = self.config.model, self.source.timed
        values.update(self.config.constants)
        if self.config.publish_samples:
            self.backlog.add(messages.sample(time, values, timed))
        if model.timed and not timed:
            self._drops.add("clock unset")
            return
        sample = model.sample(time, values)
        if sample is None:
            self._drops.add("incomplete sample")
        else:
            self.core.add_sample(time, sample[0], sample[1])

    def _run_round(self) -> None:
        if self.config.block_s:
            self.core.forget_before(self.source.time - self.config.window * self.config.block_s)
        if self.source.finished and self.config.method == "paper":
            self.core.freeze()  # a log that is shorter than the window would otherwise never start
        for payload in self.core.step():
            self._publish(topics.GOSSIP, payload)
        if self.core.boot != self._boot:
            self._save_boot()
        self._note(topics.ESTIMATE, self.core.estimate)
        times = self.core.window.times
        if times:
            outliers = [time for time, outlier in zip(times, self.core.outliers) if outlier]
            self._note(topics.FLAGS, (times[0], times[-1], outliers))

    def _announce(self) -> None:
        """After connecting, say everything again: the broker may have restarted with nothing retained."""
        self._connections = self.link.connections
        self._due = [topics.INFO, topics.STATUS] + list(self._published)
        self.backlog.resend()

    def _note(self, kind: str, state: "Any") -> None:
        if state != self._published.get(kind):
            self._published[kind] = state
            self._mark(kind)

    def _mark(self, kind: str) -> None:
        if kind not in self._due:
            self._due.append(kind)

    def _publish_due(self) -> None:
        """Messages are written only when the link can take them, so a slow link skips states and queues none."""
        if topics.INFO in self._due and self.link.idle():  # first, since a reader needs the model for the rest
            self._publish_state(topics.INFO)
        self.backlog.acknowledge(self.link.acknowledged)
        batch = self.backlog.next_batch() if self.link.idle() else None
        if batch:
            payload = messages.samples(self.config, self.core, batch)
            self._publish(topics.SAMPLES, payload, packet_id=self.backlog.packet_id)
        while self._due and self.link.idle():
            self._publish_state(self._due[0])

    def _publish_state(self, kind: str) -> None:
        self._due.remove(kind)
        config, core, source = self.config, self.core, self.source
        if kind == topics.INFO:
            payload = messages.info(config, core, source.timed)
        elif kind == topics.ESTIMATE:
            payload = messages.estimate(config, core, source.time if source.timed and source.time >= 0 else None)
        elif kind == topics.FLAGS:
            payload = messages.flags(config, core, *self._published[kind])
        elif kind == topics.HEALTH:
            payload = messages.health(config, core, self._connections, self._published[kind])
        else:
            payload = topics.ONLINE
        self._publish(kind, payload, retain=kind != topics.FLAGS)

    def _publish(self, kind: str, payload: bytes, retain: bool = False, packet_id: int = 0) -> None:
        self.link.publish(self._topic_prefix + kind, payload, retain, packet_id)


# The next two import only what the settings ask for, since a module on a board costs heap.


def _make_source(folder: str, config: Config, sensors: "list[Any]", clock: Clock, drops: Tally) -> "Any":
    for settings in config.sensors:
        if settings.get("driver") != "replay":
            raise ConfigError("there is no sensor driver called %s" % settings.get("driver"))
    if not config.sensors:
        from gossipfit_node.sampler import Sampler

        return Sampler(sensors, config, clock, drops)
    if len(config.sensors) + len(sensors) > 1:
        raise ConfigError("the replay driver brings its own times, so it must be a node's only sensor")
    from gossipfit_node.replay import Replay

    return Replay(folder, config.sensors[0], config.timed, drops)


def _make_core(config: Config, boot: int, timed: bool) -> "Any":
    model = config.model
    common: dict[str, Any] = {
        "channels": model.channels,
        "coefs": model.coefs,
        "model_id": model.id,
        "window": config.window,
        "boot": boot,
    }
    try:
        if config.method == "paper":
            from gossipfit_core.paper_node import PaperNode

            return PaperNode(config.name, neighbours=config.neighbours or [], **common)
        from gossipfit_core.node import Node

        return Node(
            config.name, relay=config.neighbours is not None, timed=timed, expiry=config.expiry_rounds, **common
        )
    except ValueError as error:
        raise ConfigError(str(error))


def _make_link(
    config: Config, receive: "Callable[[bytes, bytes], None]", clock: Clock, drops: Tally, log: "Callable[[str], None]"
) -> Link:
    status = topics.topic(config.fleet, config.name, topics.STATUS)
    # Brokers need accept no identifier beyond 23 letters and digits.
    client_id = "gossipfit" + hashlib.sha256(status.encode()).digest()[:7].hex()
    hello = mqtt.connect(client_id, KEEPALIVE_S, (status, topics.OFFLINE), config.username, config.password)
    everyone = topics.subscription(config.fleet, topics.GOSSIP)
    if config.neighbours is None:
        filters = [everyone]
    else:
        filters = [topics.topic(config.fleet, name, topics.GOSSIP) for name in config.neighbours]
    limit = 2 + len(everyone) + 3 * MAX_NAME_BYTES + wire.MAX_MESSAGE  # an escaped byte takes three
    return Link(
        lambda attempt: Tcp(config.host, config.port, attempt), hello, filters, limit, receive, clock, drops, log
    )
