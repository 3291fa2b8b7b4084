"""What arrives from other nodes: their gossip, their retirement, and signs that they run something else."""

import json

from gossipfit_core import __version__, topics, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gossipfit_node.app import App

MAX_NAMED = 16
OTHER_RELEASE = "other release"


class Peers:
    """`strangers` is {name: what differs}. A peer on another release is named, and its gossip is still used."""

    def __init__(self, app: "App") -> None:
        self.strangers: dict[str, str] = {}
        self._app = app
        config = app.config
        self._prefix = topics.subscription(config.fleet).encode()[:-3]
        self._own = topics.escape(config.name).encode()
        self._frame = wire.frame(wire.PAPER if config.method == "paper" else wire.ROBUST, config.model.id, "-")[:-2]

    def receive(self, topic: bytes, payload: bytes) -> None:
        home = self._app.config.home_assistant
        if home and topic == home[2] and payload == topics.ONLINE:  # Home Assistant has started
            self._app.publisher.mark("config")
            self._app.publisher.mark(topics.STATE)
        # A wildcard subscription echoes the node's own messages, and amqtt sends retained topics unasked.
        levels = topic[len(self._prefix) :].split(b"/")
        if not topic.startswith(self._prefix) or len(levels) != 2:
            return
        level, kind = levels
        if level == self._own:
            self._accept(kind, payload)
            return
        if kind == b"gossip":
            self._app.core.receive(payload)
            if payload.startswith(self._frame) and not self.strangers:
                return
        try:
            name = topics.unescape(level.decode())
            if kind == b"gossip" and len(payload) > len(self._frame):
                self._check_gossip(name, payload)
            elif kind == b"info" and payload:
                self._check_info(name, json.loads(payload))
            elif kind == b"status" and not payload:
                self._retire(name)
        except (ValueError, RuntimeError):  # the second is JSON nested too deep
            self._app.tally.add(wire.MALFORMED)

    def _accept(self, kind: bytes, payload: bytes) -> None:
        """The request quotes the node's info, so one that is repeated or retained does nothing."""
        app = self._app
        wanted = kind == b"accept" and payload == topics.accept_request(app.core.boot, app.accepted)
        if wanted and app.config.method == "robust":
            app.accept()

    def _check_gossip(self, name: str, payload: bytes) -> None:
        if not payload.startswith(self._frame):
            self._note(name, wire.OTHER_MODEL if payload[0] == wire.PROTOCOL else wire.OTHER_PROTOCOL)
        elif self.strangers.get(name) != OTHER_RELEASE:
            self.strangers.pop(name, None)

    def _check_info(self, name: str, info: object) -> None:
        if not isinstance(info, dict):
            raise ValueError
        if info.get("model_id") != self._app.config.model.id:
            self._note(name, wire.OTHER_MODEL)
        elif info.get("release") != __version__:
            self._note(name, OTHER_RELEASE)
        else:
            self.strangers.pop(name, None)

    def _note(self, name: str, difference: str) -> None:
        known = self.strangers.get(name)
        if known != difference and (known or len(self.strangers) < MAX_NAMED) and len(name) <= wire.MAX_NAME:
            self.strangers[name] = difference
            self._app.log("node %s differs: %s" % (name, difference))

    def _retire(self, name: str) -> None:
        self.strangers.pop(name, None)
        if self._app.config.method == "robust":  # the paper's roster is fixed
            self._app.core.ledger.forget(name)
        self._app.log("node %s was retired" % name)
