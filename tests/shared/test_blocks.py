import math
import random

import pytest

from gossipfit_core.blocks import block_start, robust_mean


def test_blocks_align_to_unix_time():
    assert [block_start(time, 1800) for time in (-1, 0, 1799, 1800)] == [-1800, 0, 0, 1800]


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_glitch_is_dropped_and_counted_in_any_units(scale):
    mean, dropped = robust_mean([scale * x for x in (20.0, 20.1, 122, 20.3, 20.2)])
    assert (mean, dropped) == (pytest.approx(20.15 * scale), 1)


@pytest.mark.parametrize(
    ("readings", "expected"),
    [([], (None, 0)), ([None, math.nan], (None, 0)), ([4, math.inf], (4, 0)), ([1, 3], (2, 0)), ([7, 7, 90], (7, 1))],
)
def test_short_tied_and_missing_readings(readings, expected):
    assert robust_mean(readings) == expected


def test_honest_noise_is_almost_never_dropped():
    rng = random.Random(0)
    assert sum(robust_mean([rng.gauss(0, 1) for _ in range(30)])[1] for _ in range(200)) <= 6
