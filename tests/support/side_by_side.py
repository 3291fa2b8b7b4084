"""Simulated sensors that stand beside a reference, for tests of calibration."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from gossipfit.calibration.series import Series

START = 1_714_521_600  # 2024-05-01
DAY = 86_400


class Air:
    """A daily cycle of ±`swing` with weather on top, known every 10 s from three days before START."""

    def __init__(self, seed, swing=5.0, weather=1.0):
        self.rng = np.random.default_rng(seed)
        self.times = START + np.arange(-3 * DAY, 7 * DAY, 10.0)
        wander = lfilter([1], [1, -0.999], self.rng.normal(size=len(self.times)))
        self.values = 18 + swing * np.sin(2 * np.pi * self.times / DAY) + weather * wander / wander.std()

    def sensor(self, offset=0.0, gain=1.0, every=60, shift=0.0, lag=0.0, noise=0.05, days=(0, 2)):
        """A log for which true = offset + gain × reading, by a clock that is `shift` seconds ahead."""
        keep = lag / (lag + 10)
        felt = lfilter([1 - keep], [1, -keep], self.values)
        times = START + np.arange(days[0] * DAY, days[1] * DAY, every) + self.rng.integers(every)
        readings = (np.interp(times, self.times, felt) - offset) / gain
        return Series(times + shift, readings + self.rng.normal(0, noise, len(times)))


def wander(rng, size, memory):
    """Noise of unit variance, of which each value keeps the share `memory` of the last."""
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=size + 200))[200:]


def dust(seed, size=400, noisy="ref", noise=0.15, memory=0.0, every="h", humidity=0.0):
    """Skewed dust for which ref = 2 + 0.5 × pm + `humidity` × rh, and one has noise that grows with it."""
    rng = np.random.default_rng(seed)
    pm, rh = 15 * np.exp(0.7 * wander(rng, size, 0.85)), 60 + 12 * wander(rng, size, 0.9)
    frame = pd.DataFrame({"ref": 2 + 0.5 * pm + humidity * rh, "pm": pm, "rh": rh})
    frame[noisy] *= 1 + noise * wander(rng, size, memory)
    return frame.set_axis(pd.date_range("2024-05-01", periods=size, freq=every, name="time"))
