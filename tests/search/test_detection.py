"""Visits that can miss the target."""

import logging

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from diffatd import Exhausted, InputError, Search, Sites, simulate


def plots(count, rng):
    return Sites(features=rng.normal(size=(count, 1)))


def visit_all(search, seen):
    """`seen` is (visits, places)."""
    search.tell_many(
        {"cell": search.space.from_index(index), "outcome": int(outcome), "repeat": True}
        for visit in seen
        for index, outcome in enumerate(visit)
    )


def test_a_blank_leaves_a_place_open_and_a_place_counts_once():
    search = Search(shape=(1, 2), budget=9, detection=0.4)
    search.tell((0, 0), outcome=0)
    search.tell((0, 1), outcome=1)
    assert search.status()["free"] == 1
    assert tuple(search.ask()) == (0, 0)
    search.tell((0, 0), outcome=0)  # It answers the request.
    search.tell((0, 0), outcome=0)  # A retry.
    assert [(row["col"], row["visit"]) for row in search.table()] == [(0, 1), (1, 1), (0, 2)]
    search.tell(search.ask(), outcome=1)
    search.tell((0, 0), outcome=0, repeat=True)
    assert (search.found, search.curve(), search.done) == (2, [0, 0, 1, 1, 2, 2], True)
    assert search.explain().unfound == 0


def test_a_sure_visit_closes_a_place_until_it_is_amended():
    search = Search(shape=(1, 2), budget=9, detection=[[0.5, 1]])
    search.tell((0, 0), outcome=0, detection=1)
    search.tell((0, 1), outcome=0)
    with pytest.raises(Exhausted):
        search.ask()
    search.amend((0, 0), detection=0.2)
    assert tuple(search.ask()) == (0, 0)
    assert [told.detection for told in search.measurements] == [0.2, 1]


def test_a_blank_lowers_the_odds_by_the_chance_of_a_miss():
    search = Search(shape=(30, 30), budget=50, detection=0.3)
    for col in range(30):
        search.tell((29, col), outcome=int(col % 3 == 0))
    odds = []
    for detection in (0.001, 0.3, 0.9):
        search.tell((0, 0), outcome=0, repeat=True, detection=detection)
        chance = search.explain().expected[0, 0]
        odds.append(chance / (1 - chance))
    assert np.divide(odds[1:], odds[:-1]) == pytest.approx(
        [0.7, 0.1], rel=0.05
    )  # The fit moves too.


@pytest.mark.parametrize("chance", [0.25, 0.5, 0.8])
def test_an_unknown_detection_is_learnt_from_repeat_visits(chance, rng):
    present = rng.random(300) < 0.45
    search = Search(sites=plots(300, rng), budget=1200, detection="unknown")
    visit_all(search, present & (rng.random((4, 300)) < chance))
    why = search.explain()
    estimate, low, high = why.detection
    assert estimate == pytest.approx(chance, abs=0.06)
    assert high - low < 0.14
    left = present.sum() - search.found
    assert why.unfound_interval[0] <= left <= why.unfound_interval[1] < 3 * left + 5


def test_one_visit_to_each_place_leaves_the_detection_in_doubt(rng):
    present = rng.random(250) < 0.4
    seen = present & (rng.random((1, 250)) < 0.5)
    visit_all(unknown := Search(sites=plots(250, rng), budget=250, detection="unknown"), seen)
    visit_all(known := Search(sites=plots(250, rng), budget=250, detection=0.5), seen)
    unknown, known, left = unknown.explain(), known.explain(), present.sum() - seen.sum()
    assert unknown.detection[2] - unknown.detection[1] > 0.4
    assert known.unfound == pytest.approx(seen.sum(), rel=0.2)
    (low, high), (lower, higher) = known.unfound_interval, unknown.unfound_interval
    assert lower < 0.7 * low < low < left < high < higher / 1.3


def test_revisits_find_more_than_going_on(rng):
    target = gaussian_filter(rng.normal(size=(28, 28)), 2) > 0.1
    revisiting, never = (
        simulate(Search(shape=(28, 28), budget=250, detection=0.3, policy=policy), target).found
        for policy in ("auto", "flood-fill")
    )
    assert never < revisiting / 1.15


def test_a_policy_that_knows_nothing_of_misses_goes_in_rounds():
    search = Search(shape=(1, 3), budget=7, detection=0.5, policy="raster")
    simulate(search, np.zeros((1, 3)))
    assert [told.cell.col for told in search.measurements] == [0, 1, 2, 0, 1, 2, 0]


@pytest.mark.parametrize("shape", [(12, 12), (120, 120)])
@pytest.mark.parametrize("detection", [0.4, "unknown"])
def test_a_reopened_search_goes_on_alike(shape, detection, tmp_path):
    hint = np.ones(shape)
    hint[2:5, 2:5] = 200
    settings = {"shape": shape, "budget": 26, "detection": detection, "hint": hint}
    unbroken, path = Search(**settings), tmp_path / "a.atd"
    Search(**settings, path=path)
    for number in range(26):
        cell = unbroken.ask()
        reopened = Search.open(path)
        assert reopened.ask() == cell
        for search in (unbroken, reopened):
            search.tell(cell, outcome=int(hint[tuple(cell)] > 1 and number % 3 == 0))
    assert len({told.cell for told in unbroken.measurements}) < 26


def test_a_sheet_told_twice_adds_no_visit_even_if_its_cell_is_pending_again(tmp_path):
    search, sheet = (
        Search(sites=Sites(features=[[0]], ids=["a"]), budget=5, detection=0.3),
        tmp_path / "a.csv",
    )
    search.ask()
    search.export(sheet, what="pending")
    assert sheet.read_text().split() == [
        "order,id,team,outcome,cost,note,visit,detection",
        "1,a,,,,,1,",
    ]
    sheet.write_text("id,outcome,visit,detection\na,no,1,80%\n")
    assert search.tell_sheet(sheet) == 1
    search.ask()
    assert search.tell_sheet(sheet) == 0
    sheet.write_text("id,outcome,visit\na,0,1\na,0,2\na,yes,3\n")
    assert search.tell_sheet(sheet) == 2
    assert [told.detection for told in search.measurements] == [0.8, 0.3, 0.3]
    for row, cause in (("a,1,2", "Visit 2 to site a is already"), ("a,0,5", "its next is 4")):
        sheet.write_text(f"id,outcome,visit\n{row}\n")
        with pytest.raises(InputError, match=cause):
            search.tell_sheet(sheet)


def test_any_visit_can_be_amended_and_the_others_are_named(tmp_path, caplog):
    search = Search(shape=(2, 2), budget=4, path=(path := tmp_path / "a.atd"))
    for cell, outcome in (((0, 0), 1), ((1, 1), 0.5), ((0, 0), 0.8)):
        search.tell(cell, outcome=outcome, repeat=True)
    with caplog.at_level(logging.WARNING):
        search.amend((0, 0), outcome=0)
    assert "has 2 visits, and only the last was amended; their outcomes are now 1, 0" in caplog.text
    search.amend((0, 0), outcome=0.25, visit=1)
    assert [told.outcome for told in Search.open(path).measurements] == [0.25, 0.5, 0]
    search.undo()
    assert [told.outcome for told in Search.open(path).measurements] == [1, 0.5, 0]
    assert search.tell_many([{"cell": (0, 0), "outcome": y} for y in (0.1, 0.2)], amend=True) == 2
    assert [told.outcome for told in search.measurements] == [0.1, 0.5, 0.2]
    with pytest.raises(InputError, match="no visit 3"):
        search.amend((0, 0), outcome=0, visit=3)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        *(({"detection": bad}, "above 0 and at most 1") for bad in (0, 1.5, -1, np.nan, True)),
        ({"detection": [[0.5, 0], [1, 1]]}, r"is 0 at cell \(0, 1\)"),
        ({"detection": np.ones((3, 3))}, "has shape"),
        ({"detection": "low"}, '"unknown"'),
        ({"n_targets": 2}, "can only be 1"),
        ({"n_targets": 1, "outcomes": "value"}, "cannot be a value"),
        ({"n_targets": 1, "detection": "unknown"}, "cannot learn"),
        ({"n_targets": 1, "audit": True}, "leave the audit out"),
        ({"n_targets": 1, "hint": np.zeros((2, 2))}, "no chance anywhere"),
        ({"audit": True, "outcomes": "value"}, "give a threshold"),
        ({"audit": "yes"}, "audit must be"),
    ],
)
def test_options_that_make_no_sense_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Search(shape=(2, 2), budget=2, **settings)


def test_outcomes_that_make_no_sense_are_refused(grey_prior):
    with pytest.raises(InputError, match="not 0 or 1"):
        Search(shape=(2, 2), budget=2, detection=0.5).tell((0, 0), outcome=0.5)
    with pytest.raises(InputError, match="above 0"):
        Search(shape=(2, 2), budget=2, detection=0.5).tell((0, 0), outcome=0, detection=0)
    with pytest.raises(InputError, match="make the search with `detection`"):
        Search(shape=(2, 2), budget=2).tell((0, 0), outcome=0, detection=0.5)
    with pytest.raises(InputError, match="cannot use a prior"):
        Search(shape=(2, 2), budget=2, detection=0.5, prior=grey_prior)


@pytest.mark.parametrize("batch", [1, 10])
def test_an_unknown_detection_is_learnt_from_the_returns_that_the_search_asks_for(batch, rng):
    present = rng.random(400) < 0.4
    search, returns = Search(sites=plots(400, rng), budget=220, detection="unknown"), []
    while not search.done:
        seen = {told.cell for told in search.measurements if told.outcome}
        for site in search.ask_batch(batch):
            search.tell(site, outcome=(outcome := int(present[site.index] and rng.random() < 0.8)))
            returns += [outcome] * (site in seen)
    mean, low, high = search.explain().detection
    assert len(returns) == 16
    assert low < np.mean(returns) < high < low + 0.45  # Before any return it spans 0.67.
    assert mean == pytest.approx(np.mean(returns), abs=0.12)
    assert search.found == len({told.cell for told in search.measurements if told.outcome})
