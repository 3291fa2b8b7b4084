"""Which announced sensors become which nodes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from gossipfit.errors import InputError
from gossipfit.fleet.adopt.announced import Announced
from gossipfit.fleet.file.mqtt_sensor import FAHRENHEIT
from gossipfit_core.gossip import wire

# What sensors in one place have in common. Their voltages or their loads, say, need not be alike.
SHARED = ("temperature", "humidity", "pressure", "carbon_dioxide", "pm25", "pm10")
_NAME_BYTES = wire.MAX_NAME - 4  # with room for a number


@dataclass(frozen=True)
class Choice:
    """`nodes` has each node's sensors, one for each of the `responses`. `left_out` has other matches, with why."""

    responses: list[str]
    nodes: dict[str, list[Announced]]
    left_out: list[tuple[Announced, str]]


def matches(sensor: Announced, patterns: Sequence[str]) -> bool:
    """Whether a pattern, with * and ?, is found in the sensor's names or its topic, in any letter case."""
    texts = (f"{sensor.device} {sensor.name}", f"{sensor.topic} {'.'.join(sensor.path)}")
    return any(fnmatchcase(text.casefold(), f"*{pattern.casefold()}*") for text in texts for pattern in patterns)


def choose(sensors: Sequence[Announced], patterns: Sequence[str]) -> Choice:
    """A node for each matching sensor of the commonest quantity, with the other quantities that all of them have."""
    matching = [sensor for sensor in sensors if matches(sensor, patterns)]
    usable = [sensor for sensor in matching if sensor.template is None]
    if not usable:
        raise InputError(
            f"no usable sensor matches {' or '.join(map(repr, patterns))}. Without --match, all are listed."
        )
    counts = Counter(map(_kind, usable))
    kinds = sorted(counts, key=lambda kind: (kind[0] not in SHARED, -counts[kind], kind[0] != "temperature", kind))
    leaders = [sensor for sensor in usable if _kind(sensor) == kinds[0]]
    if len(leaders) > wire.MAX_NODES:
        raise InputError(f"{len(leaders)} sensors match, and a fleet has at most {wire.MAX_NODES}")
    by_device = defaultdict(list)
    for sensor in usable:
        by_device[sensor.device_id, _kind(sensor)].append(sensor)
    alone = [len(by_device[sensor.device_id, kinds[0]]) == 1 for sensor in leaders]
    responses, rows = [kinds[0][0]], [[sensor] for sensor in leaders]
    for kind in kinds[1:]:
        others = [by_device[sensor.device_id, kind] for sensor in leaders]
        if kind[0] in SHARED and kind[0] not in responses and all(alone) and {len(own) for own in others} == {1}:
            responses.append(kind[0])
            rows = [row + own for row, own in zip(rows, others, strict=True)]
    nodes: dict[str, list[Announced]] = {}
    for row, is_alone in zip(rows, alone, strict=True):
        nodes[free_name(row[0].device if is_alone else f"{row[0].device} {row[0].name}", nodes)] = row
    used = {sensor for row in rows for sensor in row}
    return Choice(responses, nodes, [(s, _why(s, responses)) for s in matching if s not in used])


def _kind(sensor: Announced) -> tuple[str, str]:
    return sensor.quantity, "°C" if sensor.unit == FAHRENHEIT else sensor.unit or ""


def _why(sensor: Announced, responses: list[str]) -> str:
    if sensor.template is not None:
        return "template"
    return "unit" if sensor.quantity in responses else "quantity"


def free_name(wanted: str, taken: Collection[str]) -> str:
    """The nearest name that a node or a fleet may have."""
    printable = "".join(c if c.isprintable() else " " for c in wanted)
    stem = printable.encode()[:_NAME_BYTES].decode(errors="ignore").strip() or "sensor"
    names = (stem if number == 1 else f"{stem} {number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name.casefold() not in map(str.casefold, taken))
