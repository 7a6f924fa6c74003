from itertools import pairwise, permutations

import numpy as np
import pytest
import shapely

from diffatd import Exhausted, Grid, InputError, Scores, Search, Sites
from diffatd.campaign.paths import pending_paths
from diffatd.search.access import reading
from diffatd.space.terrain import Terrain


class Fixed:
    def __init__(self, worth):
        self.worth = worth

    def score(self, state, rng):
        return Scores(self.worth)


def line(path):
    return shapely.LineString([(cell.col, cell.row) for cell in path])


def squares(mask):
    rows, cols = np.nonzero(mask)
    return shapely.box(cols - 0.5, rows - 0.5, cols + 0.5, rows + 0.5)


def travel_along(path, prices):
    boxes, legs = squares(np.ones(prices.shape)), map(line, pairwise(path))
    return sum(shapely.length(shapely.intersection(leg, boxes)) @ prices.ravel() for leg in legs)


@pytest.mark.parametrize("seed", range(16))
def test_no_path_touches_a_barrier_and_its_cost_is_as_stated(seed):
    rng, home = np.random.default_rng(seed), bool(seed % 2)
    shape = tuple(rng.integers(8, 22, 2).tolist())
    barriers = rng.random(shape) < rng.uniform(0.05, 0.3)
    barriers[:3, :3] = False
    prices = rng.uniform(0.3, 3, shape) if seed % 4 > 1 else np.full(shape, 1.5)
    cost, limit = rng.uniform(0, 2, shape), rng.uniform(15, 60)
    search = Search(
        shape=shape, budget=40, barriers=barriers, cost=cost, start=(1, 1), seed=seed,
        travel=prices if seed % 4 > 1 else 1.5, policy=Fixed(rng.random(shape) ** 4),
    )  # fmt: skip
    route = search.ask_route(limit, home=home)
    assert not shapely.intersects(line(route.path), squares(barriers)).any()
    measuring = sum(cost[tuple(cell)] for cell in route.cells)
    assert route.cost == pytest.approx(measuring + travel_along(route.path, prices))
    assert route.cost <= limit
    ends = route.path[0], route.path[-1]
    assert tuple(map(tuple, ends)) == ((1, 1), (1, 1) if home else tuple(route.cells[-1]))
    onwards = iter(route.path)
    assert all(cell in onwards for cell in route.cells)
    assert search.pending == route.cells
    search.tell_many({"cell": cell, "outcome": 0} for cell in route.cells)
    assert search.spent == pytest.approx(route.cost)


@pytest.mark.parametrize("seed", range(12))
def test_small_routes_are_the_best_of_all(seed):
    rng, home = np.random.default_rng(seed), bool(seed % 2)
    xy, worth, cost = rng.random((8, 2)), rng.random(8) ** 2, rng.uniform(0, 0.2, 8)
    table = np.linalg.norm(xy[:, None] - xy, axis=2) * (
        rng.uniform(1, 2, (8, 8)) if seed % 3 else 1
    )
    limit, most = rng.uniform(1.5, 3), int(rng.integers(3, 8))
    search = Search(
        sites=Sites(coordinates=xy), budget=most, cost=cost, start=0, exclude=[0],
        travel=table if seed % 3 else 1, policy=Fixed(worth),
    )  # fmt: skip

    def price(order):
        return cost[list(order)].sum() + sum(
            table[leg] for leg in pairwise([0, *order, *[0] * home])
        )

    orders = (order for count in range(1, most + 1) for order in permutations(range(1, 8), count))
    best = max(worth[list(order)].sum() for order in orders if price(order) <= limit)
    route = search.ask_route(limit, home=home)
    order = [site.index for site in route.cells]
    assert route.cost == pytest.approx(price(order))
    assert worth[order].sum() >= 0.98 * best


@pytest.mark.parametrize("side", [40, 600])
def test_ways_are_near_their_closed_forms(side):
    grid, wall, last = Grid((side, side)), np.zeros((side, side), bool), side - 1
    wall[: side // 2, side // 2] = True
    _, length = Terrain(grid, None, wall.ravel(), ()).way(0, last)
    corner = side // 2 - 0.5
    shortest = np.hypot(corner, corner) + 1 + np.hypot(corner, last - corner - 1)
    assert shortest < length < 1.02 * shortest
    # Light's path, from ground of price 1 into ground of price 3.
    prices = np.where(np.indices((side, side))[1] < side // 2, 1.0, 3.0)
    _, length = Terrain(grid, prices, np.zeros(side**2, bool), ()).way(0, side**2 - 1)
    rows = np.linspace(0, last, 2000)
    least = (np.hypot(rows, corner) + 3 * np.hypot(last - rows, last - corner)).min()
    assert least <= length < 1.03 * least


def test_an_even_map_costs_what_one_price_does(rng):
    grid = Grid((60, 90), cell=(2, 3))
    plain, mapped = (
        Search(grid=grid, budget=20, travel=travel, start=(0, 0))
        for travel in (2, np.full((30, 30), 2))
    )
    for search in (plain, mapped):
        search.tell_many({"cell": (7 * n % 30, 11 * n % 29), "outcome": 0} for n in range(20))
    assert [m.cost for m in mapped.measurements] == pytest.approx(
        [m.cost for m in plain.measurements]
    )


def test_a_line_blocks_and_what_it_cuts_off_is_never_offered(tmp_path):
    fence = shapely.LineString([(0, 6), (6, 0)])  # Through the corners of cells.
    search = Search(
        shape=(6, 6), budget=36, travel=1, start=(0, 0), barriers=fence, path=tmp_path / "a"
    )
    while not search.done:
        search.tell(search.ask_batch(3)[0], outcome=0)
        search.tell_many({"cell": cell, "outcome": 0} for cell in search.pending)
    assert max(sum(told.cell) for told in search.measurements) < 5
    assert Search.open(tmp_path / "a").status()["unreachable"] == 36 - len(search.measurements)
    with pytest.raises(Exhausted, match="cut off"):
        search.ask()
    search.set_barriers(None)
    assert sum(search.ask()) > 3
    search.undo()
    assert not search.pending


def test_a_new_barrier_withdraws_what_it_cuts_off_and_later_legs_go_round_it():
    worth, wall = np.zeros((9, 9)), np.zeros((9, 9), bool)
    worth[0, 8], wall[:, 4] = 1, True
    search = Search(shape=(9, 9), budget=5, cost=0, travel=1, start=(0, 0), policy=Fixed(worth))
    assert tuple(search.ask()) == (0, 8)
    search.set_barriers(wall)
    assert (search.pending, search.status()["unreachable"]) == ([], 45)
    wall[8] = False
    search.set_barriers(wall)
    search.tell(search.ask(), outcome=1)
    assert search.spent == pytest.approx(2 * np.hypot(8, 3) + 2, rel=0.01)


def test_each_team_keeps_to_its_own_side_and_to_its_own_cells():
    wall = np.indices((8, 9))[1] == 4
    starts = {"A": (0, 0), "B": (0, 8), "C": (7, 0)}
    search = Search(shape=(8, 9), budget=64, travel=1, barriers=wall, start=starts, policy="raster")
    assert all(cell.col > 4 for cell in search.ask_batch(3, team="B"))
    a, c = (set(search.ask_route(25, team=team).cells) for team in "AC")
    assert min(len(a), len(c)) > 8
    assert not a & c
    assert len(search.ask_batch(40, team="B")) == 29
    with pytest.raises(Exhausted, match="can be reached"):
        search.ask_batch(1, team="B")


def test_a_new_barrier_goes_by_where_each_team_is():
    wall, starts = np.indices((5, 9))[1] == 4, {"A": (0, 0), "B": (0, 8)}
    settings = {
        "shape": (5, 9),
        "budget": 45,
        "cost": 0,
        "travel": 1,
        "policy": Fixed(np.eye(5, 9, 5)),
    }
    search = Search(**settings, start=starts)
    cell = search.ask(team="A")
    search.set_barriers(wall)
    assert not search.pending
    assert cell in search.ask_batch(4, team="B")
    for home, unreachable in ((False, 5), (True, 25)):
        search = Search(**settings, start=(0, 0))
        route = search.ask_route(12 if home else 6, home=home)
        search.tell_many({"cell": cell, "outcome": 0} for cell in route.cells)
        search.set_barriers(wall)
        assert search.status()["unreachable"] == unreachable


def test_a_team_that_came_home_starts_from_there():
    search = Search(shape=(20, 20), budget=99, travel=1, start=(0, 0), policy="centre-out")
    first = search.ask_route(40, home=True)
    assert tuple(search.ask_route(30, home=True).path[0]) == (0, 0)
    search.tell_many({"cell": cell, "outcome": 0} for cell in reversed(search.pending))
    open_ended = search.ask_route(20)
    assert open_ended.path[0] == first.path[0]
    assert search.ask_route(9).path[0] == open_ended.cells[-1]


def test_a_far_patch_is_worth_the_walk_and_the_seed_fixes_the_route():
    hint = np.ones((80, 80))
    hint[60:66, 60:66] = 60
    settings = {
        "shape": (80, 80),
        "budget": 60,
        "hint": hint,
        "cost": 1,
        "travel": 1,
        "start": (5, 5),
    }
    route = Search(**settings, n_targets=1).ask_route(150)
    assert sum(hint[tuple(cell)] > 1 for cell in route.cells) >= 34
    assert Search(**settings, n_targets=1).ask_route(150) == route
    assert sum(hint[tuple(cell)] > 1 for cell in Search(**settings).ask_route(150).cells) >= 30


@pytest.mark.parametrize("home", [False, True])
def test_a_route_with_cost_to_spare_does_not_double_back(home, rng):
    search = Search(shape=(40, 40), budget=60, hint=rng.random((40, 40)), travel=1, start=(0, 0))
    points = np.array([tuple(spot) for spot in search.ask_route(2000, home=home).path])

    def length(path):
        return np.hypot(*np.diff(path, axis=0).T).sum()

    last, least = len(points) - home, length(points) - 1e-4
    for i, j in permutations(range(1, last), 2):
        assert length(np.insert(np.delete(points, i, 0), j, points[i], 0)) > least
        assert i > j or length(np.r_[points[:i], points[j : i - 1 : -1], points[j + 1 :]]) > least


def test_a_route_takes_layers_revisits_and_probes(rng):
    search = Search(
        shape=(6, 6), budget=60, layers=rng.random((6, 6)), detection=0.4, audit=True, travel=0.2
    )
    while not search.done:
        route = search.ask_route(25)
        search.tell_many({"cell": cell, "outcome": int(cell.index == 7)} for cell in route.cells)
    assert search.status()["probes"] >= 15
    assert len({told.cell for told in search.measurements}) < len(search.measurements)


def test_gaps_in_a_table_are_bridged_and_an_island_is_counted():
    table = np.full((4, 4), np.inf)
    table[[0, 1, 2], [1, 2, 0]] = 1, 2, 4
    sites = Sites(features=np.eye(4))
    search = Search(sites=sites, budget=3, cost=0, travel=table, start=0, exclude=[0, 1])
    route = search.ask_route(7, home=True)
    assert ([site.index for site in route.path], route.cost) == ([0, 1, 2, 0], 7)
    assert search.status()["unreachable"] == 1


def test_what_cannot_be_done_is_refused_and_nothing_is_pending():
    search = Search(
        shape=(5, 5), budget=9, cost=2, travel=1, start=(0, 0), exclude=(0, 0), cost_budget=3.5
    )
    for call, error, cause in [
        (lambda: search.ask_route(2.5), InputError, "cheapest cell costs 3,"),
        (lambda: search.ask_route(9, home=True), Exhausted, "only 3.5 of the cost budget"),
        (lambda: search.ask_route(-1), InputError, "at least 0"),
        (lambda: search.set_barriers((0, 0)), InputError, "inside a barrier"),
    ]:
        with pytest.raises(error, match=cause):
            call()
    assert not search.pending
    for settings, cause in [
        ({"barriers": (1, 1), "start": {"A": (1, 1)}}, "start of team 'A'"),
        ({"travel": np.ones((2, 3))}, "travel has shape"),
        ({"travel": np.full((5, 5), np.nan)}, "nothing but NaN"),
    ]:
        with pytest.raises(InputError, match=cause):
            Search(shape=(5, 5), budget=2, **settings)
    with pytest.raises(InputError, match="needs costs"):
        Search(shape=(5, 5), budget=2).ask_route(5)
    with pytest.raises(InputError, match="has a `start`"):
        Search(shape=(5, 5), budget=2, travel=1).ask_route(5, home=True)
    with pytest.raises(InputError, match="table of costs"):
        Search(sites=Sites(coordinates=[1, 2]), budget=2, barriers=[0])


def test_a_cell_of_a_barrier_takes_no_result_unless_it_was_handed_out():
    wall = np.indices((5, 5))[1] == 2
    search = Search(shape=(5, 5), budget=9, outcomes="count", travel=1, policy=Fixed(1.0 * wall))
    sheet = [{"cell": search.ask(), "outcome": 3}]
    search.set_barriers(wall)
    other = ((sheet[0]["cell"].row + 1) % 5, 2)
    with pytest.raises(InputError, match="is a barrier"):
        search.tell(other, outcome=7)
    with pytest.raises(InputError, match="is a barrier"):
        search.tell_many([*sheet, {"cell": other, "outcome": 7}])
    assert (search.tell_many(sheet), search.found) == (1, 3)


@pytest.mark.parametrize("limit", [34, 60])
def test_a_new_barrier_keeps_a_pending_route_within_its_limit_and_its_sheet_true(limit, tmp_path):
    worth, wall = np.zeros((13, 13)), np.zeros((13, 13), bool)
    worth[0, 1:12:2], wall[:9, 6] = 1, True
    settings = {"shape": (13, 13), "cost": 1, "travel": 1, "start": (0, 0), "policy": Fixed(worth)}
    search = Search(**settings, budget=6, path=tmp_path / "a.atd")
    assert search.ask_route(limit, home=True).cost == pytest.approx(28)
    search.set_barriers(wall)
    reopened = Search.open(tmp_path / "a.atd")
    with reading(reopened) as now:
        path = np.array([tuple(cell) for cell in pending_paths(now.costs, now.ledger)[None]])
    sheet = reopened.table("pending")
    true = np.hypot(*np.diff(path, axis=0).T).sum() + len(sheet)
    assert sheet[-1]["running_cost"] == pytest.approx(true) == search.status()["reserved"]
    assert (len(sheet), true <= limit) == (3 if limit < 50 else 6, True)
    search.undo()
    assert (len(search.pending), search.status()["reserved"]) == (6, pytest.approx(28))


def test_a_search_that_had_no_costs_gets_travel_barriers_and_routes(tmp_path):
    worth, wall = np.zeros((9, 9)), np.zeros((9, 9), bool)
    worth[0, 8], wall[:8, 4] = 1, True
    search = Search(shape=(9, 9), budget=9, policy=Fixed(worth), path=tmp_path / "a.atd")
    cell = search.ask(team="A")
    search.set_barriers(wall)
    search.set_travel(2, cost=3, start=(0, 0))
    fresh = Search(
        shape=(9, 9), budget=9, policy=Fixed(worth), travel=2, cost=3, start=(0, 0), barriers=wall
    )
    fresh.ask(team="A")
    search = Search.open(tmp_path / "a.atd", policy=Fixed(worth))
    assert (search.table("pending"), search.settings()) == (
        fresh.table("pending"),
        fresh.settings(),
    )
    search.tell(cell, outcome=1)
    assert search.ask_route(20, team="A").cost <= 20
    search.release(search.pending)
    for _ in range(4):
        search.undo()
    assert (search.settings()["travel"], search.barriers.any()) == (None, False)
    assert (search.pending[0], search.status()["reserved"]) == (cell, 0)


def test_a_team_with_a_new_base_starts_there_and_the_others_go_on():
    wall = np.indices((5, 9))[1] == 4
    search = Search(shape=(5, 9), budget=40, travel=1, barriers=wall, start={"A": (0, 0)})
    search.tell((1, 1), outcome=0, team="A")
    assert search.status()["unreachable"] == 25
    with pytest.raises(InputError, match="inside a barrier"):
        search.set_travel(start={"a": (0, 4)})
    search.set_travel(start={"a": (4, 8), "B": (2, 2)})
    assert (search.settings()["start"], search.status()["unreachable"]) == (
        {"A": (4, 8), "B": (2, 2)},
        5,
    )
    path = search.ask_route(6, team="A", home=True).path
    assert tuple(path[0]) == tuple(path[-1]) == (4, 8)
    search = Search(shape=(5, 9), budget=40)
    cell = search.ask(team="South")
    search.set_travel(1, start={"North": (0, 0)})
    search.tell(cell, outcome=0)
    assert search.ask_route(5, team="South").path[0] == cell


def test_a_table_of_travel_that_is_set_later_cuts_off_its_islands():
    search = Search(sites=Sites(features=np.eye(3)), budget=3, policy="raster")
    search.ask_batch(3)
    search.set_travel([[0, 2, np.inf], [2, 0, np.inf], [np.inf] * 3], start=0)
    assert ([site.index for site in search.pending], search.status()["reserved"]) == ([0, 1], 4)
    search.set_travel(start=2)
    assert (search.pending, search.status()["unreachable"]) == ([], 2)
