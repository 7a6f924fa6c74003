"""Several outcomes, and the goals that are set on them."""

import csv
import itertools
import json

import numpy as np
import pytest

from diffatd import InputError, Search, Sites
from diffatd.bluesky import Optimizer

X = np.random.default_rng(0).random((400, 2))
TRUTH = {"yield": 100 * X[:, 0], "impurity": 10 * X[:, 0] * X[:, 1] + X[:, 1], "colour": X[:, 1]}
KINDS = dict.fromkeys(TRUTH, "value")
BOTH = {"goal": {"yield": "high", "impurity": "low"}}
PASS = BOTH | {"threshold": {"yield": 80, "impurity": 2}}
PASSING = (TRUTH["yield"] >= 80) & (TRUTH["impurity"] <= 2)


def begun(budget=30, **settings):
    return Search(sites=Sites(features=X), budget=budget, **{"outcomes": KINDS} | settings)


def run(search, batch=1, told=lambda n: {name: TRUTH[name][n] for name in TRUTH}):
    while not search.done:
        for spot in search.ask_batch(batch):
            search.tell(spot, outcome=told(spot.index))
    return [one.cell.index for one in search.measurements]


@pytest.mark.parametrize("batch", [1, 5])
def test_it_seeks_places_that_pass_every_threshold(batch):
    highs = []
    for seed in range(3):
        places = run(search := begun(**PASS, seed=seed), batch)
        assert search.found == search.curve()[-1] == PASSING[places].sum() >= 0.75 * PASSING.sum()
        low, high = search.explain().unfound_interval
        assert low <= PASSING.sum() - search.found <= high
        highs.append(high)
    assert np.median(highs) < len(X) / 10


def test_it_seeks_the_best_of_one_among_places_that_pass_the_other():
    run(search := begun(**BOTH, threshold={"impurity": 2}))
    assert search.found == 0
    assert search.status()["best"] == TRUTH["yield"][TRUTH["impurity"] <= 2].max()


def test_it_seeks_the_front():
    places = run(search := begun(**BOTH), 5)
    points = np.column_stack([TRUTH["yield"], -TRUTH["impurity"]])

    def front(among):
        return {n for n in among if not (points[among] > points[n]).all(1).any()}

    assert {row["id"] for row in search.status()["front"]} == front(places)
    assert {row["id"] for row in search.table("best") if row["front"]} == front(places)
    whole = front(list(range(len(X))))
    assert len(whole & {*places}) >= len(whole) / 2  # Chance would get a thirteenth.


@pytest.mark.parametrize("named", [False, True])
def test_it_seeks_a_range(named):
    values = TRUTH["yield"]
    if named:
        places = run(search := begun(20, goal={"yield": (20, 30), "colour": (0.2, 0.9)}))
        assert (
            search.found == ((abs(values - 25) <= 5) & (abs(X[:, 1] - 0.55) <= 0.35))[places].sum()
        )
    else:
        places = run(search := begun(20, outcomes="value", goal=(20, 30)), 1, values.item)
        assert search.found == (abs(values - 25) <= 5)[places].sum()
    assert search.found >= 12


def test_one_goal_among_several_outcomes_asks_as_a_search_for_it_alone():
    alone = run(begun(outcomes="value", goal="low"), 3, TRUTH["impurity"].item)
    assert run(begun(goal={"impurity": "low"}), 3) == alone


def test_it_sees_more_kinds_than_the_richest_places_hold():
    rng, along = np.random.default_rng(0), np.linspace(0, 1, 300)
    # Many kinds share one end of a slope, and the others each have a short stretch of it.
    homes = np.append(rng.uniform(0, 0.1, 30), rng.uniform(0, 1, 40))
    counts = 3 * (abs(along[:, None] - homes) < np.repeat([0.2, 0.04], [30, 40]))
    names = [f"kind {n}" for n in range(70)]
    settings = {"sites": Sites(features=along[:, None]), "budget": 15}
    search = Search(**settings, outcomes=dict.fromkeys(names, "count"), goal="each")
    places = run(search, 1, lambda n: dict(zip(names, counts[n], strict=True)))
    richest = run(Search(**settings, outcomes="count"), 1, counts.sum(1).item)
    assert search.found == search.curve()[-1] == counts[places].any(0).sum()
    chance = np.mean([counts[rng.choice(300, 15, False)].any(0).sum() for _ in range(200)])
    assert search.found >= max(chance, counts[richest].any(0).sum() + 10)
    assert search.explain().unfound_interval[1] <= 70 - search.found
    assert (
        search.explain("kind 0").expected[:30].mean()
        > 1
        > search.explain("kind 0").expected[-30:].mean()
    )


def test_an_outcome_with_no_goal_is_forecast_and_may_become_the_goal(tmp_path):
    run(search := begun(20, **PASS, path=tmp_path / "a.atd"))
    before, found, alone = search.measurements, search.found, begun(outcomes="value")
    alone.tell_many({"cell": one.cell, "outcome": one.outcome["colour"]} for one in before)
    assert search.explain(outcome="colour").expected == pytest.approx(
        alone.explain().expected, abs=0.01
    )
    search.set_goal(goal={"colour": "high"})
    search.extend(15)
    assert (search.measurements, search.found, search.status()["threshold"]) == (before, 0, None)
    assert TRUTH["colour"][run(search)[-5:]].min() > 0.8
    again = Search.open(tmp_path / "a.atd")
    again.set_goal(**PASS)
    assert (again.measurements[:20], again.found) == (before, found)


def test_thresholds_stay_with_the_goals_that_stay():
    search = begun(**PASS)
    search.set_goal(threshold={"yield": 90})
    assert search.status()["threshold"] == {"yield": 90, "impurity": 2}
    search.set_goal(goal={"yield": "low", "impurity": "low"})
    assert search.status()["threshold"] == {"impurity": 2}
    search.undo()
    assert search.status()["threshold"] == {"yield": 90, "impurity": 2}


def test_a_missing_outcome_is_no_pass_and_may_be_told_later():
    search = begun(**PASS)
    search.tell(3, outcome={"yield": 85, "impurity": None, "colour": np.nan})
    assert (search.found, search.explain("impurity").uncertainty[3] > 0) == (0, True)
    for _ in range(2):
        search.tell(3, outcome={"impurity": "<0.5"})
    assert (search.found, search.status()["measured"]) == (1, 1)
    assert search.measurements[0].outcome == {"yield": 85, "impurity": "<0.5"}
    with pytest.raises(InputError, match="already measured, with outcome yield 85, impurity <0"):
        search.tell(3, outcome={"yield": 60})
    search.amend(3, outcome={"yield": 60})
    assert search.table()[0]["outcome"] == {"yield": 60, "impurity": "<0.5"}


MIXED = {"frog": "count", "cover": "share", "newt": "detection", "pH": "value"}
GOALS = [
    {"goal": "each"},
    {"goal": {"frog": "high"}},
    {"goal": {"frog": "low", "newt": "high"}},
    {"goal": {"newt": "high", "pH": (6, 7)}, "threshold": {"newt": 1}},
    {"goal": {"cover": "high", "frog": "high", "pH": "low"}, "threshold": {"frog": 2}},
]


@pytest.mark.parametrize(("goal", "detection"), list(zip(GOALS, itertools.cycle([None, 0.5]))))
def test_a_reopened_search_of_any_kinds_equals_an_unbroken_one(goal, detection, tmp_path):
    def told(index):
        row, col = divmod(index, 12)
        given = {"frog": row // 3, "cover": col / 12, "newt": int(row > col), "pH": 5 + col / 4}
        return {name: one for n, (name, one) in enumerate(given.items()) if n != index % 7}

    settings = {"shape": (12, 12), "budget": 14, "outcomes": MIXED, "detection": detection} | goal
    unbroken, path = Search(**settings), tmp_path / "a.atd"
    Search(**settings, path=path)
    for _ in range(7):
        cells = unbroken.ask_batch(2)
        assert Search.open(path).ask_batch(2) == cells
        for search in (unbroken, Search.open(path)):
            search.tell_many({"cell": c, "outcome": told(c.index), "effort": 0.5} for c in cells)
    assert Search.open(path).measurements == unbroken.measurements
    for name in MIXED:
        why = unbroken.explain(name)
        assert np.isfinite([*why.expected.flat, why.unfound, *why.unfound_interval]).all()
    json.dumps(
        [unbroken.status(), *map(unbroken.table, ("best", "promising", "history"))], allow_nan=False
    )


def test_a_large_grid_follows_both_outcomes():
    rows, cols = np.indices((150, 150))
    search = Search(
        shape=(150, 150), budget=40, outcomes=KINDS, layers={"r": rows, "c": cols}, **PASS
    )
    run(search, 4, lambda n: {"yield": rows.flat[n] / 1.5, "impurity": cols.flat[n] / 10})
    assert search.found >= 20  # A thirty-fifth of the cells pass.
    why, left = search.explain(), 30 * 21 - search.found
    assert why.unfound_interval[0] < left < why.unfound_interval[1]
    assert left / 2 < why.unfound < 2 * left


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda s: s.tell(1, outcome={"yield": 1, "yeild": 2}), "no outcome 'yeild'; the outcomes"),
        (lambda s: s.tell(1, outcome=3), "by name"),
        (lambda s: s.tell(1, outcome={"yield": None}), "No outcome is given"),
        (lambda s: s.tell(1, outcome={"yield": "<LOD"}), "has no limit"),
        (lambda s: s.tell(1, outcome={"yield": 1}, effort=2), "effort is for counts"),
        (lambda s: s.set_goal(goal={"smell": "low"}), "no outcome 'smell'"),
        (lambda s: s.set_goal(goal={"yield": (3, 3)}), "yield: The range from 3 to 3 is empty"),
        (lambda s: s.set_goal(goal={"yield": "high"}, threshold={"colour": 1}), "but no goal"),
        (lambda s: s.set_goal(threshold=3), "whose threshold"),
        (lambda s: s.set_goal(goal="each"), "not values"),
        (lambda s: s.explain(outcome="smell"), "no outcome 'smell'"),
        (lambda s: begun(policy="ucb", **PASS), "learns from one outcome"),
        (lambda s: begun(outcomes={"a": "size"}), "Unknown kind for a"),
        (lambda s: begun(outcomes="value", goal=(30, 20)), "is empty"),
        (lambda s: begun(outcomes="value").tell(1, outcome={"a": 1}), "has one outcome"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(call, cause):
    with pytest.raises(InputError, match=cause):
        call(search := begun(**PASS))
    assert not search.events


def test_an_export_has_a_column_for_each_and_reads_back(tmp_path):
    kinds = {
        "outcomes": {"yield": "value", "cost": "value"},
        "goal": {"yield": "high", "cost": "low"},
    }
    search, copy = begun(**kinds), begun(**kinds)
    search.tell(1, outcome={"yield": ">90", "cost": 3}, cost=7)
    search.tell(2, outcome={"cost": -1.5})
    search.export(tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [rows[0][key] for key in ("yield", "outcome cost", "cost")] == [">90", "3.0", "7.0"]
    assert copy.tell_sheet(tmp_path / "a.csv") == 2
    assert copy.measurements == search.measurements
    search.export(tmp_path / "maps.csv", what="maps")
    row = list(csv.DictReader((tmp_path / "maps.csv").read_text().splitlines()))[2]
    assert (row["expected cost"], row["outcome cost"], row["yield"]) == ("-1.5", "-1.5", "")


def test_a_beamline_reads_several_signals():
    search = Search(shape=(4, 4), budget=4, outcomes=KINDS, **BOTH)
    with pytest.raises(InputError, match="goal for impurity; give that signal too"):
        Optimizer(search, ["x", "y"], "yield")
    optimizer = Optimizer(search, ["x", "y"], ["yield", "impurity"])
    readings = [(9, 5), (4, 1), (3, np.nan), (np.nan, None)]
    optimizer.ingest(
        [
            point | dict(zip(("yield", "impurity"), read, strict=True))
            for point, read in zip(optimizer.suggest(4), readings, strict=True)
        ]
    )
    assert (search.measurements[2:][0].outcome, len(search.measurements), search.pending) == (
        {"yield": 3},
        3,
        [],
    )
    assert [tuple(signals.values()) for *_, signals in optimizer.get_best_points()] == readings[:2]


def test_a_trade_off_does_not_chase_values_beyond_an_assay_s_floor():
    def told(n):
        impurity = 10 * X[n, 0] + X[n, 1]
        return {"yield": TRUTH["yield"][n], "impurity": impurity if impurity > 4 else "<4"}

    places = run(begun(**BOTH), 1, told)
    assert X[places[15:], 0].min() > 0.25  # With less, the yield falls for no gain that shows.
