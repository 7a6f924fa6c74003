"""Real files with known readings. They are not ours to ship, so these skip without them."""

import numpy as np
import pytest

from diffatd import read_occurrences, read_scene, read_target

# File, slice, shape, probe, its value, and the pixels with no data.
IMAGES = [
    ("byte.tif", None, (20, 20, 1), (6, 13), [99], 0),
    ("rgb-byte-tenth.tif", None, (71, 79, 3), (25, 49), [14, 30, 33], 1821),
    ("RGBA.uint16.tif", None, (411, 634, 3), (167, 578), [10000] * 3, 133258),
    ("float_raster_with_nodata.tif", None, (12, 13, 1), (3, 4), [0.25], 58),
    ("float_nan.tif", None, (2, 3, 1), (0, 1), [1.23], 1),
    ("rotated.tif", None, (15, 10, 1), (5, 0), [50], 0),
    ("world.byte.tif", None, (1200, 2880, 1), (205, 483), [1], 0),
    ("pil123p.png", None, (150, 162, 3), (50, 120), [0, 0, 0], 11780),
    ("pil123rgba.png", None, (150, 162, 3), (50, 120), [0, 0, 0], 11780),
    ("i_trns.png", None, (64, 64, 1), (21, 48), [113], 559),
    ("hopper_bw_500.png", None, (500, 500, 1), (166, 375), [1], 0),
    ("16bit.MM.cropped.tif", None, (64, 64, 1), (21, 48), [352], 0),
    ("hopper_orientation_6.jpg", None, (128, 128, 3), (42, 96), [96, 138, 198], 0),
    ("orientation_rectangle.jpg", None, (2, 1, 3), (0, 0), [254, 0, 0], 0),
    ("pil_sample_cmyk.jpg", None, (100, 100, 3), (33, 75), [2, 4, 5], 0),
    ("CT_small.dcm", None, (128, 128, 1), (42, 32), [1136 - 1024], 0),
    ("CR1_6154.dcm", None, (16, 16, 1), (5, 4), [2503 * 0.684 + 200], 0),
    ("RG3_J2KI.dcm", None, (1760, 1760, 1), (586, 440), [236], 0),
    ("emri_small.dcm", 5, (64, 64, 1), (21, 16), [147], 0),
    ("anatomical.nii", 12, (33, 41, 1), (8, 13), [9795], 0),
]


@pytest.mark.parametrize(("name", "index", "shape", "probe", "value", "gaps"), IMAGES)
def test_images(data, name, index, shape, probe, value, gaps):
    scene = read_scene(data / "formats" / name, slice=index)
    pixels, valid = scene.read()
    assert scene.shape == pixels.shape == shape
    lossy = name.endswith((".jpg", "J2KI.dcm"))
    assert pixels[probe].astype(float) == pytest.approx(value, abs=2 if lossy else 1e-3)
    assert (~valid).sum() == gaps


@pytest.mark.parametrize(
    ("name", "bounds"),
    [
        ("byte.tif", (-117.642, 33.8915, -117.629, 33.9024)),
        ("RGBA.uint16.tif", (-108.385, 36.8165, -108.375, 36.8218)),
        ("float_raster_with_nodata.tif", (38.074, 49.3922, 38.1888, 49.4637)),
    ],
)
def test_rasters_lie_where_they_should(data, name, bounds):
    scene = read_scene(data / "formats" / name)
    rows, cols = np.array([[0, 0, 1, 1], [0, 1, 0, 1]]) * np.array(scene.shape[:2])[:, None]
    lon, lat = scene.place.to_lonlat(row=rows, col=cols)
    assert (lon.min(), lat.min(), lon.max(), lat.max()) == pytest.approx(bounds, abs=1e-3)


@pytest.mark.parametrize("stem", ["036", "352"])
def test_three_forms_of_one_annotation_agree(data, stem):
    raw = data / "overhead/raw"
    names = (f"nwpu/{stem}.txt", f"yolo/{stem}.txt", "coco_excerpt.json")
    boxes, yolo, outlines = (read_target(raw / n, read_scene(raw / f"{stem}.jpg")) for n in names)
    assert (boxes & yolo).sum() > 0.95 * (boxes | yolo).sum()
    assert (outlines & boxes).sum() > 0.8 * outlines.sum() > 0


def test_dota_and_a_file_for_each_object(data):
    raw = data / "overhead/raw"
    small = read_target(raw / "P1888.txt", read_scene(raw / "P1888.png"), classes=["small-vehicle"])
    assert small[385, 679]
    for folder in (data / "cells/raw").iterdir():
        scene = read_scene(next((folder / "images").iterdir()))
        target = read_target(folder / "masks", scene)
        assert scene[:, :][target].mean() > 2 * scene[:, :][~target].mean()


@pytest.mark.parametrize(
    ("name", "rows", "placed"),
    [
        ("inaturalist_export.csv", 47, 47),
        ("inaturalist_dwca_observations.csv", 50, 50),
        ("gbif_simple.csv", 91, 83),
        ("gbif_dwca_occurrence.txt", 163, 57),
    ],
)
def test_species_exports(data, name, rows, placed):
    records = read_occurrences(data / "species/raw" / name)
    assert len(records.lon) == placed
    assert records.left_out == {"absences": 0, "with no position": rows - placed}
