import numpy as np
import pytest
from scipy.stats import gamma

from diffatd.beliefs.outlook import SCENE_DOUBT, total
from diffatd.samples import galaxies


def test_an_unmeasured_cell_is_never_certain(play):
    sky, bright, _ = galaxies()
    search = play(sky, bright, cell=4, budget=90)
    assert np.count_nonzero(search.explain().uncertainty < 1e-3) == 90


def test_the_interval_has_the_moments_of_correlated_cells(rng):
    expected, sd = rng.random((2, 9, 9))
    places = np.indices((9, 9)).reshape(2, -1).T
    correlation = np.exp(-np.square(places[:, None] - places).sum(2) / (2 * 1.3**2))
    mean = expected.sum()
    variance = sd.ravel() @ correlation @ sd.ravel() + (SCENE_DOUBT * mean) ** 2
    interval = gamma(mean**2 / variance, scale=variance / mean).interval(0.9)
    assert total(expected, sd) == pytest.approx((mean, *interval), rel=1e-3)
