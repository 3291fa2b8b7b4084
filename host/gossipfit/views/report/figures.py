"""The report's charts, each a small SVG that fits a phone.

No user's text is drawn in a chart. Titles and legends are HTML, where names are escaped and any script has a font.
"""

import base64
import io
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import dates, rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gossipfit.counts.fleets.comparison import Comparison
from gossipfit.views.report.views import FitView, FleetView

COLOURS = {"model": "#0b6e4f", "plain": "#1d2733", "kept": "#8fa6b8", "outlier": "#e08a00"}
COLOURS |= {"only_mdl": "#2563c9", "only_ep": "#8e44ad"}
FAULT_COLOURS = ("#d1344b", "#8e44ad", "#2563c9", "#8a5a2b", "#d94fa3")

_MUTED = "#5b6875"
_MAX_POINTS = 20_000  # drawn per kind of point; more would only darken the same pixels
_REACH = 10  # how far the axis follows bad readings, in spans of the good ones
_GAP_FLOOR = 1e-3  # a logarithmic axis cannot show a gap of zero


def data_chart(fit: FitView, channel: int, faults: Mapping[str, str]) -> str:
    """Draw one response's readings under both fitted models. `faults` gives each faulty node's colour."""
    figure, axes = _panel()
    y, H = fit.design.y[:, channel], fit.design.H[:, channel]
    x = _abscissa(axes, fit, H)
    outlier = fit.result.outlier & ~fit.from_faulty_node
    kept = ~outlier & ~fit.from_faulty_node
    limits = _limits(y, kept)

    _points(axes, x[kept], y[kept], limits, COLOURS["kept"], "o", 9)
    _points(axes, x[outlier], y[outlier], limits, COLOURS["outlier"], "X", 30)
    for name, colour in faults.items():
        own = np.asarray(fit.node, dtype=str) == name
        _points(axes, x[own], y[own], limits, colour, "s", 10)
    _curve(axes, x, H @ fit.least_squares, COLOURS["plain"], "--", 1.3)
    if fit.answered:
        _curve(axes, x, H @ fit.result.coef, COLOURS["model"], "-", 2.2)
    return _data_uri(figure)


def convergence_chart(fleet: FleetView, faults: Mapping[str, str]) -> str:
    """Draw each board's gap to the host's answer against its round."""
    figure, axes = _panel()
    axes.set_yscale("log")
    top, bottom = 3.0, 0.1
    for name, board in fleet.boards.items():
        gaps = np.maximum(board.gaps, _GAP_FLOOR)
        axes.plot(board.rounds, gaps, color=faults.get(name, COLOURS["model"]), linewidth=1.3, alpha=0.7)
        top, bottom = max(top, 2 * gaps.max(initial=0)), min(bottom, gaps.min(initial=1) / 2)
    axes.axhspan(bottom, 1, color=COLOURS["model"], alpha=0.09, linewidth=0)
    axes.set_ylim(bottom, top)
    axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
    axes.yaxis.set_minor_locator(ticker.NullLocator())
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    axes.set_xlabel("round", color=_MUTED)
    axes.set_ylabel("gap, in standard errors", color=_MUTED)
    return _data_uri(figure)


def counts_chart(counts: Comparison) -> str:
    """Draw how far each sample's count is from what EP expects, marked by who flags it."""
    figure, axes = _panel()
    x = counts.ep.expected
    z = (counts.ep.seen - x) / np.sqrt(np.maximum(x, 1))
    mdl, ep = counts.mdl.outlier & counts.judged, counts.anomalous
    kinds = [("kept", ~mdl & ~ep, "o", 9), ("outlier", mdl & ep, "X", 30)]
    kinds += [("only_mdl", mdl & ~ep, "D", 22), ("only_ep", ep & ~mdl, "s", 22)]
    for colour, chosen, marker, size in kinds:
        _points(axes, x[chosen], z[chosen], (-15, 15), COLOURS[colour], marker, size)
    axes.set_xlabel("expected count", color=_MUTED)
    axes.set_ylabel("excess, in Poisson deviations", color=_MUTED)
    return _data_uri(figure)


def level_chart(edges: np.ndarray, mean: np.ndarray, margin: np.ndarray) -> str:
    """Draw a response's mean in each window between `edges`, with its interval. NaN leaves a gap."""
    figure, axes = _panel()
    x, mean, margin = np.repeat(_dated(axes, edges), 2)[1:-1], np.repeat(mean, 2), np.repeat(margin, 2)
    axes.fill_between(x, mean - margin, mean + margin, color=COLOURS["model"], alpha=0.15, linewidth=0)
    axes.plot(x, mean, color=COLOURS["model"], linewidth=1.8)
    axes.set_xlim(x[0], x[-1])
    return _data_uri(figure)


def _panel() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.8, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color("#c5ced6")
    axes.tick_params(colors=_MUTED, length=0, pad=5)
    axes.grid(axis="y", color="#e6ebef")
    axes.set_axisbelow(True)
    return figure, axes


def _abscissa(axes: Axes, fit: FitView, H: np.ndarray) -> np.ndarray:
    """Label the horizontal axis and return each sample's place on it: its time, or else its fitted value."""
    fitted = H @ (fit.result.coef if fit.answered else fit.least_squares)
    if fit.times is None or _varies_by_place(fitted, fit.times):
        axes.set_xlabel("fitted value", color=_MUTED)
        return fitted
    return _dated(axes, fit.times)


def _dated(axes: Axes, times: np.ndarray) -> np.ndarray:
    """Put dates on the horizontal axis, and return the place of each Unix time on it."""
    locator = dates.AutoDateLocator(minticks=3, maxticks=6)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))
    return dates.date2num(np.asarray(times).astype("int64").astype("datetime64[s]"))


def _varies_by_place(fitted: np.ndarray, times: np.ndarray) -> bool:
    """Whether the model differs more between nodes than over time, so that one line through time would hide it."""
    in_time = pd.Series(fitted).groupby(times).transform("mean").to_numpy()
    return bool(np.ptp(fitted) > 0 and np.var(fitted - in_time) > np.var(in_time))


def _limits(y: np.ndarray, kept: np.ndarray) -> tuple[float, float]:
    """Return the range to draw, so that one reading of 1e9 does not flatten the rest."""
    good = y[kept & np.isfinite(y)]
    if good.size == 0 or np.ptp(good) == 0:
        return -np.inf, np.inf
    reach = _REACH * np.ptp(good)
    return good.min() - reach, good.max() + reach


def _points(
    axes: Axes, x: np.ndarray, y: np.ndarray, limits: tuple[float, float], colour: str, marker: str, size: float
) -> None:
    """Scatter readings. Those beyond `limits` become triangles at the edge."""
    every = len(x) // _MAX_POINTS + 1
    x, y = x[::every], y[::every]
    shown = y.clip(*limits)
    for chosen, shape in ((y == shown, marker), (y > shown, "^"), (y < shown, "v")):
        many = bool(chosen.sum() > 1000)
        axes.scatter(x[chosen], shown[chosen], s=size, color=colour, marker=shape, linewidths=0, rasterized=many)


def _curve(axes: Axes, x: np.ndarray, fitted: np.ndarray, colour: str, dashes: str, width: float) -> None:
    """Draw a model. Where nodes have different fitted values at one time, the line is their mean."""
    mean = pd.Series(fitted).groupby(x).mean()
    axes.plot(mean.index, mean.to_numpy(), dashes, color=colour, linewidth=width, scaley=dashes == "-")


def _data_uri(figure: Figure) -> str:
    buffer = io.BytesIO()
    with rc_context({"svg.hashsalt": "gossipfit"}):
        figure.savefig(buffer, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
