import json

import numpy as np
import pytest
from PIL import Image

from diffatd.bench.suite import Suite

LEFT = np.broadcast_to(np.arange(8) < 4, (8, 8))


@pytest.fixture
def prepare(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        cli("prepare", *words, "--out", "suite")
        return {entry.name: entry.read() for entry in Suite.read("suite").entries()}

    return run


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.ascontiguousarray(pixels)).save(path)


@pytest.mark.parametrize("form", ["dota", "yolo", "coco"])
def test_annotations_keep_the_chosen_class(prepare, tmp_path, clouds, form):
    save(tmp_path / "images/p1.png", clouds(1, 16, 16, 3)[0])
    boxes = [{"image_id": 1, "category_id": n, "bbox": [8 * n, 0, 8, 16]} for n in (0, 1)]
    texts = {
        "dota": "0 0 8 0 8 16 0 16 plane 0\n8 0 16 0 16 16 8 16 ship 0",
        "yolo": "0 0.25 0.5 0.5 1\n1 0.75 0.5 0.5 1",
        "coco": json.dumps({"images": [{"id": 1, "file_name": "p1.png"}], "annotations": boxes}),
    }
    labels = tmp_path / ("all.json" if form == "coco" else "labels/p1.txt")
    labels.parent.mkdir(exist_ok=True)
    labels.write_text(texts[form])
    masks = labels if form == "coco" else labels.parent
    cases = prepare(
        "images", "--masks", masks, "--class", "plane" if form == "dota" else 0, "--size", 8
    )
    np.testing.assert_array_equal(cases["p1"].target, LEFT)


def test_a_download_need_not_have_the_class_in_every_image(prepare, cli, tmp_path, clouds):
    for name, side in (("a", 8), ("b", 8), ("small", 4)):
        save(tmp_path / f"images/{name}.png", clouds(1, side, side)[0])
        (tmp_path / f"images/{name}.txt").write_text(f"{int(name == 'b')} 0.25 0.5 0.5 1")
    words = ("images", "--masks", "images", "--window", 8, "--size", 8, "--class", 0)
    assert "lower --least" in cli("prepare", *words, "--least", 0.9, "--out", "suite", fails=True)
    assert list(prepare(*words, "--train", 0)) == ["a-0-0"]


def test_a_label_maps_classes_are_its_palette_indices(prepare, tmp_path, clouds):
    save(tmp_path / "images/a.png", clouds(1, 8, 8)[0])
    labels = Image.fromarray(np.where(LEFT, 3, 1).astype(np.uint8))
    labels.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
    labels.save(tmp_path / "images/a_labels.png")
    np.testing.assert_array_equal(
        prepare("images", "--masks", "images", "--class", 3, "--size", 8)["a"].target, LEFT
    )


def test_named_parts_at_half_size_as_in_celebamask(prepare, cli, tmp_path, clouds):
    save(tmp_path / "img/12.jpg", clouds(1, 16, 16, 3)[0])
    save(tmp_path / "anno/0/00012_l_eye.png", LEFT)
    save(tmp_path / "anno/0/00012_skin.png", ~LEFT)
    assert "l_eye, skin" in cli(
        "prepare", "img", "--masks", "anno", "--class", "eye", "--out", "x", fails=True
    )
    cases = prepare("img", "--masks", "anno", "--class", "l_eye", "--size", 8)
    np.testing.assert_array_equal(cases["12"].target, LEFT)
    assert "left as it is" in cli("prepare", "img", "--masks", "anno", "--out", "suite", fails=True)


def test_windows_of_one_image_stay_on_one_side_of_the_split(prepare, tmp_path, clouds):
    scenes = clouds(4, 8, 16).astype(np.uint16) * 200
    for number, scene in enumerate(scenes):
        save(tmp_path / f"all/x{number}.png", scene)
        save(tmp_path / f"all/x{number}_mask.png", np.hstack([LEFT, LEFT & False]))
    cases = prepare("all", "--masks", "all", "--window", 8, "--size", 8)
    trained = {path.name[:2] for path in (tmp_path / "suite/train").iterdir()}
    assert len(cases) == len(trained) == 2
    for name, case in cases.items():
        assert name[:2] not in trained
        np.testing.assert_array_equal(case.pixels[..., 0], scenes[int(name[1]), :, :8])


def test_records_become_regions_that_hide_the_species_from_hints_and_priors(prepare, tmp_path):
    rows = [f"Apis mellifera,44.99,{-100 + (2 * n + 0.5) * 5 / 64}" for n in range(25)]
    rows += ["Apis mellifera,31,-91", "Bombus terrestris,40.01,-95.01"]
    (tmp_path / "bees.csv").write_text("\n".join(["species,latitude,longitude", *rows]))
    (case,) = prepare("bees.csv", "--species", "Apis mellifera", "--hints").values()
    assert np.argwhere(case.target).tolist() == [[0, 2 * n] for n in range(25)]
    assert case.hint.argmax() == 1023
    assert not case.hint[:20].any()
    assert {
        np.asarray(Image.open(path)).sum() for path in (tmp_path / "suite/train").iterdir()
    } == {1}


def test_digits(prepare, tmp_path):
    np.savez(tmp_path / "mnist.npz", x_test=np.full((3, 28, 28), 200, np.uint8))
    cases = prepare("mnist.npz", "--scenes", 2)
    assert [case.target.sum() for case in cases.values()] == [1024, 1024]


@pytest.mark.parametrize(
    ("images", "masks", "count"),
    [
        ("skin/raw", "skin/raw", 3),
        ("cells/raw", "cells/raw", 2),
        ("overhead/raw", "overhead/raw/yolo", 2),
    ],
)
def test_real_downloads(prepare, data, images, masks, count):
    cases = prepare(data / images, "--masks", data / masks, "--train", 0)
    assert len(cases) == count
    assert all(0.001 < case.target.mean() < 0.9 for case in cases.values())
