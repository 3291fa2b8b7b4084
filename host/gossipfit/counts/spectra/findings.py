"""The lines and nuclides that a user is told of."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gossipfit.counts.spectra.lines import Search, find_lines
from gossipfit.counts.spectra.model import Mixture
from gossipfit.counts.spectra.naming import name_peaks
from gossipfit.counts.spectra.peaks import FWHM, Net, Peak

_Z95 = float(ndtri(0.975))


@dataclass(frozen=True)
class GammaLine:
    """A peak over its continuum. Intervals are of 95%, and rates are per second, or None with no live time."""

    energy: float
    energy_interval: tuple[float, float]
    fwhm: float
    counts: float
    counts_interval: tuple[float, float]
    rate: float | None
    rate_interval: tuple[float, float] | None
    sigma: float
    names: list[str]


@dataclass(frozen=True)
class Broad:
    """An artefact or a blend of X-rays, too wide to have an area of its own."""

    energy: float
    names: list[str]


@dataclass(frozen=True)
class Source:
    """A nuclide, and the table's energies of the lines that were seen."""

    name: str
    kind: str
    likely: bool
    energies: list[float]


@dataclass(frozen=True)
class Identified:
    """Lines and artefacts in order of energy, and nuclides with the best supported first."""

    lines: list[GammaLine]
    broad: list[Broad]
    nuclides: list[Source]


def search_net(model: Mixture, gains: np.ndarray, amounts: np.ndarray) -> Search:
    """Look for peaks in what these amounts of the references leave. Lines beyond a fitted range help to name others."""
    first, stop = model.searchable(gains)
    parts, quantum = model.parts(gains)[first:stop, : len(gains)], model.quantum[: len(gains)]
    working = np.flatnonzero(model.spectrum.working())
    gross = np.interp(np.arange(first, stop), working, model.spectrum.counts[working])  # bridges dead channels
    net = Net(model.edges[first : stop + 1], gross, parts @ amounts, parts @ (amounts**2 * quantum))
    return find_lines(net, in_kev=model.spectrum.edges is not None)


def findings(model: Mixture, search: Search, spans: list[tuple[float, float]]) -> Identified:
    """What lies within `spans`. Only a spectrum in keV gets names."""
    spectrum = model.spectrum
    names, matches = ({}, []) if spectrum.edges is None else name_peaks(search)
    peaks = [peak for peak in search.peaks if any(low <= peak.centre < high for low, high in spans)]
    lines = [_line(peak, names.get(peak, []), spectrum.live_s) for peak in peaks if peak.sharp]
    broad = [Broad(p.centre, names.get(p, [])) for p in peaks if not p.sharp]
    sources = [
        Source(match.nuclide.name, match.nuclide.kind, likely, sorted(match.gammas.values()))
        for match, likely in matches
        if match.gammas.keys() & peaks
    ]
    return Identified(lines, [one for one in broad if one.names], sources)


def _line(peak: Peak, names: list[str], live_s: float | None) -> GammaLine:
    low, high = max(peak.area - _Z95 * peak.area_error, 0), peak.area + _Z95 * peak.area_error
    place = peak.centre - _Z95 * peak.centre_error, peak.centre + _Z95 * peak.centre_error
    rate, interval = (peak.area / live_s, (low / live_s, high / live_s)) if live_s else (None, None)
    return GammaLine(peak.centre, place, FWHM * peak.sd, peak.area, (low, high), rate, interval, peak.sigma, names)
