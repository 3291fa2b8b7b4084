"""Fills in the report's template."""

import itertools
import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import jinja2
import numpy as np

from gossipfit.counts.fleets.comparison import Comparison, NotRun
from gossipfit.names import natural
from gossipfit.times import when
from gossipfit.views import counters_text as text
from gossipfit.views.advice import advice
from gossipfit.views.fit_text import fleet_event
from gossipfit.views.model_text import sentences
from gossipfit.views.report import figures
from gossipfit.views.report.views import FitView, FleetView

_MOST_DIFFERING = 25


def template(name: str) -> jinja2.Template:
    """Load one of the report's templates, which escape all that they are given."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gossipfit.views.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = _number
    environment.filters["when"] = when
    return environment.get_template(name)


def render(
    title: str,
    fit: FitView,
    fleet: FleetView | None = None,
    counts: Comparison | NotRun | None = None,
    notes: Sequence[str] = (),
) -> str:
    """Return the report as HTML that needs no other file, no network and no script. `notes` go under the title."""
    nodes = _nodes(fit)
    faulty = [name for name, node in nodes.items() if node.faulty]
    faults = dict(zip(faulty, itertools.cycle(figures.FAULT_COLOURS), strict=False))
    states = {name: node.verdict for name, node in nodes.items()}
    return template("report.html").render(
        title=title,
        fit=fit,
        fleet=fleet,
        faults=faults,
        colours=figures.COLOURS,
        span=_span(fit),
        nodes=nodes,
        states=states,
        notes=notes,
        events=[fleet_event(event) for event in fit.result.fleet_events[:_MOST_DIFFERING]],
        advice=[] if fleet else advice(states),
        words=[] if fleet else sentences(fit.design, fit.result),
        outliers=int(fit.result.outlier.sum()),
        faulty_outliers=int((fit.result.outlier & fit.from_faulty_node).sum()),
        responses=_responses(fit, faults),
        convergence=figures.convergence_chart(fleet, faults) if fleet and fleet.has_history else None,
        counts=_counts(counts) if isinstance(counts, Comparison) else None,
        counts_not_run=text.not_run(counts) if isinstance(counts, NotRun) else None,
    )


def _counts(counts: Comparison) -> dict[str, Any]:
    return {
        "coefficients": text.coefficient_rows(counts),
        "warnings": text.warnings(counts),
        "notes": text.notes(counts),
        "agreement": text.agreement(counts),
        "chart": figures.counts_chart(counts),
        "samples": text.sample_rows(counts, _MOST_DIFFERING),
        "more": max(0, len(counts.differing) - _MOST_DIFFERING),
    }


def _nodes(fit: FitView) -> dict[str, Any]:
    """Return the host's view of each node by name, the faulty first."""
    if fit.node is None:
        return {}
    ordered = sorted(fit.result.nodes.items(), key=lambda item: (not item[1].faulty, natural(item[0])))
    return {str(label): node for label, node in ordered}


def _responses(fit: FitView, faults: dict[str, str]) -> list[dict[str, Any]]:
    """Return each response's chart, and its rows of (term, coefficient, standard error, least squares)."""
    named = [fit.design.named(vector) for vector in (fit.result.coef, fit.result.stderr, fit.least_squares)]
    error = fit.least_squares_error()
    return [
        {
            "name": response,
            "chart": figures.data_chart(fit, channel, faults),
            "least_squares_error": error[channel],
            "terms": [(term, *(column[response][term] for column in named)) for term in named[0][response]],
        }
        for channel, response in enumerate(fit.design.responses)
    ]


def _span(fit: FitView) -> str | None:
    if fit.times is None:
        return None
    first, last = (datetime.fromtimestamp(int(pick(fit.times)), UTC) for pick in (np.min, np.max))
    return f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC"


def _number(value: float | None, digits: int = 4) -> str:
    if value is None or not math.isfinite(value):
        return "–"
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e7 else f"{value:#.{digits}g}".rstrip(".")
