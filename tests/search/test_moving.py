"""Time, for one target that moves."""

import runpy
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from diffatd import InputError, Motion, Search, Sites

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "moving.py"
NOON = datetime(2026, 5, 1, 12, tzinfo=UTC)


def belt(**settings):
    """A row of cells, along which the target moves one in each unit of time."""
    usual = {"hint": [[0.4, 0.3, 0.2, 0.1, 0]], "detection": 0.5, "motion": Motion((0, 1))}
    return Search(shape=(1, 5), budget=20, n_targets=1, **usual | settings)


def chances(search):
    why = search.explain()
    return [*why.expected.flat, why.outside, why.success]


def after(unseen, outside):
    left = sum(unseen) + outside
    return pytest.approx([*np.divide(unseen, left), outside / left, 1 - left])


def test_what_is_left_after_the_misses_moves_and_what_leaves_the_grid_is_outside():
    search = belt()
    search.tell((0, 0), outcome=0)
    search.advance(2)
    search.tell((0, 2), outcome=0)
    assert chances(search) == after([0, 0, 0.1, 0.3, 0.2], 0.1)
    search.undo()
    search.undo()
    assert (search.status()["time"], chances(search)) == (0, after([0.2, 0.3, 0.2, 0.1, 0], 0))


def test_it_makes_no_difference_how_time_is_cut():
    whole, cut = (belt(motion=Motion((0, 0.7), 0.4)) for _ in range(2))
    whole.advance(0.9)
    for _ in range(9):
        cut.advance(0.1)
        cut.explain()
    assert (cut.status()["time"], chances(cut)) == (0.9, chances(whole))


@pytest.mark.parametrize("how", ["asked", "when", "datetime", "amended", "sheet"])
def test_a_late_result_counts_at_its_own_time(how):
    search = belt(motion=Motion((0, 1), since=NOON))
    search.advance(1)
    cell = search.ask() if how in ("asked", "sheet") else (0, 1)
    search.advance(NOON + timedelta(hours=2))
    search.explain()
    for _ in range(1 if how == "amended" else 2):
        if how == "sheet":
            search.tell_many([{"cell": (0, 1), "outcome": 0}])
        else:
            when = {"when": 1, "datetime": NOON + timedelta(hours=1)}.get(how)
            search.tell(cell, outcome=0, when=when)
    if how == "amended":
        search.amend(cell, when=1)
    assert chances(search) == after([0, 0, 0.2, 0.3, 0.2], 0.1)
    assert [row["when"] for row in search.table()] == [1]


def test_a_place_can_be_searched_again_once_time_has_passed(tmp_path):
    search = belt(detection=1, hint=[[0.4, 0.45, 0.1, 0.05, 0]])
    (sheet := tmp_path / "a.csv").write_text("row,col,outcome\n0,1,0\n")
    search.tell_sheet(sheet)
    assert search.status()["free"] == 4
    search.advance(1)
    assert (search.status()["free"], search.tell_sheet(sheet)) == (5, 0)
    search.tell((0, 1), outcome=0)
    search.tell((0, 1), outcome=0)
    assert (len(search.measurements), search.status()["success"]) == (2, pytest.approx(0.85))


def test_a_motion_and_a_barrier_hold_from_when_they_are_set():
    search = belt(hint=[[1.0, 0, 0, 0, 0]], motion=None)
    search.set_motion(Motion((0, 1)))
    search.advance(2)
    search.set_barriers([(0, 1), (0, 4)])
    search.advance(5)
    assert search.explain().expected[0, 3] == pytest.approx(1)
    search.set_motion(Motion((0, -1)))
    search.advance(1)
    assert search.explain().expected[0, 2] == pytest.approx(1)


def test_a_reopened_search_equals_an_unbroken_one(tmp_path):
    def run(get):
        rng = np.random.default_rng(0)
        for period in range(4):
            late, *cells = get().ask_batch(4)
            get().tell_many({"cell": cell, "outcome": 0} for cell in cells)
            get().tell_track(rng.uniform(0, 12, (3, 2)), width=0.5)
            get().advance(0.7)
            get().tell(get().ask(team="B"), outcome=0)
            get().exclude((period, period))
            get().tell_many([{"cell": late, "outcome": 0}])
            get().add_clue(rng.uniform(0.5, 2, (12, 12)), when=period / 2)
            get().undo() if period == 2 else get().explain()
        return chances(get()), get().explain().scores.total.tolist(), get().table()

    rng, path = np.random.default_rng(1), tmp_path / "a.atd"
    settings = {"shape": (12, 12), "budget": 30, "n_targets": 1, "detection": 0.5}
    settings |= {"hint": rng.random((12, 12)), "motion": Motion(rng.normal(size=(12, 12, 2)), 0.8)}
    unbroken, _ = Search(**settings), Search(**settings, path=path)
    assert run(lambda: Search.open(path)) == run(lambda: unbroken)


def test_the_boat_beats_greedy_and_its_chance_is_that_of_a_simulation():
    results = runpy.run_path(str(BENCHMARK))["boat"]()
    true, reported = results["auto, with the motion"]
    assert true > results["greedy on the moved map"][0] + 0.005 > 0.54
    assert reported == pytest.approx(true, abs=0.005)


def test_a_walkers_chance_is_that_of_a_simulation(clouds):
    ground = np.exp(clouds(1, 60, 60)[0] / 40)
    results = runpy.run_path(str(BENCHMARK))["walker_on"](ground / ground.sum(), 0)
    (true, reported), (blind, claimed) = results.values()
    assert reported == pytest.approx(true, abs=0.005)
    assert blind < min(true, claimed) - 0.01


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda search: search.advance(-1), "backwards"),
        (lambda search: search.advance(np.nan), "time must be"),
        (lambda search: search.advance(NOON), "since"),
        (lambda search: search.advance(1e9), "check the units"),
        (lambda search: search.tell((0, 0), outcome=0, when=2), "advance the search first"),
        (lambda search: search.tell((0, 0), outcome=0, when=-1), "at least 0"),
        (lambda search: search.set_motion(Motion(np.zeros((2, 5, 2)))), "for each cell"),
        (lambda search: search.set_motion((0, 1)), "must be a diffatd.Motion"),
        (lambda search: Motion(5), "two finite numbers"),
        (lambda search: Motion(spread=-1), "at least 0"),
        (lambda search: Motion((0, 1), 1, walker=True), "no drift"),
        (lambda search: belt(motion=None).advance(1), "stays put"),
        (lambda search: Search(shape=(2, 2), budget=2, motion=Motion()), "n_targets=1"),
        (
            lambda _: Search(
                sites=Sites(features=np.eye(2)), budget=2, n_targets=1, motion=Motion()
            ),
            "needs a grid",
        ),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(call, cause):
    (search := belt()).advance(1)
    with pytest.raises(InputError, match=cause):
        call(search)
    assert len(search.events) == 2


def test_a_clue_multiplies_the_present_chances_and_the_outside_counts_as_1():
    search = belt(hint=[[0.3, 0.2, 0.2, 0.1, 0]])
    search.tell((0, 0), outcome=0)
    search.advance(1)
    for new in (True, False):
        assert search.add_clue([[9, 4, np.nan, 0, 1]]) == new
    # By Bayes' rule, the 0.15 that the visit would have found is made 4 times likelier too.
    weights = np.array([0, 0.15 * 4, 0.2, 0, 0.1, 0.2])
    assert chances(search) == pytest.approx([*weights / 1.1, 0.6 / 1.7])


def test_a_late_clue_moves_on_from_the_time_that_it_speaks_of():
    search = belt()
    search.advance(1)
    search.add_clue((0, 1), factor=3, when=0)
    assert chances(search) == pytest.approx(np.divide([0, 0.4, 0.9, 0.2, 0.1, 0, 0], 1.6))


@pytest.mark.parametrize("on_sites", [False, True])
def test_for_a_still_target_a_clue_is_a_revised_map(on_sites, rng):
    hint, clue = rng.random((2, 6) if on_sites else (2, 2, 3))
    where = {"sites": Sites(features=np.eye(6))} if on_sites else {"shape": (2, 3)}
    clued, revised = (
        Search(**where, budget=9, n_targets=1, hint=map / map.sum(), detection=0.4)
        for map in (hint, hint * clue)
    )
    for search in (clued, revised):
        search.tell(search.space.from_index(1), outcome=0)
    clued.add_clue(clue)
    assert chances(clued) == pytest.approx(chances(revised))


def test_a_point_makes_all_within_its_radius_likelier():
    search = Search(shape=(9, 9), budget=2, n_targets=1)
    search.add_clue({"type": "Point", "coordinates": [4.5, 3.5]}, factor=5, radius=2)
    near = np.hypot(*(np.indices((9, 9)) - [[[3]], [[4]]])) <= 2
    assert search.explain().expected == pytest.approx((1 + 4 * near) / (81 + 4 * 13))


@pytest.mark.parametrize(
    ("clue", "more", "cause"),
    [
        (np.zeros((1, 5)), {}, "rules out every place"),
        ([[5, 0, 0, 0, 5]], {}, "rules out every place"),
        (np.ones((1, 5), bool), {"factor": 0}, "rules out every place"),
        (np.ones((1, 5), bool), {}, "factor"),
        ((0, 1), {}, "factor"),
        ((0, 1), {"factor": -2}, "at least 0"),
        (-np.ones((1, 5)), {}, "not negative"),
        (np.ones((2, 5)), {}, "shape"),
        (np.ones((1, 5)), {}, "no place likelier"),
    ],
)
def test_a_bad_clue_is_named_and_changes_nothing(clue, more, cause):
    (search := belt(detection=1, motion=None)).tell((0, 0), outcome=0)
    with pytest.raises(InputError, match=cause):
        search.add_clue(clue, **more)
    assert len(search.events) == 1


def test_a_sheet_says_when_each_visit_was(tmp_path):
    def advanced():
        search = belt(motion=Motion((0, 1), since=NOON))
        search.advance(3)
        return search

    search, sheet = advanced(), tmp_path / "day.csv"
    rows = ["0;1;0;0,5", "0;1;0;90min", f"0;2;0;{NOON + timedelta(hours=2)}", "0;3;0;"]
    sheet.write_text("\n".join(["row;col;outcome;When", *rows]))
    assert (search.tell_sheet(sheet), search.tell_sheet(sheet)) == (4, 0)
    assert [told.when for told in search.measurements] == [0.5, 1.5, 2, 3]
    search.export(tmp_path / "all.csv")
    (copy := advanced()).tell_sheet(tmp_path / "all.csv")
    assert copy.measurements == search.measurements
    for when, cause in (("soon", "not a time"), ("4", "advance the search")):
        sheet.write_text(f"row,col,outcome,when\n0,4,0,{when}")
        with pytest.raises(InputError, match=f"row 2.*{cause}"):
            search.tell_sheet(sheet)
