"""Detection, one target and the audit at the command line."""

import json
from pathlib import Path

import numpy as np
import pytest
import rasterio

from diffatd import Search


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line, fails=False: cli(*line.split(), fails=fails)


def test_a_survey_with_a_column_of_detections(run):
    Path("ponds.csv").write_text("id,depth,seen\na,1,40%\nb,2,0.9\nc,3,\n")
    run("new a.atd --sites ponds.csv --budget 8 --detection seen")
    status = json.loads(run("status a.atd --json"))
    assert (status["layers"], status["excluded"]) == (["depth"], 1)
    run("tell a.atd --id a --outcome 0")
    run("tell a.atd --id b --outcome 1 --detection 0.5")
    assert "id a  visit 2" in run("ask a.atd")
    run("tell a.atd --id a --outcome 0")
    run("amend a.atd --id a --visit 1 --outcome 1")
    told = [(m.outcome, m.detection) for m in Search.open("a.atd").measurements]
    assert told == [(1, 0.4), (1, 0.5), (0, 0.4)]
    assert "You can stop" in run("status a.atd")
    assert "above 0" in run("new b.atd --shape 4x4 --budget 2 --detection 40", fails=True)


def test_a_learnt_detection_is_reported(run):
    run("new a.atd --shape 4x4 --budget 40 --detection unknown")
    run("tell a.atd --row 0 --col 0 --outcome 1")
    text = run("status a.atd --forecast")
    assert "A visit sees target that is there about" in text
    assert "Nothing shows whether you can stop" in text


def test_a_probability_map_is_summed_over_each_cell(run):
    place = "EPSG:32632", rasterio.Affine(30, 0, 500_000, 0, -30, 5_500_000)
    with rasterio.open("poa.tif", "w", "GTiff", 8, 8, 1, *place, "float32") as file:
        file.write(np.full((1, 8, 8), 0.75 / 64))
    run(
        "new a.atd --scene poa.tif --cell 4 --hint poa.tif --n-targets 1 --budget 9 --detection 0.8"
    )
    run("tell a.atd --row 0 --col 0 --outcome 0")
    text = run("status a.atd --forecast")
    assert (
        "had a 15% chance of finding the target. It is outside the area with a chance of 29%"
        in text
    )
    assert "life-safety" in text
    assert "You can stop: the target is found" in run("tell a.atd --row 1 --col 0 --outcome 1")
    run("report a.atd --out a.html")
    assert "You can stop" in Path("a.html").read_text("utf-8")


def test_an_audit_marks_its_probes_and_says_what_stopping_takes(run):
    run("new a.atd --shape 10x10 --budget 10 --audit --outcomes count")
    assert run("ask a.atd -n 10").count("an audit's probe") == 3
    search = Search.open("a.atd")
    search.tell_many({"cell": cell, "outcome": 2} for cell in search.pending)
    text = run("status a.atd --forecast")
    assert "Audit: 30% of the budget" in text
    assert "by the audit's probes" in text
    assert "largest count so far" in text.partition("You cannot stop yet")[2]
