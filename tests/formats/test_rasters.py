"""What the numbers in a mask, a map or a microscope's file stand for."""

import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image

import diffatd
from diffatd import FileError, InputError, read_map, read_scene

MASK = np.zeros((40, 60), bool)
MASK[10:20, 20:40] = True
PLAIN = "--shape", "40x60", "--cell", "10"


def paletted(path, colours=(68, 1, 84, 253, 231, 37)):
    picture = Image.fromarray(MASK.astype(np.uint8))
    picture.putpalette(colours)
    picture.save(path)


MASKS = {
    "bool.tif": lambda path: tifffile.imwrite(path, MASK),
    "bool-stack.tif": lambda path: tifffile.imwrite(path, MASK[None], compression="zlib"),
    "white-is-0.tif": lambda path: tifffile.imwrite(path, MASK * np.uint8(9), photometric=0),
    "pillow.tif": lambda path: Image.fromarray(MASK).save(path, compression="group4"),
    "palette.png": paletted,
    "palette.tif": paletted,
    "palette.gif": paletted,
    "palette.bmp": paletted,
    "black-on-white.png": lambda path: paletted(path, (255, 255, 255, 0, 0, 0)),
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_is_its_stored_values(name, new):
    MASKS[name](name)
    assert np.argwhere(new(*PLAIN, "--exclude", name).excluded).tolist() == [[1, 2], [1, 3]]
    assert np.array_equal(diffatd.read_target(name, read_scene(name)), MASK)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_scene_keeps_its_colours_and_a_hint_its_greys(name, here):
    paletted(name)
    assert read_scene(name)[:, :][15, 25].tolist() == [253, 231, 37]
    assert np.array_equal(read_map(name, diffatd.Grid((40, 60))), MASK)
    paletted(name, (200, 200, 200, 7, 7, 7))
    assert read_map(name, diffatd.Grid((40, 60)))[15, [0, 25]].tolist() == [200, 7]


@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "packbits"])
@pytest.mark.parametrize("dtype", [">f4", "<f4", ">u2", ">i2", "i1", "u1", ">i4"])
def test_a_plain_tiff_keeps_its_numbers_and_needs_no_extra(dtype, compression, here, monkeypatch):
    monkeypatch.setitem(sys.modules, "rasterio", None)
    pixels = (np.arange(24).reshape(4, 6) - 9.5 * ("u" not in dtype)).astype(dtype)
    tifffile.imwrite(
        "a.tif", pixels, byteorder=">" if ">" in dtype else "<", compression=compression
    )
    read = read_scene("a.tif")[:, :]
    assert (read.dtype.name, read[..., 0].tolist()) == (pixels.dtype.name, pixels.tolist())


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_as_a_photograph_is(orientation, here):
    pixels, exif = np.arange(6, dtype=np.uint8).reshape(2, 3), Image.Exif()
    exif[274] = orientation
    Image.fromarray(pixels).save("a.png", exif=exif)
    tifffile.imwrite("a.tif", pixels, extratags=[(274, "H", 1, orientation)])
    assert np.array_equal(read_scene("a.tif")[:, :], read_scene("a.png")[:, :])


@pytest.mark.parametrize("name", ["a.ome.tif", "a.tif"])
def test_scenes_of_different_sizes_are_slices(name, new):
    with tifffile.TiffWriter(name) as file:
        file.write(np.ones((40, 60), np.uint16))
        file.write(np.ones((30, 50), np.uint16))
    assert "--slice" in new("--scene", name, "--cell", "10", fails=True)
    assert new("--scene", name, "--cell", "10", "--slice", 1).grid.map_shape == (3, 5)


def test_a_thumbnail_is_no_slice(here):
    for side in (64, 8):
        tifffile.imwrite("a.tif", np.ones((side, side), np.uint16), append=True)
    assert read_scene("a.tif").shape == (64, 64, 1)


def test_hdf5_data_sets(new, rng):
    stack = rng.integers(-99, 99, (3, 20, 30), np.int16)
    with h5py.File("a.h5", "w") as file:
        file["entry/frames"], file["entry/energy"], file["title"] = stack, [1, 2, 3], "scan"
    assert np.array_equal(read_scene("a.h5", slice=2)[:, :][..., 0], stack[2])
    with pytest.raises(InputError, match="3 slice"):
        read_scene("a.h5")
    with h5py.File("a.h5", "a") as file:
        file["minutes"] = np.array([[250, -1, 10]] * 2)
        file["minutes"].attrs.update(scale_factor=0.1, add_offset=5, _FillValue=-1)
    with pytest.raises(FileError, match=r"entry/frames \(3x20x30\), minutes.*a.h5::entry/frames"):
        read_scene("a.h5")
    costs = read_map("a.h5::/minutes", diffatd.Grid((2, 3)))
    np.testing.assert_array_equal(costs[0], [30, np.nan, 6])
    scene = "--scene", "a.h5::entry/frames", "--slice", 0, "--cell", "10"
    assert new(*scene, "--exclude", "a.h5::minutes").excluded.sum() == 4
    assert new(*scene, "--cost", "a.h5::minutes").excluded.sum() == 2


def test_scale_and_offset_apply_to_a_cost_but_not_to_a_scene(new, raster):
    def scale(file):
        file.scales, file.offsets = [0.1], [5]

    path = raster("a.tif", np.full((80, 120), 250, np.int16), edit=scale)
    search = new("--cost", path)
    search.tell((3, 3), outcome=0)
    assert search.measurements[0].cost == pytest.approx(30)
    pixels = read_scene(path)[:1, :1]
    assert (pixels.dtype, pixels.item()) == (np.int16, 250)


@pytest.mark.parametrize("gap", ["rounded", "nan beside a value", "mask", "alpha"])
def test_a_gap_voids_its_pixel_and_not_its_cell(gap, raster, park):
    known = np.ones((80, 120), bool)
    known[::2, ::2] = known[:40] = False
    if gap == "rounded":
        path = raster("a.tif", np.where(known, 5, np.finfo("f4").min).astype("f4"), nodata=-3.4e38)
    elif gap == "nan beside a value":
        values = np.where(known, 5, np.nan)
        values[:40] = -9999
        path = raster("a.tif", values, nodata=-9999)
    elif gap == "mask":
        path = raster("a.tif", np.where(known, 5.0, 99), edit=lambda file: file.write_mask(known))
    else:
        path = raster("a.tif", np.uint8([np.where(known, 5, 99), 255 * known]), alpha="YES")
    values = read_map(path, park)
    assert np.isnan(values[:6]).all()
    assert values[7:] == pytest.approx(5)


@pytest.mark.parametrize("marker", ["-9999", "-3.4e38"])
def test_an_option_names_a_gap_that_the_file_does_not(marker, new, raster, caplog):
    values = np.full((80, 120), 5, np.float32)
    values[:, :50] = np.finfo("f4").min if "e" in marker else -9999
    scene = "--scene", raster("a.tif", values), "--cell", "10"
    assert not new(*scene).excluded.any()
    assert "give --nodata" in caplog.text
    assert new(*scene, "--nodata", marker).excluded.sum() == 40
    assert "40 of 96 cells are excluded" in caplog.text
    assert "--nodata" in new("--hint", "a.tif", fails=True)
    assert new("--hint", "a.tif", "--nodata", marker).settings()["hint"]
    closed = new("--cost", "a.tif", "--nodata", marker).excluded.sum()
    assert f"{closed} of 144 cells are excluded, since a.tif has no cost" in caplog.text


def test_transparency_says_how_many_cells_it_closed(new, caplog):
    Image.fromarray(np.dstack([MASK * np.uint8(255)] * 4)).save("a.png")
    assert new("--scene", "a.png", "--cell", "10").excluded.sum() == 22
    assert "22 of 24 cells are excluded" in caplog.text


@pytest.mark.parametrize(
    ("name", "world"),
    [("a.jpg", "a.jgw"), ("a.JPG", "a.JGW"), ("a.png", "a.wld"), ("a.tif", "a.TFW")],
)
@pytest.mark.parametrize("system", ["{}.aux.xml", "a.prj"])
def test_a_world_file_places_a_picture(name, world, system, new, monkeypatch, caplog):
    Image.new("RGB", (60, 40)).save(name)
    Path(world).write_text("10\n0\n0\n-10\n617005\n5738995\n")
    wkt = rasterio.CRS.from_epsg(32630).to_wkt()
    text = wkt if system == "a.prj" else f"<PAMDataset><SRS>{wkt}</SRS></PAMDataset>"
    Path(system.format(name)).write_text(text)
    grid = new("--scene", name, "--cell", "100m").grid
    assert (grid.map_shape, grid.place.to_map(row=0, col=0)) == ((4, 6), (617000, 5739000))
    if name != "a.tif":
        monkeypatch.setitem(sys.modules, "rasterio", None)
        assert read_scene(name).place is None
        assert "geo extra" in caplog.text


def test_an_ascii_grid_is_a_map(raster, park):
    assert read_map(raster("a.asc", np.full((80, 120), 2.5, "f4")), park) == pytest.approx(2.5)
