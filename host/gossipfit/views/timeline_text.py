"""A timeline in words, for the terminal and the report, and as JSON."""

from collections.abc import Callable
from dataclasses import asdict
from itertools import groupby
from typing import Any

from gossipfit.names import listed
from gossipfit.regression.episodes import Episode
from gossipfit.regression.levels import levels
from gossipfit.regression.timeline import NO_DATA, TOO_SHORT, Timeline, WindowFit
from gossipfit.times import when
from gossipfit.views.advice import advice
from gossipfit.views.fit_text import MOST_LISTED, shortened
from gossipfit.views.model_text import shown
from gossipfit_core import reasons
from gossipfit_core.estimate import NO_MAJORITY, OK
from gossipfit_core.verdicts import BIASED, HEALTHY, LEFT_OUT, NOISY, NOT_JUDGED, SILENT, STUCK

MARKS = {HEALTHY: ".", NOISY: "n", LEFT_OUT: "o", BIASED: "B", STUCK: "S", SILENT: "-", NOT_JUDGED: "?"}
WIDEST = 100  # columns of marks, past which the nodes in trouble are listed instead

_NO_ANSWER = {NO_MAJORITY: "no trustworthy majority", TOO_SHORT: "too little of the day", NO_DATA: "no data"}


def stretches(timeline: Timeline, kind: Callable[[WindowFit], str]) -> list[tuple[str, list[WindowFit]]]:
    """Consecutive windows of the same kind."""
    return [(name, list(windows)) for name, windows in groupby(timeline.windows, kind)]


def outcome(window: WindowFit) -> str:
    """Why a window has no answer, or one to take care with; otherwise nothing."""
    return "" if window.status == OK else _NO_ANSWER.get(window.status, window.status)


def means(window: WindowFit) -> list[str]:
    """The level of each response, or nothing if the window has no answer."""
    if window.design is None or window.result is None:
        return []
    return [shown(level, level.mean) for level in levels(window.design, window.result).values()]


def warnings(timeline: Timeline, most: int | None = MOST_LISTED) -> list[str]:
    """A sentence for each stretch of time in which the fleet could not be trusted."""
    lines = []
    for status, windows in stretches(timeline, lambda window: window.status):
        if status == NO_MAJORITY:
            end = "the end of the log" if windows[-1] is timeline.windows[-1] else when(windows[-1].end)
            lines.append(
                f"From {when(windows[0].start)} to {end} the fleet has no trustworthy majority, so there is no answer."
            )
    if not lines and all(window.result is None for window in timeline.windows):
        lines.append("No window has an answer. Try a longer --window, or a formula with fewer terms.")
    return shortened(lines, "stretches", most or len(lines))


def findings(timeline: Timeline) -> list[str]:
    """Who was wrong and when, a sentence for each episode, and who has fallen silent."""
    episodes = timeline.episodes
    lines = shortened([_episode(episode) for episode in episodes], "episodes, which --json lists")
    if silent := _silent(timeline):
        lines.append(f"Silent at the end of the log: {listed(silent)}.")
    if not episodes and timeline.nodes and any(window.result is not None for window in timeline.windows):
        lines.insert(0, "No node was found faulty.")
    return lines


def actions(timeline: Timeline) -> list[str]:
    """What to do about the trouble that had not ended when the log did."""
    lasting = {episode.node: episode.state for episode in timeline.episodes if episode.until is None}
    return advice(dict.fromkeys(_silent(timeline), SILENT) | lasting)


def describe(timeline: Timeline) -> str:
    """The findings and what to do, after a line for each window so that they stay on the screen."""
    todo = actions(timeline)
    parts = [_table(timeline), [*warnings(timeline), *findings(timeline)]]
    parts.append(["What to do:", *(f"  {line}" for line in todo)] if todo else [])
    return "\n\n".join("\n".join(part) for part in parts if part)


def to_json(timeline: Timeline) -> dict[str, Any]:
    """The timeline, with times in Unix seconds. `faulty_nodes` are those not seen healthy since their fault."""
    episodes = timeline.episodes
    faulty = {episode.node for episode in episodes if episode.until is None and episode.state in (STUCK, BIASED)}
    return {
        "window_s": timeline.length,
        "nodes": timeline.nodes,
        "faulty_nodes": [node for node in timeline.nodes if node in faulty],
        "episodes": [asdict(episode) for episode in episodes],
        "windows": [_window_json(window, timeline.channels) for window in timeline.windows],
    }


def _window_json(window: WindowFit, channels: list[str]) -> dict[str, Any]:
    answer: dict[str, Any] = dict.fromkeys(("coef", "stderr", "mean", "outliers"))
    if window.design is not None and window.result is not None:
        answer = {
            "coef": window.design.named(window.result.coef),
            "stderr": window.design.named(window.result.stderr),
            "mean": {name: level.mean for name, level in levels(window.design, window.result).items()},
            "outliers": int(window.result.outlier.sum()),
        }
    return {
        "start": window.start,
        "end": window.end,
        "status": window.status,
        "samples": window.samples,
        **answer,
        "faulty_nodes": [name for name, verdict in window.verdicts.items() if verdict.faulty],
        "verdicts": {name: reasons.plain(verdict, channels) for name, verdict in window.verdicts.items()},
    }


def _silent(timeline: Timeline) -> list[str]:
    return [name for name, verdict in timeline.windows[-1].verdicts.items() if verdict.state == SILENT]


def episode_title(episode: Episode) -> str:
    """Who was wrong, and when."""
    since = when(episode.since) + (" or earlier" if episode.maybe_earlier else "")
    if episode.until is None:
        return f"Node {episode.node} is {episode.state}, in trouble since {since}"
    return f"Node {episode.node} was {episode.state} from {since} until {when(episode.until)}"


def _episode(episode: Episode) -> str:
    return episode_title(episode) + (f": {episode.reason}." if episode.until is None else ".")


def state_in(window: WindowFit, node: str) -> str:
    """A node's state in a window, or nothing before its first reading."""
    return window.verdicts[node].state if node in window.verdicts else ""


def _table(timeline: Timeline) -> list[str]:
    """A line for each window: its start, the responses' levels, and a mark for each node if those fit."""
    marked = sum(len(name) + 1 for name in timeline.nodes) <= WIDEST
    rows = [["Window from", *timeline.responses, " ".join(timeline.nodes) if marked else "Nodes", ""]]
    for window in timeline.windows:
        nodes = _marks(timeline, window) if marked else trouble(window)
        rows.append([when(window.start), *(means(window) or ["-"] * len(timeline.responses)), nodes, outcome(window)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    numeric = range(1, len(timeline.responses) + 1)
    lines = [
        "  ".join(cell.rjust(widths[i]) if i in numeric else cell.ljust(widths[i]) for i, cell in enumerate(row))
        for row in rows
    ]
    legend = ["  ".join(f"{mark} {state}" for state, mark in MARKS.items())] if marked and timeline.nodes else []
    return [line.rstrip() for line in lines] + legend


def _marks(timeline: Timeline, window: WindowFit) -> str:
    marks = {name: MARKS[verdict.state] for name, verdict in window.verdicts.items()}
    return " ".join(marks.get(name, "").rjust(len(name)) for name in timeline.nodes)


def trouble(window: WindowFit) -> str:
    """The nodes that are not known to be well in a window, by state."""
    states = (STUCK, BIASED, NOISY, LEFT_OUT, SILENT)
    names = {state: [name for name, own in window.verdicts.items() if own.state == state] for state in states}
    return "; ".join(f"{state}: {listed(labels, 8)}" for state, labels in names.items() if labels)
