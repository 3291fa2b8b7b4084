"""The fleet's θ from the accepted nodes, each weighted by its own noise plus the spread between nodes.

The spread has two parts: offsets per channel, and differences in the shape of the curve. Each is used only if it
shortens the description of the terms (restricted likelihood, with θ refitted for every candidate) by SPREAD_COST. A
node that is more confident than the rest can bear out therefore makes the spread positive, and loses its lead.
"""

from .arrays import Array, column, median, np, row_squares, row_sums
from .screen import WANDER, Screen
from .stack import Stack, bounded, residuals, uncertainty
from .tails import normal_score, student_widening
from .term import borrowed_dof, scatter_divisor

SPREAD_COST = 3.0  # nats
SUSPICIOUS = 2.0  # normal score of the misfit at which a spread is searched for
STRAY = 5.0  # standard errors of the screen's fit
DOMINANT = 10.0  # times the rest of the fleet; past it the misfit of the rest cannot be relied on to show a spread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def _whitened_means(stack: Stack, root: Array, offsets: Array, use: Array) -> "tuple[Array, float]":
    """Every node's mean equations whitened by ``root root' + diag(offsets)``, and half the summed log determinant.

    Gram-Schmidt on the rows of [root | √offsets] runs for all nodes at once and never squares the root.
    """
    K, p, d = stack.K, stack.p, stack.d
    spread = stack.present * np.sqrt(offsets)
    mean = stack.mean.reshape((K, p * (d + 1)))
    done: list[Array] = []
    log_det = 0.0
    for c in range(p):
        row = np.zeros((K, 2 * p + d + 1), dtype=stack.dtype)
        row[:, :p] = root[:, c * p : (c + 1) * p]
        row[:, p + c] = spread[:, c]
        row[:, 2 * p :] = mean[:, c * (d + 1) : (c + 1) * (d + 1)] * column(use)
        for earlier in done:
            row = row - earlier * column(row_sums(row[:, : 2 * p] * earlier[:, : 2 * p]))
        size = np.maximum(np.sqrt(row_squares(row[:, : 2 * p])), 1e-18)
        done.append(bounded(row / column(size)))
        log_det += float(np.dot(np.log(size), use))
    return np.concatenate(tuple([row[:, 2 * p :] for row in done]), axis=1).reshape((K * p, d + 1)), log_det


class _Candidate:
    """The fit for given variances of the ``offsets`` (p,) and of the ``shape``, and its description ``length``."""

    def __init__(self, pool: "Pool", offsets: Array, shape: float, means: "tuple | None" = None) -> None:
        stack, use = pool.stack, pool.use
        self.offsets, self.shape = offsets, shape
        self.means = means or _whitened_means(stack, stack.root, offsets, use)
        self.mean, log_det = self.means
        self.weights = use / (stack.slope_variance + shape)
        self.step, self.factor = stack.solve(self.weights, self.mean)
        self.mean_misfit = row_squares(residuals(self.mean, self.step, stack.p))
        self.shape_misfit = np.minimum(stack.shape_misfit(self.step) * self.weights, 1e30)
        # Student's code rather than Gauss's, since each node's noise is itself an estimate.
        tails = np.log(self.mean_misfit / pool.dof + 1) + np.log(self.shape_misfit / pool.dof + 1)
        log_det += float(np.dot(np.log(stack.slope_variance + shape), stack.rank * use)) / 2
        self.length = log_det + (float(np.dot(tails, pool.dof + stack.p)) + self.factor.log_det()) / 2


def _shortest(make: "Callable[[float], _Candidate]", high: float, low: float) -> _Candidate:
    """The best candidate on a falling geometric grid of variances, refined once."""
    ratio = max(8.0, (high / low) ** 0.125)
    value = at = high
    best, worse = make(high), 0
    while value > low and worse < 2:
        value /= ratio
        candidate = make(value)
        if candidate.length < best.length:
            best, at, worse = candidate, value, 0
        else:
            worse += 1
    for value in (at * ratio**0.35, at / ratio**0.35):
        candidate = make(value)
        if candidate.length < best.length:
            return candidate
    return best


class Pool:
    """``step`` is θ − stack.origin, ``cov`` its covariance, and ``offsets`` (p,) the variance of nodes' offsets.

    ``shape_share`` is the part of a typical node's error in the slopes that is real difference rather than noise.
    """

    def __init__(self, stack: Stack, screen: Screen) -> None:
        self.stack, self._screen = stack, screen
        stack.decorrelate(screen.typical[: stack.p] * WANDER**2)
        self.use = stack.vector(screen.accepted)
        self.dof = stack.vector([term.dof + borrowed_dof(term.dof, stack.p) for term in stack.terms])
        best = _Candidate(self, screen.spread[: stack.p] * 0, 0.0)
        # Spreads too small to earn their cost still widen the intervals.
        self._likely_offsets, self._likely_shape = best.offsets, 0.0
        if sum(screen.accepted) > 1:
            best = self._with_offsets(best)
            best = self._with_shape(best)
        self.step, self.offsets = best.step, best.offsets
        self.shape_share = best.shape / (best.shape + float(screen.typical[stack.p]))
        if all([abs(x) < STRAY for x in np.dot(best.step - screen.step, screen.factor.root).tolist()]):
            self.cov = self._covariance(best)
        else:  # full weights may refine the fit in which nobody dominates, but not contradict it
            self.step, self.offsets, self.cov = screen.step, screen.spread[: stack.p], screen.factor.covariance() * 2

    def _accepted(self, values: Array) -> list:
        return [x for x, accepted in zip(values.tolist(), self._screen.accepted) if accepted]

    def _suspicious(self, misfit: Array, equations: Array, variances: "list[float]") -> bool:
        total = float(np.dot(equations, self.use))
        if total < 2 or len(variances) < 2:
            return False
        precisions = sorted([1 / x for x in variances])
        return (
            normal_score(float(np.dot(misfit, self.use)), total) > SUSPICIOUS
            or float(np.max(misfit - equations * 2)) > 15
            or precisions[-1] > DOMINANT * sum(precisions[:-1])
        )

    def _with_offsets(self, plain: _Candidate) -> _Candidate:
        stack, p = self.stack, self.stack.p
        best, moments = plain, self._screen.spread[:p]
        shape = float(self._screen.spread[p])
        if shape > median(self._accepted(stack.slope_variance)):
            # Curves that differ would be mistaken for offsets if one of them set θ.
            best = plain = _Candidate(self, plain.offsets, shape, plain.means)
        if float(np.max(moments)) > 0:
            candidate = _Candidate(self, moments, plain.shape)
            if candidate.length < best.length:
                best = self._with_one_variance(candidate)
        typical = self._screen.typical[:p]
        relative = self._accepted(row_sums(stack.mean_variance / typical) / p)
        if self._suspicious(best.mean_misfit, row_sums(stack.present), relative):
            base = best.offsets
            finest = min(min(relative), 1.0) * 1e-3
            candidate = _shortest(lambda x: _Candidate(self, base + typical * x, plain.shape), 4.0, finest)
            if candidate.length < best.length:
                best = candidate
        self._likely_offsets = best.offsets
        if best.length > plain.length - SPREAD_COST:
            best = plain
        return _Candidate(self, best.offsets, 0.0, best.means) if best.shape else best

    def _with_one_variance(self, separate: _Candidate) -> _Candidate:
        """Channels that share an intercept are in one unit, and need separate variances only if those pay."""
        stack = self.stack
        means = stack.mean.reshape((stack.K, stack.p * (stack.d + 1)))
        lowest, highest = np.min(means, axis=0), np.max(means, axis=0)
        steady = (lowest * (lowest == highest)).reshape((stack.p, stack.d + 1))
        for j in range(stack.d if stack.p > 1 else 0):
            units = steady[:, j] * steady[:, j]
            if float(np.min(units)) > 0:
                common = _Candidate(self, units * float(np.mean(separate.offsets / units)), separate.shape)
                if common.length < separate.length + SPREAD_COST * (stack.p - 1):
                    return common
        return separate

    def _with_shape(self, plain: _Candidate) -> _Candidate:
        stack = self.stack
        ranks = self._accepted(stack.rank)
        variances = [x for x, rank in zip(self._accepted(stack.slope_variance), ranks) if rank]
        if not self._suspicious(plain.shape_misfit, stack.rank, variances):
            return plain
        high = 2 * float(self._screen.spread[stack.p] + self._screen.typical[stack.p])
        best = _shortest(lambda x: _Candidate(self, plain.offsets, x, plain.means), high, min(variances) / 4)
        if best.length < plain.length:
            self._likely_shape = best.shape
        return best if best.length < plain.length - SPREAD_COST else plain

    def _covariance(self, fit: _Candidate) -> Array:
        """The inverse information, with every variance widened for having been estimated.

        ±1.96 standard errors is then a 95% interval.
        """
        stack, p = self.stack, self.stack.p
        spent = stack.shape_uncertainty(fit.factor) * fit.weights
        spent = spent + row_sums(uncertainty(fit.mean, fit.factor, p))
        memory = stack.inflation[:, p]
        widening = stack.vector([_widening(t.dof, p, x) for t, x in zip(stack.terms, (spent * memory).tolist())])
        # ``memory`` allows for its own uncertainty already, so it is not taken to leave fewer than two readings.
        independent = max(float(np.dot(self.dof / memory, self.use)), 2.0)
        widening = widening * max(
            student_widening(independent) / student_widening(float(np.dot(self.dof, self.use))), 1
        )
        dof = self._screen.spread_dof.tolist()
        offsets = self._likely_offsets * stack.vector([student_widening(x) for x in dof[:p]])
        for k in self._screen.doubtful:  # it may be healthy, and then the spread is wider than it looks
            offsets = offsets + self._screen.offset[k, :] * self._screen.offset[k, :] / float(np.sum(self.use))
        shape = self._likely_shape * student_widening(dof[p] / max(float(np.max(stack.rank)), 1.0))
        if float(np.max(offsets)) > 0:
            mean = _whitened_means(stack, stack.root * column(np.sqrt(widening)), offsets, self.use)[0]
        else:
            mean = (fit.mean.reshape((stack.K, fit.mean.size // stack.K)) / column(np.sqrt(widening))).reshape(
                fit.mean.shape
            )
        return stack.solve(self.use / (stack.slope_variance * widening + shape), mean)[1].covariance()


def _widening(dof: int, p: int, spent: float) -> float:
    """How far a node's weight overstates what it knows, given that θ took ``spent`` degrees of freedom from it."""
    total = dof + borrowed_dof(dof, p)
    spare = total - p + 1
    return (total + 1) / scatter_divisor(dof, p) * spare / max(spare - spent, spare / 4)
