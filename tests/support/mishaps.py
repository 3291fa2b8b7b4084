"""Small fleets drawn at random: the air, the sensors, and one mishap."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from support.air import weather

BLOCKS = 200
MISHAPS = ("none", "jump", "repair", "drift", "stuck", "code", "noisy", "mended", "warm-up", "dying")


class Fleet(NamedTuple):
    table: pd.DataFrame
    truth: np.ndarray  # the air, with the offset that the sensors share
    ailing: np.ndarray  # (blocks, sensors) where the mishap is at work
    wrong: np.ndarray  # and where it or a glitch has put a reading out by over 1.5


def _felt(rng, count):
    """The air as each sensor feels it."""
    t, kind = np.arange(BLOCKS), rng.integers(4)
    if kind == 3:
        door = pd.Series(5 * np.exp(-(t % 70) / 6) * (t >= 70))
        return 4 + np.column_stack([door.ewm(alpha=rng.uniform(0.4, 1)).mean() for _ in range(count)])
    frost = 15 - 12 * np.clip((t - rng.integers(50, 150)) / rng.choice([1, 20]), 0, 1)
    return np.tile([np.full(BLOCKS, 12.3), weather(BLOCKS, rng.integers(99)) - t / 30, frost][kind], (count, 1)).T


def _spoil(rng, mishap, y):
    """Bring the mishap on the first sensor or, if they are dying, on all but the last in turn."""
    t = np.arange(BLOCKS) - rng.integers(2, 120)
    size = rng.choice([-1, 1]) * rng.choice([2, 4, 20])
    if mishap == "dying":
        for k in range(y.shape[1] - 1):
            y[:, k] = np.minimum(y[:, k] + np.maximum(t - 20 * k, 0) * rng.uniform(0.3, 2), 122)
        return
    own, brief = y[:, 0], (t >= 0) & (t < 50)
    y[:, 0] = {
        "none": own,
        "jump": own + size * (t >= 0),
        "repair": own + size * brief,
        "drift": own + np.sign(size) * np.maximum(t, 0) / 20,
        "stuck": np.where(t >= 0, own[-t[0]], own),
        "code": np.where(brief, rng.choice([85, 0, -127]), own),
        "noisy": own + rng.normal(size=BLOCKS) * (t >= 0),
        "mended": own + 2 * size * (t < 0),
        "warm-up": own + size * np.exp(-np.arange(BLOCKS) / rng.choice([2, 8])),
    }[mishap]


def draw(mishap, count, seed):
    rng = np.random.default_rng([MISHAPS.index(mishap), count, seed])
    felt, offsets = _felt(rng, count), rng.choice([0.05, 0.3]) * rng.normal(size=count)
    sound = felt + offsets + rng.choice([0.01, 0.05, 0.15]) * rng.uniform(0.6, 1.7, count) * rng.normal(size=felt.shape)
    y = sound.copy()
    _spoil(rng, mishap, y)
    ailing = abs(y - sound) > 0.01
    y += (rng.random(y.shape) < rng.choice([0, 0.02])) * rng.choice([-1, 1], y.shape) * rng.integers(5, 60, y.shape)
    wrong, step = abs(y - sound) > 1.5, rng.choice([1e-9, 0.01, 1 / 16, 0.1, 0.5])
    table = pd.DataFrame(np.round(y / step) * step).mask(rng.random(y.shape) < rng.choice([0, 0.05, 0.2]))
    return Fleet(table, felt.mean(axis=1) + offsets.mean(), ailing, wrong & table.notna().to_numpy())
