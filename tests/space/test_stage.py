import json

import numpy as np
import pytest
import tifffile

import diffatd
from diffatd import Grid, InputError, Search, Sites, Stage

STAGE = Stage((0.5, -0.25), origin=(100, 20), unit="µm")


def test_cells_carry_their_centres_and_are_found_by_them(tmp_path):
    Search(grid=Grid((30, 41), "2000nm", stage=STAGE), budget=3, path=tmp_path / "a.atd")
    grid = Search.open(tmp_path / "a.atd").grid
    assert (grid.cell, grid.stage) == ((8, 4), STAGE)
    assert grid.at((1, 2)).position == (105, 17)
    assert grid.at((3, 10)).position == (120.25, 13.25)  # The last row and column are cut short.
    for cell in map(grid.from_index, range(grid.size)):
        assert grid.locate(x=cell.position[0], y=cell.position[1]) == cell
    with pytest.raises(InputError, match=r"x runs from 100 to 120\.5 and y from 20 to 12\.5 um"):
        grid.locate(x=99, y=15)


def test_travel_is_priced_for_each_axis(tmp_path):
    grid, costs = Grid((32, 40), "2um", stage=STAGE), {"cost": 0, "travel": (1, 10), "budget": 3}
    Search(grid=grid, start=(0, 0), path=tmp_path / "a.atd", **costs)
    listed = Search(sites=Sites(coordinates=[[0, 0], [6, 0], [6, 4]]), start=0, **costs)
    for search, way in ((Search.open(tmp_path / "a.atd"), [(0, 3), (2, 3)]), (listed, [1, 2])):
        search.tell_many([{"cell": where, "outcome": 0} for where in way])
        assert [told.cost for told in search.measurements] == pytest.approx([6, 40])


IMAGEJ = {"imagej": True, "resolution": (2, 4)}
OME = {"PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.25}


@pytest.mark.parametrize(
    ("options", "stage"),
    [
        (IMAGEJ | {"metadata": {"unit": "micron"}}, Stage((0.5, 0.25))),
        (IMAGEJ | {"metadata": {"unit": "\\u00B5m", "xorigin": -4}}, Stage((0.5, 0.25), (2, 0))),
        (IMAGEJ, None),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
        ({"ome": True, "metadata": OME}, Stage((500, 250), unit="nm")),
        (
            {"ome": True, "metadata": OME | {"Plane": {"PositionX": [3], "PositionY": [-1]}}},
            Stage((500, 250), (3000, -1000), "nm"),
        ),
        ({"ome": True}, None),
    ],
)
def test_a_tiff_gives_its_calibration(options, stage, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((16, 16), np.uint16), **options)
    scene = diffatd.read_scene(tmp_path / "a.tif")
    assert diffatd.scene_grid(scene).stage == stage
    if stage:
        assert diffatd.scene_grid(scene, "2um").cell == (8, 4)
    else:
        with pytest.raises(InputError, match="--pixel"):
            diffatd.scene_grid(scene, "2um")


def test_the_command_line_asks_and_tells_by_position(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stage = "--pixel", "0.5mm", "--origin", "10,20", "--cell", "1mm"
    cli("new", "a.atd", "--shape", "8x8", *stage, "--budget", "4")
    cli(*["tell", "a.atd", "--x", "11.1", "--y", "23.9", "--outcome", "1"])
    (tmp_path / "b.csv").write_text("X (mm),Y (mm),outcome\n13.125,20.5,0.5\n")
    cli("tell", "a.atd", "b.csv")
    assert [tuple(told.cell) for told in Search.open("a.atd").measurements] == [(3, 1), (0, 3)]
    (asked,) = json.loads(cli("ask", "a.atd", "--json"))
    assert (asked["x"], asked["y"]) == (10.5 + asked["col"], 20.5 + asked["row"])


def test_a_pixel_size_that_is_given_keeps_the_files_origin(cli, tmp_path):
    options = IMAGEJ | {"metadata": {"unit": "um", "xorigin": -4}}
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((16, 16), np.uint16), **options)
    words = "new", tmp_path / "a.atd", "--scene", tmp_path / "a.tif", "--budget", 4, "--pixel"
    assert "give --origin" in cli(*words, "1deg", fails=True)
    cli(*words, "400nm")
    assert Search.open(tmp_path / "a.atd").grid.stage == Stage(400, (2000, 0), "nm")
