"""One target at the command line, in real units."""

import json
from pathlib import Path

import numpy as np
import pyproj
import pytest
import rasterio
import shapely

from diffatd import Search

NEW = "new a.atd --scene poa.tif --hint poa.tif --n-targets 1 --detection 0.6 --budget 50"
UTM = "EPSG:32633"
# Cells of 100 m, turned by 30 degrees, on the meridian where the map's north is true north.
TURNED = (
    rasterio.Affine.translation(500_000, 5_200_000)
    @ rasterio.Affine.rotation(30)
    @ rasterio.Affine.scale(100, -100)
    @ rasterio.Affine.translation(-30.5, -30.5)
)
TO_DEGREES = pyproj.Transformer.from_crs(UTM, "EPSG:4326", always_xy=True).transform


def raster(name, *bands):
    with rasterio.open(name, "w", "GTiff", 61, 61, len(bands), UTM, TURNED, "float32") as file:
        file.write(np.array(bands, "f4"))


def degrees(east, north):
    """So many metres from the middle."""
    return TO_DEGREES(500_000 + east, 5_200_000 + north)


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    raster("poa.tif", np.pad([[1.0]], 30))
    line = shapely.LineString([degrees(-900, 0), degrees(900, 0)])
    Path("north.geojson").write_text(shapely.to_geojson(line))
    corners = [degrees(x, y) for x, y in ((-500, -500), (500, -500), (500, 500), (-500, 500))]
    Path("square.geojson").write_text(shapely.to_geojson(shapely.Polygon(corners)))
    return lambda line, fails=False: cli(*line.split(), fails=fails)


def where_it_is():
    """Metres east and north of the middle, and the deviation along each."""
    chances = Search.open("a.atd").explain().expected.ravel()
    xy = np.array(TURNED @ (np.indices((61, 61))[::-1].reshape(2, -1) + 0.5))
    mean = xy @ chances
    return *(mean - (500_000, 5_200_000)), *np.sqrt(np.square(xy - mean[:, None]) @ chances)


@pytest.mark.parametrize("drift", ["1kn,135", "1.852km/h,135", "currents.tif"])
def test_a_drift_goes_by_knots_and_hours_on_a_turned_grid(run, drift):
    raster("currents.tif", *np.full((2, 61, 61), 1852 / 3600 / 2**0.5) * [[[1]], [[-1]]])
    run(f"{NEW} --drift {drift} --spread 300m --since 2026-05-01T12:00+02:00")
    run("advance a.atd 15min")
    for _ in range(2):
        assert "time 0.5 h" in run("advance a.atd 2026-05-01T10:30Z")
    far, wide = 926 / 2**0.5, 300 * 0.5**0.5
    assert where_it_is() == pytest.approx((far, -far, wide, wide), rel=0.005)


def test_a_motion_is_changed_in_part(run):
    run(f"{NEW} --drift 2kn,0 --spread 0.5km")
    assert "drifts at 1 kn and spreads by 500 m" in run("set a.atd --drift 1kn,90")
    assert "The target spreads by 500 m in an hour and keeps" in run("set a.atd --walker")
    assert "The target stays put" in run("set a.atd --spread 0")


def test_a_track_a_clue_and_a_late_visit(run):
    run(f"{NEW} --drift 1kn,0 --travel 15")
    run("advance a.atd 1h")
    tell = "tell a.atd north.geojson --width 40m --team North --when 0 --json"
    first, second = (json.loads(run(tell)) for _ in range(2))
    length = 1 / np.cos(np.radians(30))
    assert first["success"] == pytest.approx(1 - np.exp(-0.4 * length), rel=2e-3)
    assert (first["spent"], first["measured"]) == (pytest.approx(15 * 1.8, rel=2e-3), 0)
    assert (first["recorded"], second["recorded"], second["sweeps"]) == (1, 0, 1)
    late = json.loads(run("tell a.atd --row 30 --col 30 --outcome 0 --when 0 --json"))
    assert late["success"] == pytest.approx(1 - 0.4 * (1 - first["success"]))
    assert "Recorded the clue" in run("clue a.atd square.geojson --factor 4 --when 0 --note hat")
    assert "a clue, 4 times as likely: hat" in run("export a.atd --what history")
    run("report a.atd")
    assert "the track north.geojson" in Path("a.html").read_text()


def test_segments_go_out_and_come_back(run):
    run(NEW)
    run("set a.atd --segments square.geojson --travel 15 --cost 2 --start North=30,30")
    (row,) = json.loads(run("ask a.atd --segment -n 2 --team north --out a.gpx --json"))
    assert (row["team"], row["success"], row["effort"]) == ("North", 0.6, pytest.approx(200, 1e-3))
    assert Path("a.gpx").read_text().count("<trkpt") == 5
    assert "60.0%" in run("segments a.atd")
    run("release a.atd --segment 1")
    assert json.loads(run("tell a.atd --segment 1 --detection 0.9 --json"))["success"] == 0.9
    assert json.loads(run("route a.atd 30 --team North --json"))["cost"] <= 30


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("tell a.atd north.geojson --width 0m", "width"),
        ("tell a.atd north.geojson --width 0", "positive"),
        ("tell a.atd north.geojson --width 40", "no unit"),
        ("tell a.atd north.geojson", "sweep `width`"),
        ("tell a.atd north.geojson --width 40m --outcome 1", "sighting apart"),
        ("tell a.atd --segment A", "no segments"),
        ("advance a.atd -- -2h", "backwards"),
        ("advance a.atd 2026-05-01T11:00Z", "backwards"),
        ("advance a.atd 2m", "not a time"),
        ("set a.atd --drift 1.5,90", "speed in kn"),
        ("set a.atd --drift poa.tif", "give two"),
        ("set a.atd --travel 9 --spread 5", "no unit"),
        ("set a.atd --travel 9 --segments north.geojson", "no polygon"),
        ("clue a.atd square.geojson", "--factor"),
        ("clue a.atd poa.tif", "is a mask"),
        ("clue a.atd square.geojson --factor 0", "rules out every place"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(run, command, cause):
    run(f"{NEW} --since 2026-05-01T12:00Z")
    assert cause in run(command, fails=True)
    assert len(Search.open("a.atd").events) == 1
