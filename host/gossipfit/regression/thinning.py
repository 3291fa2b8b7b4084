"""Following a long log: the boards' steps on a thin choice of its blocks, and all blocks judged in the light of that.

The boards' steps take some microseconds for each reading, which a year of them cannot afford. What they learn, such as
each sensor's baseline and when it failed, needs only a few thousand blocks.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from gossipfit.logs.progress import Progress, quiet
from gossipfit.regression.following import Change, Followed, follow
from gossipfit.regression.stretch import NOISE_SPAN, judge_stretch
from gossipfit_core.robust.constants import NOISE_MEMORY, SETTLING, WANDER_MEMORY
from gossipfit_core.robust.record import AGREED, BAD, DISPUTED, GOOD, OUTVOTED, UNKNOWN
from gossipfit_core.robust.standing import replaced
from gossipfit_core.verdicts import BIASED, STUCK, state_of

WHOLE_CELLS = 500_000  # blocks × nodes up to which every block is followed: about two seconds
THIN_CELLS = 60_000  # that are followed of a longer log,
FEWEST_BLOCKS = WANDER_MEMORY  # but never fewer blocks than a record remembers
TAIL = 3 * NOISE_MEMORY  # the last blocks are all followed, so that the verdicts at the end are as prompt as ever
_STRETCH_CELLS = 60_000  # judged at a time, which stay in the processor's cache


def follow_thinly(
    readings: np.ndarray, explained: np.ndarray | None, accepted: Mapping[int, list[int]], progress: Progress = quiet
) -> Followed:
    """As `follow`, with the records of the last block only. A fault of under three chosen blocks is only marked."""
    T, K = readings.shape
    stride = min(T * K // THIN_CELLS, T // FEWEST_BLOCKS)
    if T * K <= WHOLE_CELLS or stride < 2:
        return follow(readings, explained, accepted=accepted, progress=progress)
    end, afresh = T - TAIL, [block for block in accepted if block < T]
    picked = np.union1d(_picked(readings[:end], stride), [*afresh, *range(end, T)])
    length = NOISE_SPAN * int(np.clip(_STRETCH_CELLS // K, NOISE_SPAN, WANDER_MEMORY) // NOISE_SPAN)
    edges = np.union1d(np.arange(0, end, length), np.minimum([end, *afresh], end))
    # A stretch is judged by the records at its end, and the first ones by records that have had time to settle.
    stops = np.maximum(np.searchsorted(picked, edges[1:]) - 1, 3 * SETTLING).tolist()
    thin = follow(
        readings[picked],
        None if explained is None else explained[picked],
        stops=set(stops),
        accepted={int(np.searchsorted(picked, block)): accepted[block] for block in afresh},
        progress=progress,
    )

    before = np.searchsorted(picked, np.arange(T), "right") - 1
    value, scatter, support, marks = (x[before] for x in (thin.value, thin.scatter, thin.support, thin.marks))
    sound = np.ones(thin.marks.shape, dtype=bool)
    for node, since, until in thin.faults():
        sound[since:until, node] = False
    for (first, last), stop in zip(pairwise(edges), stops, strict=True):
        part = slice(first, last)
        shares = None if explained is None else explained[part]
        found = judge_stretch(readings[part], shares, sound[before[part]], thin.records[stop])
        # Doubt that lasts from one chosen block to the next holds between them.
        lasting = (support[part] == thin.support[before[part] + 1]) & np.isin(support[part], (DISPUTED, OUTVOTED))
        support[part] = np.where(lasting, support[part], found.support)
        value[part], scatter[part] = np.where(support[part] == OUTVOTED, np.nan, found.value), found.scatter
        marks[part] = np.where(support[part, None] == AGREED, found.marks, UNKNOWN)
    followed = Followed(value, thin.stderr[before], thin.noise[before], scatter, support, marks, [], {}, [])
    return _dated(followed, thin, picked, readings)


def _picked(readings: np.ndarray, stride: int) -> np.ndarray:
    """The first block, one at random in each stride, and enough for a node with few readings to be judged.

    Regular picks could fall in step with a node that reads now and then, or with the day.
    """
    starts = np.arange(0, len(readings) - stride, stride)
    picked = [np.zeros(1, dtype=int), starts + np.random.default_rng(0).integers(stride, size=len(starts))]
    for k in np.flatnonzero(np.isfinite(readings[picked[1]]).sum(axis=0) < NOISE_MEMORY):
        heard = np.flatnonzero(np.isfinite(readings[:, k]))
        picked.append(heard[:: max(len(heard) // NOISE_MEMORY, 1)])
    return np.concatenate(picked)


def _dated(followed: Followed, thin: Followed, picked: np.ndarray, readings: np.ndarray) -> Followed:
    """With the changes and the last records of `thin`, each fault and repair dated to the block at which it began."""

    def began(node: int, pick: int, finding: tuple | None) -> int:
        heard = np.flatnonzero(np.isfinite(readings[picked[:pick], node]))
        blocks = np.arange(picked[heard[-1]] + 1 if len(heard) else 0, picked[pick])
        blocks = blocks[np.isfinite(readings[blocks, node])]
        if _is_fault(finding):
            alike = (followed.marks[blocks, node] == BAD) | (readings[blocks, node] == readings[picked[pick], node])
            alike |= not len(heard)  # it was never seen to be sound
        else:
            alike = followed.marks[blocks, node] == GOOD
        return int(np.append(blocks, picked[pick])[np.flatnonzero(~alike).max(initial=-1) + 1])

    changes, onsets, faulty = [], {}, dict.fromkeys(range(readings.shape[1]), False)
    for block, node, finding, since in thin.changes:
        start = began(node, since, finding) if faulty[node] or _is_fault(finding) else int(picked[since])
        changes.append(Change(int(picked[block]), node, finding, start))
        faulty[node], onsets[node, since] = _is_fault(finding), start
    records = [
        replaced(record, since=onsets.get((k, record.since), int(picked[record.since])))
        for k, record in enumerate(thin.records[len(picked) - 1])
    ]
    mended = [(node, began(node, pick, None)) for node, pick in thin.mended]
    return replace(followed, changes=changes, records={len(readings) - 1: records}, mended=mended)


def _is_fault(finding: tuple | None) -> bool:
    return finding is not None and state_of(finding) in (BIASED, STUCK)
