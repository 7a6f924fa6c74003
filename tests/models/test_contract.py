"""What every model must do. A new one joins `MODELS`."""

from dataclasses import replace

import numpy as np
import pytest

from diffatd import Grid
from diffatd.campaign.layers import Layer
from diffatd.campaign.scales import Scale
from diffatd.models import tiles
from diffatd.models.background import BackgroundRate, NearHits
from diffatd.models.default import default_models
from diffatd.models.diffusion.model import DiffusionModel
from diffatd.models.gaussian import ExactGaussian, local_gaussian
from diffatd.models.hint import FixedLogit
from diffatd.models.places import Places
from diffatd.models.priors.predictor import general_weights
from diffatd.models.problem import Problem
from diffatd.models.process import Process
from diffatd.models.scaling import Scaled
from diffatd.models.tuning import TUNING

ALL = slice(None)


def network(problem):
    return tiles.network(tiles.Tiles(problem.grid, problem.outcome), general_weights())


def process(problem):
    return Process(Places(problem, TUNING), Scale(), TUNING.counts)


def stack(problem):
    return default_models(problem, Scale(), lambda: Places(problem, TUNING), 0, TUNING).stack


def layered(problem):
    layer = Layer.of(np.sin(np.arange(problem.space.size)))
    return stack(replace(problem, layers={"a": layer}))


MODELS = {
    "exact": (lambda p: ExactGaussian(p.grid, p.prior), (12, 14)),
    "local": (lambda p: local_gaussian(tiles.Tiles(p.grid, p.outcome)), (70, 70)),
    "network": (network, (12, 14)),
    "tiled": (network, (70, 70)),
    "near hits": (lambda p: NearHits(network(p), BackgroundRate(p.grid, 0.15)), (70, 70)),
    "diffusion": (lambda p: DiffusionModel(p, 4), (8, 8)),
    "fixed": (lambda p: FixedLogit(-np.indices(p.grid.map_shape)[1] / 9), (12, 14)),
    "process": (process, (12, 14)),
    "large process": (process, (120, 120)),
    "stack": (stack, (12, 14)),
    "large stack": (stack, (70, 70)),
    "stack with a layer": (layered, (12, 14)),
}


@pytest.fixture(params=MODELS)
def case(request, grey_prior, rng):
    """A way to build the model, and measurements of a scene whose left third is target."""
    build, shape = MODELS[request.param]
    grid = Grid(shape)
    problem = Problem(grid, prior=grey_prior, budgets=lambda: [200])
    cells = map(grid.from_index, rng.permutation(grid.size)[:30].tolist())
    hits = [(cell, cell.col < grid.cols / 3) for cell in cells]
    told = [
        Scaled(c, 1.0 * hit, np.full((1, 1, 1), 70 + 120 * hit), hidden=1.0 * hit)
        for c, hit in hits
    ]
    return lambda: build(problem), grid, told


def test_only_the_places_that_it_names_change(case):
    build, grid, told = case
    model = build()
    for measurement in told:
        before, same = model.predict(ALL).logit.copy(), np.ones(grid.size, bool)
        changed = model.update(measurement)
        same[ALL if changed is None else changed] = False
        assert np.array_equal(model.predict(ALL).logit[same], before[same])


def test_a_forecast_does_not_depend_on_when_or_where_it_is_read(case, rng):
    build, grid, told = case
    read, unread = build(), build()
    for measurement in told:
        read.predict(rng.integers(grid.size, size=3))
        read.update(measurement)
        unread.update(measurement)
    some = rng.integers(grid.size, size=7)
    part, whole = unread.predict(some).logit, read.predict(ALL).logit
    assert np.array_equal(part, whole[some])
    assert np.array_equal(unread.predict(ALL).logit, whole)
    assert unread.predict(some[:0]).logit.shape == (0,)


def test_it_expects_more_on_the_side_of_the_hits(case):
    build, grid, told = case
    model = build()
    for measurement in told:
        model.update(measurement)
    logit = model.predict(ALL).logit.reshape(grid.map_shape)
    assert np.isfinite(logit).all()
    assert logit[:, : grid.cols // 3].mean() > logit[:, grid.cols // 2 :].mean() + 0.2
