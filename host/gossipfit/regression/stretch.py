"""The fleet's value and each reading's mark over a stretch of blocks at once, given what the records say.

These are the rules of the core's `share` and `judge`, on arrays. In place of what a board learns block by block, a
sensor's offset and noise of the moment are measured over the blocks around.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gossipfit.logs.arrays import medians
from gossipfit_core.arrays import TINY
from gossipfit_core.robust.constants import CLIP, GAIN, GATE, LAG, LEAD, OFFSET_MEMORY, ORDINARY, SETTLING, SHARED
from gossipfit_core.robust.record import AGREED, BAD, DISPUTED, GOOD, INSIDE, LONE, UNKNOWN, Record
from gossipfit_core.robust.share import deviation
from gossipfit_core.robust.spread import FEWEST_JUDGES, MAD, PER_DIFFERENCE
from gossipfit_core.robust.standing import step_of

NOISE_SPAN = 4 * OFFSET_MEMORY  # blocks over which noise is measured: about NOISE_MEMORY, in whole spans of offsets


class Judged(NamedTuple):
    """As in `Followed`."""

    value: np.ndarray  # (T,)
    scatter: np.ndarray  # (T,)
    support: np.ndarray  # (T,)
    marks: np.ndarray  # (T, K)


def judge_stretch(
    readings: np.ndarray, explained: np.ndarray | None, sound: np.ndarray, records: list[Record]
) -> Judged:
    """Judge readings (T, K). Only those that are `sound` (T, K) enter the value."""
    own = Record(*_numbers(records).T, b"")
    known = [r for r in records if r.age and not r.missed] or [r for r in records if r.age] or records
    usual = Record(*np.median(_numbers(known), axis=0), b"")
    grain = np.array([step_of(r) for r in records])
    ordinary = deviation([r.baseline for r in known if r.standing == INSIDE])
    limit = np.maximum(GATE * own.wander + grain, max(GATE * usual.wander, ORDINARY * ordinary))
    votes = np.where(sound, 0.0, np.nan)  # added to a reading, this hides it unless it is sound

    x = readings - np.where(own.age > 0, own.baseline, usual.level)
    if explained is not None:
        x -= explained
    # An offset is learned only within the limit, so a sensor beyond that stays wrong however long it is there.
    moves = medians(_spans(x - medians(x + votes)[:, None], OFFSET_MEMORY))
    moves[~(abs(moves) <= limit)] = 0.0
    offset = _each_block(moves, OFFSET_MEMORY, len(x))
    corrected = x - offset + votes
    value, disagreement, count = _value(corrected, own.noise, usual.noise, grain)

    error = x - value[:, None]
    noise = _noise(error, own.noise, grain)
    typical = _each_block(medians(noise[:, own.age > 0] if own.age.any() else noise), NOISE_SPAN, len(x))
    scatter = np.fmax(typical, disagreement)
    gate = GATE * np.maximum(_each_block(noise, NOISE_SPAN, len(x)), scatter[:, None]) + grain
    t, k = np.nonzero(abs(error - offset) > gate)

    # The excuses of (5): sensors feel a change unequally, some are late to, and some are at the end of their range.
    departure, change = error[t, k], abs(value[t] - own.usual[k])
    step = readings[t, k] - readings[np.maximum(t - 1, 0), k]
    late = LAG * (abs(step) - (0.0 if explained is None else 2 * abs(explained[t, k])))
    departures = MAD * medians(abs(moves))[t // OFFSET_MEMORY]
    least = GATE * np.maximum(noise[t // NOISE_SPAN, k], typical[t])
    allowed = np.maximum(least, np.minimum(GATE * np.maximum(scatter[t], departures), 2 * limit.min() + change))
    allowed = np.where(sound[t, k], np.fmax(allowed, np.fmax(GAIN * change, late * (step * departure < 0))), allowed)
    far = abs(departure) > allowed + grain[k]
    held = np.flatnonzero(far & (step == 0) & sound[t, k])
    beyond = (readings[t[held]] + votes[t[held]] - readings[t[held], k[held], None]) * -np.sign(departure[held, None])
    far[held] = (beyond > grain[k[held], None]).any(axis=1)
    t, k = t[far], k[far]

    support = np.select([count > 1, count == 1], [AGREED, LONE], -1)
    support[t[(count[t] == 2) & sound[t, k]]] = DISPUTED
    support[disagreement > limit.min() + np.median(grain) + SHARED * abs(value - usual.usual)] = DISPUTED
    marks = np.where(np.isnan(error) | (own.age == 0), np.uint8(UNKNOWN), np.uint8(GOOD))
    marks[t, k] = np.where(((count[t] >= FEWEST_JUDGES) | ~sound[t, k]) & (own.age[k] >= SETTLING), BAD, UNKNOWN)
    return Judged(value + usual.level, scatter, support, marks)


def _numbers(records: list[Record]) -> np.ndarray:
    return np.array([record[:-1] for record in records], dtype=float)


def _value(corrected: np.ndarray, noise: np.ndarray, usual: float, grain: np.ndarray) -> tuple[np.ndarray, ...]:
    """The weighted mean (2) of each block's readings near their median, their disagreement, and their number."""
    centre, count = medians(corrected), np.isfinite(corrected).sum(axis=1)
    x = corrected - centre[:, None]
    disagreement = MAD * medians(abs(x))
    # Two readings have no majority. If they part, the one nearer to the last value that was agreed is preferred.
    parted = (count == 2) & (disagreement > MAD * (GATE * usual + grain.max()))
    disagreement[count < FEWEST_JUDGES] = 0.0
    if parted.any():
        agreed = pd.Series(np.where(parted, np.nan, centre)).ffill().bfill().fillna(0.0).to_numpy()
        nearer = np.nanargmin(abs(corrected[parted] - agreed[parted, None]), axis=1)
        centre[parted] = corrected[parted, nearer]
        x = corrected - centre[:, None]
    least = np.maximum(disagreement, max(usual / LEAD, TINY))[:, None]
    scale = np.maximum(noise, least)
    weight = np.square(np.fmax(1 - np.square(x / (GATE * scale + grain)), 0.0) * least / scale)
    total = np.einsum("tk,tk->t", weight, np.where(weight > 0, x, 0.0))
    return centre + total / np.maximum(np.einsum("tk->t", weight), TINY), disagreement, count


def _noise(error: np.ndarray, recorded: np.ndarray, grain: np.ndarray) -> np.ndarray:
    """(spans, K) each sensor's noise (7), from successive differences; the `recorded` one where there are too few."""
    last = pd.DataFrame(error).ffill().to_numpy() if np.isnan(error).any() else error
    jitter = np.full(error.shape, np.nan)
    jitter[1:] = abs(error[1:] - last[:-1]) * PER_DIFFERENCE
    jitter = _spans(jitter, NOISE_SPAN)
    sizes = np.isfinite(jitter).sum(axis=2)
    cap = CLIP * MAD / (np.sqrt(2) * PER_DIFFERENCE) * medians(jitter) + grain
    total = np.fmax(np.minimum(jitter, cap[..., None]), 0.0).sum(axis=2)
    return np.where(sizes >= SETTLING, total / np.maximum(sizes, 1), recorded)


def _spans(values: np.ndarray, length: int) -> np.ndarray:
    """(T, K) as (spans, K, length), padded with NaN."""
    if short := -len(values) % length:
        values = np.pad(values, ((0, short), (0, 0)), constant_values=np.nan)
    return np.ascontiguousarray(values.reshape(-1, length, values.shape[1]).transpose(0, 2, 1))


def _each_block(values: np.ndarray, length: int, blocks: int) -> np.ndarray:
    return np.repeat(values, length, axis=0)[:blocks]
