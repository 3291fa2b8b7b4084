"""Simulated sensors that stand beside a reference, for tests of calibration."""

import numpy as np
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
