"""The terms of a whole fleet side by side, as equations for one θ."""

import math

from .arrays import WORKSPACE, Array, column, column_sums, count, largest, np, row_squares, row_sums
from .linalg import Factor, GramFactor
from .term import Layout, Term

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

LARGEST_RESIDUAL = 1e15


class Stack:
    """K terms, moved to a common ``origin`` for θ and allowing for noise that is correlated in time.

    Equations are rows of [regressors | residual at the origin], and ``mean`` (K·p, d+1) has those of the means.
    The within equations of all nodes are scaled to one size, with ``slope_variance`` (K,) as their noise, so that a
    node's confidence is a single number that can be bounded. ``root`` (K, p·p) and ``mean_variance`` (K, p) describe
    the noise of the means. ``rank`` (K,) and ``present`` (K, p) count the equations that carry information.
    ``inflation`` (K, p + 1) is what correlation in time has multiplied the variances by.
    """

    def __init__(self, terms: "list[Term]", layout: Layout) -> None:
        K, p, d = len(terms), layout.p, layout.d
        self.terms, self.layout, self.K, self.p, self.d = terms, layout, K, p, d
        self.dtype = terms[0].data.dtype
        self._evidence = _gather(terms, (layout.root[0], layout.size))
        self.present = np.array(self.part(layout.run) > 0, dtype=self.dtype)
        of_mean, of_slopes = self._memory()
        self.inflation = np.concatenate(tuple([column(of_mean)] * p + [column(of_slopes)]), axis=1)
        self.root = self.part(layout.root) * column(np.sqrt(of_mean))
        self.mean_variance = row_squares(self.root.reshape((K * p, p))).reshape((K, p))

        shift = _gather(terms, layout.point)
        self.origin = np.sort(shift, axis=0)[(K - 1) // 2, :].flatten()
        shift -= self.origin
        self.mean = _moved(_gather(terms, layout.mean), shift)
        self.mean *= column(self.present.flatten())

        size = max(WORKSPACE // (d * (d + 1)), 1)
        self._groups = [(k, min(k + size, K)) for k in range(0, K, size)]
        self._within = [_gather(terms[start:end], layout.within) for start, end in self._groups]
        confidence, self.rank, self._information = self._confidence()
        for (start, end), flat in zip(self._groups, self._within):
            flat /= column(np.sqrt(confidence[start:end]))
            _moved(flat, shift[start:end, :])
        self.slope_variance = of_slopes / confidence

    def part(self, span: "tuple[int, int]") -> Array:
        """One part of the Layout from ``root`` on, for every node, as (K, size)."""
        first = self.layout.root[0]
        return self._evidence[:, span[0] - first : span[1] - first].copy()

    def vector(self, values: list) -> Array:
        """The values as an array of the terms' precision."""
        return np.array(values, dtype=self.dtype)

    def _memory(self) -> "tuple[Array, Array]":
        """The factors by which AR(1) noise inflates the variance of each node's mean and slopes.

        A short window measures its correlation poorly, so a node takes the fleet's unless its own is clearly higher.
        """
        memory, kept = self.part(self.layout.memory), self.vector([term.kept for term in self.terms])
        rho = np.maximum(memory[:, 0] - 2 / np.sqrt(kept), max(float(np.median(memory[:, 0])), 0.0))
        return _inflation(rho, kept), _inflation(rho * np.maximum(memory[:, 1], 0.0), kept)

    def _confidence(self) -> "tuple[Array, Array, Array]":
        """Each node's information about the slopes over the median node's, its equations, and that median."""
        K, d = self.K, self.d
        information = np.zeros((K, d), dtype=self.dtype)
        for (start, end), flat in zip(self._groups, self._within):
            squares = flat * flat
            total = squares[:, :d]
            for i in range(d + 1, d * (d + 1), d + 1):
                total = total + squares[:, i : i + d]
            information[start:end, :] = total
        typical = quantiles(information, information > 0, 0.5, 0.0)
        seen = row_sums(np.array(information > 0, dtype=self.dtype))
        ratio = row_sums(np.clip(information / (typical + (typical == 0)), 0.0, 1e30)) / np.maximum(seen, 1.0)
        pivots = np.concatenate(tuple([flat[:, :: d + 2] for flat in self._within]))
        return np.maximum(ratio, 1e-30) + (seen == 0), row_sums(np.array(pivots != 0, dtype=self.dtype)), typical

    def remoteness(self, typical_variance: Array) -> Array:
        """How far each node's mean regressors lie from the others', squared, in units of how far they usually range.

        A node with regressors of its own decides θ as surely as one that claims to have no noise.
        """
        K, p, d = self.K, self.p, self.d
        means = self.mean[:, :d].copy().reshape((K, p * d))
        middle = np.sort(means, axis=0)[K // 2, :]
        distance = abs(means - middle)
        inside = np.sqrt(np.dot(column(typical_variance), self._information.reshape((1, d)))).flatten()
        usual = np.sort(distance, axis=0)[(2 * K - 1) // 3, :] + inside
        usual = usual + abs(middle) * (usual == 0)
        ratios = (distance * (usual > 0) / (usual + (usual == 0))).reshape((K * p, d))
        ratios = np.clip(largest(ratios, 1).reshape((K, p)) * self.present, 0.0, 1e12)
        return largest(ratios * ratios, 1)

    def decorrelate(self, limit: Array) -> None:
        """Take the means of nodes that are noisier than ``limit`` (p,) as uncorrelated between channels.

        Such a node passes any test of one channel, and could still claim that a combination of them is exact.
        """
        loud = largest(self.mean_variance * self.present / limit, 1) > 1
        if self.p > 1 and count(loud):
            for k in range(self.K):
                if loud[k]:
                    self.root[k, :] = np.diag(np.sqrt(self.mean_variance[k, :])).flatten()

    def solve(self, weights: Array, mean: Array) -> "tuple[Array, Factor]":
        """θ − origin and the factor of its information, from the slopes' weights (K,) and weighted mean equations."""
        roots = column(np.sqrt(weights))

        def blocks() -> "Iterator[Array]":
            yield _block(mean)
            for (start, end), flat in zip(self._groups, self._within):
                yield _block(_rows(flat * roots[start:end, :], self.d))

        factor = GramFactor(blocks, True)
        return factor.solution(), factor

    def shape_misfit(self, step: Array) -> Array:
        """Each node's sum of squares in its within equations, at θ = origin + step."""
        d = self.d
        return np.concatenate(tuple([row_squares(residuals(_rows(flat, d), step, d)) for flat in self._within]))

    def shape_uncertainty(self, factor: Factor) -> Array:
        """How much of ``shape_misfit`` the error of θ is expected to make."""
        d = self.d
        return np.concatenate(tuple([row_sums(uncertainty(_rows(flat, d), factor, d)) for flat in self._within]))


def _gather(terms: "list[Term]", span: "tuple[int, int]") -> Array:
    start, end = span
    return np.concatenate(tuple([term.data[start:end] for term in terms])).reshape((len(terms), end - start))


def _rows(flat: Array, d: int) -> Array:
    return flat.reshape((flat.size // (d + 1), d + 1))


def _block(rows: Array) -> Array:
    """Weighted equations as GramFactor takes them. Looking costs a board less than the two copies of a clip."""
    return (rows if max(np.max(rows), -np.min(rows)) < LARGEST_RESIDUAL else bounded(rows)).transpose()


def _moved(flat: Array, shift: Array) -> Array:
    """Make each node's residuals refer to the origin, in place, and return the equations one to a row."""
    d = shift.shape[1]
    rows = _rows(flat, d)
    shifts = np.concatenate(tuple([shift] * (flat.shape[1] // (d + 1))), axis=1).reshape((len(rows), d))
    rows[:, d] = bounded(rows[:, d] + row_sums(rows[:, :d] * shifts))
    return rows


def residuals(rows: Array, step: Array, each: int) -> Array:
    """The residuals of equations at θ = origin + step, with ``each`` node's in a row."""
    d = len(step)
    return bounded(rows[:, d] - np.dot(rows[:, :d], step)).reshape((len(rows) // each, each))


def uncertainty(rows: Array, factor: Factor, each: int) -> Array:
    """The variance of each equation's fitted value, laid out as ``residuals``."""
    white = np.dot(rows[:, : rows.shape[1] - 1], factor.inverse.transpose())
    return row_squares(bounded(white)).reshape((len(rows) // each, each))


def bounded(x: Array) -> Array:
    """The values, held within a range whose squares can be summed in float32."""
    return np.clip(x, -LARGEST_RESIDUAL, LARGEST_RESIDUAL)


def _inflation(rho: Array, n: Array) -> Array:
    """The variance of a mean of n AR(1) samples, over what their scatter would suggest if they were independent."""
    n = np.maximum(n, 3.0)
    factor = np.minimum((rho + 1) / np.maximum(1 - rho, 1e-6), n / 3)
    return factor * (n - 1) / (n - factor) * ((factor - 1) * 2 / n + 1)


def quantiles(values: Array, counted: Array, share: float, default: float) -> Array:
    """For each column, a quantile of the entries that are ``counted``."""
    counted = np.array(counted, dtype=values.dtype)
    ordered = np.sort(values * counted + (1 - counted) * 1e38, axis=0)
    sizes = enumerate(column_sums(counted).tolist())
    found = [float(ordered[math.ceil(share * (size - 1)), j]) if size else default for j, size in sizes]
    return np.array(found, dtype=values.dtype)
