"""What the model must do, whatever it is given. A new source of knowledge joins `CASES`."""

from dataclasses import replace

import numpy as np
import pytest

import diffatd
from diffatd import Grid, Search
from diffatd.campaign.events import Measurement
from diffatd.campaign.layers import Layer
from diffatd.campaign.outcomes import OUTCOMES
from diffatd.models.known.colour import Colour
from diffatd.models.model import Model
from diffatd.models.problem import Problem
from diffatd.samples import galaxies

CASES = {
    "network": (14, lambda p, prior: p),
    "tiles": (70, lambda p, prior: p),
    "shortlist": (120, lambda p, prior: p),
    "prior": (14, lambda p, prior: replace(p, prior=prior)),
    "particles": (8, lambda p, prior: replace(p, prior=prior)),
    "counts": (14, lambda p, prior: replace(p, outcome=OUTCOMES["count"])),
    "values": (14, lambda p, prior: replace(p, outcome=OUTCOMES["value"])),
    "misses": (14, lambda p, prior: replace(p, outcome=OUTCOMES["detection"])),
    "hint": (14, lambda p, prior: replace(p, hint=np.arange(196.0).reshape(14, 14))),
    "layer": (14, lambda p, prior: replace(p, layers={"a": Layer.of(np.sin(np.arange(196)))})),
}


@pytest.fixture(params=CASES)
def case(request, grey_prior, rng):
    """A way to build the model, and measurements of a scene whose left third is target."""
    side, change = CASES[request.param]
    problem = change(Problem(grid := Grid((side, side)), budgets=lambda: [200]), grey_prior)
    cells = map(grid.from_index, rng.permutation(grid.size)[:30].tolist())
    hits = [(cell, cell.col < side / 3) for cell in cells]
    told = [Measurement(cell, 1.0 * hit, np.full((1, 1, 1), 70 + 120 * hit)) for cell, hit in hits]
    return lambda: Model(problem, 4 * (request.param == "particles")), grid, told


def test_a_forecast_does_not_depend_on_when_or_where_it_is_read(case, rng):
    build, grid, told = case
    read, unread, every = build(), build(), np.arange(grid.size)
    for measurement in told:
        read.predict(rng.integers(grid.size, size=3))
        read.update(measurement)
        unread.update(measurement)
    assert np.array_equal(unread.predict(every).mean, read.predict(every).mean)
    listed = read.predict()
    some = listed.at(rng.integers(len(listed.index), size=7))
    assert unread.predict(some.index).mean == pytest.approx(some.mean, abs=1e-3)


def test_it_expects_more_on_the_side_of_the_hits(case):
    build, grid, told = case
    model = build()
    for measurement in told:
        model.update(measurement)
    expected = model.outcome(model.predict(np.arange(grid.size)))[0].reshape(grid.map_shape)
    assert np.isfinite(expected).all()
    assert expected[:, : grid.cols // 3].mean() > expected[:, grid.cols // 2 :].mean() + 0.04


def test_an_unmeasured_cell_is_never_certain(play):
    sky, bright, _ = galaxies()
    search = play(sky, bright, cell=4, budget=90)
    assert np.count_nonzero(search.explain().uncertainty < 1e-3) == 90


@pytest.mark.parametrize(("side", "cell"), [(40, 1), (40, 4), (64, 1)])
def test_one_more_row_barely_moves_the_forecast(side, cell):
    searches = (
        Search(shape=(n * cell, side * cell), cell=cell, budget=9) for n in (side, side + 1)
    )
    smaller, larger = (search.explain().expected.mean() for search in searches)
    assert larger == pytest.approx(smaller, rel=0.1)


@pytest.mark.parametrize("ramp", [0, 6])
def test_the_prior_of_colours_has_the_moments_of_the_cells_it_was_fitted_on(clouds, ramp):
    scenes = clouds(600, 16, 16) // 2 + np.arange(16, dtype=np.uint8) * ramp
    prior, grid = diffatd.fit_prior(scenes, kind="gaussian"), Grid((16, 16), 2)
    cells = grid.means(prior.scaling.to_model(scenes.transpose(1, 2, 0)[..., None])).reshape(64, -1)
    colour = Colour(prior, grid)
    assert colour.prior_mean[0] == pytest.approx(cells.mean(1), abs=0.04)
    assert colour.kriging.variance.mean() == pytest.approx(cells.var(1).mean(), rel=0.05)
