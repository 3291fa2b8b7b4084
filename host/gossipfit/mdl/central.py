"""The default method on the host: the boards' own local step and combination, with every node at hand."""

from dataclasses import dataclass

import numpy as np

from gossipfit.mdl.samples import Samples
from gossipfit.mdl.starts import trimmed_squares
from gossipfit_core.combine import Combined
from gossipfit_core.hint import Hint
from gossipfit_core.summary import Summary, summarise
from gossipfit_core.term import Layout

MAX_SWEEPS = 40
FLOAT64_LIMIT = 1e7
SCOUTS = 21  # nodes that are fitted on their own to find the first θ
TRIALS = 600  # subsets, shared among the scouts
GATHERED = 4096  # samples that are transposed at a time, so that a long log is not copied twice


@dataclass(frozen=True)
class CentralFit:
    """`summaries` maps each node with usable samples to its own, in the order that `combined` follows."""

    combined: Combined
    summaries: dict[int, Summary]
    layout: Layout
    converged: bool


def fit_robust(samples: Samples) -> CentralFit:
    """Alternate local steps and their combination until no node has reason to change its term."""
    layout = Layout(*samples.H.shape[1:])
    nodes = [k for k, rows in enumerate(samples.rows) if not _empty(samples.y, rows)]
    hint = _first_hint(samples, nodes, layout)
    summaries: dict[int, Summary] = {}
    seen: list[np.ndarray] = []
    outdated = nodes
    for _ in range(MAX_SWEEPS):
        for k in outdated:
            summaries[k] = _summary(samples, samples.rows[k], layout, hint)
        combined = Combined([summary.term for summary in summaries.values()], layout, FLOAT64_LIMIT)
        hint = combined.hint
        outdated = [k for k in nodes if summaries[k].basis.outdated(hint)]
        if not outdated or not combined.sound or _circles(combined, seen):
            return CentralFit(combined, summaries, layout, True)
        seen.append(hint.coef)
    return CentralFit(combined, summaries, layout, False)


def _empty(y: np.ndarray, rows: np.ndarray) -> bool:
    return bool(np.isnan(y[rows[0]]).all() and np.isnan(y[rows]).all())


def _circles(combined: Combined, seen: list[np.ndarray]) -> bool:
    """Whether θ has stayed within half a standard error for some sweeps, while a borderline flag comes and goes."""
    if len(seen) < 6:
        return False
    cov = combined.information.covariance() if combined.cov is None else combined.cov
    return bool((abs(np.array(seen[-4:]) - combined.hint.coef) <= 0.5 * np.sqrt(np.diag(cov))).all())


def _summary(
    samples: Samples, rows: np.ndarray, layout: Layout, hint: Hint | None, start: np.ndarray | None = None
) -> Summary:
    table = np.empty((layout.d + 1, layout.p, len(rows)))
    for first in range(0, len(rows), GATHERED):
        part = slice(first, first + GATHERED)
        table[:-1, :, part] = samples.H.take(rows[part], axis=0).T
        table[-1, :, part] = samples.y.take(rows[part], axis=0).T
    summary = summarise(table.reshape(-1, len(rows)), layout, hint, timed=samples.times is not None, start=start)
    assert summary is not None  # every node that is passed has a reading
    return summary


def _first_hint(samples: Samples, nodes: list[int], layout: Layout) -> Hint | None:
    """Combine the own fits of a spread of nodes; or, when nodes are too small for that, fit all samples as one."""
    scouts = [nodes[i] for i in np.unique(np.linspace(0, len(nodes) - 1, SCOUTS).astype(int))]
    groups = [samples.rows[k] for k in scouts]
    if np.median([len(rows) for rows in groups]) < 2 * layout.d / layout.p + layout.p + 4:
        groups = [np.concatenate([samples.rows[k] for k in nodes])]
    terms = []
    for rows in groups:
        start = trimmed_squares(samples.y, samples.H, rows, TRIALS // len(groups))
        terms.append(_summary(samples, rows, layout, None, start).term)
    combined = Combined(terms, layout, FLOAT64_LIMIT)
    combined.hint.nodes = len(nodes)
    return combined.hint if combined.sound else None
