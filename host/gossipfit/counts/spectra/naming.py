"""Which nuclides and artefacts account for the peaks."""

from dataclasses import dataclass

from gossipfit.counts.spectra.lines import Search
from gossipfit.counts.spectra.nuclides import ANNIHILATION, EVERYDAY, LEAD_X_RAYS, NUCLIDES, UNLISTED, Nuclide
from gossipfit.counts.spectra.peaks import FWHM, Peak

STRONG = 0.5  # of a nuclide's highest yield; only such a line can put it forward
FALL = 2.2  # above 100 keV, the efficiency of even a small crystal falls no faster than this power of energy
MARGIN = 2.5  # factor by which geometry and a broken equilibrium may move the ratio of two lines
SOFT = 250.0  # keV; below it a cover, or the source itself, absorbs lines steeply
CLOSER = 0.35  # of the tolerance; a nuclide that matches this much better has no rival
ENOUGH = 4  # peaks; a scintillator's crowded spectrum matches fewer by chance


@dataclass(frozen=True)
class Match:
    """A nuclide with no line missing, and the peaks that it accounts for."""

    nuclide: Nuclide
    gammas: dict[Peak, float]  # the table's energy for each peak
    x_rays: list[Peak]
    anchor: Peak  # the peak of a strong line, from which the others were predicted
    is_borne_out: bool  # its strongest line is seen, or ENOUGH others

    def may_hide(self, peak: Peak) -> bool:
        """Whether the peak is faint enough to be one of this nuclide's lines that the table leaves out."""
        if self.nuclide.name not in UNLISTED or not self.gammas:
            return False
        strong = [one for one, energy in self.gammas.items() if self.nuclide.lines[energy] > 10] or [*self.gammas]
        near = min(strong, key=lambda one: abs(one.centre - peak.centre))  # whose efficiency is most alike
        most = near.area / self.nuclide.lines[self.gammas[near]] * UNLISTED[self.nuclide.name]
        return bool(peak.area - 2 * peak.area_error < most)

    def distance(self, peak: Peak) -> float:
        """From the table's energy, in tolerances."""
        return abs(peak.centre - self.gammas[peak]) / _tolerance(peak)


def name_peaks(search: Search) -> tuple[dict[Peak, list[str]], list[tuple[Match, bool]]]:
    """Each peak's names, and the nuclides with whether each is likely rather than possible.

    The nuclide that accounts for most peaks is taken first. One that adds only peaks that are named already, or that
    could be artefacts or a named nuclide's X-rays, is left out. If others would do as well, all are only possible.
    """
    artefacts = {peak: _artefacts(peak, search.peaks) for peak in search.peaks}
    free = {peak for peak in search.peaks if peak.sharp and not artefacts[peak]}
    matches = [match for nuclide in NUCLIDES for match in _matches(nuclide, search)]
    names: dict[Peak, list[str]] = {peak: [] for peak in search.peaks}
    chosen: list[tuple[Match, bool]] = []

    def is_open(match: Match) -> bool:
        taken = any(match.nuclide is other.nuclide for other, _ in chosen)
        needed = 2 if names[match.anchor] else 1  # U-235's strong line lies on one of Ra-226
        return not taken and len(free & match.gammas.keys()) >= needed

    while matches := list(filter(is_open, matches)):
        best = max(matches, key=lambda match: (len(free & match.gammas.keys()), -match.distance(match.anchor)))
        own = free & best.gammas.keys()
        rivals = _rivals(best, own, matches)
        known = [match for match, _ in chosen]
        proofs = [peak for peak in own if not any(match.may_hide(peak) for match in known)]
        is_strong = any(best.gammas[peak] in _strong(best.nuclide) for peak in proofs)
        is_clear = best.is_borne_out and (is_strong or len(proofs) > 1)
        for match in (best, *rivals):
            chosen.append((match, is_clear and not rivals))
            for peak in match.gammas:
                names[peak].append(match.nuclide.name)
        free -= own
        if is_clear:
            free -= set(best.x_rays)
    for match, _ in chosen:
        for peak in match.x_rays:
            names[peak].append(f"{match.nuclide.name} X-rays")
    return {peak: names[peak] + artefacts[peak] for peak in search.peaks}, chosen


def _rivals(best: Match, own: set[Peak], matches: list[Match]) -> list[Match]:
    """Other nuclides that would do as well for its own peaks: one alone, or several if it is not an everyday one."""
    is_rare = best.nuclide.name not in EVERYDAY

    def takes(match: Match, peak: Peak) -> bool:
        if is_rare and match.nuclide.name in EVERYDAY:  # a calibration that is a little off is likelier than a rarity
            return peak in match.gammas or peak in match.x_rays
        return peak in match.gammas and match.distance(peak) < best.distance(peak) + CLOSER

    others = [match for match in matches if match.nuclide is not best.nuclide]
    peers = [one for one in others if len(one.gammas) >= len(best.gammas) or (is_rare and one.nuclide.name in EVERYDAY)]
    found = [one for one in peers if all(takes(one, peak) for peak in own)]
    if is_rare and not found:
        team = [one for one in others if one.is_borne_out and one.nuclide.name in EVERYDAY]
        if all(any(takes(one, peak) for one in team) for peak in own):
            found = [one for one in team if any(takes(one, peak) for peak in own)]
    return list({match.nuclide.name: match for match in found}.values())


def _tolerance(peak: Peak) -> float:
    """A calibration is good to about half a line's width on a scintillator, and to a thousandth on germanium."""
    return FWHM * peak.sd / 2 + 0.001 * peak.centre + peak.centre_error


def _is_at(peak: Peak, energy: float) -> bool:
    return bool(abs(peak.centre - energy) < _tolerance(peak))


def _strong(nuclide: Nuclide) -> list[float]:
    return [energy for energy, share in nuclide.lines.items() if share >= STRONG * max(nuclide.lines.values())]


def _matches(nuclide: Nuclide, search: Search) -> list[Match]:
    """A match for each strong line that is seen and whose companions are all present or too weak to see."""
    lines, sharp = nuclide.lines, [peak for peak in search.peaks if peak.sharp]
    anchors = search.peaks if nuclide.name in EVERYDAY else sharp  # a series' crowded lines often blur into humps
    shows_strongest = any(_is_at(peak, max(lines, key=lambda energy: lines[energy])) for peak in search.peaks)
    matches = []
    for energy, anchor in ((energy, peak) for energy in _strong(nuclide) for peak in anchors if _is_at(peak, energy)):
        scale = anchor.area / sum(share for other, share in lines.items() if _is_at(anchor, other))
        if any(scale * share * _least(other, energy) > search.ceiling(other) for other, share in lines.items()):
            continue
        gammas = {}
        for peak in (*sharp, anchor):
            near = [other for other in lines if _is_at(peak, other)]
            most = scale * sum(lines[other] / _least(energy, other) for other in near)
            if near and peak.area - 2 * peak.area_error <= most:  # a faint line cannot account for a strong peak
                gammas[peak] = max(near, key=lambda other: lines[other])
        x_rays = [peak for peak in search.peaks if any(_is_at(peak, other) for other in nuclide.x_rays)]
        matches.append(Match(nuclide, gammas, x_rays, anchor, shows_strongest or len(gammas) >= ENOUGH))
    return matches


def _least(energy: float, seen: float) -> float:
    """The lowest efficiency that a detector may have at `energy`, against that at the energy `seen`."""
    if energy > seen:
        return float((max(seen, 100) / max(energy, 100)) ** FALL / MARGIN)
    return (min(energy, SOFT) / min(seen, SOFT)) ** 3 / MARGIN


def _artefacts(peak: Peak, peaks: list[Peak]) -> list[str]:
    """What the detector and its surroundings would make at this place, given the other lines."""
    found = ["annihilation"] * _is_at(peak, ANNIHILATION)
    found += ["lead X-rays"] * any(_is_at(peak, energy) for energy in LEAD_X_RAYS)
    width = FWHM * peak.sd
    for parent in sorted(peaks, key=lambda other: -other.area):
        energy = parent.centre
        if not parent.sharp or energy <= peak.centre or parent.area < peak.area / 2:
            continue
        back = energy / (1 + 2 * energy / ANNIHILATION)  # of a photon turned right round; lesser turns leave more
        edge = energy - back
        if peak.is_coarse and back - width / 2 < peak.centre < 1.2 * back + width / 2 and back < energy - 2 * width:
            found.append("backscatter")
        if peak.is_coarse and 0.95 * edge - width < peak.centre < edge + width / 4 and energy > SOFT:
            found.append("Compton edge")
        if energy > 3 * ANNIHILATION and any(_is_at(peak, energy - k * ANNIHILATION) for k in (1, 2)):
            found.append("escape peak")
    return list(dict.fromkeys(found))
