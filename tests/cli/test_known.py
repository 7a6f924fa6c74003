"""Layers, values and sites at the command line."""

import csv
import json
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import rasterio
from PIL import Image

from diffatd import Search

PONDS = "pond,Latitude,Longitude,depth,shade,remark\n" + "".join(
    f"{n:03},{50.005 + n / 100:.3f},10.005,{n % 7 or ''},{'open' if n % 3 else 'wood'},seen {n}\n"
    for n in range(20)
)


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ponds.csv").write_text(PONDS)
    place = "EPSG:4326", rasterio.Affine(0.01, 0, 10, 0, -0.01, 50.2)
    with rasterio.open("height.tif", "w", "GTiff", 20, 20, 1, *place, "int16") as file:
        file.write(np.indices((20, 20))[:1] - 5)

    def run(line, fails=False):
        output = cli(*shlex.split(line), fails=fails)
        return json.loads(output) if "--json" in line and not fails else output

    return run


def test_layers_are_given_changed_and_explained(run):
    classes = Image.fromarray((np.indices((20, 20))[1] % 3).astype(np.uint8), "P")
    classes.putpalette([9, 9, 9, 200, 0, 0, 0, 200, 0])
    classes.save("use.png")
    run("new a.atd --scene height.tif --layer height.tif --budget 30 --outcomes value --goal low")
    for row in range(20):
        Search.open("a.atd").tell((row, 7 * row % 20), outcome=-2.0 * row)
    assert run("set a.atd --layer use.png --threshold -30 --json")["found"] == 5
    status = run("status a.atd --json")
    assert (status["layers"], status["best"]) == (["height", "use"], -38)
    assert [effect["categorical"] for effect in status["effects"].values()] == [False, True]
    assert "height" in run("status a.atd").partition("importance")[2]
    assert "no layer 'soil'" in run("set a.atd --goal high --remove-layer soil", fails=True)
    assert run("status a.atd --json")["goal"] == "low"


def test_status_names_the_categories_that_suit_the_goal(run):
    run("new a.atd --sites ponds.csv --budget 12 --outcomes value --goal low")
    rows = [{"cell": f"{n:03}", "outcome": 5 if n % 3 else -5} for n in range(12)]
    Search.open("a.atd").tell_many(rows)
    assert "lowest in wood, then open" in run("status a.atd")
    run("set a.atd --goal high")
    assert "most in open, then wood" in run("status a.atd")


def test_run_takes_a_map_of_values_and_says_when_it_is_read_as_a_mask(run, caplog, clouds):
    np.save("overview.npy", overview := clouds(1, 16, 16)[0])
    np.save("signal.npy", np.where(np.eye(16), np.nan, 0.01 * overview - 1))
    line = "run overview.npy --mask signal.npy --layer overview.npy --budget 20"
    assert float(run(f"{line} --outcomes value").split()[3]) > 0.6
    assert not caplog.text
    run(f"{line} --policy 'bandit-ucb(block=2)'")
    assert "read as a mask" in caplog.text


def test_new_says_which_columns_it_took_and_the_user_can_choose(run):
    made = run("new a.atd --sites ponds.csv --layer height.tif --budget 5 --json")
    assert made["columns"] == {
        "molecules": [],
        "details": [],
        "id": "pond",
        "coordinates": ["Longitude", "Latitude"],
        "numbers": ["depth"],
        "categories": ["shade"],
        "left_out": ["remark"],
    }
    layers = Search.open("a.atd")._record.state().layers
    assert layers["height"].tolist() == list(range(14, -6, -1))
    assert np.isnan(layers["depth"][[0, 7, 14]]).all()
    chosen = "--id remark --coordinates none --feature depth --categorical depth --hint Latitude"
    said = run(f"new b.atd --sites ponds.csv {chosen} --budget 5")
    assert "Id: remark\n  Coordinates: none\n  Features that are categories: depth\n" in said
    assert "no column size" in run("new c.atd --sites ponds.csv --ignore size --budget 5", True)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheet_goes_out_and_comes_back_by_id(run, suffix):
    run("new a.atd --sites ponds.csv --id pond --budget 9 --outcomes count --policy raster")
    asked = run(f"ask a.atd -n 3 --out s.{suffix} --out s.gpx --json")
    assert sorted(row["id"] for row in asked) == ["000", "001", "002"]
    assert f"<name>001 {asked[0]['id']}</name>" in Path("s.gpx").read_text()
    if suffix == "csv":
        rows = list(csv.reader(Path("s.csv").read_text().splitlines()))
        rows[1][rows[0].index("outcome")] = "4"
        Path("s.csv").write_text("\n".join(map(",".join, rows)))
    else:
        book = openpyxl.load_workbook("s.xlsx")
        book.active["F2"] = 4
        book.save("s.xlsx")
    assert run(f"tell a.atd s.{suffix} --json")["blank"] == 2
    assert run(f"amend a.atd --id {asked[0]['id']} --outcome 5 --json")["found"] == 5
    assert run("release a.atd --all --json")["pending"] == 0
    assert run("exclude a.atd 10,50.1,10.1,50.2 --json")["excluded"] == 10


@pytest.mark.parametrize(
    ("last", "cause"),
    [("003,1", "row 3: The id '003' is also in s.csv, row 2"), ("x,1", "row 3: There is no site")],
)
def test_a_repeated_or_unknown_id_is_refused_by_its_row(run, last, cause):
    run("new a.atd --sites ponds.csv --budget 9")
    Path("s.csv").write_text(f"id,outcome\n003,1\n{last}\n")
    assert cause in run("tell a.atd s.csv", fails=True)
    assert not Search.open("a.atd").events
    Path("twice.csv").write_text("id,x\na,1\nb,2\na,3\n")
    assert "row 4: the id 'a' is also" in run("new b.atd --sites twice.csv --budget 1", True)


@pytest.mark.usefixtures("no_workers")
def test_bench_searches_each_column_of_a_table_and_scenes_with_layers(run, rng, clouds):
    a, b = rng.normal(size=(2, 200))
    np.savetxt("t.csv", np.c_[a, b, a + b, a - b], "%.5f", ",", header="a,b,y1,y2", comments="")
    for folder, array in {
        "scenes": (scene := clouds(1, 24, 24)[0]),
        "counts": scene // 170,
    }.items():
        Path(folder).mkdir()
        np.save(f"{folder}/s.npy", 7 * array)
    for line, scenes in {
        "--sites t.csv --target 'y*' --outcomes value --goal low": ["y1", "y2"],
        "--images scenes --masks counts --layer counts --outcomes count": ["s"],
    }.items():
        run(f"bench {line} --budget 30 --policy auto --workers 1 --out out")
        results = list(csv.DictReader(Path("out/results.csv").read_text().splitlines()))
        assert [row["scene"] for row in results] == scenes
        assert min(float(row["success_rate"]) for row in results) >= 0.7


def test_the_status_of_a_large_search_runs_the_model_only_if_asked(cli, tmp_path, monkeypatch, rng):
    monkeypatch.setattr("diffatd.cli.status.QUICK_VALUES", 15)
    search = Search(shape=(4, 4), budget=5, layers=rng.random((4, 4)), path=tmp_path / "big.atd")
    search.tell((0, 0), outcome=1)
    assert "importance" in cli("status", tmp_path / "big.atd", "--forecast")
    monkeypatch.delattr(Search, "explain")
    assert "To see which layers matter, add --forecast." in cli("status", tmp_path / "big.atd")
