"""Makes the parts of a node. It imports only what the settings ask for, and is itself dropped after the start."""

import hashlib
import json
import sys

from gossipfit_core import linalg, topics, wire
from gossipfit_node import mqtt, runtime, watchdog
from gossipfit_node.config import ConfigError
from gossipfit_node.link import CONNECT_S, KEEPALIVE_S, TLS_CONNECT_S, Link
from gossipfit_node.transport import Server

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from gossipfit_node.app import App
    from gossipfit_node.config import Config

ROOMY_BYTES = 80_000  # spare heap for all of the core's code at once, and for what an ESP32's radio has yet to take
CLOCKS_APART_S = 10  # the longest that a node waits for the readings of peers whose clocks are behind its own


def source(app: "App", folder: str, sensors: "list[Any]") -> "Any":
    """The source of samples. It also notes the sensors' resolution in `app`."""
    config = app.config
    drivers = [settings.get("driver") for settings in config.sensors]
    if (config.hook or "python" in drivers) and folder not in sys.path:
        sys.path.append(folder)
    if "replay" in drivers:
        if len(drivers) + len(sensors) > 1:
            raise ConfigError("the replay driver brings its own times, so it must be a node's only sensor")
        from gossipfit_node.replay import Replay

        return Replay(folder, config.sensors[0], config.timed, app.tally)
    from gossipfit_node.sampler import Sampler

    if drivers:
        from gossipfit_node.drivers import make_sensor

        sensors += [make_sensor(settings, app.clock) for settings in config.sensors]
    sampler = Sampler(sensors, config, app.clock, app.tally)
    app.resolution = [sampler.steps.get(name) or 0.0 for name in config.model.responses]
    return sampler


def core(app: "App", boot: int) -> "Any":
    config, model = app.config, app.config.model
    common: dict[str, Any] = {"model_id": model.id, "window": config.window, "boot": boot}
    linalg.pulse = watchdog.feed  # a round of a large fleet or model can outlast the timeout
    try:
        if config.method == "paper":
            from gossipfit_core.paper_node import PaperNode

            return PaperNode(config.name, model.channels, model.coefs, neighbours=config.neighbours or [], **common)
        from gossipfit_core.layout import separate
        from gossipfit_core.node import Node
        from gossipfit_core.term import CLOCKED, COUNTED, UNSET

        if model.trends:
            from gossipfit_core.trend import Trend

            common["trend"] = Trend(model.trends, model.origin)
        node = Node(
            config.name,
            separate(model.channels, len(model.term_names)),
            relay=config.neighbours is not None,
            clock=CLOCKED if app.source.timed else COUNTED if config.replays else UNSET,
            expiry=config.expiry_rounds,
            resolution=app.resolution,
            patience=int(min(CLOCKS_APART_S, config.block_s / 2) / config.round_s) + 2,
            **common,
        )
        spare = runtime.spare_heap(config.heap_needed)
        if spare is not None:
            node.frugal = spare < ROOMY_BYTES
            node.refresh = runtime.between_collections(node.refresh)  # type: ignore[method-assign]
        return node
    except ValueError as error:
        raise ConfigError(str(error))


def client_id(fleet: str, name: str) -> str:
    """A node's identifier at the broker. Brokers need accept none beyond 23 letters and digits."""
    return "gossipfit" + hashlib.sha256(topics.topic(fleet, name, topics.STATUS).encode()).digest()[:7].hex()


def link(app: "App", folder: str) -> Link:
    config = app.config
    status = topics.topic(config.fleet, config.name, topics.STATUS)
    identifier = client_id(config.fleet, config.name)
    hello = mqtt.connect(identifier, KEEPALIVE_S, (status, topics.OFFLINE), config.username, config.password)
    everyone = topics.subscription(config.fleet, topics.GOSSIP)
    if config.neighbours is None:
        filters = [everyone]
    else:
        filters = [topics.topic(config.fleet, name, topics.GOSSIP) for name in config.neighbours]
    filters += [topics.subscription(config.fleet, kind) for kind in (topics.STATUS, topics.INFO)]
    limit = 2 + len(everyone) + 3 * wire.MAX_NAME + _largest_message(config)  # an escaped byte takes three
    server = Server(config.host, config.port, _tls(config, folder) if config.tls else None)
    connect_s = TLS_CONNECT_S if config.tls else CONNECT_S
    made = Link(server.dial, hello, filters, limit, app.peers.receive, app.clock, app.tally, app.log, connect_s)
    # Filters that are added after the link is made may be refused by the broker.
    filters.append(topics.subscription(config.fleet, topics.ACCEPT))
    if config.home_assistant:
        file, topic, birth = config.home_assistant
        config.home_assistant = folder + "/" + file, topic, birth.encode()
        filters.append(birth)
        app.publisher.note("config", True)
    return made


def _largest_message(config: "Config") -> int:
    """The most that a peer with the same model sends: a batch of gossip, a single term, or its info."""
    if config.method == "paper":
        return wire.MAX_MESSAGE
    from gossipfit_core.layout import separate
    from gossipfit_core.ledger import BATCH

    term = separate(config.model.channels, len(config.model.term_names)).term_size + wire.OVERHEAD
    info = len(json.dumps(config.model.plain).encode()) * 2 + BATCH // 2  # other runtimes escape more of the text
    return min(2 * wire.MAX_NAME + max(BATCH, term, info), wire.MAX_MESSAGE)


def _tls(config: "Config", folder: str) -> "Any":
    try:
        from gossipfit_node.tls import Tls
    except ImportError:
        raise ConfigError("broker.tls is set, but this runtime has no TLS")
    try:
        with open(folder + "/" + config.ca, "rb") as file:
            return Tls(file.read(), config.host)
    except (OSError, ValueError):
        raise ConfigError("broker.ca: cannot read %s as a DER certificate" % config.ca)


def extras(app: "App") -> None:
    """Give `app` the radio, time server and hook that its settings name."""
    config = app.config
    if config.tls:
        app.clock.raise_to_floor(config.built)
    if config.wifi:
        try:
            from gossipfit_node.wifi import Wifi
        except ImportError:
            app.log("this runtime has no radio, so the wifi setting is not used")
        else:
            app.wifi = Wifi(config.wifi, app.state, app.clock, app.log, app.reset)
    if config.time_server is not None and (app.wifi or config.time_server.get("host")):
        from gossipfit_node.sntp import Sntp

        app.sntp = Sntp(config.time_server, app.clock, app.log, app.wifi and app.wifi.gateway)
    if config.hook:
        from gossipfit_node.hook import Hook

        app.hook = Hook(app, config.hook)
