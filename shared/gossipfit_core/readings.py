"""What a node's raw readings show before any model is fitted: gaps, resolution and repeats."""

import math

from .arrays import Array, count, epsilon, np


def usable(y: Array) -> "tuple[list[int], Array]":
    """The channels of y (p, n) worth fitting together, and the samples in which none of them is missing.

    A channel is left out if it would cost more than two thirds of the samples of the best one.
    """
    if count(np.isfinite(y)) == y.size:
        return list(range(len(y))), np.ones(y.shape[1]) > 0
    seen = [np.isfinite(y[c, :]) for c in range(y.shape[0])]
    ranked = sorted([(-count(mask), c) for c, mask in enumerate(seen)])
    channels, complete = [], seen[ranked[0][1]]
    for _, c in ranked:
        both = (complete * seen[c]) > 0
        if count(both) * 3 >= max(-ranked[0][0], 1):
            channels.append(c)
            complete = both
    return sorted(channels), complete


def final_run(mask: Array) -> int:
    """How many true entries end the mask."""
    n = len(mask)
    if not mask[n - 1]:
        return 0
    return int(np.argmin(np.array(mask, dtype=np.uint8)[::-1].copy())) or n


def _last_digit(value: float) -> float:
    """The coarsest of 1, 0.1, 0.01, ... of which the value is a multiple."""
    step = 1.0
    while abs(value / step - round(value / step)) * step > 2e-7 * abs(value):
        step /= 10
    return step


class Channel:
    """One channel's readings, in order of time.

    ``rounding`` is the error of the floats themselves. ``grid`` is the spacing of readings that repeat because the
    sensor is coarse, or 0. ``step`` is the largest resolution that could explain the ``run`` of identical readings at
    the end; without ``timed`` the order means nothing. ``resolution`` is the one that the sensor is known to have.
    """

    def __init__(self, values: Array, resolution: float, timed: bool) -> None:
        n = len(values)
        ordered = np.sort(values)
        level = max(abs(float(ordered[n // 3])), abs(float(ordered[(2 * n) // 3])))
        self.rounding = max(epsilon(values) * level, 1e-15)
        latest = float(values[n - 1])
        self.run = final_run(values == latest) if timed else 1
        middle = float(ordered[n // 2])
        repeats = count(values == middle)
        if repeats >= 0.9 * n and (latest == middle or not timed):
            self.run, latest = max(self.run, repeats), middle  # a stuck sensor may glitch too
        self.grid = self._grid(ordered, level) if n > 2 else 0.0
        self.step = max(self.grid, resolution, _last_digit(latest) if self.run > 1 else 0.0)
        # A real measurement does not repeat to five digits for long, whatever other nodes show.
        self.frozen = self.run >= max(10, n / 2) and self.step < 2e-5 * abs(latest)

    def _grid(self, ordered: Array, level: float) -> float:
        tied = (ordered[1:] - ordered[:-1]) <= 4 * self.rounding
        if count(tied) < 0.2 * len(tied):
            return 0.0
        repeated = np.compress(tied, ordered[1:])
        gaps = repeated[1:] - repeated[:-1] if len(repeated) > 1 else repeated * 0
        distinct = gaps > 4 * self.rounding
        commonest = float(repeated[len(repeated) // 2])
        finest = _last_digit(commonest)
        if count(distinct):
            gaps = np.compress(distinct, gaps)
            smallest = float(np.min(gaps))
            # One large gap in a steady channel is a glitch that came twice, not a step.
            if smallest <= max(0.1 * level, finest) or count(gaps < 1.5 * smallest) > 1:
                return smallest
        # Round numbers repeat by chance too. If others lie between them, they are no sign of a grid.
        between = count((abs(ordered - commonest) < 0.9 * finest) * (abs(ordered - commonest) > 4 * self.rounding) > 0)
        return finest if level and between * 5 < len(ordered) else 0.0

    def floor(self, swing: float, size: int) -> float:
        """The least noise to believe. Rounding to the grid averages out only if the readings cross its lines."""
        if not self.grid:
            return self.rounding
        steady = max(0.0, 1 - swing / self.grid)
        return self.rounding + self.grid * math.sqrt((1 + size * steady**4) / 12)
