import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from diffatd import Search
from diffatd.cli import COMMANDS


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Runs a command line on a new search with the cells (0, 0) to (0, 4) pending."""
    monkeypatch.chdir(tmp_path)

    def run(line, fails=False):
        output = cli(*line.split(), fails=fails)
        return json.loads(output) if "--json" in line and not fails else output

    run("new run.atd --shape 40x60 --cell 2 --budget 50 --policy raster")
    assert [(c["row"], c["col"]) for c in run("ask run.atd -n 5 --json")] == [
        (0, n) for n in range(5)
    ]
    return run


def test_every_command_in_turn(run, tmp_path):
    Image.fromarray(np.full((2, 2), 9, np.uint8)).save("cell.png")
    run("tell run.atd --row 0 --col 0 --outcome 0.5 --content cell.png --note =cmd")
    expected = {"measured": 1, "pending": 4, "found": 0.5, "budget": 50, "rows": 20, "cols": 30}
    assert run("status run.atd --json").items() >= expected.items()
    assert run("tell run.atd --row 0 --col 0 --outcome 0.5 --json")["recorded"] == 0
    assert run("release run.atd --row 0 --col 1 --json")["pending"] == 3
    assert "No longer pending: (0, 2)" in run("exclude run.atd --row 0 --col 2")
    assert run("amend run.atd --row 0 --col 0 --outcome 0.25 --json")["found"] == 0.25
    assert run("undo run.atd --json")["found"] == 0.5
    assert run("extend run.atd 5 --json")["budget"] == 55
    assert [(c["row"], c["col"]) for c in run("ask run.atd -n 2 --team B --json")] == [
        (0, 5),
        (0, 6),
    ]
    assert run("include run.atd --row 0 --col 2 --json")["excluded"] == 0
    assert "Pending for B: (0, 5), (0, 6)" in run("status run.atd")
    assert run("release run.atd --all --team B --json")["pending"] == 2
    assert run("export run.atd").splitlines()[1] == "1,0,0,,0.5,,'=cmd"
    kinds = {row["kind"] for row in run("export run.atd --what history --json")}
    assert len(kinds) == 8
    low, high = run("status run.atd --forecast --json")["unfound_interval"]
    assert 0 < low < high < 600
    assert (Search.open("run.atd").measurements[0].content == 9).all()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("new run.atd --shape 4x4 --budget 2", "already exists"),
        ("new b.atd --shape 4by4 --budget 2", "not a size"),
        ("new b.atd --budget 2", "one of --shape"),
        ("new b.atd --shape 4x4 --cell 5m --budget 2", "needs a map"),
        ("new b.atd --shape 4x4 --budget 2 --start 1", "ROW,COL"),
        ("status b.atd", "no search at"),
        ("ask run.atd -n 0", "at least 1"),
        ("ask run.atd --out a.gpx", "no longitude"),
        ("ask run.atd --out a.doc", "kind of file"),
        ("tell run.atd --row 0 --outcome 1", "row and col"),
        ("tell run.atd --row 0 --col 0 --outcome 50", "between 0 and 1"),
        ("tell run.atd --row 0 --col 0 --outcome nan", "release"),
        ("tell run.atd --row 20 --col 0 --outcome 1", "from 0 to 19"),
        ("tell run.atd sheet.csv", "Cannot read sheet.csv"),
        ("amend run.atd --row 0 --col 0 --outcome 1", "no measurement"),
        ("release run.atd --row 9 --col 9", "not pending"),
        ("undo run.atd", "Nothing to undo"),
        ("extend run.atd 999", "600 cells"),
        ("extend run.atd --cost-budget 3", "no cost budget"),
        ("export run.atd --out run.atd", "kind of file"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(run, line, cause, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    error = run(line, fails=True)
    assert cause in error
    assert error.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "line", ["--help", "status a.atd", "tell a.atd --row 0 --col 0 --outcome 1"]
)
def test_quick_commands_import_nothing_heavy(run, line):
    run("new a.atd --shape 32x32 --budget 5 --prior mnist --travel 1")
    command = [sys.executable, "-X", "importtime", "-m", "diffatd", *line.split()]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {row.split("|")[-1].strip() for row in imported.splitlines()}
    assert "typer" in modules
    assert not modules & {"torch", "scipy", "matplotlib", "rasterio"}


@pytest.mark.parametrize("name", [command.__name__ for command in COMMANDS])
def test_help_has_an_example(cli, name):
    assert f"diffatd {name}" in cli(name, "--help").partition("Example")[2]


def test_the_shell_completes_commands(cli, monkeypatch):
    for name, value in [
        ("_DIFFATD_COMPLETE", "complete_bash"),
        ("COMP_WORDS", "diffatd ex"),
        ("COMP_CWORD", "1"),
    ]:
        monkeypatch.setenv(name, value)
    assert set(cli().split()) == {"export", "exclude", "extend", "experiment"}


def test_a_corrected_sheet_amends_and_is_undone_as_one(run, tmp_path):
    sheet = tmp_path / "day.csv"
    sheet.write_text("row,col,outcome,note\n0,0,0.4,\n0,1,1,\n0,2,,bull in the field\n9,9,0,\n")
    said = run("tell run.atd day.csv")
    assert "bull in the field" in said
    assert "1 had not been asked for" in said
    sheet.write_text("row,col,outcome,note\n0,0,0.04,\n0,1,1,\n0,2,0.5,\n")
    assert "amend" in run("tell run.atd day.csv", fails=True)
    amended = run("amend run.atd day.csv --json")
    assert (amended["recorded"], amended["measured"], amended["found"]) == (2, 4, 1.54)
    assert run("amend run.atd --row 0 --col 1 --note wet --json")["found"] == 1.54
    run("undo run.atd")
    undone = run("undo run.atd --json")
    assert ([e["kind"] for e in undone["undone"]], undone["found"]) == (["amended", "told"], 1.4)


def test_hints_combine_and_may_be_polygons(run, tmp_path):
    np.save("east.npy", np.tile([1.0, 1, 3, 3], (4, 1)))
    ring = [[0, 2], [4, 2], [4, 4], [0, 4], [0, 2]]
    (tmp_path / "south.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    run("new two.atd --shape 4x4 --budget 4 --hint east.npy --hint south.geojson")
    expected = Search.open("two.atd").explain().expected.reshape(2, 2, 2, 2).mean((1, 3))
    assert expected[1, 1] > expected[1, 0] > expected[0, 0]
    assert expected[1, 1] > expected[0, 1] > expected[0, 0]
    np.save("ndvi.npy", -np.ones((4, 4)))
    assert "ndvi.npy holds -1" in run("new x.atd --shape 4x4 --budget 4 --hint ndvi.npy", True)


def test_opening_an_area_warns_of_an_earlier_closure_within_it(run):
    np.save("fire.npy", np.arange(600).reshape(20, 30) >= 570)
    run("exclude run.atd --row 19 --col 3")
    run("exclude run.atd fire.npy")
    assert "Opened 30 cell(s). 1 of them had been excluded earlier" in run(
        "include run.atd fire.npy"
    )


def test_no_export_replaces_a_file_unasked(run, tmp_path):
    run("new map.atd --area 10,50,10.1,50.1 --cell 1km --budget 4")
    run("ask map.atd --out day.gpx")
    assert "--overwrite" in run("export map.atd --out day.gpx", fails=True)
    assert "holds the maps" in run("export map.atd --what pending --out a.tif", fails=True)
    assert (tmp_path / "day.gpx").read_text().count("<wpt") == 1


def test_a_sheet_may_come_back_after_its_cells_were_closed(run, tmp_path):
    run("new a.atd --shape 3x3 --budget 5 --policy raster --outcomes count --cost 7")
    run("ask a.atd -n 2 --team east")
    for place in ("--row 0 --col 0", "--row 2 --col 2"):
        run(f"exclude a.atd {place}")
    for rows, cause in (("2,2,3", "(2, 2) is excluded"), ("0,1,yes", "write how many")):
        (tmp_path / "a.csv").write_text(f"row,col,outcome\n{rows}")
        assert cause in run("tell a.atd a.csv", fails=True)
    (tmp_path / "a.csv").write_text("row,col,outcome\n0,0,3\n0,1,no")
    assert "not been asked" not in run("tell a.atd a.csv")
    search = Search.open(tmp_path / "a.atd")
    assert [(m.outcome, m.team, m.cost) for m in search.measurements] == [
        (3, "east", 7),
        (0, "east", 7),
    ]
    assert search.excluded[0, 0]
    run("amend a.atd --row 0 --col 0 --outcome 9")
    assert "Amended (0, 0) from 9 to 3." in run("amend a.atd a.csv")
