"""The terms of a whole fleet side by side, as equations for one θ."""

import math

from .arrays import Array, column, median, np, row_squares
from .linalg import Factor, least_squares
from .term import Layout, Term

LARGEST_RESIDUAL = 1e15


class Stack:
    """K terms, moved to a common ``origin`` for θ and allowing for noise that is correlated in time.

    ``within`` is (K·d, d+1) and ``mean`` is (K·p, d+1), both [regressors | residual at the origin]. The within
    equations of all nodes are scaled to one size, with ``slope_variance`` (K,) as their noise, so that a node's
    confidence is a single number that can be bounded. ``root`` (K, p·p) and ``mean_variance`` (K, p) describe the noise
    of the means. ``rank`` (K,) and ``present`` (K, p) count the equations that carry information.
    ``inflation`` (K, p + 1) is what correlation in time has multiplied the variances by.
    """

    def __init__(self, terms: "list[Term]", layout: Layout) -> None:
        K, p, d = len(terms), layout.p, layout.d
        self.terms, self.layout, self.K, self.p, self.d = terms, layout, K, p, d
        self._data = np.concatenate(tuple([term.data for term in terms])).reshape((K, layout.size))
        self.dtype = self._data.dtype
        points = self.part(layout.point)
        self.origin = np.sort(points, axis=0)[(K - 1) // 2, :].flatten()
        self.present = np.array(self.part(layout.run) > 0, dtype=self.dtype)

        of_mean, of_slopes = self._memory()
        self.inflation = np.concatenate(tuple([column(of_mean)] * p + [column(of_slopes)]), axis=1)
        self.root = self.part(layout.root) * column(np.sqrt(of_mean))
        self.mean_variance = row_squares(self.root.reshape((K * p, p))).reshape((K, p))
        self.mean = self._moved(self.part(layout.mean), points - self.origin, p)
        self.mean = self.mean * column(self.present.flatten())

        within = self.part(layout.within)
        confidence, self.rank, self._information = self._confidence(within)
        self.within = self._moved(within / column(np.sqrt(confidence)), points - self.origin, d)
        self.slope_variance = of_slopes / confidence

    def part(self, span: "tuple[int, int]") -> Array:
        """One part of the Layout for every node, as (K, size)."""
        return self._data[:, span[0] : span[1]].copy()

    def vector(self, values: list) -> Array:
        """The values as an array of the terms' precision."""
        return np.array(values, dtype=self.dtype)

    def _memory(self) -> "tuple[Array, Array]":
        """The factors by which AR(1) noise inflates the variance of each node's mean and slopes.

        A short window measures its correlation poorly, so a node takes the fleet's unless its own is clearly higher.
        """
        memory = self.part(self.layout.memory).tolist()
        shared = max(median([rho for rho, _ in memory]), 0.0)
        of_mean, of_slopes = [], []
        for term, (rho, smooth) in zip(self.terms, memory):
            rho = max(shared, rho - 2 / math.sqrt(term.kept))
            of_mean.append(_inflation(rho, term.kept))
            of_slopes.append(_inflation(rho * max(smooth, 0.0), term.kept))
        return self.vector(of_mean), self.vector(of_slopes)

    def _confidence(self, within: Array) -> "tuple[Array, Array, Array]":
        """Each node's information about the slopes over the median node's, its equations, and that median."""
        K, d = self.K, self.d
        squares = within * within
        information = squares[:, :d]
        for i in range(1, d):
            information = information + squares[:, i * (d + 1) : i * (d + 1) + d]
        typical = [median([x for x in values if x > 0] or [0.0]) for values in information.transpose().tolist()]
        ones = np.ones(d, dtype=self.dtype)
        seen = np.dot(np.array(information > 0, dtype=self.dtype), ones)
        ratio = np.dot(np.clip(information / self.vector([x or 1.0 for x in typical]), 0.0, 1e30), ones) / np.maximum(
            seen, 1.0
        )
        equations = np.array(row_squares(within.reshape((K * d, d + 1))) > 0, dtype=self.dtype)
        return np.maximum(ratio, 1e-30) + (seen == 0), np.dot(equations.reshape((K, d)), ones), self.vector(typical)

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
        ratios = np.clip(np.max(ratios, axis=1).reshape((K, p)) * self.present, 0.0, 1e12)
        return np.max(ratios * ratios, axis=1)

    def _moved(self, flat: Array, shift: Array, each: int) -> Array:
        K, d = self.K, self.d
        rows = flat.reshape((K * each, d + 1))
        shifts = np.concatenate(tuple([shift] * each), axis=1).reshape((K * each, d))
        moved = rows[:, d] + np.dot(rows[:, :d] * shifts, np.ones(d, dtype=self.dtype))
        rows[:, d] = np.clip(moved, -LARGEST_RESIDUAL, LARGEST_RESIDUAL)
        return rows

    def weighted_within(self, weights: Array) -> Array:
        """The within equations with each node's multiplied by the square root of its weight."""
        K, d = self.K, self.d
        return (self.within.reshape((K, d * (d + 1))) * column(np.sqrt(weights))).reshape((K * d, d + 1))

    def solve(self, within: Array, mean: Array) -> "tuple[Array, Factor]":
        """θ − origin from weighted equations, and the factor of its information matrix."""
        rows = np.clip(np.concatenate((within, mean)), -LARGEST_RESIDUAL, LARGEST_RESIDUAL)
        return least_squares(rows[:, : self.d].transpose().copy(), rows[:, self.d].flatten())

    def residuals(self, rows: Array, step: Array) -> Array:
        """The residuals of equations at θ = origin + step, as one row per node."""
        values = rows[:, self.d] - np.dot(rows[:, : self.d], step)
        return np.clip(values, -LARGEST_RESIDUAL, LARGEST_RESIDUAL).reshape((self.K, rows.shape[0] // self.K))

    def uncertainty(self, rows: Array, factor: Factor) -> Array:
        """The variance of each equation's fitted value, as one row per node."""
        white = np.clip(np.dot(rows[:, : self.d], factor.inverse.transpose()), -LARGEST_RESIDUAL, LARGEST_RESIDUAL)
        return row_squares(white).reshape((self.K, rows.shape[0] // self.K))

    def totals(self, per_node: Array) -> Array:
        """The sum of each node's row."""
        return np.dot(per_node, np.ones(per_node.shape[1], dtype=self.dtype))


def _inflation(rho: float, n: int) -> float:
    """The variance of a mean of n AR(1) samples, over what their scatter would suggest if they were independent."""
    factor = min((1 + rho) / max(1 - rho, 1e-6), max(n / 3, 1.0))
    return factor * (n - 1) / (n - factor) * (1 + 2 * (factor - 1) / n) if factor > 1 else 1.0
