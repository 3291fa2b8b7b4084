"""Comparing the nodes of a timed log at the same moments, so that what they see together is not taken for outliers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gossipfit.regression.following import Change, follow
from gossipfit.regression.samples import Samples
from gossipfit_core.arrays import TINY
from gossipfit_core.robust.constants import GATE, STRIKES
from gossipfit_core.robust.record import BAD, GOOD, UNKNOWN, Record
from gossipfit_core.robust.spread import MAD
from gossipfit_core.robust.standing import replaced

_BLOCK = 0.75  # of the usual interval: jitter then seldom splits a moment, or puts a node in one twice
_SPARSEST = 50  # cells of the table for each reading, past which nodes hardly ever read together
_CONTRASTED = 200_000  # samples, which fix the slopes well enough
_MOST_NODES = 2000  # the work of a block grows with the nodes that it lacks, too


@dataclass(frozen=True)
class Compared:
    """One channel's comparison, laid back on the samples."""

    times: np.ndarray  # (T,) each block's start
    block: np.ndarray  # (Q,) each sample's block
    marks: np.ndarray  # (Q,) GOOD, BAD or UNKNOWN
    value: np.ndarray  # (Q,) the fleet's value at the sample's node
    stderr: np.ndarray  # (T,) its standard error
    support: np.ndarray  # (T,) and what it rests on
    changes: list[Change]
    records_after: dict[int, list[Record]]

    @property
    def last(self) -> int:
        """The block of the last sample."""
        return int(self.block.max())

    @cached_property
    def records(self) -> list[Record]:
        """Each node's record after the last sample."""
        return self.records_after[self.last]

    def part(self, chosen: np.ndarray, nodes: np.ndarray) -> "Compared":
        """What it says of the `chosen` samples and their `nodes`. The last must lie in a block that was a stop."""
        block = self.block[chosen]
        records = {block.max(): [self.records_after[block.max()][k] for k in nodes]}
        return replace(
            self, block=block, marks=self.marks[chosen], value=self.value[chosen], changes=[], records_after=records
        )


def find_blocks(times: np.ndarray, rows: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's block and each block's start, given every node's rows in order of time."""
    gaps = [np.diff(times[own]) for own in rows]
    intervals = [np.median(gap[gap > 0]) for gap in gaps if gap.any()]
    distinct, position = np.unique(times, return_inverse=True)
    ends = np.searchsorted(distinct, distinct + _BLOCK * np.median(intervals or [0]))
    following, firsts = np.maximum(ends, np.arange(len(ends)) + 1).tolist(), [0]
    while following[firsts[-1]] < len(distinct):
        firsts.append(following[firsts[-1]])
    return (np.searchsorted(firsts, np.arange(len(distinct)), "right") - 1)[position], distinct[firsts]


def can_compare(nodes: int, samples: int, blocks: int) -> bool:
    """Whether there are nodes to compare, often enough at the same moments."""
    return 1 < nodes <= _MOST_NODES and blocks * nodes <= _SPARSEST * samples


def regressors_differ(samples: Samples, block: np.ndarray) -> bool:
    """Whether any two samples of one block have different regressors."""
    first = np.zeros(block.max() + 1, dtype=np.intp)
    first[block] = np.arange(len(block))
    return any((samples.H[:, c] != samples.H[first[block], c]).any() for c in range(samples.H.shape[1]))


def contrast_coef(samples: Samples, block: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The θ of how nodes differ within blocks, as the boards' contrast.py finds it. It is `start` where they do not."""
    step = len(block) // _CONTRASTED + 1
    rows, channel = np.nonzero(np.isfinite(samples.y) & (block % step == 0)[:, None])
    moment, H, y = block[rows] * samples.y.shape[1] + channel, samples.H[rows, channel], samples.y[rows, channel]
    coef, size = start, np.linalg.norm(H, axis=0) + TINY
    for _ in range(2):
        errors = pd.Series(y - H @ coef)
        errors -= errors.groupby(moment).transform("median")
        near = (errors.abs() <= GATE * MAD * errors.abs().groupby(channel).transform("median")).to_numpy()
        table = pd.DataFrame(np.column_stack((H / size, y - H @ coef))[near])
        x = (table - table.groupby(moment[near]).transform("mean")).to_numpy()
        ridge = np.eye(len(coef)) * 1e-4  # regressors that differ only by when in a block a node read say nothing
        coef = coef + np.linalg.solve(x[:, :-1].T @ x[:, :-1] + ridge, x[:, :-1].T @ x[:, -1]) / size
    return coef


def compare(
    samples: Samples, channel: int, block: np.ndarray, times: np.ndarray, coef: np.ndarray | None, stops: set[int]
) -> Compared:
    """Compare one channel, keeping the records after the `stops`. `coef` is needed only where regressors differ."""
    y, K = samples.y[:, channel], len(samples.labels)
    seen = np.flatnonzero(np.isfinite(y))
    explained = np.zeros(len(y))
    if coef is not None:
        explained = samples.H[:, channel] @ coef
        explained -= pd.Series(explained).groupby(block).transform("median").to_numpy()
    cell = block * K + samples.index
    chosen = _middle_of_each(seen, cell, y)
    readings, shares = np.full((len(times), K), np.nan), None
    readings.flat[cell[chosen]] = y[chosen]
    if coef is not None:
        shares = np.zeros(readings.shape)
        shares.flat[cell[chosen]] = explained[chosen]
    accepted: dict[int, list[int]] = {}
    for label, time in samples.accepted:
        if label in samples.labels:
            accepted.setdefault(int(np.searchsorted(times, time)), []).append(samples.labels.index(label))
    followed = follow(readings, shares, stops=stops, accepted=accepted)

    marks = followed.marks.copy()
    for node, since, until in followed.faults():  # with hindsight, a fault runs from its first sign to its repair
        marks[since:until, node] = BAD
        marks[until : until + np.argmax(np.append(marks[until:, node], GOOD) != BAD), node] = GOOD
    marks = marks.ravel()[cell]
    if len(chosen) < len(seen):
        # A node's other readings in a block share the mark, if they are as close to that one as the air allows.
        change = abs(np.diff(followed.value, prepend=np.nan, append=np.nan))
        allowed = GATE * followed.scatter + np.fmax(change[1:], change[:-1])
        marks[~(abs(y - readings.flat[cell]) <= allowed[block]) & (marks != BAD)] = UNKNOWN
    records = _patiently(followed.records, readings)
    value = followed.value[block] + explained
    return Compared(times, block, marks, value, followed.stderr, followed.support, followed.changes, records)


def _middle_of_each(seen: np.ndarray, cell: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of the `seen` samples, the one with the median reading in each cell."""
    if not len(seen) or np.bincount(cell[seen]).max() == 1:
        return seen
    order = seen[np.lexsort((y[seen], cell[seen]))]
    edges = np.flatnonzero(np.diff(cell[order], prepend=-1, append=-1))
    return order[(edges[:-1] + edges[1:]) // 2]


def _patiently(records: dict[int, list[Record]], readings: np.ndarray) -> dict[int, list[Record]]:
    """A node that reads less often than the others is silent only after some of its own intervals."""
    found = {block: list(own) for block, own in records.items()}
    for k in range(readings.shape[1]):
        heard = np.flatnonzero(np.isfinite(readings[:, k]))
        patience = STRIKES * np.quantile(np.diff(heard), 0.99) if len(heard) > 2 else 0
        for block, own in found.items():
            if own[k].missed and (heard[heard <= block][-1:] >= block - patience).any():
                own[k] = replaced(own[k], missed=0)
    return found
