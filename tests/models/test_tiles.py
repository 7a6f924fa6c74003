import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from diffatd import Grid, Search
from diffatd.base.arrays import EVERYWHERE, highest
from diffatd.campaign.events import Measurement
from diffatd.campaign.outcomes import OUTCOMES
from diffatd.models import gaussian, tiles
from diffatd.models.tuning import TUNING

GRID = Grid((50, 70))


def fed(told):
    model = gaussian.local_gaussian(tiles.Tiles(GRID, OUTCOMES["share"]))
    for cell, outcome in told:
        model.update(Measurement(GRID.at(cell), outcome))
    return model


def test_the_local_gaussian_is_exact_on_a_tile_and_counts_a_revisit_at_its_mean(rng):
    places, outcomes = np.argwhere(np.ones((7, 7)))[rng.permutation(49)[:12]] + 18, rng.random(12)
    places[-1] = 22, 27  # The tile is then shown all that lie in its margin.
    told = [*zip(map(tuple, places), outcomes - 0.1, strict=True)]
    model = fed(told + [(cell, outcome + 0.2) for cell, outcome in told])
    asked = np.argwhere(np.ones((4, 4))) + np.array([25, 23])
    y, every = outcomes - TUNING.prior_mean, np.vstack([places, asked])
    fields = gaussian.kernel(cdist(every, every), TUNING) + TUNING.offset
    fields += TUNING.noise * np.eye(len(every))
    field = max(
        fields, key=lambda k: multivariate_normal(cov=TUNING.strength * k[:12, :12]).logpdf(y)
    )
    gain = np.linalg.solve(field[:12, :12], field[:12, 12:])
    variance = TUNING.strength * np.diag(field[12:, 12:] - field[12:, :12] @ gain)
    expected = gaussian.share_logit(TUNING.prior_mean + y @ gain, variance)
    assert model.predict(asked @ [70, 1]).logit == pytest.approx(expected, abs=3e-3)


def test_saved_tiles_are_not_run_again_unless_the_outcomes_differ():
    told = [((5, 5), 1.0), ((30, 45), 0.5)]
    first = fed(told)
    logit = first.predict(EVERYWHERE).logit
    same, other = fed(told), fed([told[0], ((30, 45), 0.25)])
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
