"""Decides what to tell the broker and when. Messages are written only when the link can take them."""

from gossipfit_core import topics
from gossipfit_node.runtime import call_once

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from gossipfit_node.app import App

LOG_LINES = 8  # kept while there is no broker


class Publisher:
    """A slow link skips states and queues none. Only samples and log lines wait their turn."""

    def __init__(self, app: "App") -> None:
        self._app = app
        self._prefix = topics.topic(app.config.fleet, app.config.name, "")
        self._connections = 0
        self._due: list[str] = []  # kinds of message that are out of date on the broker, each at most once
        self._states: dict[str, Any] = {}  # by kind, the state that was last found due
        self._lines: list[tuple[int | None, str]] = []

    def note(self, kind: str, state: "Any") -> None:
        if state != self._states.get(kind):
            self._states[kind] = state
            self.mark(kind)

    def mark(self, kind: str) -> None:
        if kind not in self._due:
            self._due.append(kind)

    def log(self, time: "int | None", line: str) -> None:
        if len(self._lines) == LOG_LINES:
            self._lines.pop(0)
            self._app.tally.add("log full")
        self._lines.append((time, line))

    def send(self, kind: str, payload: bytes, retain: bool = False, packet_id: int = 0) -> None:
        self._app.link.publish(self._prefix + kind, payload, retain, packet_id)

    def poll(self) -> None:
        app = self._app
        link, backlog = app.link, app.backlog
        if link.connections != self._connections:  # say everything again: the broker may have nothing retained
            self._connections = link.connections
            self._due = [topics.INFO, topics.STATUS] + list(self._states)
            backlog.resend()
        if topics.INFO in self._due and link.idle():  # first, since a reader needs the model for the rest
            self._send_state(topics.INFO)
        backlog.acknowledge(link.acknowledged)
        batch = backlog.next_batch() if link.idle() else None
        if batch:
            self.send(
                topics.SAMPLES,
                call_once("messages", "samples", app.config, app.core, batch),
                packet_id=backlog.packet_id,
            )
        while self._lines and link.idle():
            self.send(topics.LOG, call_once("messages", "log", app.config, app.core, *self._lines.pop(0)))
        while self._due and link.idle():
            self._send_state(self._due[0])

    def _send_state(self, kind: str) -> None:
        """The kind stays due, at the back, if its message cannot be made for want of memory."""
        self._due.remove(kind)
        self._due.append(kind)
        app = self._app
        config, core, source = app.config, app.core, app.source
        if kind == topics.INFO:
            payload = call_once("messages", "info", config, core, source.timed, app.gaps, app.accepted)
        elif kind == topics.ESTIMATE:
            payload = call_once("messages", "estimate", app)
        elif kind == topics.FLAGS:
            payload = call_once("messages", "flags", config, core, *self._states[kind])
        elif kind == topics.HEALTH:
            payload = call_once("messages", "health", app)
        elif kind == topics.STATUS:
            payload = topics.ONLINE
        else:  # Home Assistant's "config" or state
            payload = call_once("home_assistant", "send", app, kind)
        if payload:
            self.send(kind, payload, retain=kind != topics.FLAGS)
        self._due.remove(kind)
