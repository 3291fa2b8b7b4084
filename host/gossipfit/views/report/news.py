"""What a report found, gravest first."""

from functools import partial

import numpy as np

from gossipfit.names import natural
from gossipfit.regression.result import Fit
from gossipfit.regression.timeline import NO_DATA, Timeline
from gossipfit.times import when
from gossipfit.views import timeline_text
from gossipfit.views.fit_text import fleet_event, onset
from gossipfit.views.pages.chart import GAP
from gossipfit.views.pages.words import BAD, LEVELS, UNSURE, WARN, Finding, gravity, rank
from gossipfit_core.verdicts import SILENT

MOST_RUNS = 10  # of outliers, and of the fleet's events. Nodes and episodes are all listed.
LONG_GAP = 0.02  # of a log: a shorter one hardly shows in a chart


def of_fit(result: Fit, has_nodes: bool, timed: bool) -> list[Finding]:
    """All that the terminal says of a fit."""
    found = []
    if not np.isfinite(result.coef).all():
        found.append(Finding(BAD, f"The data gave no answer: {result.status}", result.message))
    elif result.status != "ok":
        found.append(Finding(WARN, f"Take care with this answer: {result.status}", result.message))
    nodes = sorted(result.nodes.items(), key=lambda item: (rank(item[1].verdict), natural(item[0])))
    for label, node in nodes if has_nodes else ():
        if (level := gravity(node.verdict)) in (BAD, WARN):
            since = onset(result, label) if timed else ""
            found.append(Finding(level, f"Node {label} is {node.verdict}{since}", f"{node.reason}.", True))
    if not timed or result.samples.times is None:
        return found
    runs = sorted((run for run in result.events if not result.nodes[run.node].faulty), key=lambda run: -len(run.rows))
    for run in runs[:MOST_RUNS]:
        title = f"Node {run.node} gave" if has_nodes else "There were"
        span = f"from {when(run.start or 0)} to {when(run.end or 0)}."
        found.append(Finding(WARN, f"{title} {len(run.rows):,} outliers in a row", span, True))
    if runs[MOST_RUNS:]:
        found.append(
            Finding(WARN, f"There were {len(runs) - MOST_RUNS:,} shorter runs", "--rows marks each outlier.", True)
        )
    for event in result.fleet_events[:MOST_RUNS]:
        detail = f"{fleet_event(event)}. Those readings are real, and are in the fit."
        found.append(Finding(UNSURE, "The whole fleet changed together", detail))
    return found + _gaps(result.samples.times)


def of_timeline(timeline: Timeline, times: np.ndarray) -> list[Finding]:
    """Every episode, and every stretch in which a node or the whole fleet was silent."""
    found = [Finding(BAD, line.removesuffix(".")) for line in timeline_text.warnings(timeline, most=None)]
    for episode in timeline.episodes:
        level = gravity(episode.state) if episode.until is None else WARN
        found.append(Finding(level, timeline_text.episode_title(episode), f"{episode.reason}.", True))
    for node in timeline.nodes:
        for state, windows in timeline_text.stretches(timeline, partial(timeline_text.state_in, node=node)):
            heard = [window for window in windows if window.status != NO_DATA]
            if state == SILENT and windows[-1] is timeline.windows[-1]:
                found.append(
                    Finding(WARN, f"Node {node} is silent, from the window of {when(windows[0].start)}", "", True)
                )
            elif state == SILENT and heard:
                span = f"in the windows from {when(windows[0].start)} to {when(windows[-1].end)}"
                found.append(Finding(UNSURE, f"Node {node} was silent {span}"))
    return sorted([*found, *_gaps(times)], key=lambda finding: LEVELS.index(finding.level))


def _gaps(times: np.ndarray) -> list[Finding]:
    """The long stretches in which no node gave a reading."""
    distinct = np.unique(times)
    steps = np.diff(distinct)
    if not len(steps):
        return []
    long = np.flatnonzero(steps > max(GAP * np.median(steps), LONG_GAP * steps.sum()))
    return [Finding(UNSURE, f"There are no readings from {when(distinct[i])} to {when(distinct[i + 1])}") for i in long]
