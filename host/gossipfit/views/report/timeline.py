"""The report on a log that was fitted window by window."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gossipfit.regression.design import Design
from gossipfit.regression.timeline import Timeline
from gossipfit.times import DAY, when
from gossipfit.views import timeline_text as text
from gossipfit.views.pages.chart import MOST_LINES, Curve, Readings, chart
from gossipfit.views.pages.news import headline
from gossipfit.views.pages.words import Finding
from gossipfit.views.report import frame, lapses, news
from gossipfit.views.report.frame import Backdrop, Card
from gossipfit_core import reasons
from gossipfit_core.estimate import NO_MAJORITY
from gossipfit_core.verdicts import NOT_JUDGED, SILENT

MOST_TICKS = 5  # that a phone has room for
_STEPS = (60, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, DAY, 2 * DAY, 4 * DAY)


def render_timeline(backdrop: Backdrop, timeline: Timeline, design: Design, node: np.ndarray | None) -> str:
    """The report as HTML. `design` is that of the whole log, and `node` labels its samples."""
    times, last = np.asarray(design.times), timeline.windows[-1].verdicts
    states = {name: verdict.state for name, verdict in last.items()}
    # A fault that has not ended counts for more than the silence that followed it.
    states |= {episode.node: episode.state for episode in timeline.episodes if episode.until is None}
    lost = [window.start for window in timeline.windows if window.status == NO_MAJORITY]
    if timeline.fleet_value is not None:  # a window with no majority has no value to show
        unsure = np.isin(times - (times - timeline.windows[0].start) % timeline.length, lost)
        timeline = replace(timeline, fleet_value=np.where(unsure[:, None], np.nan, timeline.fleet_value))
    index, found = (np.zeros(len(design.y), int), [""]) if node is None else pd.factorize(node)
    labels = [str(label) for label in found]
    flagged = [w.design.rows[w.result.outlier] for w in timeline.windows if w.design and w.result]
    outlier = np.isin(design.rows, np.concatenate([[], *flagged]))
    readings = Readings(times, design.y, index, outlier, labels, [states.get(x, NOT_JUDGED) for x in labels])
    findings = news.of_timeline(timeline, lapses.unread(backdrop.nodes, labels) + _lapses(timeline, readings))
    cards = [Card(name, state, [_story(timeline, name)]) for name, state in states.items()]
    return frame.fill(
        "report/timeline.html",
        backdrop,
        design,
        True,
        cards,
        _charts(backdrop, timeline, design.channels, readings),
        values=frame.last_values(backdrop, design, timeline.fleet_value),
        headline=headline(states, findings),
        findings=findings,
        advice=text.actions(timeline),
        states=list(text.MARKS),
        ticks=_ticks(timeline.windows[0].start, timeline.windows[-1].end),
        strips={name: _strip(timeline, name) for name in timeline.nodes[: 5 * MOST_LINES]},
        windows=[_row(backdrop, timeline, window) for window in timeline.windows],
    )


def _lapses(timeline: Timeline, readings: Readings) -> list[Finding]:
    """What neither an episode nor a window's verdict tells."""
    times, node, labels = readings.x, readings.node, list(readings.labels)
    found = list(lapses.standstills(times, readings.y, timeline.channels, node))
    if timeline.nodes:
        found += lapses.glitches(labels, node, readings.outlier, {episode.node for episode in timeline.episodes})
    heard = [window for window in timeline.windows if window.samples]
    told = {name for window in heard for name, verdict in window.verdicts.items() if verdict.state == SILENT}
    by_node = np.split(times[np.argsort(node, kind="stable")], np.cumsum(np.bincount(node))[:-1])
    own = {label: some for label, some in zip(labels, by_node, strict=True) if label not in told}
    return found + lapses.gaps(times) + lapses.silences(times, own)


def _story(timeline: Timeline, node: str) -> str:
    told = [f"{text.episode_title(episode)}." for episode in timeline.episodes if episode.node == node]
    return (
        " ".join(told[:3]) or f"At the end: {reasons.reason(timeline.windows[-1].verdicts[node], timeline.channels)}."
    )


def _charts(backdrop: Backdrop, timeline: Timeline, channels: list[str], readings: Readings) -> list[Any]:
    """A chart for each channel. `readings.y` has a column for each."""
    found = []
    for c, name in enumerate(channels):
        curves = [] if timeline.fleet_value is None else [Curve("value", readings.x, timeline.fleet_value[:, c])]
        own = replace(readings, y=readings.y[:, c])
        found.append(chart(name, backdrop.units.get(name), own, curves, None, len(channels)))
    return found


def _strip(timeline: Timeline, node: str) -> list[tuple[str, float, float, str]]:
    """A node's stretches of one state, placed in percent. Before its first reading it has none."""
    start, scale, found = timeline.windows[0].start, 100 / (len(timeline.windows) * timeline.length), []
    for state, windows in text.stretches(timeline, partial(text.state_in, node=node)):
        first, end = windows[0].start, windows[-1].end
        told = f"{state} from {when(first)} to {when(end)}"
        found += [(state, round((first - start) * scale, 3), round((end - first) * scale, 3), told)] if state else []
    return found


def _ticks(start: int, end: int) -> list[tuple[float, str]]:
    """Round dates along the strips, placed in percent."""
    weeks = -(-(end - start) // (MOST_TICKS * 7 * DAY))
    step = next((step for step in _STEPS if MOST_TICKS * step >= end - start), weeks * 7 * DAY)
    first = start if step >= DAY else start + -start % step
    ticks = []
    for time in range(first, end - step // 2, step):
        moment = datetime.fromtimestamp(time, UTC)
        label = f"{moment.day} {moment:%b}" if step >= DAY or time % DAY == 0 else f"{moment:%H:%M}"
        ticks.append((round(100 * (time - start) / (end - start), 3), label))
    return ticks


def _row(backdrop: Backdrop, timeline: Timeline, window: Any) -> dict[str, str]:
    means = text.means(window) or ["–"] * len(timeline.responses)
    named = [f"{name}, {backdrop.units[name]}" if name in backdrop.units else name for name in timeline.responses]
    remarks = "; ".join(filter(None, [text.outcome(window), text.trouble(window)]))
    return {"window from": when(window.start), **dict(zip(named, means, strict=True)), "remarks": remarks or "–"}
