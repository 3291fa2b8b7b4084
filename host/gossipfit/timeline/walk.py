"""Cut a design into windows, fit each, and judge it in the light of those before."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gossipfit.errors import InputError
from gossipfit.formulas.design import Design
from gossipfit.mdl.fitting import fit
from gossipfit.mdl.result import FitResult
from gossipfit.mdl.verdict_words import NOT_JUDGED, natural, shown_state
from gossipfit.presenting.model_words import clock_span, has_daily
from gossipfit.reading.times import first_midnight
from gossipfit.timeline.memory import Memory
from gossipfit_core.estimate import NO_MAJORITY
from gossipfit_core.verdicts import BIASED, SILENT, STUCK

MAX_WINDOWS = 10_000
MAX_VERDICTS = 2_000_000
FAR = 4.5  # median distances, which is 3 standard deviations
NO_DATA = "no data"
TOO_SHORT = "too short"


@dataclass(frozen=True)
class Verdict:
    """A node's state in one window. `since` is when it began, if that is known more exactly than the window."""

    state: str
    reason: str
    since: float | None = None


@dataclass(frozen=True)
class Window:
    """The times in [start, end). `design` and `result` are there only if the window has an answer to trust."""

    start: int
    end: int
    status: str
    samples: int
    verdicts: dict[str, Verdict]  # of the nodes that have reported by now
    design: Design | None = None
    result: FitResult | None = None


@dataclass(frozen=True)
class Timeline:
    """Consecutive windows of `length` seconds, and the nodes in natural order."""

    length: int
    nodes: list[str]
    responses: list[str]
    windows: list[Window]


def walk(
    design: Design, labels: np.ndarray | None, length: int, progress: Callable[[int, int], None] | None = None
) -> Timeline:
    """The timeline of a design. `labels` has the node of each row of its table; `progress` gets (done, in all)."""
    if design.times is None:
        raise InputError("--window needs a column of times: name it with --time")
    node = np.full(len(design.y), "") if labels is None else labels[design.rows].astype(str)
    nodes = [] if labels is None else sorted(set(node.tolist()), key=natural)
    edges = _edges(design.times, length, len(nodes))
    shortest = clock_span(design.times) / 2 if has_daily(design) else 0.0
    if length <= shortest:
        raise InputError(
            f"daily() cannot be fitted in so short a window: it needs over {shortest / 3600:.3g} hours. "
            "Use --window 1d, or a formula such as 'temperature ~ trend()'."
        )
    order = np.argsort(design.times, kind="stable")
    parts = np.split(order, np.searchsorted(design.times[order], edges[1:-1]))
    memory, windows = Memory(), []
    for start, chosen in zip(edges[:-1].tolist(), parts, strict=True):
        window = Window(start, start + length, NO_DATA, len(chosen), {})
        if len(chosen):
            window = _judged(window, _part(design, chosen), node[chosen], memory, shortest)
        memory.seen.update(window.verdicts)
        silent = Verdict(SILENT, "has no readings in this window")
        verdicts = {name: window.verdicts.get(name, silent) for name in nodes if name in memory.seen}
        windows.append(replace(window, verdicts=verdicts))
        if progress is not None:
            progress(len(windows), len(parts))
    return Timeline(length, nodes, design.responses, windows)


def _edges(times: np.ndarray, length: int, nodes: int) -> np.ndarray:
    """The bounds of the windows, which are counted from the midnight before the first sample."""
    origin = first_midnight(times)
    first, last = (int((time - origin) // length) for time in (times.min(), times.max()))
    limit = min(MAX_WINDOWS, MAX_VERDICTS // max(nodes, 1))
    if last - first >= limit:
        raise InputError(
            f"the log would make {last - first + 1:,} windows; the limit is {limit:,}. "
            "Use a longer --window, or --from and --to."
        )
    return origin + length * np.arange(first, last + 2)


def _part(design: Design, chosen: np.ndarray) -> Design:
    y = design.y[chosen]
    times = None if design.times is None else design.times[chosen]
    rows_used = int(np.isfinite(y).sum()) if design.shared else len(y)
    return replace(design, y=y, H=design.H[chosen], rows=design.rows[chosen], times=times, rows_used=rows_used)


def _fit(design: Design, node: np.ndarray) -> FitResult:
    return fit(design.y, design.H, node, time=design.times, names=design.names, channels=design.channels)


def _judged(window: Window, design: Design, node: np.ndarray, memory: Memory, shortest: float) -> Window:
    """Fit one window, decide whether its answer can be trusted, and bring `memory` up to date."""
    readings = {name: design.y[node == name] for name in np.unique(node).tolist()}
    held = _still_stuck(readings, design.channels, memory)
    reporting, moving = set(readings), ~np.isin(node, list(held))
    result, agreeing, status = None, reporting - set(held), TOO_SHORT
    if agreeing and design.times is not None and clock_span(design.times) >= shortest:
        result = _fit(design, node)
        if result.used[~moving].any():  # a few samples, or a few nodes, do not show that a node is stuck
            design, node = _part(design, moving), node[moving]
            result = _fit(design, node)
        status = result.status
    answered = result is not None and bool(np.isfinite(result.coef).all())
    if result is not None and answered:
        used = set(node[result.used].tolist())
        agreeing = {name for name in used if memory.is_close(name, _scatter(result, node == name))}
    if not memory.is_majority(agreeing, reporting):
        status, answered = NO_MAJORITY, False
    verdicts = {name: _verdict(result, name, answered, status) for name in readings} | held
    if result is not None and answered:
        memory.scatters.append(_scatter(result, result.used))
        for name in set(result.faulty_nodes) - set(held):
            verdicts[name] = _backdated(verdicts[name], result, node == name)
    _remember(memory, result, verdicts, readings, agreeing if answered else set())
    if status == NO_MAJORITY:  # no one can tell who else went wrong meanwhile
        memory.unproven |= reporting
    window = replace(window, status=status, verdicts=verdicts)
    return replace(window, design=design, result=result) if answered else window


def _scatter(result: FitResult, chosen: np.ndarray) -> np.ndarray:
    """The median distance (p,) of the chosen samples from the model; NaN in a channel with no reading."""
    return np.asarray(np.ma.median(np.ma.masked_invalid(abs(result.resid[chosen])), axis=0).filled(np.nan))


def _backdated(verdict: Verdict, result: FitResult, own: np.ndarray) -> Verdict:
    """A dying sensor drifts before it sticks: date its fault from when it left the fleet's curve for good."""
    if verdict.since is None or result.samples.times is None:
        return verdict
    times = result.samples.times[own]
    far = (abs(result.resid[own]) > FAR * _scatter(result, result.used)).any(axis=1)
    last_near = times[~far & (times < verdict.since)].max(initial=-np.inf)
    return replace(verdict, since=float(times[times > last_near].min()))


def _still_stuck(readings: dict[str, np.ndarray], channels: list[str], memory: Memory) -> dict[str, Verdict]:
    held = {}
    for name, values in readings.items():
        if frozen := memory.frozen(name, values):
            held[name] = Verdict(STUCK, "; ".join(f"{channels[c]} still reads {x:.6g}" for c, x in frozen.items()))
    return held


def _verdict(result: FitResult | None, name: str, answered: bool, status: str) -> Verdict:
    """Being stuck or silent shows in a node's own readings. Every other verdict needs a fleet to compare with."""
    report = None if result is None else result.nodes.get(name)
    if report is None or not (answered or report.verdict in (STUCK, SILENT)):
        return Verdict(NOT_JUDGED, f"the window has no answer ({status})")
    return Verdict(shown_state(report.verdict, report.reason), report.reason, report.since)


def _remember(
    memory: Memory,
    result: FitResult | None,
    verdicts: dict[str, Verdict],
    readings: dict[str, np.ndarray],
    proven: set[str],
) -> None:
    for name, verdict in verdicts.items():
        if verdict.state in (STUCK, BIASED):
            memory.unproven.add(name)
        elif name in proven:
            memory.clear(name)
        if result is not None and name in result.nodes:
            states = result.nodes[name].channels.values()
            memory.note_stuck(name, readings[name], [c for c, state in enumerate(states) if state == STUCK])
