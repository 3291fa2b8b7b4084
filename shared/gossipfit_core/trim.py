"""Choosing a node's outliers by description length.

The code has two parts. Kept residuals are Gaussian with unknown mean and covariance, coded by their marginal
likelihood. Each dropped one costs a Cauchy code in robustly scaled units and DROP_COST, and the choice of which to
drop costs log C(n, h). The search grows a clean core outwards by Mahalanobis distance and keeps the shortest code met.
"""

import math

from .arrays import Array, column, column_squares, count, np, row_means
from .linalg import gram_factor

DROP_COST = 2.0
SMOOTH = 1.5
FEWEST_SAMPLES = 4
HOPELESS = 25.0  # nats by which the nearest dropped sample must lose before the search gives up on the rest
FAR = 1e7
NEAR_FLEET = 10.0


class _Code:
    """The description of scaled residuals x (p, n) that keeps the samples in ``kept``."""

    def __init__(self, x: Array, kept: Array, floor: Array, dropping: Array) -> None:
        p, n = x.shape
        inside = np.compress(kept, x, axis=1)
        m = inside.shape[1]
        mean = column(row_means(inside))
        borrowed = max(0, p + 2 - m)
        factor = gram_factor(inside - mean, np.sqrt(floor * floor * m + borrowed))
        dof, log_det = m - 1 + borrowed, factor.log_det()
        self.kept, self.size, self.dof = kept, m, dof
        self.distance = column_squares(np.dot(factor.inverse, x - mean))
        self.length = (
            (m - 1) * (p * math.log(math.pi)) / 2
            + (dof * log_det + p * math.log(m)) / 2
            - sum([math.lgamma((dof - i) / 2) for i in range(p)])
            - math.lgamma(m + 1)
            - math.lgamma(n - m + 1)
            + float(np.dot(dropping, (kept == 0) * np.ones(n, dtype=x.dtype)))
        )
        self._admission = (p * math.log(math.pi) + log_det) / 2 + math.lgamma((dof + 1 - p) / 2)
        self._admission -= math.lgamma((dof + 1) / 2) + math.log((m + 1) / max(n - m, 1))
        self._dropping = dropping

    def cost_to_keep(self) -> Array:
        """For each dropped sample, how much the code would grow if it alone were kept."""
        shrunk = self.distance * (self.size / (self.size + 1))
        return np.log(shrunk + 1) * ((self.dof + 1) / 2) + self._admission - self._dropping


def _smallest(values: Array, size: int) -> Array:
    return values <= float(np.sort(values)[size - 1])


def _scaled(residuals: Array, floor: Array, fleet_noise: "Array | None") -> "tuple[Array, Array, int]":
    """Residuals about their median in robust units, those units, and the size of the core to start from.

    The core is half the samples, or fewer when most are far beyond the fleet's noise and enough are not.
    """
    p, n = residuals.shape
    ordered = np.sort(residuals, axis=1)
    x = residuals - column((ordered[:, n // 2] + ordered[:, (n - 1) // 2]) * 0.5)
    core = min(max(n // 2 + 1, p + 3), (3 * n + 3) // 4)
    if fleet_noise is not None:
        scaled = np.clip(x / column(np.maximum(fleet_noise, floor)), -FAR, FAR)
        near = count(column_squares(scaled) < NEAR_FLEET**2 * p)
        if max(n / 5, FEWEST_SAMPLES) <= near < core:
            core = near
    scale = np.maximum(np.sort(abs(x), axis=1)[:, min(core - 1, n // 2)] * 1.4826, floor)
    return np.clip(x / column(scale), -FAR, FAR), scale, core


def _smooth_cost(x: Array, norms: Array) -> Array:
    """The extra cost of dropping a sample that follows from its neighbours in time.

    Smooth residuals are weather that the model misses. A stretch of them is one event, not many, and the code would
    otherwise count its saving once for every sample.
    """
    n = len(norms)
    jumps = column_squares(x[:, 1:] - x[:, :-1])
    typical = float(np.sort(jumps)[n // 2]) / 2
    extra = min(math.log(max(float(np.sort(norms)[n // 2]) / max(typical, 1e-9) / 2, 1.0)) * SMOOTH, 3 * SMOOTH)
    nearest = np.minimum(np.concatenate((jumps[:1], jumps)), np.concatenate((jumps, jumps[n - 2 :])))
    return np.array(nearest < norms * 0.5 + 1, dtype=x.dtype) * extra


def trim(residuals: Array, floor: Array, fleet_noise: "Array | None" = None, timed: bool = False) -> Array:
    """Which samples to keep, as a Boolean vector.

    ``residuals`` is (p, n). ``floor`` (p,) is the smallest believable noise of each channel, and ``fleet_noise`` the
    noise of a typical node. ``timed`` says that the samples are in order of time.
    """
    p, n = residuals.shape
    if n < FEWEST_SAMPLES:
        return np.ones(n) > 0
    x, scale, core = _scaled(residuals, floor, fleet_noise)
    floor = floor / scale
    norms = column_squares(x)
    half = (p + 1) / 2
    dropping = np.log(norms + 1) * half + (half * math.log(math.pi) - math.lgamma(half) + DROP_COST)
    if timed and n >= 10:
        dropping = dropping + _smooth_cost(x, norms)

    code = _Code(x, _smallest(norms, core), floor, dropping)
    for _ in range(2 if p > 1 else 0):  # concentration steps (the paper's Theorem 1)
        kept = _smallest(code.distance, core)
        if count(kept != code.kept) * 50 <= n:
            break
        code = _Code(x, kept, floor, dropping)

    best = code
    while code.size < n:
        cost = code.cost_to_keep() * (code.kept == 0) - code.kept * np.ones(n, dtype=x.dtype) * FAR
        if count(cost < 0) > code.size:
            kept = cost < 0
        else:
            reachable = count(cost < HOPELESS) - code.size
            if reachable == 0:
                break
            kept = _smallest(cost, code.size + (reachable + 3) // 4)
        code = _Code(x, kept, floor, dropping)
        if code.length < best.length:
            best = code
    return best.kept
