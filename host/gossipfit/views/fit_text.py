"""A fit in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gossipfit.names import listed, natural
from gossipfit.regression.events import FleetEvent
from gossipfit.regression.result import Fit
from gossipfit.times import when
from gossipfit_core.robust.constants import SETTLING
from gossipfit_core.verdicts import BIASED, HEALTHY, NOT_JUDGED, STUCK

MOST_LISTED = 20


def describe(result: Fit, model: Sequence[str] = (), advice: Sequence[str] = ()) -> str:
    """The text of `Fit.summary`: findings first, figures last. `fit` adds the model in words, and advice."""
    nodes = f" from {len(result.nodes):,} nodes" if len(result.nodes) > 1 else ""
    answered = np.isfinite(result.coef).all()
    outcome = f"{int(result.used.sum()):,} used, {int(result.outlier.sum()):,} outliers" if answered else "no answer"
    lines = [f"{result.nobs:,} samples{nodes}, method {result.method}: {outcome}."]
    if result.message:
        lines.append(f"Status: {result.status}. {result.message}")
    readings = np.isfinite(result.samples.y).sum(axis=0)
    if readings.min() < readings.max():
        counts = [f"{count:,} of {name}" for name, count in zip(result.channels, readings, strict=True)]
        lines.append(f"Readings: {', '.join(counts)}.")
    if stray := result.samples.stray:
        lines.append(f"Set aside: {len(stray):,} with a stray time, such as {when(stray[0])}.")
    if len(result.nodes) > 1:
        lines += ["", *_nodes(result)]
    for heading, sentences in (("What to do:", advice), ("What the model says (± is a 95% interval):", model)):
        if sentences:
            lines += ["", heading, *(f"  {sentence}" for sentence in sentences)]
    if answered and result.fleet_events:
        lines += ["", *_fleet_events(result)]
    if answered and result.events and result.samples.times is not None:
        lines += ["", *_events(result)]
    if answered:
        lines += ["", _coefficients(result)]
    return "\n".join(lines)


def _coefficients(result: Fit) -> str:
    rows = []
    for coef, stderr, (low, high) in zip(result.coef, result.stderr, result.conf_int(), strict=True):
        # Show the digits that the standard error leaves meaningful.
        digits = int(np.clip(np.log10(max(abs(coef), 1e-300) / max(stderr, 1e-300)) + 3, 3, 10))
        rows.append([f"{coef:.{digits}g}", f"{stderr:.2g}", f"{low:.{digits}g}", f"{high:.{digits}g}"])
    return pd.DataFrame(rows, index=result.names, columns=["coef", "std err", "[0.025", "0.975]"]).to_string()


def _nodes(result: Fit) -> list[str]:
    """A line for each node in trouble, the faulty first, and one for each group of the others."""
    by_reason: dict[str, list[str]] = {}
    lines = []
    for label, report in sorted(result.nodes.items(), key=lambda item: (not item[1].faulty, natural(item[0]))):
        state, reason = report.verdict, report.reason
        if state in (HEALTHY, NOT_JUDGED):
            by_reason.setdefault(state if state == HEALTHY else f"{state} ({reason})", []).append(str(label))
        else:
            since = onset(result, label)
            wrong = [name for name, own in report.channels.items() if own in (BIASED, STUCK)]
            what = "It is" if len(wrong) == len(result.channels) else f"Its {' and '.join(wrong)} readings are"
            effect = f" {what} left out of the fit." if wrong else ""
            lines.append(f"Node {label} is {state}{since}: {report.reason}.{effect}")
    lines = shortened(lines, "nodes")
    lines += [f"{heading[0].upper()}{heading[1:]}: {listed(labels)}." for heading, labels in by_reason.items()]
    spreads = [f"{x:.2g} in {name}" for name, x in zip(result.channels, result.spread, strict=True) if x > 0]
    if spreads and np.isfinite(result.coef).all():
        lines.append(f"Healthy nodes have offsets of about {' and '.join(spreads)}.")
    return lines


def onset(result: Fit, label: Any) -> str:
    """Since when a node has been in trouble, as words to follow its state. It may have begun before the data did."""
    report, samples = result.nodes[label], result.samples
    if report.since is None:
        return ""
    times = samples.times if report.faulty else None
    # A sensor is first judged after SETTLING blocks, so one that failed sooner was never seen to be sound.
    unseen = times is not None and (times[samples.rows[samples.labels.index(label)]] < report.since).sum() < SETTLING
    return f" since {when(report.since)}{' or earlier' * int(unseen)}"


def _events(result: Fit) -> list[str]:
    lines = []
    for event in sorted(result.events, key=lambda event: -len(event.rows)):
        node = f"node {event.node}, " if len(result.nodes) > 1 else ""
        lines.append(f"  {node}{len(event.rows)} samples from {when(event.start or 0)} to {when(event.end or 0)}")
    return ["Runs of outliers, longest first:", *shortened(lines, "runs", MOST_LISTED // 4)]


def fleet_event(event: FleetEvent) -> str:
    """What all the nodes saw together."""
    change = f"{'rose' if event.size > 0 else 'fell'} by up to {abs(event.size):.3g}"
    return f"{event.channel} {change}, from {when(event.start)} to {when(event.end)}"


def _fleet_events(result: Fit) -> list[str]:
    lines = [f"  {fleet_event(event)}" for event in result.fleet_events]
    heading = "The whole fleet changed together, beyond the formula. These readings are real, and are in the fit:"
    return [heading, *shortened(lines, "events", MOST_LISTED // 4), "  To fit the parts apart, use --window or --from."]


def shortened(lines: list[str], what: str, most: int = MOST_LISTED) -> list[str]:
    """The first `most` lines, and a count of the rest."""
    return lines if len(lines) <= most else [*lines[:most], f"  ... and {len(lines) - most:,} more {what}"]
