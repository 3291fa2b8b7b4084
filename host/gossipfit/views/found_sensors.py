"""The sensors that `init --from-broker` found, and what became of each."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from gossipfit.fleet.adopt.announced import Announced
from gossipfit.fleet.adopt.choice import Choice

_WHY = {
    "template": "left out: its template is not a plain path",
    "unit": "left out: its unit is not that of the others",
    "quantity": "left out: not a quantity that all these devices share",
}


def describe(sensors: Sequence[Announced], choice: Choice | None) -> str:
    """A line for each sensor."""
    fates = _fates(sensors, choice)
    rows = [(f"{s.device}: {s.name}", s.unit or "", " ".join([s.topic, ".".join(s.path)]), fates[s]) for s in sensors]
    widths = [min(max(map(len, column)), 48) for column in zip(*rows, strict=True)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
    return "\n".join([f"Found {len(sensors)} sensor{'s' * (len(sensors) != 1)}:", *lines])


def to_json(sensors: Sequence[Announced], choice: Choice | None) -> dict[str, Any]:
    """The same for a program."""
    fates = _fates(sensors, choice)
    return {"sensors": [{**asdict(sensor), "outcome": fates[sensor] or None} for sensor in sensors]}


def _fates(sensors: Sequence[Announced], choice: Choice | None) -> dict[Announced, str]:
    fates = dict.fromkeys(sensors, "")
    if choice:
        fates |= {sensor: f"node {name}" for name, own in choice.nodes.items() for sensor in own}
        fates |= {sensor: _WHY[why] for sensor, why in choice.left_out}
    return fates | {s: f"{_WHY['template']}: {s.template[:80]}" for s in sensors if s.template is not None}
