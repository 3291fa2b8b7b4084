"""The report on a log that was fitted window by window."""

from collections.abc import Sequence

import numpy as np

from gossipfit.regression.levels import levels
from gossipfit.regression.timeline import Timeline
from gossipfit.views import timeline_text as text
from gossipfit.views.report import figures
from gossipfit.views.report.page import template


def render_timeline(title: str, timeline: Timeline, notes: Sequence[str] = ()) -> str:
    """Return the report as HTML that needs no other file. `notes` say what was read and what was left out."""
    return template("timeline.html").render(
        title=title,
        timeline=timeline,
        notes=notes,
        text=text,
        strips={node: _strip(timeline, node) for node in timeline.nodes},
        charts=_charts(timeline),
    )


def _strip(timeline: Timeline, node: str) -> list[tuple[str, int, int, int]]:
    """A node's stretches of one state, as (state, windows, start, end). Before its first reading it has none."""
    runs = text.stretches(timeline, lambda window: window.verdicts[node].state if node in window.verdicts else "")
    return [(state, len(windows), windows[0].start, windows[-1].end) for state, windows in runs]


def _charts(timeline: Timeline) -> dict[str, str]:
    found = [levels(w.design, w.result) if w.design and w.result else {} for w in timeline.windows]
    if not any(found):
        return {}
    edges = np.array([timeline.windows[0].start, *(window.end for window in timeline.windows)])
    charts = {}
    for name in timeline.responses:
        mean, error = np.array([(f[name].mean, f[name].stderr) if f else (np.nan, np.nan) for f in found]).T
        charts[name] = figures.level_chart(edges, mean, 1.96 * error)
    return charts
