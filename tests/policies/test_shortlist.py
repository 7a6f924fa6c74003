"""Searches that are too large to score every place at every step."""

import tracemalloc

import numpy as np
import pytest

from diffatd import DiffATDError, InputError, NumericalError, Search
from diffatd.base.arrays import highest
from diffatd.models.latent.kernel import Kernel
from diffatd.policies import Auto, Scores
from diffatd.search import record

SHAPE = 150, 160
DOWN, ACROSS = np.indices(SHAPE)
TARGET = np.hypot(DOWN % 37 - 18, ACROSS % 41 - 20) < 8
LAYER = TARGET + np.sin(DOWN / 9) + np.cos(ACROSS / 7)
KINDS = {
    "plain": {},
    "a layer": {"layers": LAYER},
    "counts": {"layers": LAYER, "outcomes": "count"},
    "a hint, half closed": {"hint": np.exp(LAYER), "exclude": ACROSS < 90},
    "missed": {"detection": 0.6, "layers": LAYER},
    "values, half closed": {"outcomes": "value", "exclude": ACROSS < 80},
    "audited": {"audit": 0.9},
    "random": {"policy": "random"},
}


def go(search, count):
    for _ in range(count):
        search.tell(cell := search.ask(), outcome=int(TARGET.flat[cell.index]))
    return search


@pytest.mark.parametrize("kind", KINDS)
def test_a_search_that_is_opened_again_chooses_as_an_unbroken_one(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(record, "CACHE_SECONDS", 0 if kind == "plain" else np.inf)
    settings = {"shape": SHAPE, "budget": 150} | KINDS[kind]
    unbroken = Search(**settings)
    Search(**settings, path=tmp_path / "a.atd")
    for count in (3, 20, 22):
        for search in (unbroken, opened := Search.open(tmp_path / "a.atd")):
            batch = go(search, count).ask_batch(3)
            search.release(batch[0])
            search.exclude(batch[1])
        unbroken.explain()
        assert opened.table("pending") == unbroken.table("pending")
        assert opened.measurements == unbroken.measurements


@pytest.mark.parametrize("kind", KINDS)
def test_scores_describe_the_moment_of_their_ask_whenever_they_are_read(kind):
    now, later = (go(Search(shape=SHAPE, budget=60, **KINDS[kind]), 12) for _ in "ab")
    free = ~now.excluded
    free.flat[[m.cell.index for m in now.measurements]] = False
    cell, scores = now.ask(), now.scores
    assert scores.total[tuple(cell)] >= scores.total[free].max()
    later.tell(later.ask(), outcome=1)
    later.exclude(ACROSS > 120)
    later.explain()  # The models have now moved on.
    assert np.array_equal(later.scores.total, scores.total)
    assert later.scores.parts.keys() == scores.parts.keys()


@pytest.mark.parametrize("kind", ["plain", "counts", "missed"])
def test_the_shortlist_holds_a_place_that_is_all_but_the_best(kind):
    search = go(Search(shape=SHAPE, budget=200, **KINDS[kind]), 5)
    for _ in range(12):
        state = go(search, 4)._record.state()
        total = Auto().score(state, np.random.default_rng(0)).total
        index, totals = Auto().shortlist(state, np.random.default_rng(0))
        assert len(index) < 0.4 * total.size
        assert totals == pytest.approx(total.flat[index], abs=1e-5)
        assert totals[state.free.flat[index]].max() > 0.95 * total[state.free].max()


@pytest.mark.parametrize("costs", [{}, {"travel": 1, "start": (500, 500)}])
def test_a_step_forecasts_few_places(costs, monkeypatch):
    search, counts = Search(shape=(1000, 1000), budget=99, **costs), []
    points = Kernel.points
    monkeypatch.setattr(Kernel, "points", lambda *a: (counts.append(len(a[1])), points(*a))[1])
    for number in range(40):
        search.tell(search.ask(), outcome=number % 2)
    assert sum(counts) < 40 * 3000


def test_one_target_is_still_sought_in_the_best_order(rng):
    hint, detection = rng.random(SHAPE) ** 400, rng.uniform(0.2, 0.9, SHAPE)
    search = Search(shape=SHAPE, budget=200, n_targets=1, hint=hint, detection=detection)
    for _ in range(200):
        best = np.unravel_index((hint * detection).argmax(), SHAPE)
        assert tuple(search.ask()) == best
        search.tell(best, outcome=0)
        hint[best] *= 1 - detection[best]


def test_the_few_cells_where_a_visit_would_see_anything_are_shortlisted():
    easy = (abs(DOWN - 70) < 2) & (abs(ACROSS - 30) < 2)
    search = go(Search(shape=SHAPE, budget=8, detection=np.where(easy, 0.95, 0.02)), 8)
    assert all(easy[tuple(told.cell)] for told in search.measurements)


def test_the_first_scores_put_the_chosen_cell_on_top_even_if_every_free_one_is_listed():
    search = Search(shape=SHAPE, budget=9, **KINDS["values, half closed"])
    cell = search.ask()
    assert search.scores.total[tuple(cell)] == search.scores.total[~search.excluded].max()


def test_a_small_opening_in_a_large_grid_is_searched_to_its_last_cell():
    search = Search(shape=SHAPE, budget=30, layers=LAYER, exclude=(DOWN > 4) | (ACROSS > 4))
    assert len(go(search, 25).measurements) == 25
    assert search.done


def test_a_batch_on_a_large_grid_spreads_out():
    cells = np.array([tuple(cell) for cell in Search(shape=(400, 400), budget=99).ask_batch(64)])
    apart = np.linalg.norm(cells[:, None] - cells, axis=2) + 999 * np.eye(64)
    assert apart.min() > 30  # A square lattice has 57.


def test_raster_goes_on_past_a_long_closed_stretch():
    search = Search(shape=SHAPE, budget=9, policy="raster", exclude=(DOWN < 3) & (ACROSS > 0))
    assert [tuple(m.cell) for m in go(search, 5).measurements] == [
        *((0, 0), (1, 0), (2, 0), (3, 0), (3, 1))
    ]


class Corner(Auto):
    def score(self, state, rng):
        return Scores(1.0 * DOWN + ACROSS)


def test_a_subclass_that_changes_only_the_score_is_obeyed():
    assert tuple(Search(shape=SHAPE, budget=5, policy=Corner()).ask()) == (149, 159)


class Listing:
    def __init__(self, index, totals):
        self.listed, self.n_scored = (np.array(index), np.array(totals)), 0

    def score(self, state, rng):
        self.n_scored += 1
        return Scores(np.arange(9.0).reshape(3, 3))

    def shortlist(self, state, rng):
        return self.listed


def test_a_policy_s_own_shortlist_serves_until_none_of_it_is_free():
    search = Search(shape=(3, 3), budget=5, policy=(policy := Listing([1, 4], [2.0, 3.0])))
    assert [m.cell.index for m in go(search, 2).measurements] == [4, 1]
    assert policy.n_scored == 0
    assert search.ask().index == 8


@pytest.mark.parametrize(
    ("index", "totals", "error"),
    [
        ([9], [1], InputError),
        ([0.0], [1], InputError),
        ([0], [1, 2], InputError),
        ([0], [np.nan], NumericalError),
    ],
)
def test_a_bad_shortlist_is_refused(index, totals, error):
    with pytest.raises(error, match="The policy"):
        Search(shape=(3, 3), budget=5, policy=Listing(index, totals)).ask()


def test_a_large_search_holds_only_a_few_bytes_for_each_cell():
    go(Search(shape=SHAPE, budget=9), 3)  # So that imports are not counted.
    tracemalloc.start()
    search = Search(shape=(2000, 2000), budget=9)
    search.tell(search.ask(), outcome=1)
    search.ask()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 16 * search.space.size


def test_running_out_of_memory_is_said_and_changes_nothing(monkeypatch):
    search, twin = (go(Search(shape=SHAPE, budget=9), 3) for _ in "ab")
    with monkeypatch.context() as patch:
        patch.setattr(Kernel, "points", lambda *_: np.zeros(2**55))
        with pytest.raises(DiffATDError, match="not enough memory") as caught:
            search.ask()
    assert isinstance(caught.value, MemoryError)
    assert search.ask() == twin.ask()


def test_amending_only_a_note_keeps_the_models():
    search = go(Search(shape=(9, 9), budget=9), 3)
    state, cell = search._record.state(), search.measurements[0].cell
    search.amend(cell, note="cloudy")
    assert state.measurements[0].note == "cloudy"
    search.undo()
    assert search._record.state() is state
    for change in ({"outcome": 0.5}, {"content": [[3]]}, {"content": [[4]]}):
        state = search._record.state()
        search.amend(cell, note="clear", **change)
        assert search._record.state() is not state


@pytest.mark.parametrize("size", [5, 300, 9000])
def test_the_highest_are_those_of_a_stable_sort(size, rng):
    values = rng.integers(size // 4 + 1, size=size).astype(float)
    assert set(highest(values, 20)) == set(np.argsort(-values, kind="stable")[:20])
