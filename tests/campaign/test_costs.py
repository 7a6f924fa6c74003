from itertools import pairwise, permutations

import numpy as np
import pytest

from diffatd import Exhausted, Grid, InputError, Search
from diffatd.search.routes import short_route


def length(stops):
    return sum(np.hypot(a.row - b.row, a.col - b.col) for a, b in pairwise(stops))


def test_routes_are_close_to_the_best_of_all_orders(rng):
    grid, ratios = Grid((30, 30)), []
    for _ in range(12):
        origin, *cells = (grid.at(divmod(n, 30)) for n in rng.choice(900, 7, replace=False))
        route = short_route(grid, cells, origin)
        assert set(route) == set(cells)
        best = min(length([origin, *order]) for order in permutations(cells))
        ratios.append(length([origin, *route]) / best)
    assert np.mean(ratios) < 1.03


def test_each_team_pays_for_its_own_legs():
    starts = {"A": (0, 0), "B": (9, 9)}
    search = Search(shape=(10, 10), budget=9, cost=2, travel=0.5, start=starts, policy="random")
    expected = 0
    for team, start in starts.items():
        cells = search.ask_batch(3, team=team)
        expected += 3 * 2 + 0.5 * length([search.grid.at(start), *cells])
    for cell in search.pending:
        search.tell(cell, outcome=0)
    assert search.spent == pytest.approx(expected)
    search.tell(search.ask(team="A"), outcome=0, cost=100)
    assert search.spent == pytest.approx(expected + 100)
    with pytest.raises(InputError, match="'A', 'B'"):
        search.ask(team="C")


def test_a_budget_in_cost_ends_the_search_and_can_be_extended():
    search = Search(shape=(5, 5), budget=25, cost=0.1, cost_budget=1, policy="random")
    assert len(search.ask_batch(20)) == 10
    while not search.done:
        search.tell(search.ask(), outcome=0)
    with pytest.raises(Exhausted, match="cost budget"):
        search.ask()
    search.extend(cost_budget=0.25)
    assert len(search.ask_batch(5)) == 2


@pytest.mark.parametrize("policy", ["auto", "flood-fill", "centre-out"])
def test_cheap_cells_are_preferred_and_the_budget_holds(policy):
    cost = np.where(np.arange(12) < 6, 50.0, 1.0) * np.ones((12, 1))
    search = Search(shape=(12, 12), budget=99, cost=cost, travel=0.1, cost_budget=60, policy=policy)
    while not search.done:
        for cell in search.ask_batch(4):
            search.tell(cell, outcome=0)
    assert 58 < search.spent <= 60
    assert all(m.cell.col >= 6 for m in search.measurements)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"cost": -1}, "cost"),
        ({"cost": np.full((4, 4), np.nan)}, "NaN"),
        ({"travel": np.inf}, "travel"),
        ({"start": (9, 9)}, "not on the grid"),
        ({"exclude": np.ones((3, 3))}, "shape"),
    ],
)
def test_bad_costs_and_areas_are_refused(settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        Search(shape=(4, 4), budget=2, path=tmp_path / "a.atd", **settings)
    assert not list(tmp_path.iterdir())


def test_an_unnamed_team_that_never_set_out_does_not_keep_the_search_going():
    search = Search(shape=(1, 9), budget=9, travel=1, cost_budget=10, start=(0, 0))
    search.tell((0, 8), outcome=0, team="A")
    assert search.done
    with pytest.raises(Exhausted):
        search.ask(team="A")
