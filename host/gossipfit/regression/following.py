"""One channel of a fleet, followed block by block with the boards' own steps."""

from array import array
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from gossipfit.logs.progress import COMPARING, Progress, quiet
from gossipfit_core.robust.judge import judge
from gossipfit_core.robust.record import GOOD, INSIDE, OUTVOTED, Record, fresh
from gossipfit_core.robust.share import share, standard_error
from gossipfit_core.robust.standing import finding, is_faulty, is_silent, usual_noise, was_mended
from gossipfit_core.robust.trial import hindsight
from gossipfit_core.verdicts import BIASED, STUCK, state_of

_CHUNK = 20_000  # readings that are turned into Python's numbers at a time
_REVIEW = 10  # blocks between looks at the verdict of a node that shows no sign of trouble
_trouble = attrgetter("missed", "fault", "standing")


class Change(NamedTuple):
    """From `block` on, a node's record shows another state. `since` is the first sign of a fault, or of its end."""

    block: int
    node: int
    finding: tuple | None
    since: int


@dataclass(frozen=True)
class Followed:
    """What was known at each of T blocks, from that block and earlier ones."""

    value: np.ndarray  # (T,) NaN where there is none to trust
    stderr: np.ndarray  # (T,)
    noise: np.ndarray  # (T,)
    scatter: np.ndarray  # (T,) of one reading about the value
    support: np.ndarray  # (T,) what the value rests on; -1 with no sound reading
    marks: np.ndarray  # (T, K) GOOD, BAD or UNKNOWN
    changes: list[Change]
    records: dict[int, list[Record]]  # after the last block, and after each that was asked for
    mended: list[tuple[int, int]]  # (node, block) from which a sensor that stood apart from the start was right

    def faults(self) -> Iterator[tuple[int, int, int]]:
        """(node, the block of the first sign, that of its repair or T) for each fault."""
        yield from ((node, 0, block) for node, block in self.mended)
        began: dict[int, int] = {}
        for _, node, found, since in self.changes:
            if found and state_of(found) in (BIASED, STUCK):
                began[node] = min(since, began.get(node, since))
            elif node in began:
                yield node, began.pop(node), since
        yield from ((node, since, len(self.value)) for node, since in began.items())


def follow(
    readings: np.ndarray,
    explained: np.ndarray | None = None,
    resolution: np.ndarray | None = None,
    stops: Container[int] = (),
    accepted: Mapping[int, list[int]] | None = None,
    progress: Progress = quiet,
) -> Followed:
    """Follow readings (T, K), which are NaN where missing. `explained` (T, K) is what nodes' own regressors add.

    Records are kept after the blocks in `stops`. `accepted` lists, by block, the nodes that start afresh as right.
    """
    T, K = readings.shape
    given = [0.0] * K if resolution is None else resolution.tolist()
    records, nodes = [fresh()] * K, range(K)
    states: list[str | None] = [None] * K
    numbers, marks, changes, kept = array("d"), bytearray(), [], {}
    mended: list[tuple[int, int]] = []
    nothing, faulty, calm = (np.nan, np.nan, np.nan, np.nan, -1), 0, False
    for t, (ys, shares, xs) in enumerate(_rows(readings, explained, progress)):
        if afresh := accepted.get(t) if accepted else None:
            records = [fresh(INSIDE) if k in afresh else record for k, record in enumerate(records)]
        moment = share(records, xs, faulty)
        judged = map(judge, records, repeat(t), ys, shares, repeat(moment), nodes, given)
        before, (records, marked) = records, zip(*judged, strict=True)  # type: ignore[assignment]
        marks.extend(marked)
        if moment is None or moment.support == OUTVOTED:
            numbers.extend(nothing if moment is None else (*nothing[:4], OUTVOTED))
        else:
            value = moment.value + moment.level
            numbers.extend((value, standard_error(moment), moment.noise, moment.scatter, moment.support))
        if last := t == T - 1 or t in stops:
            kept[t] = list(records)
        due = last or afresh or t % _REVIEW == 0
        if due or not calm or None in ys or marked.count(GOOD) < K:
            doubtful = nodes if due or not calm or None in ys else [k for k in nodes if marked[k] != GOOD]
            changed = [k for k in doubtful if due or _trouble(before[k]) != _trouble(records[k])]
            usual = usual_noise(records) if changed else 0.0
            for k in changed:
                found = finding(records[k], usual)
                if (state := state_of(found) if found else None) != states[k]:
                    states[k] = state
                    changes.append(Change(t, k, found, first_sign(before[k], records[k], readings[: t + 1, k])))
            for k in doubtful:
                if before[k].trial and not records[k].trial:
                    _look_back(marks, before[k], k, K)
                if was_mended(before[k], records[k]):
                    mended.append((k, first_sign(before[k], records[k], readings[: t + 1, k])))
            unsettled = [r for r in records if r.fault or r.missed or r.standing != INSIDE or r.trial]
            faulty, calm = len([r for r in unsettled if is_faulty(r) and not is_silent(r)]), not unsettled
    for k, record in enumerate(records):
        _look_back(marks, record, k, K)
    value, stderr, noise, scatter, support = np.frombuffer(numbers).reshape(T, 5).T
    marked_table = np.frombuffer(marks, dtype=np.uint8).reshape(T, K)
    return Followed(value, stderr, noise, scatter, support.astype(np.int8), marked_table, changes, kept, mended)


def _look_back(marks: bytearray, record: Record, node: int, nodes: int) -> None:
    for block, mark in hindsight(record) if record.trial and not is_faulty(record) else ():
        marks[block * nodes + node] = mark


def first_sign(old: Record, new: Record, readings: np.ndarray) -> int:
    """The block at which a change of record began, given the node's `readings` up to the block that made it."""
    if is_faulty(new):
        return new.since
    block, left = len(readings) - 1, abs(old.strikes) if is_faulty(old) or was_mended(old, new) else 0
    while left and block:
        block -= 1
        left -= not np.isnan(readings[block])
    return block


def _rows(readings: np.ndarray, explained: np.ndarray | None, progress: Progress) -> Iterator[tuple[list, list, list]]:
    """Each block's readings, what regressors explain of them, and the difference, with None for no reading."""
    size = _CHUNK // readings.shape[1] + 1
    for start in range(0, len(readings), size):
        part = slice(start, start + size)
        ys = _listed(readings[part])
        if explained is None:
            yield from zip(ys, [[0.0] * readings.shape[1]] * len(ys), ys, strict=True)
        else:
            yield from zip(ys, explained[part].tolist(), _listed(readings[part] - explained[part]), strict=True)
        progress(COMPARING, start + len(ys), len(readings))


def _listed(values: np.ndarray) -> list[list]:
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
