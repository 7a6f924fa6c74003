"""Which results the U-Net is run for at once, and which may wait."""

import numpy as np
import pytest

from diffatd import Grid
from diffatd.campaign.events import Measurement
from diffatd.models.known.network import Network
from diffatd.models.priors.predictor import general_weights
from diffatd.models.tuning import Tuning

GRID = Grid((16, 16))


def odds_after(results, **numbers):
    network = Network(GRID, general_weights(), Tuning(**numbers))
    for cell, outcome in results.items():
        network.update(Measurement(GRID.at(cell), outcome))
    return np.exp(network.logit(np.arange(GRID.size))).reshape(16, 16)


@pytest.mark.parametrize(
    "results",
    [
        {(3, 3): 0, (12, 12): 1},
        {(3, 3): 1, (3, 4): 0},
        {(3, 3): 1, (12, 12): 1},
        {(3, 3): 0.5, (3, 4): 0.5},
        {(3, 3): 0, (3, 12): 0, (12, 3): 0, (12, 12): 0},
    ],
)
def test_news_and_a_third_waiting_result_are_shown_at_once(results):
    assert np.array_equal(odds_after(results), odds_after(results, patience=0))


def test_one_more_cell_of_the_same_object_waits():
    assert np.array_equal(odds_after({(3, 3): 1, (3, 4): 1}), odds_after({(3, 3): 1}))


def test_a_waiting_blank_lowers_the_odds_around_it_and_nowhere_else():
    left = odds_after({(3, 3): 0, (12, 12): 0}, blank_reach=2) / odds_after({(3, 3): 0})
    assert left[12, 13] < left[12, 14] == pytest.approx(0.5, abs=0.02)
    assert left[:4] == pytest.approx(1, abs=1e-3)
