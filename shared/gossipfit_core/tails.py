"""Tail probabilities as normal scores, in closed forms that a board can afford."""

import math


def normal_score(chi_square: float, dof: float) -> float:
    """The normal deviate with the same upper tail as a chi-square value (Wilson and Hilferty)."""
    variance = 2 / (9 * dof)
    return ((max(chi_square, 0.0) / dof) ** (1 / 3) - 1 + variance) / math.sqrt(variance)


def ratio_score(squares: float, dof: float, scale_dof: float) -> float:
    """``normal_score`` for a sum of squares whose scale rests on ``scale_dof`` degrees of freedom (Bartlett)."""
    return normal_score((scale_dof + dof / 2 - 1) * math.log(1 + squares / scale_dof), dof)


def score_for(probability: float) -> float:
    """The normal deviate whose upper tail holds a small ``probability``, to about 0.01."""
    square = -2 * math.log(probability)
    return math.sqrt(square - math.log(2 * math.pi * square)) + 0.02


def student_widening(dof: float) -> float:
    """The factor on a variance that turns a normal 95% interval into Student's, for ``dof`` of at least 1."""
    dof = max(dof, 1.0)
    return (1 + 1.21 / dof + 1.3 / dof**2 + 2.9 / dof**4) ** 2
