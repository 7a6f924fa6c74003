"""Taking back calls out of their order."""

from contextlib import suppress

import numpy as np
import pytest

import diffatd
from diffatd.campaign import history, undoing
from diffatd.search.access import change, reading


def take_back(search, number):
    change(search, lambda ledger: undoing.take_back(ledger, None, number))


def state(search):
    told = sorted((m.cell.index, m.outcome, m.note or "") for m in search.measurements)
    areas = search.excluded.tolist(), search.barriers.tolist()
    return told, areas, search.budget, search.found, search.pending


@pytest.mark.parametrize("seed", range(12))
def test_any_call_can_be_taken_back_and_redone_and_all_in_any_order(seed, tmp_path):
    rng = np.random.default_rng(seed)
    search = diffatd.Search(
        shape=(2, 3), budget=40, detection=0.5, travel=1, policy="random", path=tmp_path / "a.atd"
    )
    first = state(search)
    changes = [
        lambda cell: search.tell(cell, outcome=0, repeat=True, note=str(rng.random())),
        lambda cell: search.tell_many(
            {"cell": c, "outcome": 0, "repeat": True} for c in [cell] * 2
        ),
        lambda cell: search.amend(cell, note=str(rng.random())),
        lambda cell: search.amend(cell, outcome=1, visit=1),
        search.exclude,
        search.include,
        lambda cell: search.set_barriers([cell]),
        lambda cell: search.extend(int(rng.integers(1, 4))),
    ]
    for _ in range(20):
        with suppress(diffatd.InputError):
            changes[rng.integers(len(changes))](divmod(int(rng.integers(3)), 3))
    with reading(search) as now:
        ledger = now.ledger
    for _ in range(2000):
        standing = [undoing.in_force(ledger, call) for call in history.calls(ledger.events)]
        if not (numbers := [call[-1].number for call in standing if call]):
            break
        before = state(search)
        try:
            take_back(search, int(rng.choice(numbers)))
        except diffatd.InputError as error:
            refusal = str(error)
        else:
            refusal = ""
        assert refusal == "" or "undo it first" in refusal
        if not refusal and rng.random() < 0.3:
            change(search, lambda old: undoing.redo(old, undoing.redoable(old)[-1].number))
            assert state(search) == before
        assert state(diffatd.Search.open(tmp_path / "a.atd")) == state(search)
    assert state(search) == first


def test_an_earlier_visit_or_track_goes_and_the_later_one_stays():
    def searched(*rows):
        search = diffatd.Search(shape=(6, 6), budget=9, n_targets=1, detection=0.5)
        for row in rows:
            search.tell((0, 0), outcome=0, detection=row / 10, repeat=True)
            search.tell_track([(row + 0.5, 0), (row + 0.5, row + 1)], width=1)
        return search

    search = searched(2, 4)
    search.explain()
    take_back(search, 0)
    take_back(search, 1)
    assert search.measurements == searched(4).measurements
    assert search.explain().expected == pytest.approx(searched(4).explain().expected)


def test_a_redo_that_would_be_refused_is_not_offered():
    search = diffatd.Search(shape=(4, 4), budget=1, policy="random")
    search.tell((1, 1), outcome=1)
    search.undo()
    with reading(search) as now:
        assert undoing.redoable(now.ledger)
        search.ask()
        assert not undoing.redoable(now.ledger)
