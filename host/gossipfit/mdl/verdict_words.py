"""Verdicts as a reader needs them: in natural order, never "healthy" without grounds, and with what to do."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from gossipfit_core.verdicts import BIASED, HEALTHY, NOISY, SILENT, STUCK, uniform

if TYPE_CHECKING:
    from gossipfit.mdl.result import FitResult

NOT_JUDGED = "not judged"
LEFT_OUT = "left out"
TROUBLE = (STUCK, BIASED, NOISY)  # gravest first

ADVICE = {
    STUCK: "check the battery and the wiring, then restart or replace the sensor",
    BIASED: "look for sun, a draught, a heater or a weak battery; if there is none, run gossipfit calibrate",
    NOISY: "look for a loose wire, a weak supply or a local disturbance",
    LEFT_OUT: "compare it with a neighbour, as gossipfit calibrate does, or add nodes",
    SILENT: "check the power and the connection",
}

_DOUBTED = uniform("left out", 1).reason([""])


def natural(label: Any) -> list[Any]:
    """A sort key that puts node 2 before node 10."""
    parts = re.split(r"([0-9]+)", str(label).casefold())
    return [(len(part.lstrip("0")), part.lstrip("0")) if i % 2 else part for i, part in enumerate(parts)]


def verdict_of(result: "FitResult", label: Any) -> tuple[str, str]:
    """A node's state and reason. With no answer there is no fleet to agree with, so no node is healthy."""
    report = result.nodes[label]
    if report.verdict == HEALTHY and not np.isfinite(result.coef).all():
        return NOT_JUDGED, f"the fit has no answer ({result.status})"
    return shown_state(report.verdict, report.reason), report.reason


def shown_state(state: str, reason: str) -> str:
    """The state, or LEFT_OUT for a node that was too far from the others to use, though not far enough to name."""
    return LEFT_OUT if state == HEALTHY and _DOUBTED in reason else state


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
