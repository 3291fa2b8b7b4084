"""Which nodes belong to the majority, judged against the spread between nodes.

Here no node counts for more than a typical one, however confident it is. Each node is compared in p + 1 parts: its
offset in each channel, and the shape of its curve. A start by least absolute deviations finds the bulk of the fleet,
and the others are then admitted for as long as the spread among those already in makes them plausible.
"""

from .arrays import Array, column, column_sums, count, largest, np, row_sums
from .stack import Stack, quantiles, residuals, uncertainty
from .tails import normal_score, ratio_score, score_for

FALSE_ALARM = 0.015  # the chance of naming any node of a healthy fleet
FALSE_EXCLUSION = 0.1  # the chance of leaving one out, which takes less evidence
FIRST_CUT = 2.2  # normal score within which a node starts in the majority
FAR = 12.0  # standard deviations past which a node is left out, however few remain
WANDER = 4.0  # times the typical node's slow noise that a healthy one may have
CONFIDENT = 100.0  # times the typical precision
REMOTE = 4.0  # times the usual range of the regressors
GROSS = 8.0  # normal score past which a node is a suspect even if most are, as faults in different channels can make it
FEWEST_JUDGES = 3


class Screen:
    """The outcome for a Stack, given which nodes are ``candidates``.

    ``accepted`` says which enter the sum. ``failed`` maps a node that is left out to the parts in which it is proved
    wrong, which for the ``doubtful`` ones are none.
    ``spread`` (p + 1,) is the variance between accepted nodes and ``spread_dof`` its degrees of freedom.
    ``offset`` and ``usual`` (K, p) are each node's offset and the standard deviation that it was judged by.
    """

    def __init__(self, stack: Stack, candidates: "list[bool]") -> None:
        self.stack = stack
        self._equations = np.concatenate((stack.present, column(stack.rank)), axis=1)
        self._variance = np.concatenate((stack.mean_variance, column(stack.slope_variance)), axis=1)
        self.accepted = list(candidates)
        self.failed: dict[int, list[int]] = {}
        self.spread = np.zeros(stack.p + 1, dtype=stack.dtype)
        self._choose(self.accepted, 0.5)
        self._remote = np.maximum(stack.remoteness(self.typical[: stack.p]) / REMOTE**2, 1.0)
        self._start()
        waiting = []
        if sum(candidates) >= FEWEST_JUDGES:
            waiting = self._suspects()
        while True:
            self._choose([candidates[k] and k not in waiting for k in range(stack.K)], 0.25)
            self._refit()
            still = [k for k in waiting if self._stays_out(k)]
            if len(still) == len(waiting):
                break
            waiting = still
        self.doubtful = [k for k in waiting if not self.failed[k]]
        for k in range(stack.K):
            if not candidates[k]:
                self._stays_out(k)

    def _choose(self, accepted: "list[bool]", cap: float) -> None:
        """Count these nodes from now on, none as more precise than the one at the quantile ``cap``."""
        self.accepted = accepted
        self._counted = self._equations * column(self.stack.vector(accepted))
        self._in = self._counted > 0
        self.typical = quantiles(self._variance, self._in, 0.5, 1.0)
        self._capped = np.maximum(self._variance, quantiles(self._variance, self._in, cap, 1.0))

    def _solve(self, weights: Array) -> None:
        stack, p = self.stack, self.stack.p
        weights = weights * self._in
        mean = stack.mean * column(np.sqrt(weights[:, :p]).flatten())
        self.step, self.factor = stack.solve(weights[:, p], mean)
        self._measure()

    def _measure(self) -> None:
        stack = self.stack
        self.offset = residuals(stack.mean, self.step, stack.p)
        self._squares = np.concatenate((self.offset * self.offset, column(stack.shape_misfit(self.step))), axis=1)

    def _start(self) -> None:
        """Least absolute deviations over the parts, then the spread from their medians."""
        self.step = np.zeros(self.stack.d, dtype=self.stack.dtype)
        self._measure()
        for _ in range(40):
            before = self.step
            sizes = np.sqrt(np.clip(self._squares / self._capped, 1.0, 1e30))
            self._solve(1 / self._capped / sizes / column(self._remote))
            move = np.dot(self.step - before, self.factor.root)
            if float(np.max(abs(move))) < 0.5:
                break
        equations = np.maximum(self._equations, 1.0)
        median_share = 1 - 2 / (equations * 9)
        variances = self._squares / (equations * median_share * median_share * median_share)
        self.spread = np.maximum(quantiles(variances - self._variance, self._in, 0.5, 0.0), 0.0)
        self._fitted = self._squares * 0

    def _allowed(self) -> "tuple[Array, Array]":
        """A node's own noise, and the whole variance that its parts are judged by.

        A node that wanders far more than the others is not excused by its own wandering.
        The spread is known only to within a share of the typical noise, so that share is always allowed.
        """
        own = np.minimum(self._variance, self._variance / self.stack.inflation + self.typical * WANDER**2)
        precision = self.typical / self._capped
        information = column_sums(self._counted * precision * precision)
        doubt = np.sqrt(2 / np.maximum(information, 2.0)) * self.typical
        self._evident = self.spread * (self.spread > doubt * 2)
        self._certain = own + self._fitted / np.maximum(self._equations, 1.0)
        return own, self._certain + np.maximum(self.spread, doubt)

    def _suspects(self) -> "list[int]":
        """A minority that must earn its place: nodes far from the start, or confident enough to move it."""
        ratios = np.clip(self._squares / self._allowed()[1], 0.0, 1e30)
        suspect = row_sums(np.array(ratios > self._equations + 4, dtype=ratios.dtype)).tolist()
        far = []
        for k in range(self.stack.K):
            if self.accepted[k] and suspect[k]:
                parts = zip(ratios[k, :].tolist(), self._equations[k, :].tolist())
                far.append((max([normal_score(x, m) for x, m in parts if m] or [0.0]), k))
        far = sorted([entry for entry in far if entry[0] > FIRST_CUT], reverse=True)
        suspects = [k for score, k in far if score > GROSS]
        candidates = sum(self.accepted)
        most = max((candidates - 1) // 2, min(len(suspects), candidates - FEWEST_JUDGES))
        confidence = largest(self._in * self.typical / self._variance, 1)
        confidence = (confidence + (self._remote > 1) * self.stack.vector(self.accepted) * CONFIDENT).tolist()
        confident = sorted([(x, k) for k, x in enumerate(confidence) if x > CONFIDENT], reverse=True)
        suspects += [k for _, k in far if confidence[k] > CONFIDENT and k not in suspects]
        suspects += [k for _, k in confident if k not in suspects][: max(most // 2, 1)]
        suspects += [k for _, k in far if k not in suspects]
        return suspects[:most]

    def _refit(self) -> None:
        """Fit the accepted nodes, and estimate the spread among them by moments."""
        stack = self.stack
        weights = 1 / (self._capped + self.spread) * self._in / column(self._remote)
        self._solve(weights)
        shape = column(stack.shape_uncertainty(self.factor))
        self._fitted = np.concatenate((uncertainty(stack.mean, self.factor, stack.p), shape), axis=1)
        free = np.maximum(self._counted - weights * self._fitted, 0.0)
        self.spread_dof = column_sums(free)
        weights = weights * (self.typical + self.spread)
        excess = column_sums(weights * weights * (self._squares - free * self._variance))
        weight = column_sums(weights * weights * free)
        known = self.spread_dof > 0.3
        self.spread = np.maximum(excess, 0.0) * known / (weight * known + (known == 0))
        self._own, self._judged_by = self._allowed()
        self.usual = np.sqrt(self._judged_by[:, : stack.p])

    def _offsets_as_shape(self) -> float:
        """The spread of the offsets in the units of the shape. Where curves do differ, they may by as much."""
        p = self.stack.p
        return float(np.mean(self.spread[:p] / self.typical[:p]) * self.typical[p])

    def _stays_out(self, k: int) -> bool:
        """Test a node that the fit left out, and note the parts that it fails."""
        tests = max(count(self._equations > 0), 1)
        failed, far = [], False
        for part in range(self.stack.p + 1):
            m, allowed = float(self._equations[k, part]), float(self._judged_by[k, part])
            spread_dof = float(self.spread_dof[part])
            if not m or spread_dof < 0.5:
                continue
            spread_share = float(self.spread[part]) / allowed
            if part == self.stack.p:
                allowed += self._offsets_as_shape() * spread_share**2 / m
            ratio = min(float(self._squares[k, part]) / allowed / m, 1e30)
            own_share = float(self._own[k, part]) / allowed
            # Real curves differ mostly in one way at a time, so a shape is not m independent chances to differ.
            shrink = 1 / (1 + (m - 1) * spread_share**2)
            # The spread's uncertainty matters less to a node whose own noise dwarfs it.
            memory = float(self.stack.inflation[k, part])
            white, own_dof = (
                float(self._variance[k, part]) / memory,
                max(self.stack.terms[k].dof * min(4 / memory, 1), 2),
            )
            unsure = min(3 * (1 - white / allowed), 1.0)
            dof = min(spread_dof * shrink / max(unsure**2, 1e-6), own_dof / max(own_share**2, 1e-6))
            score = ratio_score(ratio * m * shrink, m * shrink, max(dof, 1.7))
            if score > score_for(FALSE_ALARM / tests):
                failed.append(part)
            if not self._evident[part]:
                # The others show no spread, so a node that would need one to fit in is safer left out.
                squares = min(float(self._squares[k, part]) / float(self._certain[k, part]), 1e30)
                score = max(score, ratio_score(squares, m, max(dof, 1.7)))
            far = far or ratio > FAR**2 or score > score_for(FALSE_EXCLUSION / tests)
        if failed or far:
            self.failed[k] = failed
        else:
            self.failed.pop(k, None)
        return k in self.failed
