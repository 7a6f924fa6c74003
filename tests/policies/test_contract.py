"""What every policy must do."""

import random
from contextlib import suppress

import numpy as np
import pytest
import torch

import diffatd
from diffatd.policies import DiffATD
from diffatd.policies.registry import POLICIES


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


def test_batches_for_teams_keep_within_the_cost_budget(policy, clouds, grey_prior):
    scene, settings = clouds(1, 12, 12)[0], {"cost": 1, "travel": 0.5, "cost_budget": 25}
    search = diffatd.Search(
        shape=(12, 12), cell=2, budget=30, prior=grey_prior, policy=policy, start=(0, 0), **settings
    )
    first, second = (search.ask_batch(3, team=team) for team in "AB")
    assert len({*first, *second}) == 6
    while not search.done:
        for cell in search.pending:
            search.tell(cell, content=scene[cell.window], outcome=scene[cell.window].mean() / 255)
        for team in "AB":
            with suppress(diffatd.Exhausted):
                search.ask_batch(2, team=team)
    walks = ([(0, 0), *(tuple(m.cell) for m in search.measurements if m.team == t)] for t in "AB")
    walked = sum(np.hypot(*np.diff(walk, axis=0).T).sum() for walk in walks)
    assert search.spent == pytest.approx(len(search.measurements) + 0.5 * walked)
    assert 20 < search.spent <= 25


def test_counts_are_taken_and_explained_in_their_own_units(policy, rng, grey_prior):
    scene = rng.poisson(40, (6, 6)).astype(np.uint8)
    search = diffatd.Search(
        shape=(6, 6), budget=8, prior=grey_prior, policy=policy, outcomes="count"
    )
    while not search.done:
        cell = search.ask()
        search.tell(cell, content=scene[cell.window], outcome=int(scene[tuple(cell)]))
    why, measured = search.explain(), tuple(np.transpose(cells(search)))
    assert np.array_equal(why.expected[measured], scene[measured])
    assert 1 / 1.5 < why.unfound / (scene.sum() - search.found) < 1.5


def test_explaining_matches_the_next_choice_and_works_with_no_cell_free(policy, grey_prior):
    search = diffatd.Search(shape=(2, 2), budget=4, prior=grey_prior, policy=policy)
    total = search.explain().scores.total
    assert total[tuple(search.ask())] == total.max()
    assert len(search.ask_batch(3)) == 3
    why = search.explain()
    assert why.unfound == pytest.approx(why.expected.sum())


def test_a_cell_that_is_always_released_does_not_stall_the_search(policy, clouds, grey_prior):
    scene = clouds(1, 6, 6)[0]
    search = diffatd.Search(shape=(6, 6), budget=12, prior=grey_prior, policy=policy)
    stuck, asks = search.ask(), 0
    while not search.done:
        cell, asks = search.ask(), asks + 1
        assert asks <= 14
        if cell == stuck:
            search.release(cell)
        else:
            search.tell(cell, content=scene[cell.window], outcome=0)
