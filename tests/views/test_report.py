import re
from html import unescape

import numpy as np
import pytest
from matplotlib.figure import Figure

import diffatd
from diffatd.search.summary import summary_of
from diffatd.views import maps
from diffatd.views.tradeoff import tradeoff_figure, tradeoff_of

NOTE = "<script>alert(1)</script> $x$"


def tables(html):
    return [
        [
            [unescape(cell) for cell in re.findall("<t[dh]>(.*?)</t", row)]
            for row in re.findall("<tr>.*?</tr>", table)
        ]
        for table in re.findall("<table>.*?</table>", html, re.S)
    ]


def test_the_report_stands_alone_and_records_nothing(cli, tmp_path):
    search = diffatd.Search(shape=(9, 12), budget=20, path=tmp_path / "a.atd")
    search.tell((2, 3), outcome=0.9)
    search.amend((2, 3), outcome=0.25)
    search.amend((2, 3), note=NOTE)
    search.tell((5, 5), outcome=1)
    search.undo()
    before = (tmp_path / "a.atd").read_bytes()
    cli("report", tmp_path / "a.atd")
    html = (tmp_path / "a.html").read_text("utf-8")
    assert (tmp_path / "a.atd").read_bytes() == before
    assert "<script" not in html
    assert re.findall(r"(?:src|href)=.(.{10})", html) == ["data:image"] * 4
    upcoming, settings, measured, corrections = tables(html)
    assert [row[1:3] for row in upcoming[1:]] == [
        [str(c.row), str(c.col)] for c in search.ask_batch(8)
    ]
    assert ["Policy", "auto"] in settings
    assert measured[1] == ["1", "2", "3", "0.25", NOTE, "0.9 → 0.25"]
    assert [row[1] for row in corrections[1:]] == ["amended", "amended", "undid told"]
    assert ".html" in cli("report", tmp_path / "a.atd", "--out", tmp_path / "a.atd", fails=True)


def test_a_report_replaces_only_a_report(cli, tmp_path):
    diffatd.Search(shape=(1, 3), budget=1, policy="raster", path=tmp_path / "a.atd")
    (tmp_path / "a.html").write_text("My notes")
    assert "--overwrite" in cli("report", tmp_path / "a.atd", fails=True)
    assert (tmp_path / "a.html").read_text() == "My notes"
    cli("report", tmp_path / "a.atd", "--overwrite")
    assert "Wrote" in cli("report", tmp_path / "a.atd")


def test_a_search_of_ones_own_policy_can_still_be_reported(cli, tmp_path):
    class Mine:
        score = diffatd.policies.Raster().score

    diffatd.Search(shape=(1, 3), budget=1, policy=Mine(), path=tmp_path / "a.atd")
    cli("report", tmp_path / "a.atd")
    assert "Mine" in (tmp_path / "a.html").read_text("utf-8")


def test_a_search_draws_itself():
    search = diffatd.Search(shape=(6, 6), budget=5)
    for outcome in (1, 0):
        search.tell((1, 1), outcome=outcome, repeat=True)
    figure = search.plot()
    assert isinstance(figure, Figure)
    assert figure.axes[2].lines[0].get_ydata().tolist() == search.curve() == [0, 1, search.found]
    assert "data:image/png" in search._repr_html_()
    assert repr(search) == "<Search: 6x6 cells, 2 of 5 measured, found 0.5>"


def test_a_snapshot_is_the_past_and_keeps_its_changes():
    search = diffatd.Search(shape=(6, 6), budget=5)
    search.tell(first := search.ask(), outcome=1)
    second = search.ask()
    assert search.snapshot(0).ask() == first
    assert search.snapshot(2).ask() == second
    search.snapshot().undo()
    assert search.found == 1
    with pytest.raises(diffatd.InputError, match="only 3 events"):
        search.snapshot(4)


def test_a_large_scene_is_thinned_in_place(monkeypatch, clouds, play):
    monkeypatch.setattr(maps, "MAX_SIDE", 4)
    scene = clouds(1, 11, 8, 3)[0]
    search = play(scene, scene[..., 0] > 0, cell=(2, 3), budget=18, policy="random")
    np.testing.assert_array_equal(
        maps.revealed(search.grid, search.measurements)[..., :3], scene[::3, ::2]
    )


def test_positions_and_values_keep_their_digits_under_the_present_goal(cli, tmp_path):
    grid = diffatd.Grid((4, 4), stage=diffatd.Stage(0.25, (12345, 0)))
    search = diffatd.Search(grid=grid, budget=3, outcomes="value", path=tmp_path / "a.atd")
    search.tell((0, 1), outcome=1520.25)
    search.amend((0, 1), outcome=1520.375)
    search.set_goal(goal="low", threshold=1500)
    cli("report", tmp_path / "a.atd")
    *_, settings, measured, _, _ = tables((tmp_path / "a.html").read_text("utf-8"))
    assert measured[1][3:] == ["1,520.375", "12345.375", "0.125", "1,520.25 → 1,520.375"]
    assert ["Outcomes", "values, seeking those of 1500 or lower"] in settings
    assert ["Pixel, x and y", "0.25, 0.25 um"] in settings


def test_categories_keep_their_names_and_the_curve_has_a_unit():
    solvents = ["ether", "toluene", "water"] * 5
    sites = diffatd.Sites(features={"solvent": solvents})
    search = diffatd.Search(sites=sites, budget=9, outcomes="value", threshold=80)
    search.tell_many({"cell": n, "outcome": 30 * (n % 3 + 1)} for n in range(6))
    seen, _, curve, *_ = search.plot().axes
    assert [label.get_text() for label in seen.get_xticklabels()] == solvents[:3]
    assert curve.get_ylabel() == "Sites at 80 or higher"


def test_a_change_to_the_search_is_no_correction(cli, tmp_path):
    lake, file = [(0, 0), (0, 1)], tmp_path / "a.atd"
    search = diffatd.Search(shape=(4, 4), budget=3, barriers=lake, policy="raster", path=file)
    search.set_barriers([*lake, (3, 3)])
    search.exclude((2, 2))
    search.undo()
    cli("report", file)
    html = file.with_suffix(".html").read_text("utf-8")
    assert "<h2>Corrections</h2><p>None.</p>" in html
    *_, settings, changes = tables(html)
    assert ["Barrier cells", "3"] in settings
    said = ["Made 1 cell a barrier", "Excluded 1 cell", "Undone: Excluded 1 cell"]
    assert [row[1] for row in changes[1:]] == said


def arrows(axes):
    """Each one's place, and the way that it points."""
    return {
        (*point, *line.get_marker().vertices[1].round())
        for line in axes.lines
        if not isinstance(line.get_marker(), str)
        for point in line.get_xydata()
    }


def test_a_bound_is_drawn_with_an_arrow_to_its_side():
    kinds, goal = dict.fromkeys("ab", "value"), {"a": "low", "b": "high"}
    search = diffatd.Search(shape=(4, 4), budget=9, outcomes=kinds, goal=goal)
    for col, (a, b) in enumerate([(">10", 1), (5, 2), ("<1", ">7"), (3, "<0.5")]):
        search.tell((0, col), outcome={"a": a, "b": b})
    figure = tradeoff_figure(tradeoff_of(summary_of(search)))
    assert arrows(figure.axes[0]) == {(10, 1, 1, 0), (1, 7, -1, 0), (1, 7, 0, 1), (3, 0.5, 0, -1)}
    assert "a bound" in [text.get_text() for text in figure.legends[0].texts]
    assert arrows(search.plot().axes[2]) == {(1, 10, 0, 1), (3, 1, 0, -1)}
