"""The local step: from one node's samples to its term.

A node measures its noise against the fleet's θ, so a sensor gains no weight by agreeing with itself. Only when its data
reject that θ outright does it describe its own fit instead, for the fleet to judge.
"""

import math

from .arrays import Array, column, column_squares, count, largest, np, row_means, row_squares
from .linalg import Factor, gram_factor, regress
from .readings import Channel, final_run, usable
from .tails import normal_score
from .term import Layout, Term, borrowed_dof, scatter_divisor
from .trim import trim

DECISIVE = 3.5  # normal score past which a node's data reject the fleet's θ, or a zero offset
MOVED = 0.02  # squared standard errors of the node's own by which θ must move to call for a new term
OWN_PASSES = 6
DRIFT_START = 6.0  # standard deviations within which a drift's outliers begin
PARDON = 2.5  # standard errors of an extrapolation
DRIFT = 30.0  # standard deviations within which outliers may be the far end of a drift


class Hint:
    """What a node takes from the fleet: its ``coef`` (d,), and the ``noise`` (p,) of a typical one of its ``nodes``.

    ``cov`` is the covariance of ``coef``, if known. ``shape_share`` says how much of the difference between nodes'
    curves is real rather than noise.
    """

    def __init__(
        self, coef: Array, noise: Array, nodes: int, cov: "Array | None" = None, shape_share: float = 0.0
    ) -> None:
        self.coef, self.noise, self.nodes, self.cov, self.shape_share = coef, noise, nodes, cov, shape_share


class Summary:
    """A node's ``term``, and per sample whether it was ``complete`` and whether it was ``kept``."""

    def __init__(self, term: Term, complete: Array, kept: Array, hint: "Hint | None", sensitivity: Array) -> None:
        self.term, self.complete, self.hint = term, complete, hint
        self._kept, self._sensitivity = kept, sensitivity

    def outliers(self) -> Array:
        """A flag for each sample. One with missing readings is not an outlier."""
        if len(self._kept) == len(self.complete):
            return self._kept == 0
        flags = np.zeros(len(self.complete))
        flags[self.complete] = np.array(self._kept == 0, dtype=flags.dtype)
        return flags > 0

    def outdated(self, hint: Hint) -> bool:
        """Whether the fleet has moved enough since to change this term."""
        if self.hint is None or (self.hint.cov is None and hint.cov is not None):
            return True
        move = np.clip(np.dot(self._sensitivity, hint.coef - self.hint.coef), -1e9, 1e9)
        change = abs(hint.noise - self.hint.noise)
        return (
            float(np.dot(move, move)) > MOVED
            or count(change > self.hint.noise * 0.5) > 0
            or abs(hint.shape_share - self.hint.shape_share) > 0.15
        )


class _Samples:
    """Complete samples: y (p, n) and H (d·p, n)."""

    def __init__(self, y: Array, H: Array, resolution: "list[float]", timed: bool) -> None:
        self.y, self.H = y, H
        self.p, self.n = y.shape
        self.d = H.shape[0] // self.p
        self.channels = [Channel(y[c, :], resolution[c], timed) for c in range(self.p)]
        self.timed = timed
        self.varying = count(row_squares((H - column(H[:, 0])).reshape((self.d, self.p * self.n))) > 0)
        self.trim_floor = self.vector([16 * c.rounding + c.grid / 2 for c in self.channels])

    def vector(self, values: "list[float]") -> Array:
        return np.array(values, dtype=self.y.dtype)

    def residuals(self, coef: Array) -> Array:
        return self.y - np.dot(coef, self.H.reshape((self.d, self.p * self.n))).reshape((self.p, self.n))

    def trim(self, coef: Array, noise: "Array | None", nodes: int = 1) -> Array:
        """The samples to keep at a θ that was fitted to so many nodes like this one."""
        residuals, spent = self.residuals(coef), self.varying / self.p / nodes
        kept = trim(residuals, self.trim_floor, noise, spent, self.timed)
        if self.n >= 18 and count(kept) < 0.85 * self.n:
            floor = self.vector([_level_noise(self.y[c, :], residuals[c, :]) for c in range(self.p)])
            if float(np.max(floor)) > 0:
                kept = trim(residuals, np.maximum(floor, self.trim_floor), noise, spent, self.timed)
        return kept

    def recovered(self, kept: Array, coef: Array, noise: Array) -> Array:
        """If most of the window is a fault that has ended, keep the rest instead.

        The sign is that the latest samples lie much nearer to the fleet than the typical one does.
        """
        recent = max(8, self.n // 5)
        if self.n < 2 * recent:
            return kept
        residuals = np.clip(self.residuals(coef) / column(np.maximum(noise, self.trim_floor)), -1e7, 1e7)
        squares = column_squares(residuals)
        typical = float(np.median(squares))
        near = squares < typical / 9
        return near if typical > 36 * self.p and count(near[self.n - recent :]) >= 0.8 * recent else kept

    def pardon(self, kept: Array, coef: Array, cov: Array, noise: Array) -> Array:
        """Keep as well the samples that are far from the model only because it is an extrapolation there.

        Otherwise a fit to the first few hours of a day would reject every later sample.
        """
        p, d, dropped = self.p, self.d, kept == 0
        h = count(dropped)
        x = np.compress(dropped, self.H, axis=1) - column(row_means(np.compress(kept, self.H, axis=1)))
        x = x.reshape((d, p * h))
        doubt = np.dot(np.ones(d, dtype=x.dtype), np.dot(cov, x) * x).reshape((p, h))
        unsure = largest(doubt - column(noise * noise), 0) > 0
        if not count(unsure):
            return kept
        residuals = self.residuals(coef)
        residuals = np.compress(dropped, residuals, axis=1) - column(row_means(np.compress(kept, residuals, axis=1)))
        near = largest(residuals * residuals - (doubt + column(noise * noise)) * PARDON**2, 0) < 0
        pardoned = np.zeros(self.n, dtype=x.dtype)
        pardoned[dropped] = np.array(unsure * near, dtype=x.dtype)
        return (pardoned + kept) > 0

    def first_guess(self) -> Array:
        """Least absolute residuals by reweighting, which wild readings cannot drag."""
        ordered = np.sort(self.y, axis=1)
        scale = column(ordered[:, (2 * self.n) // 3] - ordered[:, self.n // 3] + self.trim_floor)
        residuals = (self.y - column(ordered[:, self.n // 2])) / scale
        x, coef = self.H.reshape((self.d, self.p * self.n)), self.vector([0.0] * self.d)
        for _ in range(10):
            sizes = np.sqrt(column_squares(np.clip(residuals, -1e15, 1e15)))
            typical = float(np.sort(sizes)[self.n // 3]) + 1e-6
            weights = (np.sqrt(np.maximum(sizes / typical, 1.0)) * scale).flatten()
            rows = np.concatenate((x, self.residuals(coef).reshape((1, self.p * self.n))))
            rows /= weights
            coef = coef + regress(rows).solution()
            residuals = self.residuals(coef) / scale
        return coef


def _level_noise(y: Array, residuals: Array) -> float:
    """The noise at the loud end of a channel whose noise grows with its level, as light's does; otherwise 0.

    The quiet end would make all else an outlier. Noise is told from a fault by being small beside the signal.
    """
    fitted, n = y - residuals, len(y)
    levels = np.sort(fitted)
    signal = float(levels[n - 1 - n // 10] - levels[n // 10])
    quartiles = []
    for end in (fitted <= float(levels[n // 3]), fitted >= float(levels[n - 1 - n // 3])):
        errors = np.compress(end, residuals)
        quartiles.append(float(np.sort(abs(errors - float(np.median(errors))))[len(errors) // 3]))
    loud = max(quartiles) * 2.3
    return loud if 8 * min(quartiles) < max(quartiles) and loud < signal / 3 else 0.0


def _centred(x: Array) -> "tuple[Array, Array]":
    """Rows about their means, and the means. A constant row becomes exactly zero."""
    first = x[:, 0].flatten()
    x = x - column(first)
    mean = row_means(x)
    x -= column(mean)
    return x, first + mean


def _lag_one(x: Array, fitted: float = 0.0) -> float:
    """The largest lag-one correlation among centred rows, less its bias from a mean and ``fitted`` smooth terms."""
    n = x.shape[1]
    if n < 6:
        return 0.0
    squares = row_squares(x)
    raw = float(np.max(row_means(x[:, 1:] * x[:, :-1]) * (n - 1) / (squares + (squares == 0))))
    return max(-1.0, min(1.0, raw + (1 + 4 * raw + fitted * (1 + 2 * raw)) / n))


class _Fit:
    """The kept samples judged at one θ. ``own`` says that θ was fitted to them."""

    def __init__(self, samples: _Samples, coef: Array, kept: Array, noise: "Array | None", own: bool) -> None:
        p = samples.p
        self.coef, self.kept = coef, kept
        self.residuals = samples.residuals(coef)
        self.errors, self.offset = _centred(np.compress(kept, self.residuals, axis=1))
        self.regressors, self.mean_regressors = _centred(np.compress(kept, samples.H, axis=1))
        self.size = m = self.errors.shape[1]
        self.own_dof = max(m - 1 - (samples.varying + p - 1) // p, 0)
        self.dof = self.own_dof if own else m - 1
        self.swing = np.sqrt(row_squares(_centred(np.compress(kept, samples.y, axis=1))[0]) / m)
        self.noise = np.sqrt(row_squares(self.errors) / self.dof) if self.dof else self.swing
        floor = samples.vector([c.floor(s, m) for c, s in zip(samples.channels, self.swing.tolist())])
        prior = np.maximum(self.noise if noise is None else noise, floor)

        def scatter(x: Array, dof: int) -> Factor:
            lacking = np.maximum(floor * floor * dof - row_squares(x), floor * floor * (dof * 1e-2))
            return gram_factor(x, np.sqrt(lacking + prior * prior * borrowed_dof(dof, p)))

        factor = scatter(self.errors, self.dof)
        if not own and self._offset_is_chance(factor, p):
            self.dof += 1
            factor = scatter(self.errors + column(self.offset), self.dof)
        self.divisor = scatter_divisor(self.dof, p)
        self.factor = factor
        self.within = self._equations(factor.inverse * math.sqrt(self.divisor))
        self.rank = count(row_squares(self.within) > 0)
        self.misfit = float(column_squares(self.within)[samples.d])

    def _equations(self, white: Array) -> Array:
        p, d = white.shape[0], len(self.coef)
        x = np.concatenate((self.regressors, self.errors))
        for j in range(0, (d + 1) * p, p):
            x[j : j + p, :] = np.dot(white, x[j : j + p, :])
        return regress(x.reshape((d + 1, p * self.size))).equations()

    def weigh_like_fleet(self, noise: Array, share: float) -> None:
        """Move a ``share`` of the way to the fleet's weighting of the channels.

        Where nodes' curves really differ, a node's own covariance would carry its differences in one channel into the
        coefficients of another.
        """
        root = self.factor.root / math.sqrt(self.divisor)
        level = float(np.mean(row_squares(root / column(noise))))
        self.within = self._equations(
            gram_factor(root * math.sqrt(1 - share), noise * math.sqrt(level * share)).inverse
        )

    def mean_root(self) -> Array:
        """The Cholesky factor of the covariance of the mean residual.

        Outliers that lie close by and on one side are the visible end of a drift, and as much again is taken to hide
        among the kept samples. The mean is then no surer than twice the shift that dropping them made.
        """
        root, n = self.factor.root / math.sqrt(self.divisor * self.size), len(self.kept)
        if n - self.size > 4:
            dropped = np.compress(self.kept == 0, self.residuals, axis=1) - column(self.offset)
            dropped = dropped * (abs(dropped) < column(self.noise * DRIFT)) / n
            shift = row_means(dropped) * (n - self.size)
            nearest = -largest(-abs(dropped) * n - (dropped == 0) * column(self.noise * DRIFT), 1)
            unbroken = nearest < self.noise * DRIFT_START  # a gap would make it a jump, which trims cleanly
            drift = np.maximum(shift * shift - row_squares(dropped) * 4, 0.0) * 4 * unbroken
            if float(np.max(drift)) > 0:
                return gram_factor(root, np.sqrt(drift)).root
        return root

    def _offset_is_chance(self, factor: Factor, p: int) -> bool:
        white = np.clip(np.dot(factor.inverse, self.offset), -1e9, 1e9)
        dof = self.dof + borrowed_dof(self.dof, p)
        return normal_score((dof - p / 2) * math.log(1 + self.size * float(np.dot(white, white))), p) < DECISIVE

    def rejects_its_theta(self) -> bool:
        """Whether fitting θ to these samples alone would explain far more of their scatter than chance."""
        if not self.rank or self.own_dof < 2:
            return False
        explained = min(self.misfit / self.divisor, 0.9999)
        return normal_score(-(self.dof - self.rank / 2) * math.log(1 - explained), self.rank) > DECISIVE

    def better_coef(self) -> Array:
        return self.coef + regress(self.within.transpose()).solution()


def _own_fit(samples: _Samples, coef: Array, noise: "Array | None") -> _Fit:
    """Alternate trimming and fitting on the node's samples alone."""
    fit = None
    for _ in range(OWN_PASSES):
        kept = samples.trim(coef, noise)
        same = fit is not None and count(kept != fit.kept) * 200 <= samples.n
        fit = _Fit(samples, coef, kept, noise, True)
        if not fit.rank or (same and fit.misfit < 0.1):
            break
        coef = fit.better_coef()
    assert fit is not None
    return fit


def summarise(
    y: Array,
    H: Array,
    layout: Layout,
    hint: "Hint | None" = None,
    timed: bool = False,
    resolution: "list[float] | None" = None,
    start: "Array | None" = None,
) -> "Summary | None":
    """Trim and summarise y (p, n) and H (d·p, n), laid out as by ``Window.arrays``. None if no sample is usable.

    Without a ``hint`` the node fits its own data, from ``start`` if one is given. ``timed`` says that neighbouring
    samples are neighbours in time, so that their noise may be correlated.
    """
    p, d = layout.p, layout.d
    channels, complete = usable(y)
    if not channels:
        return None
    noise = None if hint is None else np.array([float(hint.noise[c]) for c in channels], dtype=y.dtype)
    if len(channels) < p:
        present = [c in channels for c in range(p)]
        y, H = np.compress(present, y, axis=0), np.compress(present * d, H, axis=0)
    if count(complete) < len(complete):
        y, H = np.compress(complete, y, axis=1), np.compress(complete, H, axis=1)
    samples = _Samples(y, H, [resolution[c] if resolution else 0.0 for c in channels], timed)

    departure = samples.vector([0.0] * samples.p)
    if hint is None:
        fit = at_fleet = _own_fit(samples, samples.first_guess() if start is None else start, None)
    else:
        kept = samples.trim(hint.coef, noise, hint.nodes)
        if timed:
            kept = samples.recovered(kept, hint.coef, noise)
        if hint.cov is not None and count(kept) < samples.n:
            kept = samples.pardon(kept, hint.coef, hint.cov, noise)
        fit = at_fleet = _Fit(samples, hint.coef, kept, noise, False)
        if at_fleet.rejects_its_theta():
            fit = _own_fit(samples, at_fleet.better_coef(), noise)
            apart = np.dot(fit.coef - hint.coef, fit.regressors.reshape((d, samples.p * fit.size)))
            departure = np.sqrt(row_squares(apart.reshape((samples.p, fit.size))) / fit.size)
        if samples.p > 1 and hint.shape_share > 0.5 and float(np.min(noise)) > 0:
            fit.weigh_like_fleet(noise, 2 * hint.shape_share - 1)

    data = _term_data(layout, samples, fit, channels, departure)
    if timed:
        data[layout.astray[0]] = final_run(fit.kept == 0)
        smooth = _lag_one(fit.regressors)
        fitted = samples.varying / samples.p / (hint.nodes if hint and fit is at_fleet else 1)
        data[layout.memory[0]] = _lag_one(fit.errors, fitted * max(smooth, 0.0))
        data[layout.memory[0] + 1] = smooth
    term = Term(data, len(complete), len(complete) - samples.n, fit.size, fit.dof)
    return Summary(term, complete, fit.kept, hint, at_fleet.within[:, :d].copy())


def _term_data(layout: Layout, samples: _Samples, fit: _Fit, channels: "list[int]", departure: Array) -> Array:
    p, d, used = layout.p, layout.d, samples.p
    values = fit.coef.tolist() + fit.within.flatten().tolist()
    values += [0.0] * (layout.size - len(values))
    regressors = fit.mean_regressors.tolist()
    root = fit.mean_root().flatten().tolist()
    for c in range(p):
        values[layout.root[0] + c * (p + 1)] = 1.0
    for i, c in enumerate(channels):
        channel, noise = samples.channels[i], float(fit.noise[i])
        at = layout.mean[0] + c * (d + 1)
        values[at : at + d + 1] = [regressors[j * used + i] for j in range(d)] + [float(fit.offset[i])]
        for j in range(i + 1):
            values[layout.root[0] + c * p + channels[j]] = root[i * used + j]
        values[layout.noise[0] + c] = noise if noise > 16 * channel.rounding else 0.0
        values[layout.swing[0] + c] = float(fit.swing[i])
        values[layout.step[0] + c] = 0.0 if channel.frozen else channel.step
        values[layout.run[0] + c] = channel.run
        values[layout.departure[0] + c] = float(departure[i])
    return samples.vector(values)
