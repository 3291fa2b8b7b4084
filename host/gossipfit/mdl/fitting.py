"""`gossipfit.fit`: the front of the central estimators."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gossipfit.errors import InputError
from gossipfit.mdl.central import CentralFit, fit_robust
from gossipfit.mdl.central_paper import fit_paper
from gossipfit.mdl.centring import centre
from gossipfit.mdl.node_reports import NodeReport, fell_silent, onset, without_readings
from gossipfit.mdl.result import FitResult
from gossipfit.mdl.samples import Samples, check_method, check_samples
from gossipfit_core import estimate
from gossipfit_core.verdicts import HEALTHY, uniform

TOO_FEW = "too few samples"
NOT_CONVERGED = "not converged"

_MESSAGES = {
    estimate.OK: "",
    estimate.COLLINEAR: "The data cannot tell these terms apart, or from zero: {terms}. Drop one, or use more data.",
    estimate.NO_MAJORITY: "Half the nodes or more are stuck or disagree, so the fleet has no trustworthy majority.",
    estimate.EXACT_FIT: "The samples that were kept lie exactly on the model, so the intervals show only rounding.",
    estimate.CONSTANT_CHANNEL: "No node shows any change in {channels}. Check that the sensors are not all stuck.",
    TOO_FEW: "There are too few readings to fit the model and measure their noise.",
    NOT_CONVERGED: "The flags and the model kept changing each other, so the answer is the last one reached.",
}


def fit(
    y: Any,
    H: Any = None,
    node: Any = None,
    method: str = "robust",
    *,
    data: pd.DataFrame | None = None,
    time: Any = None,
    sample: str | None = None,
    names: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
) -> FitResult:
    """Fit y = Hθ + noise, setting aside outliers and faulty nodes.

    With arrays, y is (Q, p) and H is (Q, p, d), or y is (Q,) and H is (Q, d). NaN marks a missing value. `node` labels
    each sample, and `time` (Unix seconds or datetimes) lets the intervals allow for noise that is correlated in time.
    `names` and `channels` label the coefficients and the channels.

    With a formula, as in `fit("temperature ~ daily(2)", data=frame, node="mote", time="time")`, the arguments `node`,
    `time` and `sample` name columns.

    `method="paper"` is the central estimator of López-Valcarce et al. (2016), which judges no nodes.
    """
    check_method(method)
    if isinstance(y, str):
        return _fit_formula(y, H if data is None else data, node, time, sample, method)
    if H is None or data is not None or sample is not None:
        raise InputError("give arrays as fit(y, H), or a formula as fit('y ~ x', data=frame)")
    samples = check_samples(y, H, node, time)
    p, d = samples.H.shape[1:]
    names = _labels(names, d, "names", H.columns if isinstance(H, pd.DataFrame) else [f"x{j}" for j in range(d)])
    given = y.columns if isinstance(y, pd.DataFrame) else ["y"] if p == 1 else [f"y{c}" for c in range(p)]
    channels = _labels(channels, p, "channels", given)
    return (_robust_result if method == "robust" else _paper_result)(samples, names, channels)


def _labels(given: Sequence[str] | None, size: int, what: str, default: Any) -> list[str]:
    labels = [str(label) for label in (default if given is None else given)]
    if len(labels) != size:
        raise InputError(f"{what} must have {size} entries, not {len(labels)}")
    return labels


def _fit_formula(formula: str, frame: Any, node: Any, time: Any, sample: str | None, method: str) -> FitResult:
    from gossipfit.formulas.design import design

    if not isinstance(frame, pd.DataFrame | dict):
        raise InputError("a formula needs a table: fit('y ~ x', data=frame)")
    if not all(name is None or isinstance(name, str) for name in (node, time)):
        raise InputError("with a formula, node and time must be names of columns")
    frame = pd.DataFrame(frame)
    plan = design(formula, frame, time, sample, node=node)
    y = plan.y[:, 0] if plan.y.shape[1] == 1 else plan.y
    labels = None if node is None else frame[node].iloc[plan.rows]
    result = fit(y, plan.H, labels, method, time=plan.times, names=plan.names, channels=plan.channels)
    if node is not None:
        absent = set(frame[node].dropna().unique().tolist()) - set(result.nodes)
        result.nodes.update({label: without_readings(result.channels) for label in sorted(absent, key=str)})
    return replace(result, design=plan)


def _message(status: str, samples: Samples, names: list[str], constant: Sequence[str] = ()) -> str:
    terms = [names[j] for j in _entangled(samples)] if status == estimate.COLLINEAR else []
    return _MESSAGES[status].format(terms=", ".join(terms), channels=", ".join(constant))


def _entangled(samples: Samples) -> np.ndarray:
    """The coefficients that take part in the combinations of regressors that come closest to vanishing."""
    x = samples.H[np.isfinite(samples.y)]
    size = np.linalg.norm(x, axis=0)
    triangle = np.zeros((x.shape[1], x.shape[1]))
    triangle[: len(x)] = np.linalg.qr(x / np.where(size > 0, size, 1), mode="r")
    _, singular, directions = np.linalg.svd(triangle)
    null = directions[singular <= max(singular[-1], 1e-8)]
    return np.flatnonzero(abs(null).max(axis=0) > 1e-3)


def _robust_result(samples: Samples, names: list[str], channels: list[str]) -> FitResult:
    centred, back = centre(samples)
    central = fit_robust(centred)
    combined, (p, d) = central.combined, samples.H.shape[1:]
    usual = np.hypot(combined.hint.noise, combined.spread or 0.0)
    outlier, used = np.zeros((2, len(samples.y)), dtype=bool)
    for (k, summary), accepted in zip(central.summaries.items(), combined.used, strict=True):
        rows, flags = samples.rows[k], summary.outliers()
        if not accepted:  # what stands out from a faulty node's readings may be its last good ones
            flags &= (abs(centred.y[rows] - centred.H[rows] @ combined.hint.coef) > 3 * usual).any(axis=1)
        outlier[rows] = flags
        used[rows] = summary.complete & ~flags & (accepted and combined.coef is not None)
    status = TOO_FEW if combined.status == estimate.WARMING_UP else combined.status
    if status == estimate.OK and not central.converged:
        status = NOT_CONVERGED
    return FitResult(
        coef=np.full(d, np.nan) if combined.coef is None else back @ combined.coef,
        cov=np.full((d, d), np.nan) if combined.cov is None else back @ combined.cov @ back.T,
        outlier=outlier,
        used=used,
        nodes=_node_reports(centred, central, channels, outlier, usual),
        spread=np.array(combined.spread or [np.nan] * p),
        status=status,
        message=_message(status, centred, names, [channels[c] for c in combined.constant]),
        converged=central.converged and combined.coef is not None,
        method="robust",
        names=names,
        channels=channels,
        samples=samples,
    )


def _node_reports(
    samples: Samples, central: CentralFit, channels: list[str], outlier: np.ndarray, usual: np.ndarray
) -> dict[Any, NodeReport]:
    combined, layout, hint = central.combined, central.layout, central.combined.hint
    verdicts = dict(zip(central.summaries, combined.verdicts, strict=True))
    reports = {}
    for k, (label, rows) in enumerate(zip(samples.labels, samples.rows, strict=True)):
        verdict = verdicts.get(k) or uniform("missing", layout.p)
        noise = offset = np.full(layout.p, np.nan)
        since = None
        if k in central.summaries:
            data = central.summaries[k].term.data
            mean = data[slice(*layout.mean)].reshape(layout.p, -1)
            moved = mean[:, -1] + mean[:, :-1] @ (data[slice(*layout.point)] - hint.coef)
            noise, offset = np.where(data[slice(*layout.run)] > 0, [data[slice(*layout.noise)], moved], np.nan)
            last = None if verdict.faulty else fell_silent(samples, rows)
            if last is not None:
                verdict, since = uniform("gone", layout.p), last
            elif samples.times is not None and verdict.state != HEALTHY:
                since = onset(verdict, samples.times[rows], samples.y[rows] - samples.H[rows] @ hint.coef, usual)
        states = dict(zip(channels, verdict.channels, strict=True))
        reports[label] = NodeReport(
            verdict.state, verdict.reason(channels), states, since, noise, offset, len(rows), int(outlier[rows].sum())
        )
    return reports


def _paper_result(samples: Samples, names: list[str], channels: list[str]) -> FitResult:
    paper = fit_paper(samples.y, samples.H, samples.index)
    used = paper.used & ~paper.outlier
    residuals = samples.y - samples.H @ paper.coef
    nodes = {}
    for label, rows, noise in zip(samples.labels, samples.rows, paper.noise, strict=True):
        kept = rows[used[rows]]
        nodes[label] = NodeReport(
            verdict=HEALTHY,
            reason="not judged by the paper's method",
            channels=dict.fromkeys(channels, HEALTHY),
            since=None,
            noise=np.sqrt(np.diag(noise)),
            offset=residuals[kept].mean(axis=0) if len(kept) else np.full(len(channels), np.nan),
            samples=len(rows),
            outliers=int(paper.outlier[rows].sum()),
        )
    message = _message(paper.status, samples, names)
    if paper.status == estimate.EXACT_FIT:
        message = "A node's residuals have no noise in some direction, where the paper's cost has no minimum."
    spread = np.zeros(len(channels))
    return FitResult(
        paper.coef, paper.cov, paper.outlier, used, nodes, spread, paper.status, message, paper.converged, "paper",
        names, channels, samples,
    )  # fmt: skip
