"""The local step: from one node's samples to its term.

A node measures its noise against the fleet's θ, so a sensor gains no weight by agreeing with itself. Only when its data
reject that θ outright does it describe its own fit instead, for the fleet to judge.
"""

import math

from .arrays import Array, column, count, np, row_means, row_squares
from .hint import Basis, Hint
from .linalg import gram_factor
from .local_fit import LocalFit
from .readings import final_run, usable
from .samples import Samples
from .tails import ratio_score
from .term import Layout, Term

OWN_PASSES = 6
PLAINLY_IN = 2.7  # normal score within which a new sample needs no new search for outliers
PLAINLY_OUT = 30.0  # and standard deviations past which it needs none


class Summary:
    """A node's ``term``, its ``basis``, and per sample whether it was ``complete``. Made by ``summarise``."""

    def __init__(self, layout: Layout, hint: "Hint | None", complete: Array, channels: "list[int]") -> None:
        self.layout, self.hint, self.complete, self._present = layout, hint, complete, channels
        self.basis = Basis(None, None, 0)
        self._slides = 0  # how many more samples may come before everything is worked out afresh

    def outliers(self) -> Array:
        """A flag for each sample. One with missing readings is not an outlier."""
        if len(self._kept) == len(self.complete):
            return self._kept == 0
        flags = np.zeros(len(self.complete))
        flags[self.complete] = np.array(self._kept == 0, dtype=flags.dtype)
        return flags > 0

    def describe(self, samples: Samples, start: "Array | None") -> None:
        """Work everything out from the samples."""
        hint = self.hint
        noise = None if hint is None else samples.vector([float(hint.noise[c]) for c in self._present])
        self._channels, self._varying = samples.channels, samples.varying
        departure = [0.0] * samples.p
        if hint is None or noise is None:
            fit, residuals = self._own_fit(samples, samples.first_guess() if start is None else start, None)
        else:
            residuals = samples.residuals(hint.coef)
            fit = self._fit(samples, hint.coef, samples.keep_with_fleet(residuals, hint, noise), noise, hint.nodes)
            self.basis = Basis(hint, fit.within[:, : samples.d].copy(), fit.size)
            if fit.rejects_its_theta():
                coef = fit.better_coef()
                del fit  # a board has no room for two
                fit, own = self._own_fit(samples, coef, noise)
                apart = np.compress(self._kept, own - residuals, axis=1)
                departure = _deviations(apart)
                residuals = own
            elif samples.n == len(self.complete) and samples.p == self.layout.p:
                self._slides = samples.n // 2
        drift = fit.drift(np.compress(self._kept == 0, residuals, axis=1)) if samples.n - fit.size > 4 else None
        if drift is not None or max([channel.run for channel in self._channels]) > 2:
            self._slides = 0
        self._write(fit, noise, drift, departure, final_run(self._kept == 0) if samples.timed else 0)

    def _fit(self, samples: Samples, coef: Array, kept: Array, noise: "Array | None", nodes: int = 0) -> LocalFit:
        """The fit at a θ that came from so many ``nodes``, or with none from these samples alone."""
        self._kept, fit = kept, LocalFit(np.compress(kept, samples.table, axis=1), coef)
        self._memory = fit.memory(samples.varying / samples.p / (nodes or 1)) if samples.timed else [0.0, 0.0]
        fit.weigh(samples.channels, samples.varying, noise, not nodes)
        return fit

    def _own_fit(self, samples: Samples, coef: Array, noise: "Array | None") -> "tuple[LocalFit, Array]":
        """Alternate trimming and fitting on the node's samples alone. Returns the last fit and its residuals."""
        passes = 0
        while True:
            residuals = samples.residuals(coef)
            kept = samples.trim(residuals, noise)
            same = passes > 0 and count(kept != self._kept) * 200 <= samples.n
            fit, passes = self._fit(samples, coef, kept, noise), passes + 1
            if not fit.rank or (same and fit.misfit < 0.1) or passes == OWN_PASSES:
                return fit, residuals
            coef = fit.better_coef()
            del fit

    def slide(self, table: Array, hint: Hint) -> bool:
        """Update for a window that has gained one sample and lost its oldest, without a new search for outliers.

        The flags and the evidence of the last search stand for half a window, as long as each new sample is plainly
        good or plainly a lone glitch. Otherwise this returns False, and the summary is of no more use.
        """
        p, d, n = self.layout.p, self.layout.d, table.shape[1]
        if not self._slides or n != len(self._kept):
            return False
        self._slides -= 1
        keep = self._plainly(table)
        if keep is None:
            return False
        self._kept[: n - 1] = self._kept[1:]
        self._kept[n - 1] = keep
        fit = LocalFit(np.compress(self._kept, table, axis=1), hint.coef)
        fit.weigh(self._channels, self._varying, hint.noise, False)
        if fit.rejects_its_theta():
            return False
        self.hint, self.basis = hint, Basis(hint, fit.within[:, :d], fit.size)
        self._write(fit, hint.noise, None, [0.0] * p, int(not keep))
        return True

    def _plainly(self, table: Array) -> "bool | None":
        """Whether to keep the newest sample; None if that is not plain."""
        p, d, n, fit = self.layout.p, self.layout.d, table.shape[1], self._last_fit
        for channel, (before, now) in zip(self._channels, table[d * p :, n - 2 :].tolist()):
            channel.run = channel.run + 1 if now == before else 1
            if channel.run > 2 or math.isnan(now):
                return None
        newest = table[:, n - 1].flatten().reshape((d + 1, p))
        residual = newest[d, :] - np.dot(fit.coef, newest[:d, :]) - fit.offset
        spare = fit.dof + 1 - p
        if spare > 3 and ratio_score(fit.distance(residual) * spare, p, spare) < PLAINLY_IN:
            return True
        sizes = zip(residual.tolist(), fit.noise, self._channels)
        if self._kept[n - 1] and any([abs(r) > PLAINLY_OUT * max(s, c.grid, c.rounding) for r, s, c in sizes]):
            return False
        return None

    def _write(
        self, fit: LocalFit, noise: "Array | None", drift: "Array | None", departure: "list[float]", astray: int
    ) -> None:
        hint, channels = self.hint, self._channels
        if hint and noise is not None and fit.p > 1 and hint.shape_share > 0.5 and float(np.min(noise)) > 0:
            fit.weigh_like_fleet(noise, 2 * hint.shape_share - 1)
        fit.finish()
        mean, root = fit.mean.transpose(), fit.factor.root / math.sqrt(fit.divisor * fit.size)
        if drift is not None:
            root = gram_factor(root, drift).root
        evidence: list[list[float]] = [
            [x if x > 16 * channel.rounding else 0.0 for x, channel in zip(fit.noise, channels)],
            fit.swing,
            [0.0 if channel.frozen else channel.step for channel in channels],
            [channel.run for channel in channels],
            departure,
        ]
        if fit.p < self.layout.p:
            # A missing channel gets no equation and unit noise.
            place = np.array([[c == i for i in self._present] for c in range(self.layout.p)], dtype=root.dtype)
            unused = np.eye(self.layout.p, dtype=root.dtype) - np.dot(place, place.transpose())
            mean, root = np.dot(place, mean), np.dot(np.dot(place, root), place.transpose()) + unused
            evidence = np.dot(np.array(evidence, dtype=root.dtype), place.transpose()).tolist()
        numbers = np.array(sum(evidence, []) + [astray] + self._memory, dtype=root.dtype)
        data = np.concatenate((fit.coef, fit.within.flatten(), mean.flatten(), root.flatten(), numbers))
        size = len(self.complete)
        self.term, self._last_fit = Term(data, size, size - len(self._kept), fit.size, fit.dof), fit


def _deviations(x: Array) -> "list[float]":
    return np.sqrt(row_squares(x - column(row_means(x))) / x.shape[1]).tolist()


def summarise(
    table: Array,
    layout: Layout,
    hint: "Hint | None" = None,
    timed: bool = False,
    resolution: "list[float] | None" = None,
    start: "Array | None" = None,
) -> "Summary | None":
    """Trim and summarise samples that are laid out as by ``Window.table``. None if none is usable.

    Without a ``hint`` the node fits its own data, from ``start`` if one is given. ``timed`` says that neighbouring
    samples are neighbours in time, so that their noise may be correlated.
    """
    p, d = layout.p, layout.d
    channels, complete = usable(table[d * p :, :])
    if not channels:
        return None
    if len(channels) < p:
        table = np.compress([c in channels for c in range(p)] * (d + 1), table, axis=0)
    if count(complete) < len(complete):
        table = np.compress(complete, table, axis=1)
    summary = Summary(layout, hint, complete, channels)
    summary.describe(
        Samples(table, len(channels), [resolution[c] if resolution else 0.0 for c in channels], timed), start
    )
    return summary
