"""What a node tells the fleet of its window, and what it takes back."""

import math
from collections import namedtuple

from .. import estimate
from ..arrays import count, np, row_squares
from .constants import MOVED

# `numbers` holds the parts of Spans. `kept` samples entered it, and its noise covariance rests on `dof` of them.
Summary = namedtuple("Summary", ("numbers", "kept", "dof"))

# Where each part lies in a Summary's numbers, for p channels and d coefficients.
Spans = namedtuple(
    "Spans",
    (
        "point",  # (d,) the θ that residuals refer to, so that large values cancel before anything is summed
        "within",  # (d, d+1) equations [U | z] for θ − point, from the samples about their mean, with unit noise
        "means",  # (p, d+1) [mean regressors | mean residual]
        "root",  # (p, p) the Cholesky factor of that residual's covariance
        "noise",  # (p, p) the factor of the node's own noise covariance
        "swing",  # (p,) the standard deviation of the readings
        "step",  # (p,) their resolution
        "memory",  # (2,) the lag-one correlations of the residuals and of the regressors
    ),
)

# What a node takes from the fleet: θ (d,), the factor (p, p) of a typical node's noise, and the number of nodes.
Hint = namedtuple("Hint", ("coef", "noise", "nodes"))

# `coef`, `cov` and `spread`, the standard deviation (p,) of the offsets, are None unless `status` allows an answer.
# `used` has an entry for each summary, and `findings` a list of p. `hint` is None while θ is not fixed.
Pooled = namedtuple("Pooled", ("status", "coef", "cov", "spread", "used", "findings", "hint"))


def spans(p: int, d: int) -> Spans:
    """The (start, end) of each part."""
    found, end = [], 0
    for size in (d, d * (d + 1), p * (d + 1), p * p, p * p, p, p, 2):
        found.append((end, end + size))
        end += size
    return Spans(*found)


def is_outdated(summary: Summary, used: "Hint | None", hint: Hint, trimmed: bool) -> bool:
    """Whether the fleet has moved enough to change a summary that was made with the hint ``used``.

    With one channel, θ enters a summary only through samples that were ``trimmed`` by the formula.
    """
    if used is None:
        return True
    d, before, after = len(hint.coef), row_squares(used.noise), row_squares(hint.noise)
    if count(abs(after - before) > before / 4):
        return True
    slopes = summary.numbers[d : d * (d + 2)].reshape((d, d + 1))[:, :d]
    move = np.clip(np.dot(slopes, hint.coef - used.coef), -1e9, 1e9)
    return (trimmed or len(before) > 1) and float(np.dot(move, move)) > MOVED * summary.kept


def shared_signal(hint: "Hint | None", usual_noise: float) -> float:
    """The standard deviation of what the nodes see together beyond the formula, or 0 if their own noise exceeds it."""
    square = float(hint.noise[0, 0]) ** 2 - usual_noise**2 if hint and usual_noise else 0.0
    return math.sqrt(square) if square > usual_noise**2 else 0.0


def unanswered(faulty: int) -> Pooled:
    """The outcome for a group of which no sound node has a summary."""
    return Pooled(estimate.NO_MAJORITY if faulty else estimate.WARMING_UP, None, None, None, [], [], None)


def worst_status(groups: "list[Pooled]") -> str:
    """The status of a whole model."""
    statuses = [group.status for group in groups] or [estimate.WARMING_UP]
    order = (estimate.NO_MAJORITY, estimate.COLLINEAR, estimate.WARMING_UP, estimate.CONSTANT_CHANNEL, estimate.OK)
    return [status for status in order if status in statuses][0]
