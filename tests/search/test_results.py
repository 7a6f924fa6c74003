"""Results as they come: bounds, replicates, effort, and those from before the search."""

import numpy as np
import pytest

from diffatd import Exhausted, InputError, Search, Sites

X = np.random.default_rng(0).random((300, 2))
VALUES = 10 * X[:, 0] + X[:, 1]


def begun(budget=40, **settings):
    return Search(sites=Sites(features=X), budget=budget, **{"outcomes": "value"} | settings)


@pytest.mark.parametrize(
    ("told", "aim", "found"),
    [
        (">10", {"threshold": 5}, 1),
        (">10", {"threshold": 20}, 0),
        (">10", {"goal": "low", "threshold": 20}, 0),
        ("< 0.5", {"goal": "low", "threshold": 0.5}, 1),
        ("≤0.5", {"threshold": 0.1}, 0),
        (">22", {"goal": (20, 30)}, 0),
    ],
)
def test_a_bound_passes_only_if_all_that_it_allows_does(told, aim, found):
    (search := begun(**aim)).tell(0, outcome=told)
    assert search.found == found


def test_a_bound_is_stored_as_one(tmp_path):
    begun(path=tmp_path / "a.atd").tell(0, outcome=">10")
    search = Search.open(tmp_path / "a.atd")
    assert search.measurements[0].outcome != 10
    assert search.table()[0]["outcome"] == search.status()["best"] == ">10"
    search.tell(0, outcome=">=10.0")
    with pytest.raises(InputError, match="already measured, with outcome >10"):
        search.tell(0, outcome=10)
    search.tell(0, outcome=8, repeat=True)
    assert search.table("best")[0]["outcome"] == ">9"


@pytest.mark.parametrize("goal", ["high", "low"])
def test_a_loose_bound_does_not_drag_the_forecast_to_its_limit(goal):
    errors = []
    for sign in (">", ""):
        search = begun(60, goal=goal)
        for n in range(60):
            loose = n % 2 and VALUES[n] > 5
            search.tell(n, outcome=(f"{sign}3" if sign else 3) if loose else VALUES[n])
        errors.append(abs(search.explain().expected - VALUES)[VALUES > 5].mean())
    assert errors[0] < 0.5 < 2 < errors[1]


@pytest.mark.parametrize("floor", ["<3", 3])
@pytest.mark.parametrize(("threshold", "any_left"), [(None, False), (2, False), (3, True)])
def test_nothing_is_forecast_beyond_an_assay_s_floor(floor, threshold, any_left):
    search = begun(goal="low", threshold=threshold)
    for n in range(40):
        search.tell(n, outcome=floor if VALUES[n] < 3 else VALUES[n])
    why = search.explain()
    assert (why.unfound > 20) if any_left else (why.unfound, *why.unfound_interval) == (0, 0, 0)


def test_the_spread_of_replicates_widens_the_forecast():
    doubts = []
    for spread in (0, 2):
        search = begun(60)
        for n in range(30):
            for side in (-1, 1):  # Their means are the same.
                search.tell(n, outcome=VALUES[n] + side * spread, repeat=True)
        assert len(search.measurements) == 60
        doubts.append(np.median(search.explain().uncertainty[30:]))
    assert doubts[0] < 1 < 2 < doubts[1] < 4  # One more would scatter by 2.8.


@pytest.mark.parametrize("how", ["effort", "detection"])
def test_short_or_imperfect_visits_still_give_the_whole_total(how):
    rows, cols = np.indices((20, 20))
    truth, ratios = np.round(12 * np.exp(-((rows - 6) ** 2 + (cols - 12) ** 2) / 60)), []
    for seed in range(4):
        rng, missed = np.random.default_rng(seed), how == "detection"
        search = Search(
            shape=(20, 20),
            budget=80,
            outcomes="count",
            detection=0.4 if missed else None,
            seed=seed,
        )
        while not search.done:
            for cell in search.ask_batch(8):
                share = 0.4 if missed else rng.choice([0.2, 0.5, 1])
                seen = rng.binomial(truth.flat[cell.index], share)
                search.tell(cell, outcome=seen, effort=None if missed else share)
        assert search.found == sum(told.outcome for told in search.measurements)
        ratios.append((search.found + search.explain().unfound) / truth.sum())
    assert np.mean(ratios) == pytest.approx(1, abs=0.2)


def test_a_count_is_scaled_to_a_usual_visit():
    search = Search(shape=(3, 3), budget=9, outcomes="count")
    search.tell((0, 0), outcome=3, effort=0.5)
    search.tell((0, 1), outcome=6, effort=2)
    assert (search.found, *search.explain().expected[0, :2]) == (6, 6, 3)
    search.amend((0, 0), effort=0.25)
    assert search.explain().expected[0, 0] == 12


@pytest.mark.parametrize("effort", [0.5, 2])
def test_effort_counts_as_so_many_looks(effort):
    search = Search(shape=(1, 2), budget=9, n_targets=1, hint=[[0.5, 0.5]], detection=0.6)
    search.tell((0, 0), outcome=0, effort=effort)
    assert search.status()["success"] == pytest.approx(0.5 * (1 - 0.4**effort))


def test_a_long_blank_counts_as_two_if_the_detection_is_unknown():
    long, twice = (Search(shape=(5, 5), budget=9, detection="unknown") for _ in range(2))
    for search, efforts in ((long, [2]), (twice, [None, None])):
        search.tell((0, 0), outcome=1)
        for effort in efforts:
            search.tell((4, 4), outcome=0, effort=effort, repeat=True)
    assert long.explain().expected == pytest.approx(twice.explain().expected, abs=1e-4)


def test_an_audit_s_bound_holds_though_the_detection_is_unknown():
    truth, bounds = np.arange(100).reshape(10, 10) < 20, []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        search = Search(shape=(10, 10), budget=900, detection="unknown", audit=True, seed=seed)
        while not search.done:
            cells = search.ask_batch(12)
            seen = truth.flat[[cell.index for cell in cells]] & (rng.random(len(cells)) < 0.6)
            search.tell_many(
                {"cell": c, "outcome": int(s)} for c, s in zip(cells, seen, strict=True)
            )
            if len(search.measurements) % 120 == 0:
                assert search.share_found() <= search.found / 20
        bounds.append(search.share_found())
    assert min(bounds) > 0.6  # Without the probes it would be 0.2.


def test_an_audit_shows_nothing_until_returns_show_that_visits_see():
    search = Search(shape=(4, 4), budget=90, detection="unknown", audit=1)
    search.tell((0, 0), outcome=1)
    for _ in range(80):
        search.tell(search.ask(), outcome=0)
    assert search.share_found() == 1 / 16


def test_earlier_results_spend_no_budget_and_no_cost(tmp_path):
    search = begun(2, cost=5, cost_budget=10, threshold=5, path=tmp_path / "a.atd")
    search.tell_many({"cell": n, "outcome": VALUES[n], "earlier": True} for n in range(30))
    status = Search.open(tmp_path / "a.atd").status()
    assert (status["measured"], status["earlier_results"], status["spent"]) == (0, 30, 0)
    assert status["found"] == (VALUES[:30] >= 5).sum()
    assert [site.index >= 30 and VALUES[site.index] > 5 for site in search.ask_batch(5)] == [
        True
    ] * 2
    other = max({297, 298, 299} - {site.index for site in search.pending})
    with pytest.raises(Exhausted):
        search.tell(other, outcome=1)
    search.tell(other, outcome=1, earlier=True)


def test_earlier_counts_inform_a_search_for_yes_or_no_under_other_names(caplog):
    rng = np.random.default_rng(0)
    old, new = ({"wet": rng.random((15, 15)), "high": 900 * rng.random((15, 15))} for _ in range(2))
    before = Search(
        shape=(15, 15),
        budget=80,
        outcomes="count",
        layers={"may b": old["high"], "may a": old["wet"]},
    )
    for cell in before.ask_batch(80):
        before.tell(cell, outcome=7 * (old["wet"].flat[cell.index] > 0.8))
    search = Search(shape=(15, 15), budget=9, detection=0.8, layers=new, earlier=[before])
    assert "may a as wet, may b as high" in caplog.text
    expected = search.explain().expected
    assert expected[new["wet"] > 0.85].min() > np.quantile(expected, 0.7)
