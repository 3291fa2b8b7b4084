"""The summaries of a whole fleet side by side, as equations for one θ (6), and their weighted solution.

Each node has p + 1 parts: its mean residual in each channel, and the shape of its curve.
"""

import math
from collections import namedtuple

from ..arrays import HUGE, Array, column, column_sums, np, ones_for, row_squares, row_sums
from ..linalg import GramCholesky, pieces
from .summary import Summary, spans

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

Stack = namedtuple(
    "Stack",
    (
        "origin",  # (d,) the θ at which the equations' residuals are taken
        "within",  # (K·d, d+1) rows of [regressors | residual], scaled so that every node's are of one size
        "means",  # (K·p, d+1)
        "root",  # (K, p·p) the factor of each mean's covariance
        "variance",  # (K, p+1) of each part's equations, so a node's confidence is a number that can be bounded
        "sizes",  # (K, p+1) how many equations of each part carry information
        "inflation",  # what correlation in time has multiplied the variance of a mean by
        "noise",  # (K, p·p) and the rest as in each Summary
        "swing",  # (K, p)
        "step",  # (K, p)
        "kept",
        "dof",
    ),
)

Solution = namedtuple(
    "Solution",
    (
        "step",  # (d,) θ − origin
        "factor",  # of its information
        "squares",  # (K, p+1) each part's sum of squared residuals
        "unsure",  # (K, p+1) and the share of that which the error of θ is expected to make
    ),
)


def medians(values: Array, counted: Array, default: float = 0.0) -> Array:
    """For each column, the upper median of the entries that are ``counted``."""
    counted = np.array(counted, dtype=values.dtype)
    ordered = np.sort(values * counted + (1 - counted) * 1e38, axis=0)
    sizes = enumerate(column_sums(counted).tolist())
    return np.array([float(ordered[int(size) // 2, j]) if size else default for j, size in sizes], dtype=values.dtype)


def stacked(summaries: "list[Summary]", p: int, d: int) -> Stack:
    """The equations of K summaries of p channels and d coefficients. The list is emptied, to spare a board's heap."""
    K, kept, dof = len(summaries), [s.kept for s in summaries], [s.dof for s in summaries]
    points, within, mean, root, noise, swing, step, memory = _parts(summaries, spans(p, d))
    summaries.clear()
    origin = np.sort(points, axis=0)[(K - 1) // 2, :].flatten()
    present = row_sums(abs(mean.reshape((K * p, d + 1)))).reshape((K, p)) > 0
    rank = row_sums(np.array(within[:, :: d + 2] != 0, dtype=mean.dtype))
    confidence = _confidence(within, d)
    within /= column(np.sqrt(confidence))

    # One short window measures its correlation in time poorly, so every node takes the fleet's.
    residual, regressor = [max(x, 0.0) for x in np.median(memory, axis=0).tolist()]
    size = max(kept)
    inflation = _inflation(residual, size)
    root = root * math.sqrt(inflation)
    of_slopes = column(_inflation(residual * regressor, size) / confidence)
    variance = np.concatenate((row_squares(root.reshape((K * p, p))).reshape((K, p)), of_slopes), axis=1)
    sizes = np.concatenate((np.array(present, dtype=mean.dtype), column(rank)), axis=1)
    shift = points - origin
    within, mean = _moved(within, shift), _moved(mean, shift)
    return Stack(origin, within, mean, root, variance, sizes, inflation, noise, swing, step, kept, dof)


def _parts(summaries: "list[Summary]", bounds: tuple) -> "list[Array]":
    """Each part of the summaries, a node to a row. A board has no room for all of their numbers in one piece."""
    width = len(summaries[0].numbers)
    parts = [np.zeros((len(summaries), b - a), dtype=summaries[0].numbers.dtype) for a, b in bounds]
    for start, end in pieces(len(summaries), width):
        some = [summary.numbers for summary in summaries[start:end]]
        numbers = np.concatenate(tuple(some)).reshape((len(some), width))
        for part, (a, b) in zip(parts, bounds):
            part[start : start + len(some), :] = numbers[:, a:b]
    return parts


def factorised(stack: Stack, weights: Array, mean: "Array | None" = None) -> GramCholesky:
    """The fit with these weights (K, p+1) on the parts. ``mean`` replaces the means' equations by weighted ones."""
    K, p, d = len(weights), weights.shape[1] - 1, len(stack.origin)
    roots = np.sqrt(weights)
    weighted = stack.means * column(roots[:, :p].flatten()) if mean is None else mean
    each_row = column((column(roots[:, p]) * ones_for(roots, d)).flatten())

    def blocks() -> "Iterator[Array]":
        yield np.clip(weighted, -HUGE, HUGE).transpose()
        for a, b in pieces(K * d, d + 1):
            yield np.clip(stack.within[a:b, :] * each_row[a:b, :], -HUGE, HUGE).transpose()

    return GramCholesky(blocks, True)


def misfits(stack: Stack, step: Array) -> Array:
    """(K, p+1): each part's sum of squared residuals, at θ − origin = ``step``."""
    d = len(step)
    errors = [_bounded(rows[:, d] - np.dot(rows[:, :d], step)) for rows in (stack.means, stack.within)]
    return _by_part(stack, errors[0] * errors[0], errors[1] * errors[1])


def solution(stack: Stack, factor: GramCholesky) -> Solution:
    """A fit with its residuals, which cost more than the fit itself."""
    step, whitener, d = factor.solution(), factor.inverse.transpose(), len(stack.origin)
    unsure = []
    for rows in (stack.means, stack.within):
        white = [row_squares(_bounded(np.dot(rows[a:b, :d], whitener))) for a, b in pieces(len(rows), d)]
        unsure.append(np.concatenate(tuple(white)))
    return Solution(step, factor, misfits(stack, step), _by_part(stack, *unsure))


def _by_part(stack: Stack, of_means: Array, of_shapes: Array) -> Array:
    """(K, p+1) sums, from a number for each equation."""
    K = len(stack.sizes)
    shapes = row_sums(of_shapes.reshape((K, len(stack.origin))))
    return np.concatenate((of_means.reshape((K, len(of_means) // K)), column(shapes)), axis=1)


def whitened_means(stack: Stack, scale: Array, offsets: Array, use: Array) -> Array:
    """The used nodes' mean equations, whitened by their covariance times ``scale`` (K,) plus ``diag(offsets)``.

    Gram-Schmidt on the rows of [root | √offsets] runs for all nodes at once and never squares the root.
    """
    K, p, d = len(use), len(offsets), len(stack.origin)
    mean, root = stack.means.reshape((K, p * (d + 1))) * column(use), stack.root * column(np.sqrt(scale))
    done: list[Array] = []
    for c in range(p):
        row = np.zeros((K, 2 * p + d + 1), dtype=root.dtype)
        row[:, :p] = root[:, c * p : (c + 1) * p]
        row[:, p + c] = math.sqrt(float(offsets[c]))
        row[:, 2 * p :] = mean[:, c * (d + 1) : (c + 1) * (d + 1)]
        for earlier in done:
            row = row - earlier * column(row_sums(row[:, : 2 * p] * earlier[:, : 2 * p]))
        done.append(_bounded(row / column(np.maximum(np.sqrt(row_squares(row[:, : 2 * p])), 1e-18))))
    return np.concatenate(tuple([row[:, 2 * p :] for row in done]), axis=1).reshape((K * p, d + 1))


def remoteness(stack: Stack, typical: Array) -> Array:
    """How far each node's mean regressors outweigh all that a usual node knows, given the ``typical`` variances."""
    K, p, d = len(stack.sizes), len(typical) - 1, len(stack.origin)
    means = _information(stack.means.reshape((K, p * (d + 1))), d, (1 / typical[:p]).tolist())
    whole = means + _information(stack.within.reshape((K, d * (d + 1))), d, [1 / float(typical[p])] * d)
    return row_sums(np.clip(means / medians(whole, whole > 0, 1.0), 0.0, 1e30))


def _confidence(within: Array, d: int) -> Array:
    """Each node's information about the slopes, over the median node's."""
    information = _information(within, d, [1.0] * d)
    typical = medians(information, information > 0, 1.0)
    seen = row_sums(np.array(information > 0, dtype=within.dtype))
    return np.maximum(row_sums(np.clip(information / typical, 0.0, 1e30)) / np.maximum(seen, 1.0), 1e-30) + (seen == 0)


def _information(flat: Array, d: int, weights: "list[float]") -> Array:
    """(K, d): the weighted squares of each regressor over a node's equations, which lie side by side in its row."""
    total = 0
    for i, weight in enumerate(weights):
        row = flat[:, i * (d + 1) : i * (d + 1) + d]
        total = row * row * weight + total
    return np.clip(total, 0.0, 1e37)


def _moved(flat: Array, shift: Array) -> Array:
    """Each node's equations, one to a row, with their residuals taken at the origin. ``flat`` is used up."""
    d = shift.shape[1]
    for end in range(d, flat.shape[1], d + 1):
        flat[:, end] = _bounded(flat[:, end] + row_sums(flat[:, end - d : end] * shift))
    return flat.reshape((flat.size // (d + 1), d + 1))


def _bounded(x: Array) -> Array:
    return np.clip(x, -HUGE, HUGE)


def _inflation(rho: float, n: int) -> float:
    """The variance of a mean of n AR(1) samples, over what their scatter would suggest if they were independent.

    At least three of them are taken to be independent, and the last factor allows for the error of ρ itself.
    """
    n = max(n, 3)
    factor = min((1 + rho) / max(1 - rho, 1e-6), n / 3)
    return factor * (n - 1) / (n - factor) * ((factor - 1) * 2 / n + 1)
