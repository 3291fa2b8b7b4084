"""From a set of terms to the fleet's answer. The result depends on nothing but the terms."""

import math

from . import estimate
from .arrays import Array, column, largest
from .hint import Hint
from .judging import find_stuck, judge
from .pooling import Pool
from .screen import Screen
from .stack import Stack, quantiles
from .term import Layout, Term
from .verdicts import uniform

FLOAT32_LIMIT = 500.0  # the entanglement of coefficients past which terms in float32 cannot fix them


class Combined:
    """What the terms say together.

    ``coef`` and ``cov`` are None unless ``status`` allows an answer. ``used`` and ``verdicts`` follow the order of the
    terms. ``constant`` lists the channels that never vary.
    ``hint`` is what nodes should take into their next local step, if ``sound``: an unfixed θ must not be built on.
    """

    def __init__(self, terms: "list[Term]", layout: Layout, limit: float = FLOAT32_LIMIT) -> None:
        stack = Stack(terms, layout)
        K, p = stack.K, stack.p
        stuck = find_stuck(stack)
        candidates = [not any([(k, c) in stuck for c in range(p)]) for k in range(K)] if stuck else [True] * K
        screen = Screen(stack, candidates if any(candidates) else [True] * K)
        self.used = screen.accepted
        self.coef: Array | None = None
        self.cov: Array | None = None
        self.spread: list[float] = []
        self.information = screen.factor
        determined = min(screen.factor.pivots) > 0.004 / limit and screen.factor.entanglement() < limit
        used = column(stack.vector(self.used))
        measured = stack.present * used * column(stack.vector([term.kept > 1 for term in terms]))
        noise = quantiles(stack.part(layout.noise), measured, 0.5, 0.0)
        self.constant = [c for c, swing in enumerate(_largest(stack, layout.swing, used)) if swing == 0]
        self.hint = Hint(stack.origin + screen.step, noise, sum(self.used))

        readings = sum([term.kept for term, counts in zip(terms, self.used) if counts]) * p
        self.sound = determined and readings > layout.d + p
        if not self.sound:
            self.status = estimate.COLLINEAR if readings > layout.d + p else estimate.WARMING_UP
            self.verdicts = [uniform("warming", p)] * K
            return
        self.verdicts = judge(stack, screen, stuck, noise.tolist())
        if not any(candidates) or (sum(self.used) * 2 <= K and K > 2):
            self.status = estimate.NO_MAJORITY
            return
        pool = Pool(stack, screen)
        self.coef, self.cov = stack.origin + pool.step, pool.cov
        self.hint = Hint(self.coef, self.hint.noise, self.hint.nodes, pool.cov, pool.shape_share)
        self.spread = [math.sqrt(x) for x in pool.offsets.tolist()]
        if max([term.kept for term in terms]) < 5:
            self.constant = []
        if self.constant:
            self.status = estimate.CONSTANT_CHANNEL
        elif max(_largest(stack, layout.noise, used)) == 0 and max(self.spread) == 0:
            self.status = estimate.EXACT_FIT
        else:
            self.status = estimate.OK


def _largest(stack: Stack, span: "tuple[int, int]", used: Array) -> "list[float]":
    return largest(stack.part(span) * used, 0).tolist()
