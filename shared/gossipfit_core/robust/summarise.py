"""Summing up one node's kept samples for the fleet (4) and (5)."""

import math

from ..arrays import TINY, Array, column, np, row_means, row_squares
from ..compare.averages import normal_score
from ..linalg import gram_factor, regress
from .constants import ALIKE_COST, DECISIVE, REVISIONS
from .hints import Hint
from .resolution import last_digit, resolution
from .summary import Summary
from .table import floors, residuals, split


def summarise(table: Array, kept: Array, point: Array, hint: "Hint | None", timed: bool, shared: float) -> Summary:
    """The summary of the kept samples, about the θ ``point``.

    ``timed`` says that they are in order of time. ``shared``, unless it is 0, is the standard deviation to weigh
    them by, where most of it is the fleet's signal: a node that happened to see calm weather is no more precise.
    """
    x, d = np.compress(kept, table, axis=1), len(point)
    p, m = len(x) // (d + 1), x.shape[1]
    H, y = split(x, p)
    steps = [resolution(y[c, :]) or last_digit(float(y[c, 0])) for c in range(p)]
    floor, swing = floors(y), np.sqrt(row_squares(_centred(y)[0]) / m)
    x[d * p :, :] = residuals(x, point)
    x, mean = _centred(x)
    H, errors = split(x, p)
    offset, dof = column(mean[d * p :]), m - 1.0

    # A node measures its noise at the fleet's θ, unless its own fit does plainly better or, with one channel, as well.
    own, rank = _own_errors(x, errors, floor, hint)
    if own is not errors and dof > rank / p:
        errors, dof = own, dof - rank / p
    elif hint is not None and _is_chance(errors, offset * math.sqrt(m), floor):
        errors, dof = errors + offset, dof + 1  # with no offset, the mean residual is one more measure of the noise
    noise, total = _root(errors, dof, floor, hint)
    root = noise
    if hint is not None:
        root, total = _towards_fleet(noise, total, hint.noise)
    if p == 1 and shared:
        root = root * 0 + shared
    root = root * math.sqrt(total / (total - (p + 1) * min(dof / total, 1.0)))  # so that its inverse is unbiased
    memory = [_lag_one(errors, rank / p), _lag_one(H, 0.0)] if timed else [0.0, 0.0]
    mean = mean.reshape((d + 1, p)).transpose()
    parts = (point, regress(_whitened(x, root)).equations(), mean, root / math.sqrt(m), noise, swing)
    data = np.concatenate(tuple([part.flatten() for part in parts] + [np.array(steps + memory, dtype=x.dtype)]))
    return Summary(data, m, min(int(total), 0xFFFF))


def _own_errors(x: Array, errors: Array, floor: Array, hint: "Hint | None") -> "tuple[Array, int]":
    """The errors at the node's own θ, or the given ones if they will do, and the number of slopes that it can fix."""
    p, m = errors.shape
    for step in range(REVISIONS if p > 1 else 1):
        slopes = regress(_whitened(x, _root(errors, m - 1.0, floor, hint)[0]))
        rank = len([pivot for pivot in slopes.pivots if pivot])
        own = residuals(x, slopes.solution())
        if p > 1 and (step or hint):
            gain = gram_factor(errors, floor).log_det() - gram_factor(own, floor).log_det()
            if normal_score(gain * (m - 1 - p), max(rank, 1)) < DECISIVE:
                break
        errors = own
    return errors, rank


def _centred(x: Array) -> "tuple[Array, Array]":
    """The rows about their means, and those means. Measuring from the first sample makes a constant exactly zero."""
    first = column(x[:, 0])
    x = x - first
    mean = column(row_means(x))
    x -= mean
    return x, (first + mean).flatten()


def _whitened(x: Array, root: Array) -> Array:
    """The table's equations with unit noise, as (d+1, p·n)."""
    p = len(root)
    if p == 1:
        return x / float(root[0, 0])
    white = gram_factor(root).inverse
    return np.concatenate(
        tuple([np.dot(white, x[j : j + p, :]).reshape((1, p * x.shape[1])) for j in range(0, len(x), p)])
    )


def _root(errors: Array, dof: float, floor: Array, hint: "Hint | None") -> "tuple[Array, float]":
    """The factor of the errors' covariance, and its degrees of freedom. Too few errors borrow the fleet's noise."""
    p = len(errors)
    borrowed = 2 * max(p + 4 - dof, 0.0)
    sizes = row_squares(errors)
    typical = sizes / max(dof, 1.0) if hint is None else row_squares(hint.noise)
    ridge = np.sqrt(np.maximum(floor * floor * (dof + borrowed) - sizes, 0.0) + typical * borrowed + TINY * TINY)
    return gram_factor(errors, ridge).root / math.sqrt(dof + borrowed), dof + borrowed


def _is_chance(errors: Array, offset: Array, floor: Array) -> bool:
    """Whether noise like the errors could have made this offset, which is scaled to one sample (Hotelling's test)."""
    p, m = errors.shape
    distance = float(np.sum(row_squares(np.clip(np.dot(gram_factor(errors, floor).inverse, offset), -1e9, 1e9))))
    return normal_score(max(m - 1 - p / 2, 1.0) * math.log(1 + distance), p) < DECISIVE


def _towards_fleet(own: Array, dof: float, typical: Array) -> "tuple[Array, float]":
    """A node's noise, moved towards the fleet's unless describing it apart saves more than that costs (5)."""
    p, fleet = len(own), gram_factor(typical)
    ratio = np.clip(np.dot(fleet.inverse, own), -1e9, 1e9)
    logs = sum([math.log(max(x, TINY)) for x in np.diag(ratio).tolist()])
    saving = dof * ((float(np.sum(row_squares(ratio))) - p) / 2 - logs)
    borrowed = dof * math.exp(min(ALIKE_COST * p * (p + 3) / 4 - saving, 5.0))
    both = np.concatenate((own * math.sqrt(dof), typical * math.sqrt(borrowed)), axis=1)
    return gram_factor(both).root / math.sqrt(dof + borrowed), dof + borrowed


def _lag_one(x: Array, fitted: float) -> float:
    """The largest lag-one correlation among centred rows, less its bias from a mean and ``fitted`` more terms."""
    n = x.shape[1]
    if n < 3:
        return 0.0
    squares = row_squares(x)
    raw = float(np.max(row_means(x[:, 1:] * x[:, :-1]) * (n - 1) / (squares + (squares == 0))))
    return max(-1.0, min(1.0, raw + (1 + 4 * raw + fitted * (1 + 2 * raw)) / n))
