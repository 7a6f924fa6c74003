import csv
import re

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def folder(tmp_path, clouds, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "images").mkdir()
    (tmp_path / "empty").mkdir()
    scenes = clouds(6, 18, 22, 3)
    for number, scene in enumerate(scenes):
        Image.fromarray(scene).save(f"images/{number}.png")
    Image.fromarray(scenes[0, ..., 0] > 140).save("mask.png")
    Image.new("L", (22, 18)).save("blank.png")
    Image.new("L", (5, 5)).save("small.png")
    return tmp_path


def test_the_demo_beats_random_and_draws(cli, tmp_path):
    text = cli("demo", "--out", tmp_path)
    rates = np.reshape(re.findall(r"success rate ([\d.]+)", text), (2, 4)).astype(float)
    assert (rates[:, :3] > 2 * rates[:, 3:]).all()
    assert rates[0, 0] > rates[0, 1]  # The overview shows galaxies that probes miss.
    assert Image.open(tmp_path / "demo.gif").n_frames > 20


@pytest.mark.parametrize("kind", ["auto", "gaussian", "unet"])
def test_train_then_run(cli, folder, kind):
    cli("train", "images", "--kind", kind, "--steps", 2, "--out", "a.prior")
    assert {p.name for p in folder.glob("*a.prior*")} == {"a.prior", "a.prior.samples.png"}
    options = "--mask mask.png --cell 4 --budget 5 --prior a.prior --out o"
    cli("run", "images/0.png", *options.split(), "--policy", "diffatd(steps=10)")
    rows = list(csv.DictReader((folder / "o/measurements.csv").read_text().splitlines()))
    mask = np.asarray(Image.open("mask.png"))
    assert len(rows) == 5
    for row in rows:
        top, left = 4 * int(row["row"]), 4 * int(row["col"])
        assert float(row["outcome"]) == mask[top : top + 4, left : left + 4].mean()


def test_a_scene_with_no_target_is_valid(cli, folder):
    assert "no target" in cli("run", "images/0.png", "--mask", "blank.png", "--budget", 1)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train empty --out a.prior", "holds no images"),
        ("train nowhere --out a.prior", "no folder"),
        ("train images --out images", "is a folder"),
        ("run images/0.png --mask small.png --budget 5", "5x5 pixels but the image is 18x22"),
        ("run images/9.png --mask mask.png --budget 5", "no file"),
        ("run images/0.png --mask mask.png --budget 0", "at least 1"),
        ("run images/0.png --mask mask.png --budget 5 --prior mask.png", "truncated"),
        ("run images/0.png --mask mask.png --budget 5 --prior mnist", "3 channel"),
        ("run images/0.png --mask mask.png --budget 5 --out mask.png", "Cannot write"),
    ],
)
def test_bad_input_gets_one_line(cli, folder, command, cause):
    error = cli(*command.split(), fails=True)
    assert cause in error
    assert error.count("\n") == 1
