"""The `mqtt` driver: all such sensors of one fleet, on one connection."""

import json
from collections import defaultdict, deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gossipfit.files import replacing
from gossipfit.fleet.file.mqtt_sensor import DRIVER
from gossipfit.fleet.file.types import Fleet
from gossipfit.fleet.hosted import payloads
from gossipfit.fleet.hosted.reporters import Reporter, Room
from gossipfit_core.model import finite

SAVED_VERSION = 1
MAX_WAITING = 100_000  # messages between two steps; older ones give way


class MqttSensor:
    """One column of one node, as its sampler reads it."""

    def __init__(self, settings: dict[str, Any], reporter: Reporter, now: Callable[[], float]) -> None:
        self.settings, self.reporter, self._now = settings, reporter, now
        ((self.column, self._channel),) = settings["channels"].items()

    def read(self) -> dict[str, float]:
        """The reading, or nothing if it is missing."""
        reading = self.reporter.read(self._now())
        return {} if reading is None else {self.column: reading}

    def hear(self, message: Any, retained: bool, time: float) -> None:
        """Take a message on the sensor's topic."""
        try:
            value = payloads.reading(message, self.settings["path"], self.settings["fahrenheit"])
        except LookupError:
            return
        if value is not None:
            value = finite(self._channel.get("offset", 0) + self._channel.get("gain", 1) * value)
        if not retained:
            self.reporter.report(time, value)
        elif value != self.reporter.value:  # it may be of any age, but shows that a report was missed
            self.reporter.report(time, None)


class Sensors:
    """`by_node` has the sensors of each node. `put` may be called from any thread, and `poll` hands messages on."""

    def __init__(self, fleet: Fleet, now: Callable[[], float]) -> None:
        self._now = now
        self._waiting: deque[tuple[str, bytes, bool, float]] = deque(maxlen=MAX_WAITING)
        self._readers: dict[str, list[MqttSensor]] = defaultdict(list)
        self._wills: dict[str, list[MqttSensor]] = defaultdict(list)
        self.rooms: dict[str, Room] = defaultdict(lambda: Room(len(fleet.nodes)))
        self.by_node: dict[str, list[MqttSensor]] = {name: [] for name in fleet.nodes}
        for place, (name, node) in enumerate(fleet.nodes.items()):
            for settings in (sensor for sensor in node.sensors if sensor["driver"] == DRIVER):
                room = self.rooms[next(iter(settings["channels"]))]
                sensor = MqttSensor(settings, Reporter(room, place, settings["max_age_s"]), now)
                self.by_node[name].append(sensor)
                self._readers[settings["topic"]].append(sensor)
                for will in settings["availability"]:
                    self._wills[will].append(sensor)

    @property
    def topics(self) -> list[str]:
        """What to subscribe to."""
        return list({**self._readers, **self._wills})

    def put(self, topic: str, payload: bytes, retained: bool) -> None:
        """Note a message that has just arrived."""
        self._waiting.append((topic, payload[: payloads.MAX_PAYLOAD + 1], retained, self._now()))

    def poll(self) -> None:
        """Give each sensor the messages that have arrived for it."""
        while self._waiting:
            topic, payload, retained, time = self._waiting.popleft()
            message = payloads.parsed(payload)
            for sensor in self._readers.get(topic, ()):
                sensor.hear(message, retained, time)
            for sensor in self._wills.get(topic, ()) if payloads.is_offline(message) else ():
                sensor.reporter.report(time, None)

    def save(self, path: Path) -> None:
        """Store each held value with its time, so that a restart need not wait an hour for the next."""
        held = {key: [r.time, r.value] for key, r in self._reporters().items() if r.value is not None}
        with replacing(path) as file:
            file.write(json.dumps({"version": SAVED_VERSION, "held": held}).encode())

    def restore(self, path: Path) -> None:
        """Take back what `save` stored. Without it, each sensor is missing until it next reports."""
        try:
            held = json.loads(path.read_bytes())["held"]
            for key, reporter in self._reporters().items():
                if key in held and held[key][0] <= self._now():
                    reporter.report(float(held[key][0]), float(held[key][1]))
        except (OSError, ValueError, LookupError, TypeError):
            return

    def _reporters(self) -> dict[str, Reporter]:
        """By settings, so that a value is not kept across a change of topic or calibration."""
        return {json.dumps(s.settings, sort_keys=True): s.reporter for own in self.by_node.values() for s in own}
