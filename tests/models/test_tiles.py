import numpy as np
import pytest
from scipy.special import expit

from diffatd import Grid, Search
from diffatd.base.arrays import EVERYWHERE, highest
from diffatd.campaign.events import Measurement
from diffatd.campaign.outcomes import OUTCOMES
from diffatd.models import tiles
from diffatd.models.tuning import TUNING

GRID = Grid((50, 70))


def smoothed(told):
    model = tiles.smoother(tiles.Tiles(GRID, OUTCOMES["share"]))
    for cell, outcome in told:
        model.update(Measurement(GRID.at(cell), outcome))
    return model


def test_the_smoother_is_a_weighted_mean_across_the_edges_of_tiles():
    told = [((19, 20), 1.0), ((20, 19), 0.2), ((19, 19), 1.0), ((19, 19), 0.4)]
    places, outcomes = np.array([[19, 20], [20, 19], [19, 19]]), [1, 0.2, 0.7]
    weights = np.exp(-np.square(np.argwhere(np.ones((50, 70)))[:, None] - places).sum(2) / 2)
    guess = TUNING.smoother_guess
    expected = (weights @ outcomes + guess * TUNING.prior_mean) / (weights.sum(1) + guess)
    assert expit(smoothed(told).predict(EVERYWHERE).logit) == pytest.approx(expected, abs=2e-3)


def test_saved_tiles_are_not_run_again_unless_the_outcomes_differ():
    told = [((5, 5), 1.0), ((30, 45), 0.5)]
    first = smoothed(told)
    logit = first.predict(EVERYWHERE).logit
    same, other = smoothed(told), smoothed([told[0], ((30, 45), 0.25)])
    for model in (same, other):
        model.load(first.save())
    same._forecast = None
    assert np.array_equal(same.predict(EVERYWHERE).logit, logit)
    assert other.predict(EVERYWHERE).logit[30 * 70 + 45] < logit[30 * 70 + 45] - 0.5


@pytest.mark.parametrize(("side", "cell"), [(40, 1), (40, 4), (64, 1)])
def test_one_more_row_barely_moves_the_forecast(side, cell):
    searches = (
        Search(shape=(n * cell, side * cell), cell=cell, budget=9) for n in (side, side + 1)
    )
    smaller, larger = (search.explain().expected.mean() for search in searches)
    assert larger == pytest.approx(smaller, rel=0.1)


@pytest.mark.parametrize("size", [5, 300, 9000])
def test_the_highest_are_those_of_a_stable_sort(size, rng):
    values = rng.integers(size // 4 + 1, size=size).astype(float)
    assert set(highest(values, 20)) == set(np.argsort(-values, kind="stable")[:20])
