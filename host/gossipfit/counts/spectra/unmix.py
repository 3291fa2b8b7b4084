"""Unmix a spectrum with `fit_counts`, allowing for the noise in its references."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_dilation
from scipy.special import chdtri

from gossipfit.counts.fitting import fit_counts
from gossipfit.counts.spectra.align import MAX_GAIN_SHIFT, align
from gossipfit.counts.spectra.inputs import Inputs
from gossipfit.counts.spectra.model import Bins, Mixture
from gossipfit.counts.spectra.regions import Region, find_regions
from gossipfit.errors import InputError

MAX_PASSES = 20  # when the templates explain little, the weights take many passes to creep down
SETTLED_SD = 0.2
DEFICIT_SD = 3.5
WING_BINS = 2
POOR_FIT = 1.5  # chi-square per bin


@dataclass(frozen=True)
class Weights:
    """The posterior of every column's weight, and each bin's anomaly probability."""

    mean: np.ndarray
    stderr: np.ndarray
    interval: np.ndarray
    probability: np.ndarray
    converged: bool


@dataclass(frozen=True)
class Unmixed:
    """A fitted spectrum. Weights and gains are in the order of the model's columns."""

    inputs: Inputs
    model: Mixture
    gains: np.ndarray
    kept: np.ndarray
    bins: Bins
    weights: Weights
    regions: list[Region]
    chi_square: float  # per degree of freedom, outside the regions
    fits_elsewhere: bool
    notes: list[str]

    @property
    def unit(self) -> str:
        """Of every position."""
        return "channel" if self.inputs.spectrum.edges is None else "keV"

    @property
    def has_continuum(self) -> bool:
        """Whether a continuum was fitted."""
        return bool(self.model.hats.size)

    @property
    def explained(self) -> bool:
        """Whether the model accounts for the whole fitted range."""
        return self.fits_elsewhere and not self.regions

    @property
    def flagged_fraction(self) -> float:
        """The share of the fitted channels that lie in a region."""
        return float(_within(self.model.centres[self.kept], self.regions).mean())

    @property
    def unexplained_fraction(self) -> float:
        """The regions' surplus and missing counts, as a share of the counts fitted."""
        return sum(abs(region.counts) for region in self.regions) / self.bins.y.sum()


def unmix(inputs: Inputs, continuum: tuple[float, float] | None = None, knots: int | None = None) -> Unmixed:
    """Fit the templates, the background and a continuum. With a continuum, only its range is fitted."""
    model = Mixture(inputs.spectrum, inputs.templates, inputs.background, continuum, knots)
    if not inputs.spectrum.counts[model.covered(np.ones(len(model.references)))].any():
        raise InputError(f"{inputs.spectrum.path} has no counts in the range to be fitted")
    gains, kept, bins, rough = align(model)
    for template, total in zip(inputs.templates, bins.parts.sum(axis=0), strict=False):
        if total <= 0:
            raise InputError(f"{template.path} has no counts in the range to be fitted, so it cannot be weighed")
    weights = _fit(bins, rough)
    low, high = model.edges[bins.starts], model.edges[bins.stops]
    residual = bins.y - bins.design @ weights.mean
    variance = bins.denoised(weights.mean, 1 - weights.probability).variance(weights.mean)
    regions = find_regions(low, high, residual, variance, weights.probability)
    outside = ~_within((low + high) / 2, regions)
    freedom = max(outside.sum() - len(rough), 1)
    total = float((residual**2 / variance)[outside].sum())
    fits = bool(total < max(POOR_FIT * freedom, chdtri(freedom, 1e-4)))
    notes = list(dict.fromkeys(inputs.notes + _notes(model, gains, kept, weights) + _background_notes(inputs, weights)))
    return Unmixed(inputs, model, gains, kept, bins, weights, regions, total / freedom, fits, notes)


def _within(positions: np.ndarray, regions: list[Region]) -> np.ndarray:
    inside = np.zeros(len(positions), bool)
    for region in regions:
        inside |= (positions >= region.low) & (positions < region.high)
    return inside


def _fit(bins: Bins, mean: np.ndarray) -> Weights:
    """The references' noise depends on their weights, so EP is run again until they hold still."""
    z = (bins.y - bins.design @ mean) / np.sqrt(bins.variance(mean))
    probability = (z > 3).astype(float)
    for _ in range(MAX_PASSES):
        y, A = _as_poisson(bins, mean, probability)
        scale = max(y.sum(), 1) / A.sum(axis=0)  # the weight at which one column alone gives every count
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # `unmix` gives its own verdict
            fit = fit_counts(y, A * scale, coef_prior=(1.0, 1.0), anomalies="additive", dispersion=None)
        settled = bool((abs(fit.coef - mean / scale) < SETTLED_SD * fit.stderr).all())
        mean, probability = fit.coef * scale, fit.anomaly_prob
        if settled:
            break
    interval = np.asarray(fit.conf_int(0.95)) * scale[:, None]
    return Weights(mean, fit.stderr * scale, interval, probability, settled and fit.converged)


def _as_poisson(bins: Bins, weights: np.ndarray, probability: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole counts and a positive design that have, near `weights`, the same residuals in sd as the bins.

    Whatever is added to the design is added to the counts too. Then each bin is scaled down until Poisson noise
    equals its whole variance. Anomalies only add, so a bin far below the model is discounted here instead.
    So are the wings of a line, which are too faint to be flagged but all lie on the high side.
    """
    residual = bins.y - bins.design @ weights
    clean = bins.denoised(weights, 1 - probability)
    variance = clean.variance(weights)
    variance *= np.maximum(-residual / np.sqrt(variance) / DEFICIT_SD, 1) ** 2
    variance[binary_dilation(probability > 0.99, iterations=WING_BINS) & (probability < 0.5)] *= 25
    design = np.maximum(clean.design, 0) + 0.5 * bins.quantum + 1e-9 * bins.parts.mean(axis=0) + 1e-100
    expected = design @ weights
    y = np.maximum(expected + residual, 0)
    shrink = np.maximum(expected, 0.5) / variance
    whole = np.rint(y * shrink)
    shrink = np.where(whole > 0, whole / np.maximum(y, 1e-100), shrink)  # so that rounding moves no ratio
    return whole, design * shrink[:, None]


def _background_notes(inputs: Inputs, weights: Weights) -> list[str]:
    k = len(inputs.templates)
    if inputs.background and abs(weights.mean[k] - 1) > 0.2 + 3 * weights.stderr[k]:
        return [
            f"The background's weight is {weights.mean[k]:.2g}, not 1. It has changed, stands in for a missing source, "
            "or is not what the templates hold."
        ]
    return []


def _notes(model: Mixture, gains: np.ndarray, kept: np.ndarray, weights: Weights) -> list[str]:
    notes = []
    counts = model.spectrum.counts
    if (lost := counts[model.usable & ~kept].sum() / counts[model.usable].sum()) > 0.01:
        notes.append(f"{lost:.0%} of the counts lie outside some reference's energy range, and were not examined.")
    if dead := int((~model.spectrum.working() & (counts == 0)).sum()):
        notes.append(f"{dead} channels are dead or beyond a threshold, and are left out.")
    if (abs(gains - 1) > 0.98 * MAX_GAIN_SHIFT).any():
        notes.append(f"A gain reached its limit of {MAX_GAIN_SHIFT:.0%}. Check the energy calibrations.")
    if not weights.converged:
        notes.append("The fit did not converge, so the weights are not reliable.")
    return notes
