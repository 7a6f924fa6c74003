import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest

from diffatd import Exhausted, InputError, NumericalError, Scores, Search, load_prior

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


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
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
