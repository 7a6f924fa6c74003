"""No command replaces a file that it did not write, and none replaces a search."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import diffatd
from diffatd import FileError, InputError, Search
from diffatd.web.play import Play

RUN = "run scene.png --mask mask.png --cell 4 --budget 2 --policy raster --out o"
TRAIN = "train images --kind gaussian --out"
WRITERS = {
    "a.prior": f"{TRAIN} a.prior",
    "b.prior.samples.png": f"{TRAIN} b.prior",
    "o/measurements.csv": RUN,
    "o/search.gif": RUN,
    "o/demo.png": "demo --out o",
    "o/results.csv": "bench --images images --masks images --budget 2 --out o",
    "a.html": "report real.atd --out a.html",
    "a.csv": "ask real.atd --out a.csv",
    "a.xlsx": "export real.atd --out a.xlsx",
    "b.atd": "backup real.atd b.atd",
    "c.atd": "new c.atd --shape 4x4 --budget 2",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, clouds, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("images", "o"):
        Path(name).mkdir()
    for number, scene in enumerate(clouds(4, 12, 12)):
        Image.fromarray(scene).save(f"images/{number}.png")
    Image.fromarray(scene).save("scene.png")
    Image.fromarray(scene > 128).save("mask.png")
    Search(shape=(4, 4), budget=9, policy="raster", path="real.atd").tell((1, 1), outcome=1)


@pytest.mark.parametrize(("name", "command"), WRITERS.items(), ids=list(WRITERS))
def test_a_users_file_is_kept_and_no_work_is_begun(cli, name, command):
    Path(name).write_text("row,col,outcome\n1,1,0.5\n")
    before = sorted(Path().rglob("*"))
    assert "already exists" in cli(*command.split(), fails=True)
    assert Path(name).read_text() == "row,col,outcome\n1,1,0.5\n"
    assert (sorted(Path().rglob("*")), Search.open("real.atd").pending) == (before, [])


@pytest.mark.parametrize("name", ["a.prior", "o/measurements.csv", "a.html", "a.xlsx"])
def test_a_search_is_not_replaced_even_with_overwrite(cli, name):
    Search.open("real.atd").backup(name)
    assert "is a search" in cli(*WRITERS[name].split(), "--overwrite", fails=True)
    assert Search.open(name).found == 1


def test_a_command_replaces_its_own_files_until_they_are_edited(cli):
    for command in (RUN, f"{TRAIN} a.prior") * 2:
        cli(*command.split())
    with Path("o/measurements.csv").open("a") as file:
        file.write("3,2,2,,1,,seen by eye\n")
    assert "already exists" in cli(*RUN.split(), fails=True)
    cli(*RUN.split(), "--overwrite")
    assert "by eye" not in Path("o/measurements.csv").read_text()


def test_training_never_replaces_its_own_input(cli, clouds):
    np.save("scenes.npy", scenes := clouds(4, 12, 12))
    words = ["train", "scenes.npy", "--kind", "gaussian", "--out", "scenes.npy", "--overwrite"]
    assert "images themselves" in cli(*words, fails=True)
    assert np.array_equal(np.load("scenes.npy"), scenes)


def test_python_saves_go_through_the_same_check(grey_prior):
    with pytest.raises(FileError, match="is a search"):
        grey_prior.save("real.atd", overwrite=True)
    with pytest.raises(InputError, match="already exists"):
        grey_prior.save("scene.png")
    grey_prior.save("scene.png", overwrite=True)
    grey_prior.save("scene.png")
    assert diffatd.load_prior("scene.png").shape == grey_prior.shape


def test_a_simulation_leaves_a_file_as_it_is():
    result = diffatd.simulate(Search.open("real.atd"), np.ones((4, 4)))
    assert (result.found, len(Search.open("real.atd").events)) == (9, 1)


def test_the_game_takes_no_search_of_the_users_for_its_own():
    with pytest.raises(FileError, match="of your own"):
        Play(np.zeros((64, 64), np.uint8), np.zeros((64, 64)), Path("real.atd"), 0)
    assert Search.open("real.atd").found == 1
