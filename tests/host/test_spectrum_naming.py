"""Peaks that look like a nuclide that is not there."""

import numpy as np
import pytest

from gossipfit.counts.spectra.lines import Resolution, Search
from gossipfit.counts.spectra.naming import name_peaks
from gossipfit.counts.spectra.peaks import Net, Peak

SCINTILLATOR, GERMANIUM = Resolution(0.6, 10), Resolution(0.0004, 400)
THORIUM = {238.6: 40_000, 338.3: 8000, 583.2: 14_000, 911.2: 8000, 969.0: 4700, 2614.5: 4000}


def named(areas, resolution, level, humps=()):
    """The likely and the possible nuclides, for peaks on a continuum of `level` counts per keV."""
    gross = np.full(12_000, level / 4)
    net = Net(np.arange(12_001) / 4, gross, 0 * gross, 0 * gross)
    peaks = [Peak(x, resolution.sd(x), area, 0.1, area**0.5, 20, x not in humps) for x, area in areas.items()]
    chosen = name_peaks(Search(net, resolution, peaks))[1]
    return [{match.nuclide.name for match, likely in chosen if likely == wanted} for wanted in (True, False)]


def test_lutetiums_x_rays_are_not_americium():
    assert named({56: 22_000, 202: 48_000, 307: 44_000}, SCINTILLATOR, 100) == [{"Lu-176"}, set()]


def test_the_compton_edge_of_potassium_is_not_cobalt():
    assert named({1205: 4000, 1460: 1100}, SCINTILLATOR, 300)[0] == {"K-40"}


def test_potassium_at_a_low_gain_is_not_lanthanum():
    assert named({1437: 1000}, SCINTILLATOR, 300) == [set(), {"K-40", "La-138"}]


def test_uranium_ore_is_not_gallium():
    assert "Ga-67" not in named({64: 16_000, 94: 23_000, 187: 7300, 297: 1150, 607: 1570}, SCINTILLATOR, 3000)[0]


def test_radium_whose_strong_lines_blur_is_not_gallium():
    areas = {64: 16_000, 94: 24_000, 187: 7400, 295: 1100, 352: 3100, 609: 1750}
    assert "Ga-67" not in named(areas, SCINTILLATOR, 3000, humps=(352, 609))[0]


def test_radium_beside_caesium_is_not_barium():
    assert named({78: 10_000, 357: 1700, 658: 8000}, Resolution(1.0, 10), 3000)[0] == {"Cs-137"}


def test_one_weak_line_of_its_own_does_not_make_barium_likely():
    areas = {54: 4500, 80: 35_000, 238: 7200, 348: 2100, 585: 2500, 730: 400, 911: 600, 2614: 100}
    assert named(areas, Resolution(1.0, 10), 3000)[0] == {"Th-232"}


def test_a_line_on_the_flank_of_caesium_does_not_rule_out_radium():
    areas = {242: 1800, 295: 4200, 352: 8400, 668: 26_000, 1120: 900, 1764: 500}
    assert named(areas, Resolution(0.5, 10), 50)[0] == {"Ra-226", "Cs-137"}


@pytest.mark.parametrize(("area", "likely"), [(150, {"Th-232"}), (3000, {"Th-232", "K-40"})])
def test_a_faint_line_of_a_series_is_no_other_nuclide(area, likely):
    assert named(THORIUM | {1459.5: area}, GERMANIUM, 1000)[0] == likely
