"""Choosing a node's outliers by description length.

The code has two parts. Kept residuals are Gaussian with unknown mean and covariance, coded by their marginal
likelihood. Each dropped one costs a Cauchy code in robustly scaled units, and the choice of which to
drop costs log C(n, h). The search grows a clean core outwards by Mahalanobis distance and keeps the shortest code met.
"""

import math

from .arrays import Array, column, column_squares, count, np, row_means
from .linalg import gram_factor

DROP_COST = 2.0  # nats, for a sample just outside the bulk; it keeps the code from shaving honest tails
SMOOTH_COST = 4.5  # the most that is added for a sample that follows from its neighbours in time
PLAIN = 6.0  # robust standard deviations past which those two costs fade
HOPELESS = 25.0  # nats by which the nearest dropped sample must lose before the search gives up on the rest
LARGE = 200
FAR = 1e7
NEAR_FLEET = 10.0


class _Problem:
    """Residuals about their median in robust units, ``x`` (p, n), and what it costs to drop each.

    The search starts from a ``core`` of half the samples, or fewer when most are far beyond the fleet's noise and
    enough are not. A core too small for a covariance ``borrows`` samples' worth of the unit matrix.
    """

    def __init__(self, residuals: Array, floor: Array, fleet_noise: "Array | None", spent: float, timed: bool) -> None:
        p, n = residuals.shape
        ordered = np.sort(residuals, axis=1)
        x = residuals - column((ordered[:, n // 2] + ordered[:, (n - 1) // 2]) * 0.5)
        core = min(max(int(n + spent) // 2 + 1, p + 3 + int(spent)), (3 * n + 1) // 4)
        if fleet_noise is not None:
            near = count(column_squares(_clipped(x, np.maximum(fleet_noise, floor))) < NEAR_FLEET**2 * p)
            if max(n / 5, 4 + spent) <= near < core:
                core = near
        scale = np.sort(abs(x), axis=1)[:, min(core - 1, int(n + spent) // 2)] * 1.4826
        if fleet_noise is not None and n < 10:
            scale = np.maximum(scale, fleet_noise)
        scale = np.maximum(scale, floor)
        self.x, self.floor, self.core, self.spent = _clipped(x, scale), floor / scale, core, spent
        self.borrows = max(0.0, p + 4 + spent - core)
        self.norms = column_squares(self.x)
        caution = self._smoothness() + DROP_COST if timed and n >= 10 else DROP_COST
        self.dropping = self._cauchy() + np.minimum(PLAIN**2 * p / (self.norms + 1), 1.0) * caution

    def _cauchy(self) -> Array:
        """The shorter of two Cauchy codes: one on the scale of the noise, and one on that of the far samples."""
        p = self.x.shape[0]
        half = (p + 1) / 2
        length = np.log(self.norms + 1) * half
        far = self.norms > PLAIN**2 * p
        if count(far) > 1:
            size = float(np.sort(np.compress(far, self.norms))[count(far) // 2]) / p
            length = np.minimum(length, np.log(self.norms / size + 1) * half + (p * math.log(size) / 2 + 0.7))
        return length + (half * math.log(math.pi) - math.lgamma(half))

    def _smoothness(self) -> Array:
        """Smooth residuals are weather that the model misses.

        A stretch of them is one event, and the code would otherwise count its saving once for every sample.
        """
        x, norms = self.x, self.norms
        n = len(norms)
        jumps = column_squares(x[:, 1:] - x[:, :-1])
        ratio = float(np.median(norms)) / max(float(np.median(jumps)), 1e-9)
        nearest = np.minimum(np.concatenate((jumps[:1], jumps)), np.concatenate((jumps, jumps[n - 2 :])))
        cost = SMOOTH_COST * min(math.log(max(ratio, 1.0)) / 3, 1.0)
        return np.array(nearest < norms * 0.5 + 1, dtype=x.dtype) * cost


def _clipped(x: Array, scale: Array) -> Array:
    return np.clip(x / column(scale), -FAR, FAR)


class _Code:
    """The description that keeps the samples in ``kept``: its ``length``, and every sample's ``distance``."""

    def __init__(self, problem: _Problem, kept: Array) -> None:
        x = problem.x
        p, n = x.shape
        inside = np.compress(kept, x, axis=1)
        m = inside.shape[1]
        mean = column(row_means(inside))
        factor = gram_factor(inside - mean, np.sqrt(problem.floor * problem.floor * m + problem.borrows))
        dof, log_det = m - 1 - problem.spent + problem.borrows, factor.log_det()
        self.kept, self.size, self.dof = kept, m, dof
        self.distance = column_squares(np.dot(factor.inverse, x - mean))
        self.length = (
            (m * p * math.log(math.pi) + dof * log_det + p * (1 + problem.spent) * math.log(m)) / 2
            - sum([math.lgamma((dof - i) / 2) for i in range(p)])
            - math.lgamma(m + 1)
            - math.lgamma(n - m + 1)
            + float(np.dot(problem.dropping, np.array(kept == 0, dtype=x.dtype)))
        )
        self._problem, self._log_det = problem, log_det

    def cost_to_keep(self) -> Array:
        """For each dropped sample, how much the code would grow if it alone were kept. It is -FAR for a kept one."""
        (p, n), m, dof = self._problem.x.shape, self.size, self.dof
        fixed = (p * math.log(math.pi) + self._log_det) / 2 - math.log((m + 1) / (n - m))
        fixed += math.lgamma((dof + 1 - p) / 2) - math.lgamma((dof + 1) / 2)
        cost = np.log(self.distance * (m / (m + 1)) + 1) * ((dof + 1) / 2) + fixed - self._problem.dropping
        cost[self.kept] = -FAR
        return cost


def _smallest(values: Array, size: int) -> Array:
    return values <= float(np.sort(values)[size - 1])


def trim(
    residuals: Array, floor: Array, fleet_noise: "Array | None" = None, spent: float = 0.0, timed: bool = False
) -> Array:
    """Which samples to keep, as a Boolean vector.

    ``residuals`` is (p, n). ``floor`` (p,) is the smallest believable noise of each channel, and ``fleet_noise`` the
    noise of a typical node. ``spent`` is the degrees of freedom per channel that fitting θ took from these samples.
    ``timed`` says that they are in order of time.
    """
    p, n = residuals.shape
    if n < 2.5 + 2 * spent + (fleet_noise is None):
        return np.ones(n) > 0
    problem = _Problem(residuals, floor, fleet_noise, spent, timed)
    kept = problem.norms < p + 3 * math.sqrt(2 * p)  # many samples measure their scale well enough for this
    if n < LARGE or problem.core <= n // 2 or count(kept) < problem.core:
        kept = _smallest(problem.norms, problem.core)
    code = _Code(problem, kept)
    for _ in range(2 if p > 1 and n < LARGE else 0):  # concentration steps (the paper's Theorem 1)
        kept = _smallest(code.distance, problem.core)
        if count(kept != code.kept) * 50 <= n:
            break
        code = _Code(problem, kept)

    best = code
    while code.size < n:
        cost = code.cost_to_keep()
        kept = cost < 0
        if count(kept) == code.size:
            reachable = count(cost < HOPELESS) - code.size
            if reachable == 0:
                break
            kept = _smallest(cost, code.size + (reachable + 3) // 4)
        elif code is best and (count(kept) - code.size) * 50 < n and count(cost < HOPELESS) == count(kept):
            return kept  # a few more belong, and nothing else comes close
        code = _Code(problem, kept)
        if code.length < best.length:
            best = code
        elif code.length > best.length + 4 * HOPELESS and n >= LARGE:
            break
    return best.kept
