"""Verdicts as a reader needs them: in natural order, and with what to do."""

import re
from typing import Any

from gossipfit_core.verdicts import BIASED, LEFT_OUT, NOISY, SILENT, STUCK

TROUBLE = (STUCK, BIASED, NOISY)  # gravest first

ADVICE = {
    STUCK: "check the battery and the wiring, then restart or replace the sensor",
    BIASED: "look for sun, a draught, a heater or a weak battery; if it was moved or replaced, run gossipfit accept",
    NOISY: "look for a loose wire, a weak supply or a local disturbance",
    LEFT_OUT: "compare it with a neighbour, as gossipfit calibrate does, or add nodes",
    SILENT: "check the power and the connection",
}


def natural(label: Any) -> list[Any]:
    """A sort key that puts node 2 before node 10."""
    parts = re.split(r"([0-9]+)", str(label).casefold())
    return [(len(part.lstrip("0")), part.lstrip("0")) if i % 2 else part for i, part in enumerate(parts)]


def advice(states: dict[Any, str]) -> list[str]:
    """What to do, in a sentence for each kind of trouble among the nodes' `states`."""
    lines = []
    for state, action in ADVICE.items():
        if labels := [label for label, own in states.items() if own == state]:
            lines.append(f"{state.capitalize()} ({listed(labels)}): {action}.")
    return lines


def listed(labels: list[Any], most: int = 20) -> str:
    """Labels in natural order, or their number if there are many."""
    return ", ".join(map(str, sorted(labels, key=natural))) if len(labels) <= most else f"{len(labels):,} nodes"
