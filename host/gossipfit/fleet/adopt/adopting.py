"""All that `gossipfit init --from-broker` does."""

from collections.abc import Sequence
from pathlib import Path

from gossipfit.errors import InputError
from gossipfit.fleet.adopt import writing
from gossipfit.fleet.adopt.announced import Announced, listen
from gossipfit.fleet.adopt.choice import Choice, choose, free_name
from gossipfit.fleet.file.home_assistant import PREFIX
from gossipfit.fleet.file.mqtt_sensor import is_topic
from gossipfit.fleet.file.starting import require_new, start_fleet
from gossipfit.mqtt.broker_url import Broker


def adopt(
    broker: Broker, path: Path, patterns: Sequence[str], name: str | None = None, prefix: str = PREFIX
) -> tuple[list[Announced], Choice | None, list[Path]]:
    """The sensors on a broker, those that `patterns` choose for a fleet at `path`, and the files that were written."""
    if not is_topic(prefix):
        raise InputError("--prefix must be the start of a topic, with no + or #")
    if patterns:
        require_new(path)
    if not (sensors := listen(broker, prefix)):
        raise InputError(
            f"no sensor is announced at {broker} under {prefix}/ or tasmota/discovery/. Turn on Home Assistant "
            'discovery on the devices, or write their topics into a fleet file with driver = "mqtt".'
        )
    if not patterns:
        return sensors, None, []
    choice = choose(sensors, patterns)
    text = writing.fleet_text(free_name(name or path.resolve().parent.name, ()), broker, prefix, choice)
    return sensors, choice, start_fleet(path, text, writing.secrets_text(broker))
