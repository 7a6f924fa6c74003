"""What every policy must do."""

import random

import numpy as np
import pytest
import torch

import diffatd
from diffatd.policies import DiffATD
from diffatd.policies.names import POLICIES


@pytest.fixture(params=POLICIES)
def policy(request):
    build = POLICIES[request.param]
    return build(steps=12, particles=4) if issubclass(build, DiffATD) else build()


def cells(search):
    return [tuple(m.cell) for m in search.measurements]


def test_a_full_budget_measures_each_cell_once(policy, play, clouds, grey_prior):
    scene = clouds(1, 11, 14)[0]
    search = play(scene, scene > 140, cell=(3, 4), budget=16, prior=grey_prior, policy=policy)
    assert sorted(cells(search)) == list(np.ndindex(4, 4))
    assert search.scores.total.shape == (4, 4)


def test_a_scene_with_no_target_is_searched_to_the_budget(policy, play, grey_prior):
    scene = np.zeros((9, 9), np.uint8)
    search = play(scene, scene, budget=10, prior=grey_prior, policy=policy)
    assert len(set(cells(search))) == len(search.measurements) == 10
    assert search.found == 0


def test_a_seed_fixes_the_search_and_global_state_is_untouched(policy, play, clouds, grey_prior):
    def states():
        legacy = np.random.get_state()  # noqa: NPY002
        return random.getstate(), legacy[1].tolist(), legacy[2], torch.get_rng_state().tolist()

    scene, before = clouds(1, 16, 16)[0], states()
    settings = {"cell": 2, "budget": 8, "prior": grey_prior, "policy": policy, "seed": 5}
    first = play(scene, scene > 140, **settings)
    assert states() == before
    with torch.no_grad():
        assert cells(play(scene, scene > 140, **settings)) == cells(first)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((9, 7, 3), np.uint16), ((6, 8, 11), np.float64), ((1, 9), np.int16), ((5, 5), bool)],
)
def test_any_shape_and_dtype(policy, play, clouds, shape, dtype):
    scenes = (clouds(6, *shape) // (128 if dtype is bool else 1)).astype(dtype)
    prior = diffatd.fit_prior(scenes, kind="gaussian")
    target = np.atleast_3d(scenes[0])[..., 0] > scenes.mean()
    search = play(scenes[0], target, cell=2, budget=5, prior=prior, policy=policy)
    assert len(set(cells(search))) == 5
