"""The firmware's node, set up on this computer."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gossipfit.errors import InputError
from gossipfit.fleet.file.mqtt_sensor import DRIVER
from gossipfit.fleet.file.types import Fleet
from gossipfit.fleet.hosted.sensors import MqttSensor
from gossipfit_core.robust.standing import is_faulty, replaced
from gossipfit_node.app import App
from gossipfit_node.errors import ConfigError
from gossipfit_node.runtime import Clock


class HostNode(App):
    """A node whose files are in `release`, and whose window and faults are kept in `state`."""

    def __init__(
        self, release: Path, state: Path, sensors: list[MqttSensor], clock: Clock, log: Callable[[str], None]
    ) -> None:
        try:
            super().__init__(str(release), sensors, clock, log, str(state))
        except ConfigError as error:
            raise InputError(str(error)) from None
        self._sensors = sensors
        responses = self.config.model.responses if self.config.method == "robust" else []
        self._reporters = {responses.index(s.column): s.reporter for s in sensors if s.column in responses}

    def _add_sample(self, time: int, values: dict[str, Any], block: int | None) -> None:
        """A value that is only held is no repeat, and so no sign of a stuck sensor.

        Nor is a sensor silent before its first report is due, so until then the node reports no block. One with a
        standing fault does, since peers would otherwise take the fault for cleared.
        """
        awaited = self._reporters and not values and any(sensor.is_awaited() for sensor in self._sensors)
        if awaited and not any(map(is_faulty, self.core.records)):
            return
        for c, reporter in self._reporters.items():
            self.core.resolution[c] = reporter.step(self.config.block_s)
            if reporter.time < time and (record := self.core.records[c]).run > 1:
                self.core.records[c] = replaced(record, run=record.run - 1)
        super()._add_sample(time, values, block)


def write_release(fleet: Fleet, name: str, folder: Path) -> None:
    """A node's files. Its own modules get names that no other node in the process has, and so their own state."""
    files = fleet.node_files(name)
    config = json.loads(files["config.json"])
    tag = "_" + hashlib.sha256(str(folder).encode()).hexdigest()[:8]
    config["sensors"] = [sensor for sensor in config["sensors"] if sensor["driver"] != DRIVER]
    for settings, key in [(config, "hook"), *((sensor, "module") for sensor in config["sensors"])]:
        if settings.get(key):
            files[f"{settings[key]}{tag}.py"] = files[f"{settings[key]}.py"]
            settings[key] += tag
    folder.mkdir()
    for file, data in {**files, "config.json": json.dumps(config).encode()}.items():
        (folder / file).write_bytes(data)
