"""A node's kept samples, judged at one θ: their noise, their mean, and their equations for the slopes."""

import math

from .arrays import Array, column, count, largest, np, row_means, row_squares
from .linalg import Factor, gram_factor, regress
from .readings import Channel
from .tails import normal_score
from .term import borrowed_dof, scatter_divisor

DECISIVE = 3.5  # normal score past which a node's data reject the fleet's θ, or a zero offset
DRIFT_START = 6.0  # standard deviations within which a drift's outliers begin
DRIFT = 30.0  # and within which outliers may be the far end of one


def _lag_one(x: Array, fitted: float = 0.0) -> float:
    """The largest lag-one correlation among centred rows, less its bias from a mean and ``fitted`` smooth terms."""
    n = x.shape[1]
    if n < 6:
        return 0.0
    squares = row_squares(x)
    raw = float(np.max(row_means(x[:, 1:] * x[:, :-1]) * (n - 1) / (squares + (squares == 0))))
    return max(-1.0, min(1.0, raw + (1 + 4 * raw + fitted * (1 + 2 * raw)) / n))


class LocalFit:
    """Takes over x, the kept columns of a window's table. ``weigh`` completes it.

    ``mean`` (d+1, p) has the mean regressors above the mean residual. ``swing`` is the readings' standard deviation.
    """

    def __init__(self, x: Array, coef: Array) -> None:
        d = len(coef)
        self.coef, self.p, self.size = coef, len(x) // (d + 1), x.shape[1]
        p, m = self.p, self.size
        # Measuring from the first sample makes a constant regressor exactly zero, and keeps the digits of large values.
        first = column(x[:, 0])
        x -= first
        mean = row_means(x).reshape(first.shape)
        x -= mean
        self._x, self.errors = x, x[d * p :, :]
        self.swing = [math.sqrt(squares / m) for squares in row_squares(self.errors).tolist()]
        self.errors -= np.dot(coef, x[: d * p, :].reshape((d, p * m))).reshape((p, m))
        first, mean = first.reshape((d + 1, p)), mean.reshape((d + 1, p))
        for part in (first, mean):
            part[d, :] -= np.dot(coef, part[:d, :])
        self.mean = first + mean
        self.offset = self.mean[d, :]

    def memory(self, fitted: float) -> "list[float]":
        """The lag-one correlations of the residuals and the regressors. Ask before ``weigh``."""
        smooth = _lag_one(self._x[: len(self._x) - self.p, :])
        return [_lag_one(self.errors, fitted * max(smooth, 0.0)), smooth]

    def weigh(self, channels: "list[Channel]", varying: int, fleet_noise: "Array | None", own: bool) -> None:
        """Measure the noise, and weight the equations by it. ``own`` says that θ was fitted to these samples."""
        p, m = self.p, self.size
        self.own_dof = max(m - 1 - (varying + p - 1) // p, 0)
        self.dof = self.own_dof if own else m - 1
        squares = row_squares(self.errors).tolist()
        self.noise = [math.sqrt(x / self.dof) for x in squares] if self.dof else self.swing
        floors = [channel.floor(swing, m) for channel, swing in zip(channels, self.swing)]
        priors = self.noise if fleet_noise is None else fleet_noise.tolist()

        def scatter(x: Array, dof: int) -> Factor:
            borrowed = borrowed_dof(dof, p)
            if not borrowed and max(floors) ** 2 * dof * 1e6 < min(squares):
                return gram_factor(x)
            ridge = [
                math.sqrt(max(floor**2 * dof - have, floor**2 * dof / 100) + max(prior, floor) ** 2 * borrowed)
                for floor, prior, have in zip(floors, priors, squares)
            ]
            return gram_factor(x, np.array(ridge, dtype=x.dtype))

        # The mean residual is one more measure of the noise, unless the node has an offset.
        self.factor = scatter(self.errors if own else self.errors + column(self.offset), self.dof + (not own))
        if not own and self._explained_by_chance(m * self.distance(self.offset), p, self.dof + 1):
            self.dof += 1
        elif not own:
            self.factor = scatter(self.errors, self.dof)
        self.divisor = scatter_divisor(self.dof, p)
        self._whiten(self.factor.inverse * math.sqrt(self.divisor))

    def distance(self, residual: Array) -> float:
        """A residual's squared size, in units of the whole scatter."""
        return min(1e18, sum([x * x for x in np.dot(self.factor.inverse, residual).tolist()]))

    def _explained_by_chance(self, share: float, parameters: int, dof: int) -> bool:
        """Whether chance lets so many parameters explain this share of the scatter."""
        dof += borrowed_dof(dof, self.p)
        return normal_score(-(dof - parameters / 2) * math.log(1 - min(share, 0.9999)), parameters) < DECISIVE

    def _whiten(self, white: Array) -> None:
        x, p, d = self._x, self.p, len(self.coef)
        for j in range(0, len(x), p):
            x[j : j + p, :] = np.dot(white, x[j : j + p, :])
        self._slopes = regress(x.reshape((d + 1, p * self.size)))
        self.within = self._slopes.equations()
        self.rank = len([pivot for pivot in self._slopes.pivots if pivot])
        self.misfit = self._slopes.explained()

    def rejects_its_theta(self) -> bool:
        """Whether fitting θ to these samples alone would explain far more of their scatter than chance."""
        if not self.rank or self.own_dof < 2:
            return False
        return not self._explained_by_chance(self.misfit / self.divisor, self.rank, self.dof)

    def better_coef(self) -> Array:
        """One step towards the samples' own fit."""
        return self.coef + self._slopes.solution()

    def weigh_like_fleet(self, noise: Array, share: float) -> None:
        """Move a ``share`` of the way to the fleet's weighting of the channels.

        Where nodes' curves really differ, a node's own covariance would carry its differences in one channel into the
        coefficients of another.
        """
        root = self.factor.root / math.sqrt(self.divisor)
        level = float(np.mean(row_squares(root / column(noise))))
        self._whiten(np.dot(gram_factor(root * math.sqrt(1 - share), noise * math.sqrt(level * share)).inverse, root))

    def finish(self) -> None:
        """Let go of the samples."""
        del self._x, self.errors, self._slopes

    def drift(self, dropped: Array) -> "Array | None":
        """How much less sure the mean is because of the dropped residuals (p, h); None if no less.

        Outliers that lie close by and on one side are the visible end of a drift, and as much again is taken to hide
        among the kept samples. The mean is then no surer than twice the shift that dropping them made.
        """
        h, noise = dropped.shape[1], np.array(self.noise, dtype=dropped.dtype)
        dropped = dropped - column(self.offset)
        unbroken = largest(abs(dropped), 1, np.min) < noise * DRIFT_START  # a gap makes it a jump, which trims cleanly
        if not count(unbroken):
            return None
        dropped = dropped * (abs(dropped) < column(noise * DRIFT))
        total = row_means(dropped) * h
        drift = np.sqrt(np.maximum(total * total - row_squares(dropped) * 4, 0.0)) * unbroken * (2 / (self.size + h))
        return drift if float(np.max(drift)) > 0 else None
