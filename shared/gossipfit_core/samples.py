"""One node's complete samples, and which of them to keep at a given θ."""

from .arrays import Array, column, column_squares, column_sums, count, largest, np, row_means, row_sums
from .hint import Hint
from .linalg import regress
from .readings import Channel
from .trim import trim

PARDON = 2.5  # standard errors of an extrapolation


class Samples:
    """A table laid out as by ``Window.table``, with nothing missing.

    ``varying`` counts the regressors that change within it, and ``channels`` describes the raw readings.
    """

    def __init__(self, table: Array, p: int, resolution: "list[float]", timed: bool) -> None:
        self.table, self.timed = table, timed
        self.p, self.d, self.n = p, len(table) // p - 1, table.shape[1]
        self.H, self.y = table[: self.d * p, :], table[self.d * p :, :]
        self.channels = [Channel(self.y[c, :], resolution[c], timed) for c in range(p)]
        self.varying = count(row_sums((largest(self.H, 1) - largest(self.H, 1, np.min)).reshape((self.d, p))) > 0)
        self.trim_floor = self.vector([16 * c.rounding + c.grid / 2 for c in self.channels])

    def vector(self, values: "list[float]") -> Array:
        """The values as an array of the samples' precision."""
        return np.array(values, dtype=self.table.dtype)

    def residuals(self, coef: Array) -> Array:
        """y − Hθ, as (p, n)."""
        return self.y - np.dot(coef, self.H.reshape((self.d, self.p * self.n))).reshape((self.p, self.n))

    def keep_with_fleet(self, residuals: Array, hint: Hint, noise: Array) -> Array:
        """The samples to keep, given their residuals at the fleet's θ and its typical noise."""
        kept = self.trim(residuals, noise, hint.nodes)
        if self.timed:
            kept = self._recovered(kept, residuals, noise)
        if hint.cov is not None and count(kept) < self.n:
            kept = self._pardoned(kept, residuals, hint.cov, noise)
        return kept

    def trim(self, residuals: Array, noise: "Array | None", nodes: int = 1) -> Array:
        """The samples to keep at a θ that was fitted to so many nodes like this one."""
        spent = self.varying / self.p / nodes
        kept = trim(residuals, self.trim_floor, noise, spent, self.timed)
        if self.n >= 18 and count(kept) < 0.85 * self.n:
            floor = self.vector([_level_noise(self.y[c, :], residuals[c, :]) for c in range(self.p)])
            if float(np.max(floor)) > 0:
                kept = trim(residuals, np.maximum(floor, self.trim_floor), noise, spent, self.timed)
        return kept

    def _recovered(self, kept: Array, residuals: Array, noise: Array) -> Array:
        """If most of the window is a fault that has ended, keep the rest instead.

        The sign is that the latest samples lie much nearer to the fleet than the typical one does.
        """
        recent = max(8, self.n // 5)
        if self.n < 2 * recent:
            return kept
        residuals = np.clip(residuals / column(np.maximum(noise, self.trim_floor)), -1e7, 1e7)
        squares = column_squares(residuals)
        typical = float(np.median(squares))
        near = squares < typical / 9
        return near if typical > 36 * self.p and count(near[self.n - recent :]) >= 0.8 * recent else kept

    def _pardoned(self, kept: Array, residuals: Array, cov: Array, noise: Array) -> Array:
        """Keep as well the samples that are far from the model only because it is an extrapolation there.

        Otherwise a fit to the first few hours of a day would reject every later sample.
        """
        p, d, dropped = self.p, self.d, kept == 0
        h = count(dropped)
        x = np.compress(dropped, self.H, axis=1) - column(
            np.dot(self.H, np.array(kept, dtype=self.H.dtype)) / (self.n - h)
        )
        x = x.reshape((d, p * h))
        doubt = column_sums(np.dot(cov, x) * x).reshape((p, h))
        unsure = largest(doubt - column(noise * noise), 0) > 0
        if not count(unsure):
            return kept
        residuals = np.compress(dropped, residuals, axis=1) - column(row_means(np.compress(kept, residuals, axis=1)))
        near = largest(residuals * residuals - (doubt + column(noise * noise)) * PARDON**2, 0) < 0
        pardoned = np.zeros(self.n, dtype=x.dtype)
        pardoned[dropped] = np.array(unsure * near, dtype=x.dtype)
        return (pardoned + kept) > 0

    def first_guess(self) -> Array:
        """Least absolute residuals by reweighting, which wild readings cannot drag."""
        ordered = np.sort(self.y, axis=1)
        scale = column(ordered[:, (2 * self.n) // 3] - ordered[:, self.n // 3] + self.trim_floor)
        residuals = (self.y - column(ordered[:, self.n // 2])) / scale
        x, coef = self.H.reshape((self.d, self.p * self.n)), self.vector([0.0] * self.d)
        for _ in range(10):
            sizes = np.sqrt(column_squares(np.clip(residuals, -1e15, 1e15)))
            typical = float(np.sort(sizes)[self.n // 3]) + 1e-6
            weights = (np.sqrt(np.maximum(sizes / typical, 1.0)) * scale).flatten()
            rows = np.concatenate((x, self.residuals(coef).reshape((1, self.p * self.n))))
            rows /= weights
            coef = coef + regress(rows).solution()
            residuals = self.residuals(coef) / scale
        return coef


def _level_noise(y: Array, residuals: Array) -> float:
    """The noise at the loud end of a channel whose noise grows with its level, as light's does; otherwise 0.

    The quiet end would make all else an outlier. Noise is told from a fault by being small beside the signal.
    """
    fitted, n = y - residuals, len(y)
    levels = np.sort(fitted)
    signal = float(levels[n - 1 - n // 10] - levels[n // 10])
    quartiles = []
    for end in (fitted <= float(levels[n // 3]), fitted >= float(levels[n - 1 - n // 3])):
        errors = np.compress(end, residuals)
        quartiles.append(float(np.sort(abs(errors - float(np.median(errors))))[len(errors) // 3]))
    loud = max(quartiles) * 2.3
    return loud if 8 * min(quartiles) < max(quartiles) and loud < signal / 3 else 0.0
