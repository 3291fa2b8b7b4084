"""From the nodes' summaries to the fleet's θ (7) to (9). The result depends on nothing else.

Nodes differ by random offsets and random shapes, whose distribution has a Gaussian centre and heavy tails. A fit under
the heavy tails finds the centre, the nodes in the tails are left out, and the rest are fitted as Gaussian.
"""

import math

from .. import estimate
from ..arrays import TINY, Array, column, column_sums, count, largest, np, row_squares, row_sums
from ..compare.averages import median, normal_score
from ..compare.spread import DOUBTED, INSIDE, OUTSIDE, standings
from ..compare.thresholds import GATE, NOISY
from .constants import ALIKE_SPREADS, DECISIVE, ENTANGLED
from .hints import Hint, Pooled
from .measures import medians
from .solve import Solution, factorised, misfits, remoteness, solution, whitened_means

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .stack import Stack

_MOST_STEPS = 30


def pool(stack: "Stack", faulty: int, timed: bool, limit: float = 0.0) -> Pooled:
    """What K summaries of p channels and d coefficients say together, with ``faulty`` more nodes voting against them.

    ``timed`` says that sensors have been compared in time. ``limit`` is the entanglement of coefficients past
    which the summaries' precision cannot fix them, if that is not float32's.
    """
    (K, p), d, limit = stack.swing.shape, len(stack.origin), limit or ENTANGLED
    stuck: list[list[int]] = [[]] * K
    if not timed:
        from .resolution import constant_channels

        stuck = constant_channels(stack.swing.tolist(), stack.step.tolist(), stack.kept)
    candidates = [not channels for channels in stuck]
    readings = math.inf if timed else median(stack.kept)  # mere doubts are settled already, if timed
    fit, tried = _screen(stack, candidates if any(candidates) else [True] * K, readings)
    used = [candidate and max([part[k] for part in tried]) <= INSIDE for k, candidate in enumerate(candidates)]
    use = np.array(used if any(used) else [True] * K, dtype=stack.root.dtype)

    readings = sum([kept for kept, counts in zip(stack.kept, use.tolist()) if counts]) * p
    if readings <= d + p or min(fit.factor.pivots) < 0.004 / limit or fit.factor.entanglement() > limit:
        status = estimate.COLLINEAR if readings > d + p else estimate.WARMING_UP
        return Pooled(status, None, None, None, used, [[("warming",)] * p] * K, None)
    roots = stack.noise
    measured = np.array([[kept > 1] * (p * p) for kept in stack.kept], dtype=use.dtype) * column(use)
    noise = medians(roots, measured if count(measured > 0) else measured + 1).reshape((p, p))
    noises, usual = row_squares(roots.reshape((K * p, p))).reshape((K, p)), row_squares(noise)
    findings = _findings(stack, fit, tried, stuck, noises, usual)
    if not any(used) or (sum(used) * 2 <= K + faulty > 2):
        return Pooled(estimate.NO_MAJORITY, None, None, None, used, findings, Hint(stack.origin + fit.step, noise, K))

    fit, spread, cov = _gaussian(stack, use, noises * (not timed), usual)
    coef, swings = stack.origin + fit.step, column_sums(stack.swing * column(use))
    status = estimate.CONSTANT_CHANNEL if count(swings == 0) and readings > p * sum(used) else estimate.OK
    return Pooled(status, coef, cov, np.sqrt(spread[:p]).tolist(), used, findings, Hint(coef, noise, sum(used)))


def _screen(stack: "Stack", candidates: "list[bool]", readings: float) -> "tuple[Solution, list[list[int]]]":
    """The fit under Cauchy tails (7), and for each part where each node stands about it.

    Here no node counts for more than a typical one, which has so many ``readings``, however confident or remote it is.
    """
    counted = stack.sizes * column(np.array(candidates, dtype=stack.sizes.dtype))
    sizes = np.maximum(stack.sizes, 1.0)
    typical = medians(stack.variance, counted > 0, 1.0)
    capped = np.maximum(stack.variance, typical)
    remote = np.maximum(remoteness(stack, typical) / (GATE * GATE), 1.0)
    step = np.zeros(len(stack.origin), dtype=sizes.dtype)
    for _ in range(_MOST_STEPS):
        misfit = misfits(stack, step)
        variance = capped + np.maximum(medians(misfit / sizes, counted > 0) * 2 - typical, 0.0)
        distance = row_sums(np.clip(misfit / variance, 0.0, 1e30) * (counted > 0)) / np.maximum(row_sums(counted), 1.0)
        weights = (counted > 0) / variance / column((distance + 1) * remote)
        factor = factorised(stack, weights)
        before, step = step, factor.solution()
        if float(np.max(abs(np.dot(step - before, factor.root)))) < 0.5:
            break
    fit = solution(stack, factor)
    spent = column_sums(weights * fit.unsure).tolist()
    rows = [x.transpose().tolist() for x in (fit.squares / sizes, stack.variance + fit.unsure / sizes, stack.sizes)]
    tried = []
    for squares, variances, counts, used_up, usual in zip(rows[0], rows[1], rows[2], spent, typical.tolist()):
        witnesses = [k for k, candidate in enumerate(candidates) if candidate and counts[k]]
        tried.append(standings(squares, variances, counts, witnesses, used_up, usual * readings))
    return fit, tried


def _gaussian(stack: "Stack", use: Array, noises: Array, usual: Array) -> "tuple[Solution, Array, Array]":
    """The fit with full weights, the variance (p+1,) between nodes that it allows for (8), and its covariance (9).

    A spread is admitted only if the residuals call for it, so an honest precise node keeps its lead. One that claims
    more than the rest can bear out makes them call for it.
    """
    p, counted = stack.sizes.shape[1] - 1, stack.sizes * column(use)
    spread = np.zeros(p + 1, dtype=use.dtype)
    for _ in range(_MOST_STEPS):
        # Where nodes differ, one that scatters more than most may be drifting, and a drift does not average out.
        trust = use / largest(np.maximum((noises + spread[:p]) / (usual + spread[:p]) * (spread[:p] > 0), 1.0), 1)
        weights = (counted > 0) * column(trust) / (stack.variance + spread)
        fit = solution(
            stack, factorised(stack, weights, whitened_means(stack, use * 0 + 1, spread[:p], np.sqrt(trust)))
        )
        free = np.maximum(counted - weights * fit.unsure, 0.0)
        misfit, dof = column_sums(np.clip(weights * fit.squares, 0.0, 1e30)), column_sums(free)
        likely = np.maximum(spread + (misfit - dof) * (dof > 0.5) / (column_sums(weights * free) + (dof <= 0.5)), 0.0)
        called = [n > 0.5 and normal_score(x, n) > DECISIVE for x, n in zip(misfit.tolist(), dof.tolist())]
        units = column_sums(fit.unsure * (counted > 0))[:p] + TINY * TINY  # alike for channels that share an intercept
        common = float(np.mean(likely[:p] / units))
        if float(np.min(likely[:p] / units)) > common / ALIKE_SPREADS:
            likely[:p] = units * common
        before, spread = spread, likely * ((np.array(called, dtype=use.dtype) + spread) > 0)
        if not count(abs(spread - before) > spread / 4):
            break
    # ±1.96 standard errors is to be a 95% interval, so each variance is widened for having been estimated.
    spent = row_sums(weights * fit.unsure).tolist()
    independent = _student(sum([n for n, x in zip(stack.dof, use.tolist()) if x]) / stack.inflation + 1)
    scale = np.array([_overstatement(n, p, x) * independent for n, x in zip(stack.dof, spent)], dtype=use.dtype)
    likely = likely * np.array([_student(n) for n in dof.tolist()], dtype=use.dtype)
    weights = (counted > 0) * column(trust) / (stack.variance * column(scale) + likely)
    return (
        fit,
        before,
        factorised(stack, weights, whitened_means(stack, scale, likely[:p], np.sqrt(trust))).covariance(),
    )


def _student(dof: float) -> float:
    """The factor on a variance that turns a normal 95% interval into Student's, to within 3%."""
    dof = max(dof, 1.0)
    return (1 + 1.21 / dof + 1.3 / dof**2 + 2.9 / dof**4) ** 2


def _overstatement(dof: int, p: int, spent: float) -> float:
    """How far a node's weight overstates what it knows, given that θ took ``spent`` degrees of freedom from it."""
    spare = dof - p + 1
    return (dof + 1) / max(dof - p - 1, 1) * spare / max(spare - spent, spare / 4)


def _findings(
    stack: "Stack",
    fit: Solution,
    tried: "list[list[int]]",
    stuck: "list[list[int]]",
    noises: Array,
    typical: Array,
) -> "list[list[tuple]]":
    """For each node and channel, what its window shows, as a finding of ``verdicts``."""
    p, d = len(typical), len(stack.origin)
    offsets = (stack.means[:, d] - np.dot(stack.means[:, :d], fit.step)).tolist()
    usual, own, present = np.sqrt(typical).tolist(), np.sqrt(noises).tolist(), stack.sizes.tolist()
    findings: list[list[tuple]] = []
    for k, kept in enumerate(stack.kept):
        found: list[tuple] = []
        for c in range(p):
            mine, shape = tried[c][k], tried[p][k]
            if not present[k][c] and p > 1:
                found.append(("missing",))
            elif c in stuck[k]:
                found.append(("constant", kept))
            elif OUTSIDE in (mine, shape):
                found.append(("offset", offsets[k * p + c]) if mine == OUTSIDE else ("shape",))
            elif DOUBTED in (mine, shape):
                found.append(("left out",))
            elif INSIDE not in (mine, shape):
                found.append(("few",))
            else:
                loud = own[k][c] > NOISY * usual[c]
                found.append(("noise", own[k][c], usual[c]) if loud else ("agrees",))
        findings.append(findings[-1] if findings[-1:] == [found] else found)  # alike lists are one, to spare heap
    return findings
