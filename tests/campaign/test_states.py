"""The state machine, against a model made of dictionaries that remembers whole past states."""

import copy
import random

import numpy as np
import pytest

from diffatd import DiffATDError, Exhausted, InputError, Search

CELLS = list(np.ndindex(3, 4))


class Model:
    """Each method returns False where the search must refuse."""

    def __init__(self, budget):
        self.budget, self.told, self.pending, self.closed = budget, [], {}, set()

    def left(self):
        return self.budget - len(self.told) - len(self.pending)

    def visits(self, cell):
        return [outcome for place, outcome in self.told if place == cell]

    def free(self):
        return {c for c in CELLS if not (self.visits(c) or c in self.pending or c in self.closed)}

    def tell(self, cell, outcome, repeat):
        if self.visits(cell) and not repeat:
            return outcome in self.visits(cell)
        if cell in self.closed or not (cell in self.pending or self.left()):
            return False
        self.pending.pop(cell, None)
        self.told.append((cell, outcome))
        return True

    def amend(self, cell, outcome):
        places = [n for n, (place, _) in enumerate(self.told) if place == cell]
        if places:
            self.told[places[-1]] = cell, outcome
        return bool(places)

    def release(self, cell):
        return self.pending.pop(cell, False)

    def exclude(self, cell):
        self.closed.add(cell)
        self.pending.pop(cell, None)
        return True

    def include(self, cell):
        self.closed.discard(cell)
        return True

    def extend(self, n):
        allowed = self.budget + n <= len(CELLS) + len(self.told) - len(dict(self.told))
        self.budget += n * allowed
        return allowed


def assert_same(search, model):
    assert [(tuple(m.cell), m.outcome) for m in search.measurements] == model.told
    assert [((r["row"], r["col"]), r["team"]) for r in search.table("pending")] == list(
        model.pending.items()
    )
    assert set(map(tuple, np.argwhere(search.excluded))) == model.closed
    assert (search.budget, search.status()["free"]) == (model.budget, len(model.free()))
    assert search.found == pytest.approx(sum(np.mean(model.visits(c)) for c in dict(model.told)))
    assert search.done == (len(model.told) == model.budget or not (model.free() or model.pending))


def ask(search, model, pick):
    team, n = pick.choice("AB"), pick.choice([None, 1, 3])
    own = [cell for cell, owner in model.pending.items() if owner == team]
    expected = min(n or 1, model.left(), len(model.free()))
    if n is None and own:
        assert tuple(search.ask(team=team)) == own[0]
    elif not expected:
        with pytest.raises(Exhausted):
            search.ask_batch(n, team=team) if n else search.ask(team=team)
    else:
        cells = search.ask_batch(n, team=team) if n else [search.ask(team=team)]
        assert len(set(map(tuple, cells)) & model.free()) == len(cells) == expected
        model.pending |= {tuple(cell): team for cell in cells}


@pytest.mark.parametrize("seed", range(40))
def test_random_calls_match_the_model(seed, tmp_path):
    pick, path = random.Random(seed), tmp_path / "a.atd" if seed < 6 else None
    search, model = Search(shape=(3, 4), budget=6, policy="flood-fill", path=path), Model(6)
    for _ in range(70):
        cell, outcome = pick.choice([*CELLS, *list(model.pending) * 4]), pick.choice([0, 0.5, 1])
        if pick.random() < 0.25:
            ask(search, model, pick)
            continue
        name, args, options = pick.choice(
            [("tell", [cell], {"outcome": outcome, "repeat": pick.random() < 0.2})] * 3
            + [("amend", [cell], {"outcome": outcome}), ("extend", [pick.randint(1, 3)], {})]
            + [(name, [cell], {}) for name in ("release", "exclude", "include")]
        )
        before, count = copy.deepcopy(model), len(search.events)
        if getattr(model, name)(*args, **options):
            getattr(search, name)(*args, **options)
        else:
            with pytest.raises(DiffATDError):
                getattr(search, name)(*args, **options)
        assert (len(search.events) > count) == (vars(model) != vars(before))
        if len(search.events) > count and pick.random() < 0.3:
            search.undo()
            model = before
        if path and pick.random() < 0.3:
            search = Search.open(path)
        assert_same(search, model)


def test_corrections_keep_their_history():
    search = Search(shape=(2, 2), budget=3, policy="raster")
    search.tell((0, 0), outcome=0.9, content=7, note="first")
    search.tell((1, 1), outcome=0.2)
    search.amend((0, 0), outcome=0.1)
    first = search.measurements[0]
    assert (first.outcome, first.content.item(), first.note) == (0.1, 7, "first")
    assert [search.undo((0, 0))[0].kind for _ in range(2)] == ["amended", "told"]
    assert [m.outcome for m in search.measurements] == [0.2]
    assert [e.measurement.outcome for e in search.events if e.measurement] == [0.9, 0.2, 0.1]
    with pytest.raises(InputError, match="no measurement"):
        search.undo((0, 0))


def test_the_same_outcome_with_other_pixels_is_a_conflict():
    search = Search(shape=(2, 2), budget=3)
    for content in (7, 7, None):
        search.tell((0, 0), outcome=1, content=content)
    with pytest.raises(InputError, match="other details; amend"):
        search.tell((0, 0), outcome=1, content=8)


def test_an_undo_cannot_overdraw_the_budget():
    search = Search(shape=(2, 2), budget=1, policy="raster")
    search.extend(1)
    search.ask_batch(2)
    with pytest.raises(InputError, match="handed out"):
        search.undo()


def test_many_rows_are_recorded_whole_or_not_at_all():
    search = Search(shape=(2, 2), budget=3)
    rows = [{"cell": (0, 0), "outcome": 1}, {"cell": (0, 1), "outcome": 0}]
    with pytest.raises(InputError, match=r"Row 3: Cell \(0, 0\) is already measured"):
        search.tell_many([*rows, {"cell": (0, 0), "outcome": 0}])
    assert search.events == []
    assert [search.tell_many(rows), search.tell_many(rows)] == [2, 0]


def square(left, top, right, bottom):
    ring = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]
    return {"type": "Polygon", "coordinates": [ring]}


@pytest.mark.parametrize(
    "area",
    [
        [(0, 1), (0, 2)],
        [[0, 1, 1], [0, 0, 0]],
        np.pad([[np.nan, 255]], ((1, 2), (3, 1))),
        square(2, 0, 6, 2),
        {"type": "FeatureCollection", "features": [{"geometry": square(3.9, 1, 4.1, 1.5)}]},
    ],
)
def test_every_form_of_area_excludes_the_cells_it_touches(area):
    search = Search(shape=(4, 6), cell=2, budget=6, exclude=area, policy="raster")
    assert search.excluded.tolist() == [[False, True, True], [False, False, False]]
    assert len(search.ask_batch(6)) == 4


def test_what_a_search_was_made_with_is_not_undone():
    search = Search(shape=(2, 2), budget=1, exclude=(0, 0))
    with pytest.raises(InputError, match="Nothing to undo"):
        search.undo()


@pytest.mark.parametrize("stored", [False, True])
def test_undo_takes_back_one_whole_call(stored, tmp_path):
    path = tmp_path / "a.atd" if stored else None
    search = Search(shape=(2, 4), budget=8, policy="raster", path=path)
    cells = search.ask_batch(4)
    search.tell((1, 0), outcome=1)
    search.tell_many({"cell": cell, "outcome": 1} for cell in cells[:2])
    search.release(cells[2:])
    search = Search.open(path) if stored else search
    assert [(e.kind, e.cell) for e in search.undo()] == [("released", c) for c in cells[2:]]
    assert [(e.kind, e.cell) for e in search.undo()] == [("told", c) for c in cells[:2]]
    assert (search.pending, search.found) == (cells, 1)


def test_a_waypoint_keeps_its_number():
    search = Search(shape=(1, 9), budget=9, policy="raster")
    first = search.ask_batch(3, team="A")
    search.ask_batch(2, team="B")
    search.tell(first[0], outcome=0)
    search.ask_batch(1, team="A")
    numbers = [(row["team"], row["order"]) for row in search.table("pending")]
    assert numbers == [("A", 2), ("A", 3), ("B", 1), ("B", 2), ("A", 4)]


def test_measurements_carry_over_to_another_search():
    one, other = (Search(shape=(2, 2), budget=3) for _ in range(2))
    one.tell((1, 0), outcome=0.5, content=7, note="here")
    assert other.tell_many(one.measurements) == 1
    assert other.measurements == one.measurements
