"""A result that is sent again never becomes a visit that did not happen."""

import numpy as np
import pytest

from diffatd import InputError, Search, Sites


@pytest.fixture(params=["grid", "sites"])
def search(request, tmp_path):
    """Its first place is so likely that it is handed out again after each miss."""
    where = {"shape": (1, 3)} if request.param == "grid" else {"sites": Sites(features=np.eye(3))}
    hint = np.reshape([0.9, 0.02, 0.01], where.get("shape", 3))
    path = tmp_path / "a.atd"
    return Search(**where, budget=9, n_targets=1, hint=hint, detection=0.3, path=path)


def visits(search):
    return [(told.cell.index, told.team) for told in search.measurements]


@pytest.mark.parametrize("by", ["place", "visit", "team"])
def test_a_retry_does_not_answer_another_teams_request(search, by):
    first = search.ask(team="A")
    where = first if by == "place" else search.space.key(first)
    said = {"place": {}, "visit": {"visit": first.visit}, "team": {"team": "A"}}[by]
    search.tell(where, outcome=0, **said)
    second = search.ask(team="B")
    search.tell(where, outcome=0, **said)
    assert (second, second.visit, search.pending) == (first, 2, [second])
    with pytest.raises(InputError, match="already"):
        search.tell(where, outcome=1, **said)
    search.tell(second, outcome=0)
    assert visits(search) == [(0, "A"), (0, "B")]


def test_a_sheet_that_was_told_is_known_again(search, tmp_path, caplog):
    def sheet(*places):
        rows = [search.space.describe(spot) | {"outcome": 0} for spot in places]
        lines = [",".join(map(str, row)) for row in (rows[0], *map(dict.values, rows))]
        (path := tmp_path / "a.csv").write_text("\n".join(lines))
        return search.tell_sheet(path)

    monday = search.ask_batch(2, team="A")
    assert sheet(*monday) == 2
    again = search.ask(team="B")
    assert (sheet(*monday), search.pending) == (0, [again])
    assert "told before" in caplog.text
    assert sheet(again) == 1  # Another sheet, though its one row says the same.
    assert visits(search)[2:] == [(0, "B")]


def test_the_shell_takes_the_visit_that_ask_printed(search, tmp_path, cli):
    path, where = tmp_path / "a.atd", ["--id", 0] if search.sites else ["--row", 0, "--col", 0]
    assert "visit 1" in cli("ask", path, "--team", "A")
    cli("tell", path, *where, "--outcome", 0, "--visit", 1)
    assert "visit 2" in cli("ask", path, "--team", "B")
    assert "already recorded" in cli("tell", path, *where, "--outcome", 0, "--visit", 1)
    assert (visits(search), len(search.pending)) == ([(0, "A")], 1)


def test_a_team_is_one_team_however_it_is_typed():
    search = Search(shape=(4, 4), budget=9, travel=1, start={"North": (0, 0), "Süd": (3, 3)})
    cell = search.ask(team="north")
    assert search.ask(team=" NORTH") == cell
    search.tell(cell, outcome=0, team="NORTH")
    search.tell((3, 2), outcome=0, team="su\u0308d")
    assert [told.team for told in search.measurements] == ["North", "Süd"]
    assert len(search.table(team="north")) == 1
    with pytest.raises(InputError, match="for one team"):
        Search(shape=(4, 4), budget=9, start={"a": (0, 0), "A": (3, 3)})
