"""A table of samples: ((d+1)·p, n) with nothing missing. Row j·p + c is regressor j of channel c, and y is last."""

from ..arrays import TINY, Array, epsilon, np
from .resolution import resolution


def split(table: Array, p: int) -> "tuple[Array, Array]":
    """The regressors (d·p, n) and the readings (p, n)."""
    return table[: len(table) - p, :], table[len(table) - p :, :]


def residuals(table: Array, coef: Array) -> Array:
    """y − Hθ, as (p, n)."""
    p, n = len(table) // (len(coef) + 1), table.shape[1]
    H, y = split(table, p)
    return y - np.dot(coef, H.reshape((len(coef), p * n))).reshape((p, n))


def floors(y: Array) -> Array:
    """The least noise to believe of each row of readings: half its resolution, and the rounding of its floats."""
    rows = [y[c, :] for c in range(len(y))]
    return np.array([resolution(row) / 2 + _rounding(row) for row in rows], dtype=y.dtype)


def _rounding(readings: Array) -> float:
    return 16 * epsilon(readings) * abs(float(np.median(readings))) + TINY
