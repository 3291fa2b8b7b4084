"""Small Cholesky factorisations and solves whose results do not depend on units.

ulab compares pivots with absolute thresholds, so every matrix is scaled to a unit diagonal before it is factorised.
"""

import math

from .arrays import Array, column, column_squares, epsilon, np, row_squares

SMALL_PIVOT = 0.05


class Factor:
    """A lower triangular ``root`` with ``root root' = A``, and its ``inverse``.

    ``pivots[i]`` is the share of variable i's size that the variables before it do not explain: 1 if it is
    independent of them, near 0 if it is a combination of them.
    """

    def __init__(self, root: Array, inverse: Array, size: Array) -> None:
        self.root = root * column(size)
        self.inverse = inverse / size
        self.pivots: list[float] = np.diag(root).tolist()

    def log_det(self) -> float:
        """log det A."""
        return 2 * sum([math.log(x) for x in np.diag(self.root).tolist()])

    def solve(self, b: Array) -> Array:
        """The vector x with A x = b."""
        return np.dot(np.dot(self.inverse, b), self.inverse)

    def entanglement(self) -> "list[float]":
        """For each variable, the factor by which the others inflate its standard error."""
        return np.sqrt(column_squares(self.inverse * np.sqrt(row_squares(self.root)))).tolist()

    def covariance(self) -> Array:
        """The inverse of A."""
        return np.dot(self.inverse.transpose(), self.inverse)


def _unit_root(a: Array, shift: float) -> "tuple[Array, Array]":
    root = np.linalg.cholesky((a + a.transpose()) * 0.5 + np.eye(a.shape[0], dtype=a.dtype) * shift)
    return root, np.linalg.inv(root)


def _sizes(a: Array) -> Array:
    squares = np.diag(a)
    return np.sqrt(squares + (squares == 0))


def cholesky(a: Array) -> "Factor | None":
    """Factorise a symmetric matrix; None if it is not finite and positive definite to working precision."""
    if not all([0 < x < math.inf for x in np.diag(a).tolist()]):
        return None
    size = _sizes(a)
    try:
        root, inverse = _unit_root(a / size / column(size), 0.0)
    except ValueError:
        return None
    factor = Factor(root, inverse, size)
    return factor if all([x * x > epsilon(a) for x in factor.pivots]) else None


def gram_factor(x: Array, ridge: "Array | None" = None) -> Factor:
    """Factorise ``x x' + diag(ridge²)`` for a finite x of shape (variables, observations). It never fails.

    Forming ``x x'`` loses half the digits, which float32 cannot spare. So when a pivot is small, the rows are whitened
    by the first factor and factorised again (shifted CholeskyQR2). Pivots are then good down to about 1e-5 in float32.
    A variable that the others explain exactly gets a pivot of that size.
    """
    if ridge is not None:
        x = np.concatenate((x, np.diag(ridge)), axis=1)
    gram = np.dot(x, x.transpose())
    size = _sizes(gram)
    shift = max(epsilon(x) * 4 * (x.shape[0] + 4), 1e-11)
    root, inverse = _shifted_root(gram / size / column(size), shift)
    if min(np.diag(root).tolist()) < SMALL_PIVOT:
        white = np.dot(inverse / size, x)
        second, undo = _shifted_root(np.dot(white, white.transpose()), shift)
        root, inverse = np.dot(root, second), np.dot(undo, inverse)
    return Factor(root, inverse, size)


def _shifted_root(a: Array, shift: float) -> "tuple[Array, Array]":
    while True:
        try:
            return _unit_root(a, shift)
        except ValueError:
            if shift > 1:
                raise
            shift *= 10


def _basis(x: Array, factor: Factor) -> Array:
    """Orthonormal rows that span those of x, with zeros in place of one that adds only rounding error."""
    basis = np.dot(factor.inverse, x)
    return basis * column(row_squares(basis) > 0.5)


def least_squares(x: Array, b: Array) -> "tuple[Array, Factor]":
    """The t that minimises ``|b - t x|`` for x of shape (coefficients, observations), and the factor of ``x x'``."""
    factor = gram_factor(x)
    if min(factor.pivots) >= SMALL_PIVOT:
        return factor.solve(np.dot(x, b)), factor
    return np.dot(np.dot(_basis(x, factor), b), factor.inverse), factor


def reduce_rows(x: Array, b: Array) -> Array:
    """Shrink the problem ``|b - t x|`` to d equations ``[U | z]``, with U upper triangular and ``U'U = x x'``.

    A direction that x does not determine leaves a row of zeros.
    """
    basis = _basis(x, gram_factor(x))
    rows = np.concatenate((np.dot(basis, x.transpose()), column(np.dot(basis, b))), axis=1)
    for i in range(1, x.shape[0]):
        rows[i, :i] = 0
    return rows
