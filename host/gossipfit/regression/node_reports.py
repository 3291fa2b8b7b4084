"""What a fit says about each node: its verdict, with the evidence and since when."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gossipfit.regression.central import CentralFit
from gossipfit.regression.samples import Samples
from gossipfit_core import reasons
from gossipfit_core.estimate import NO_MAJORITY, Verdict
from gossipfit_core.robust.standing import finding, is_faulty, usual_noise
from gossipfit_core.verdicts import HEALTHY, SILENT, combined, state_of, uniform, verdict_of


@dataclass(frozen=True)
class NodeReport:
    """One node's verdict, with the evidence."""

    judgement: Verdict
    names: list[str]  # of the channels
    noise: np.ndarray  # (p,) standard deviation of the residuals that were kept; NaN if unknown
    offset: np.ndarray  # (p,) their mean
    samples: int
    outliers: int

    @property
    def verdict(self) -> str:
        """healthy, not judged, silent, left out, noisy, biased or stuck."""
        return self.judgement.state

    @property
    def reason(self) -> str:
        """The evidence in words."""
        return reasons.reason(self.judgement, self.names)

    @property
    def evidence(self) -> dict[str, tuple]:
        """For each channel, the kind of finding followed by its figures."""
        return dict(zip(self.names, self.judgement.evidence, strict=True))

    @property
    def channels(self) -> dict[str, str]:
        """The verdict for each channel."""
        return dict(zip(self.names, map(state_of, self.judgement.evidence), strict=True))

    @property
    def since(self) -> float | None:
        """When a fault or a silence began, in Unix seconds. None otherwise, or without times."""
        return self.judgement.since

    @property
    def faulty(self) -> bool:
        """Whether the node is biased or stuck."""
        return self.judgement.faulty


def node_reports(
    samples: Samples,
    central: CentralFit,
    channels: list[str],
    residuals: np.ndarray,
    kept: np.ndarray,
    outlier: np.ndarray,
) -> dict[Any, NodeReport]:
    """A report for each node. `residuals` and `kept` are (Q, p)."""
    pooled: list[dict[int, tuple]] = [{} for _ in channels]
    for part in central.groups:
        for k, findings in zip(part.nodes, part.pooled.findings, strict=True):
            for c, found in zip(part.group.channels, findings, strict=True):
                pooled[c][k] = found
    unanswered = [part.pooled.status for part in central.groups if part.pooled.coef is None]
    usual = [usual_noise(channel.records) for channel in central.compared]
    reports = {}
    for k, (label, rows) in enumerate(zip(samples.labels, samples.rows, strict=True)):
        seen = np.isfinite(samples.y.take(rows, axis=0))
        records = [channel.records[k] for channel in central.compared]
        compared = [finding(record, noise) for record, noise in zip(records, usual, strict=True)]
        evidence = [
            combined(compared[c] if compared else None, pooled[c].get(k)) if seen[:, c].any() else ("missing",)
            for c in range(len(channels))
        ]
        if unanswered:
            evidence = [
                ("no majority" if NO_MAJORITY in unanswered else "warming",) if state_of(found) == HEALTHY else found
                for found in evidence
            ]
        verdict = verdict_of(evidence)
        onsets = [central.compared[c].times[record.since] for c, record in enumerate(records) if is_faulty(record)]
        if onsets:
            verdict = verdict_of(evidence, min(onsets).item())
        elif verdict.state == SILENT and samples.times is not None:
            last = [
                samples.times[rows][seen[:, c]][-1:]
                for c, state in enumerate(map(state_of, verdict.evidence))
                if state == SILENT
            ]
            verdict = verdict_of(evidence, min(np.concatenate(last).tolist(), default=None))
        own = kept.take(rows, axis=0)
        offset, noise = _moments(residuals.take(rows, axis=0), np.where(own.any(axis=0), own, seen))
        reports[label] = NodeReport(verdict, channels, noise, offset, len(rows), int(outlier[rows].sum()))
    return reports


def _moments(values: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of each column's chosen values."""
    size = chosen.sum(axis=0)
    mean = values.sum(axis=0, where=chosen) / np.where(size, size, np.nan)
    return mean, np.sqrt(((values - mean) ** 2).sum(axis=0, where=chosen) / np.where(size > 1, size - 1, np.nan))


def without_readings(channels: list[str]) -> NodeReport:
    """The report of a node none of whose rows could be used."""
    unknown = np.full(len(channels), np.nan)
    return NodeReport(uniform("missing", len(channels)), channels, unknown, unknown, 0, 0)
