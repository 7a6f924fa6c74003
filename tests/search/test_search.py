import gc
import subprocess
import sys
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

from diffatd import (
    Exhausted,
    InputError,
    NumericalError,
    Scores,
    Search,
    fit_prior,
    load_prior,
    policies,
    simulate,
)

PIXELS = np.zeros((2, 2), np.uint8)


def test_ask_offers_the_pending_cell_until_it_is_told():
    search = Search(shape=(4, 4), budget=2, policy="random")
    cell = search.ask()
    assert search.ask() == cell
    assert search.pending == [cell]
    search.tell(cell, outcome=0.25)
    search.tell(search.ask(), outcome=0.5)
    assert (search.done, search.found, search.pending) == (True, 0.75, [])
    assert [event.kind for event in search.events] == ["asked", "told"] * 2
    with pytest.raises(Exhausted):
        search.ask()


def test_the_search_does_not_keep_the_scene():
    search, scene = Search(shape=(4, 4), cell=2, budget=2), np.ones((4, 4))
    cell = search.ask()
    search.tell(cell, content=scene[cell.window], outcome=0)
    alive = weakref.ref(scene)
    del scene
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    ("place", "outcome", "content", "cause"),
    [
        ((0, 0), 1.5, PIXELS, "between 0 and 1"),
        ((0, 0), -0.1, PIXELS, "between 0 and 1"),
        ((0, 0), float("nan"), PIXELS, "between 0 and 1"),
        ((0, 0), "0.5", PIXELS, "between 0 and 1"),
        ((0, 0), None, PIXELS, "between 0 and 1"),
        ((4, 0), 0, PIXELS, "not on the grid"),
        ((-1, 0), 0, PIXELS, "not on the grid"),
        ((0.5, 0), 0, PIXELS, "not on the grid"),
        (3, 0, PIXELS, "not on the grid"),
        ((0, 0), 0, None, "give the content"),
        ((0, 0), 0, np.zeros((3, 2), np.uint8), r"shape \(3, 2\)"),
        ((0, 0), 0, np.zeros((2, 2, 3), np.uint8), "1 channel"),
        ((0, 0), 0, np.full((2, 2), np.nan), "NaN"),
        ((0, 0), 0, PIXELS / 255, "fitted on uint8"),
        ((0, 0), 0, [[0, 0], [0, 256]], "fitted on uint8"),
        ((0, 0), 0, [[0, 0], [0]], "array of numbers"),
    ],
)
def test_a_refused_tell_changes_nothing(grey_prior, place, outcome, content, cause):
    search = Search(shape=(8, 8), cell=2, budget=3, prior=grey_prior, policy="diffatd")
    with pytest.raises(InputError, match=cause):
        search.tell(place, outcome=outcome, content=content)
    assert search.events == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"budget": 0}, "at least 1"),
        ({"budget": 17}, "16 cells"),
        ({"seed": -1}, "seed"),
        ({"policy": "best"}, "choose one of auto"),
        ({"policy": 3}, "score"),
        ({"policy": "diffatd"}, "prior"),
        ({"policy": "max-ent"}, "prior"),
        ({"policy": "greedy"}, "prior"),
        ({"prior": "a.prior"}, "load_prior"),
        ({"device": "abacus"}, "no device"),
        ({"shape": None}, "shape"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Search(**{"shape": (4, 4), "budget": 4} | settings)


@pytest.mark.parametrize(("shape", "cause"), [((32, 32, 3), "3 channel"), ((28, 28), "32x32")])
def test_a_prior_for_other_scenes_is_refused(shape, cause):
    with pytest.raises(InputError, match=cause):
        Search(shape=shape, budget=4, prior=load_prior("mnist"))


class Fixed:
    def __init__(self, total):
        self.total = np.array(total, float)

    def score(self, state, rng):
        return Scores(self.total)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_score_that_is_not_finite_is_never_a_choice(bad):
    search = Search(shape=(1, 2), budget=1, policy=Fixed([[1, bad]]))
    with pytest.raises(NumericalError, match=r"\(0, 1\)"):
        search.ask()
    assert search.events == []


def test_a_measured_cell_cannot_beat_negative_scores():
    search = Search(shape=(1, 3), budget=2, policy=Fixed([[-1, -3, -2]]))
    search.tell(search.ask(), outcome=0)
    assert search.ask().col == 2


def test_telling_and_the_default_policy_need_no_torch():
    code = (
        "import sys, diffatd;"
        "s = diffatd.Search(shape=(32, 32), budget=3, prior=diffatd.load_prior('mnist'),"
        "policy='diffatd'); s.tell((0, 0), content=7, outcome=0);"
        "diffatd.Search(shape=(32, 32), budget=3, prior=diffatd.load_prior('mnist')).ask();"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_minus_infinity_puts_a_cell_last_even_with_costs():
    policy = Fixed([[-np.inf, 1, 2]])
    search = Search(shape=(1, 3), budget=3, policy=policy, cost=[[1, 1, 9]])
    search.tell((0, 1), outcome=0)
    assert [search.ask_batch(1)[0].col for _ in range(2)] == [2, 0]


def test_tensors_serve_as_scores_content_and_outcomes():
    import torch

    class Torch:
        def score(self, state, rng):
            return Scores(torch.tensor([[0.0, 1.0]], requires_grad=True))

    search = Search(shape=(1, 2), budget=1, policy=Torch())
    value = torch.tensor([0.5], requires_grad=True)
    search.tell(search.ask(), outcome=value, content=value)
    (told,) = search.measurements
    assert (told.cell.col, told.outcome, told.content.item()) == (1, 0.5, 0.5)


@pytest.mark.parametrize(
    ("score", "cause"),
    [
        (lambda state: np.ones((2, 2)), "give Scores"),
        (lambda state: Scores(np.ones((2, 2)), {"mine": np.ones(4)}), "mine has shape"),
        (lambda state: state.belief("particles"), "class or a named function"),
        (lambda state: state.belief(lambda _: None), "class or a named function"),
        (lambda state: policies.DiffATD().imagine(state), "prior"),
    ],
)
def test_a_slip_in_ones_own_policy_is_named(score, cause):
    policy = SimpleNamespace(score=lambda state, rng: score(state))
    with pytest.raises(InputError, match=cause):
        Search(shape=(2, 2), budget=1, policy=policy).ask()


def test_the_particles_are_given_in_the_scenes_units(grey_prior, clouds):
    scene, seen = clouds(1, 16, 16, seed=3)[0], []

    class Looking(policies.DiffATD):
        def score(self, state, rng):
            seen.append(self.imagine(state))
            return super().score(state, rng)

    search = Search(shape=(16, 16), cell=4, budget=16, prior=grey_prior, policy=Looking())
    simulate(search, scene > 128, scene)
    assert seen[-1].shape == (16, 16, 16, 1)
    assert np.abs(seen[-1].mean(0)[..., 0] - scene).mean() < 0.4 * scene.std()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Search(shape=(3, 64, 64), budget=1), "channels seem to come first"),
        (lambda: fit_prior(np.zeros((2, 3, 64, 64))), "channels seem to come first"),
        (lambda: fit_prior(np.zeros((64, 64, 3))), "one scene"),
        (
            lambda: Search(shape=(2, 2), budget=1).tell((0, 0), outcome=np.ones((2, 2))),
            "one number",
        ),
        (lambda: Search(shape=(2, 2), budget=1).tell_many([3]), "Row 1: Give cell and outcome"),
        (lambda: simulate(Search(shape=(2, 2), budget=1), np.ones((2, 3))), "height and width"),
    ],
)
def test_common_slips_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
