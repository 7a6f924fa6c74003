import json

import numpy as np
import pytest
from PIL import Image

from diffatd import DiffATDError, read_scene, read_target
from diffatd.formats.annotations import _unpack


@pytest.fixture
def scene(tmp_path):
    Image.new("L", (20, 10)).save(tmp_path / "scene.png")
    return read_scene(tmp_path / "scene.png")


def coco(**annotation):
    return json.dumps(
        {
            "images": [{"id": 1, "file_name": "other.jpg"}, {"id": 2, "file_name": "a/scene.jpg"}],
            "categories": [{"id": 3, "name": "ship"}, {"id": 4, "name": "car"}],
            "annotations": [
                {"image_id": 2, "category_id": 3} | annotation,
                {"image_id": 2, "category_id": 4, "bbox": [0, 0, 9, 9]},
                {"image_id": 1, "category_id": 3, "bbox": [0, 0, 9, 9]},
            ],
        }
    )


@pytest.mark.parametrize("seed", range(8))
def test_every_format_gives_the_same_box(scene, tmp_path, seed):
    rng = np.random.default_rng(seed)
    (left, right), (top, bottom) = (
        sorted(rng.choice(n, 2, replace=False).tolist()) for n in (21, 11)
    )
    expected = np.zeros((10, 20), bool)
    expected[top:bottom, left:right] = True
    ring = [[left, top], [right, top], [right, bottom], [left, bottom]]
    flat, width, height = np.ravel(ring).tolist(), right - left, bottom - top
    runs = np.diff(
        np.flatnonzero(np.diff([0, *expected.T.ravel()])), prepend=0, append=200
    ).tolist()
    shape = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
    files = {
        "dota.txt": f"gsd:0.2\r\n{' '.join(map(str, flat))} ship 0\r\n0 0 9 0 9 9 0 9 car 0\r\n",
        "box.txt": f"3 {(left + right) / 40} {(top + bottom) / 20} {width / 20} {height / 10}\n\n",
        "outline.txt": "3 " + " ".join(f"{x / 20} {y / 10}" for x, y in ring),
        "nwpu.txt": f"( {left},{top}),({right},{bottom}),3 ",
        "box.json": coco(bbox=[left, top, width, height], segmentation=[]),
        "outline.json": coco(segmentation=[flat]),
        "runs.json": coco(segmentation={"counts": runs}),
        "a.geojson": json.dumps({"geometry": shape, "properties": {"kind": "ship"}}),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8-sig")
        mask = read_target(tmp_path / name, scene, classes=["ship", "3"])
        assert np.array_equal(mask, expected), name


def test_packed_run_lengths_by_hand():
    # 100 is 4 + 3 x 32, and the last run is stored as 97 - 100.
    assert _unpack("5T32M") == [5, 100, 2, 97]


@pytest.mark.parametrize("values", [[0, 0, 1, 1], [0, 127, 128, 255], [0, 0, 1, 40]])
def test_masks_of_ones_grey_edges_and_labels(values, scene, tmp_path):
    Image.fromarray(np.tile(np.array(values, np.uint8), (10, 5))).save(tmp_path / "m.png")
    assert read_target(tmp_path / "m.png", scene)[0, :4].tolist() == [False, False, True, True]


def test_a_folder_of_masks_is_their_union(scene, tmp_path):
    (tmp_path / "masks").mkdir()
    for k in (0, 3):
        Image.fromarray(np.eye(10, 20, k, bool)).save(tmp_path / f"masks/{k}.png")
    assert read_target(tmp_path / "masks", scene).sum() == 20


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "1 0.5 0.5 0.1 0.1\n1 40 50 9 9", "line 2"),
        ("a.txt", "0 0 9 0 9 9 0 9 car 0", "no class ship; it has car"),
        ("a.json", "{", "not valid JSON"),
        ("a.json", coco(), "not valid COCO"),
        ("a.json", coco().replace("scene", "x"), "0 images named scene"),
        ("a.json", "[1]", "not valid GeoJSON"),
    ],
)
def test_bad_annotations_are_refused_by_name(scene, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(DiffATDError, match=f"{name}.*{cause}"):
        read_target(tmp_path / name, scene, classes=["ship"])


@pytest.mark.parametrize(
    "colours",
    [
        [(1, 1, 1, 255), (255, 255, 255, 255)],
        [(0, 0, 63, 255), (0, 0, 255, 255)],
        [(0, 0, 0, 255)] * 2,
    ],
)
def test_every_painted_object_is_target(colours, scene, tmp_path):
    pixels = np.zeros((10, 20, 4), np.uint8)
    pixels[2:8, 1:7], pixels[2:8, 10:16] = colours
    Image.fromarray(pixels).save(tmp_path / "m.png")
    assert read_target(tmp_path / "m.png", scene).sum() == 72
