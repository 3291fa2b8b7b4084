"""Air, and cheap sensors that stand in it, as tables for `track` and logs for `fit`."""

import numpy as np
import pandas as pd

import gossipfit

START = 1_714_521_600  # 2024-05-01


def weather(blocks, seed=0, swing=4.0):
    """A day of 1,440 blocks, and passing clouds."""
    clouds = pd.Series(np.random.default_rng([seed, 1]).normal(size=blocks + 60)).rolling(30).mean()[60:].to_numpy()
    return 15 + swing * (np.sin(np.arange(blocks) * 2 * np.pi / 1440) + clouds / 2)


def sensors(air, count=7, noise=0.05, offsets=0.2, step=0.0, seed=0):
    """A table with a column for each sensor and a row a minute. The offsets are evenly spread, and sum to zero."""
    readings = np.reshape(air, (len(air), -1)) + offsets * np.linspace(-1.5, 1.5, count)
    readings = readings + noise * np.random.default_rng(seed).normal(size=readings.shape)
    index = pd.to_datetime(START + 60 * np.arange(len(air)), unit="s", utc=True)
    return pd.DataFrame(np.round(readings / step) * step if step else readings, index)


def fit(table, formula="y ~ 1", block_s=60, **columns):
    """The fit of such a table. `columns` are more of its shape, or one value for each sensor."""
    blocks, count = table.shape
    log = {name: np.broadcast_to(values, table.shape).ravel() for name, values in {"y": table, **columns}.items()}
    log |= {"time": START + block_s * np.repeat(np.arange(blocks), count), "node": np.tile(np.arange(count), blocks)}
    return gossipfit.fit(formula, data=pd.DataFrame(log), node="node", time="time")


def named_at(run, sensor):
    """The first row at which a sensor was faulty, or infinity."""
    rows = np.flatnonzero(run.faulty[:, sensor])
    return rows[0] if len(rows) else np.inf
