"""Alerts beside a recording, in a thread and on a connection of their own, so that no send can hold it up."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from paho.mqtt.client import MQTTMessage

from gossipfit.errors import InputError
from gossipfit.fleet.alerts.alarm import Alarm, Letter
from gossipfit.fleet.alerts.conditions import KINDS, Hearing
from gossipfit.fleet.alerts.sending import digest, send_all
from gossipfit.fleet.file.loading import load_fleet
from gossipfit.fleet.file.network import read_secrets
from gossipfit.fleet.file.table import Findings
from gossipfit.fleet.file.types import Fleet
from gossipfit.fleet.home import made_folder
from gossipfit.mqtt.broker_url import Broker
from gossipfit.mqtt.client import Connection
from gossipfit.views import alert_text
from gossipfit_core.gossip import topics

POLL_S = 0.25
FIRST_RETRY_S, LAST_RETRY_S = 2, 300
STOP_S = 10  # for a send that is under way, which would otherwise be repeated


class Alerter:
    """`hear` takes the fleet's messages, and `step` sends what they call for. `say` is told of each alert."""

    def __init__(self, fleet: Fleet, say: Callable[[str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._fleet, self._say, self._clock = fleet, say, clock
        self._hearing, self._lock = Hearing(fleet), threading.Lock()
        self._alarm = Alarm(made_folder(fleet.path, "") / "alerts.json", fleet.alerts.hold_off_s)
        self._next_try, self._retry_s = 0.0, FIRST_RETRY_S
        self._guarded(self._alarm.load)

    def hear(self, message: MQTTMessage) -> None:
        """May be called from any thread."""
        with self._lock:
            self._hearing.hear(message.topic, bytes(message.payload), message.retain, self._clock())

    def step(self, connected: bool) -> None:
        """Write a message for each change, and send those that are waiting."""
        fleet, alarm, now = self._fleet, self._alarm, self._clock()
        with self._lock:
            changes = alarm.changes(self._hearing.conditions(connected, now), now)
        for condition, lasted in changes:
            title, body = alert_text.words(fleet.name, condition, time.time() - lasted)
            alarm.unsent.append(Letter(title, body, condition.holds, list(map(digest, fleet.alerts.urls))))
            self._say(f"Alert: {body}")
        if changes:
            self._guarded(alarm.save)
        if alarm.unsent and (changes or now >= self._next_try):
            failed = send_all(alarm.unsent, fleet.alerts.urls)
            for number in failed:
                self._say(f"Could not send to alert URL {number}. Trying again in {self._retry_s} s.")
            self._next_try = self._clock() + self._retry_s
            self._retry_s = min(2 * self._retry_s, LAST_RETRY_S) if failed else FIRST_RETRY_S
            self._guarded(alarm.save)

    def _guarded(self, storage: Callable[[], None]) -> None:
        """A disk that fails must not silence the alarm."""
        try:
            storage()
        except InputError as error:
            self._say(f"Alerts: {error}.")


@contextmanager
def alerts_of(fleet_file: Path, broker: Broker, say: Callable[[str], None]) -> Iterator[None]:
    """Send the alerts of a fleet, if it has any, until the context ends."""
    if not read_secrets(fleet_file.parent, Findings()).table("alerts").plain:
        yield  # without reading the nodes, so that a fleet can be recorded while they are being edited
        return
    fleet = load_fleet(fleet_file)
    say(f"Alerts go to {len(fleet.alerts.urls)} URL(s), after a hold-off of {fleet.alerts.hold_off_s} s.")
    alerter, stop = Alerter(fleet, say), threading.Event()
    connection = Connection(broker, [topics.subscription(fleet.name, kind) for kind in KINDS], alerter.hear)

    def work() -> None:
        while not stop.wait(POLL_S):
            alerter.step(connection.connected)

    thread = threading.Thread(target=work, name="alerts", daemon=True)
    connection.open_when_there()
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(STOP_S)
        connection.close()
