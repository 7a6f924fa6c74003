import sys
import tracemalloc

import nibabel
import numpy as np
import pydicom
import pytest
import rasterio
import tifffile
from PIL import Image

from diffatd import DiffATDError, FileError, Grid, InputError, read_scene
from diffatd.formats.images import image_files, read_image

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def with_gdal(path, pixels, **profile):
    height, width, count = pixels.shape
    with rasterio.open(
        path, "w", None, width, height, count, dtype=pixels.dtype, **profile
    ) as file:
        file.write(pixels.transpose(2, 0, 1))


def as_dicom(path, pixels):
    file = pydicom.Dataset()
    file.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    file.set_pixel_data(pixels, "MONOCHROME2", 16)
    file.RescaleSlope, file.RescaleIntercept = 2, -1000
    file.save_as(path, enforce_file_format=True)


def paged(path, pixels):
    for page in pixels:
        tifffile.imwrite(path, page, append=True)


WRITERS = {
    "npy": np.save,
    "pillow.png": lambda path, pixels: Image.fromarray(pixels.squeeze()).save(path),
    "gdal.png": with_gdal,
    "gdal.tif": lambda path, pixels: with_gdal(path, pixels, compress="lzw", nodata=251),
    "plain.tif": lambda path, pixels: tifffile.imwrite(path, pixels.squeeze(), byteorder=">"),
}


@pytest.mark.parametrize(
    ("name", "dtype", "channels"),
    [
        ("npy", ">f8", 7),
        ("pillow.png", "u1", 3),
        ("pillow.png", "u2", 1),
        ("gdal.png", "u2", 3),
        ("gdal.tif", "i2", 5),
        ("plain.tif", "u2", 3),
        ("plain.tif", "u2", 1),
        ("plain.tif", "i2", 1),
        ("plain.tif", "f4", 1),
        ("plain.tif", "f8", 1),
    ],
)
def test_what_other_libraries_write_reads_back_by_window(name, dtype, channels, tmp_path, rng):
    for number in range(4):
        shape = (*rng.integers(5, 40, 2), channels)
        pixels = (rng.integers(0, 250, shape) * (1 if dtype == "u1" else 100)).astype(dtype)
        WRITERS[name](path := tmp_path / f"{number}.{name}", pixels)
        scene = read_scene(path)
        assert (scene.shape, scene[:, :].dtype.name) == (shape, pixels.dtype.name)
        assert np.array_equal(scene[2:5, 1:4], pixels[2:5, 1:4])


@pytest.mark.parametrize(
    ("name", "write", "gain", "offset"),
    [
        ("no-suffix", as_dicom, 2, -1000),
        (
            "a.tif",
            lambda path, x: tifffile.imwrite(path, x, imagej=True, metadata={"axes": "ZYX"}),
            1,
            0,
        ),
        ("b.tif", paged, 1, 0),
        (
            "a.nii.gz",
            lambda path, x: nibabel.Nifti1Image(x.transpose(1, 2, 0), None).to_filename(path),
            1,
            0,
        ),
    ],
)
def test_a_stack_needs_its_slice_named(name, write, gain, offset, tmp_path, rng):
    stack = rng.integers(0, 999, (3, 6, 7), np.uint16)
    write(tmp_path / name, stack)
    assert np.array_equal(
        read_image(tmp_path / name, slice=1)[..., 0], stack[1] * float(gain) + offset
    )
    with pytest.raises(InputError, match=r"3 slice.*--slice"):
        read_scene(tmp_path / name)


def test_a_microscopes_channels_stay_together(tmp_path, rng):
    stack = rng.integers(0, 999, (2, 6, 7), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "CYX"})
    assert np.array_equal(read_image(tmp_path / "a.tif"), stack.transpose(1, 2, 0))


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.array([[1, 2, 3]], np.uint8)).save(tmp_path / "a.png", exif=exif)
    assert read_image(tmp_path / "a.png")[..., 0].tolist() == [[1], [2], [3]]


def test_nodata_is_filled_and_empty_cells_are_found(tmp_path):
    with_gdal(tmp_path / "a.tif", np.array([[-9e9, -9e9, np.nan, 5, 7, 9]]).T[None], nodata=-9e9)
    scene = read_scene(tmp_path / "a.tif")
    assert scene[:, 2:].ravel().tolist() == [7, 5, 7, 9]
    assert scene.empty_cells(Grid((1, 6), 2)).tolist() == [[True, False, False]]


def test_a_huge_raster_is_read_by_window_and_never_whole(tmp_path):
    options = {"dtype": "uint8", "tiled": True, "sparse_ok": True}
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 60_000, 60_000, 1, **options) as file:
        file.write(np.full((1, 2, 2), 7, np.uint8), window=((50_000, 50_002), (4, 6)))
    tracemalloc.start()
    scene = read_scene(tmp_path / "a.tif")
    assert scene[50_000:50_004, 4:8].sum() == 28
    with pytest.raises(FileError, match="limit"):
        scene[:, :]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_file_is_refused_by_name(name, tmp_path, rng):
    WRITERS[name](path := tmp_path / f"cut.{name}", rng.integers(0, 250, (50, 50, 3), np.uint8))
    whole = path.read_bytes()
    for length in (0, 5, 60, 200, len(whole) // 2):
        path.write_bytes(whole[:length])
        with pytest.raises(FileError, match=f"cut.{name}"):
            read_image(path)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    as_dicom(tmp_path / "a.dcm", np.zeros((2, 2), np.uint16))
    monkeypatch.setitem(sys.modules, "pydicom.pixels", None)
    with pytest.raises(DiffATDError, match="medical extra"):
        read_scene(tmp_path / "a.dcm")


def test_hidden_and_other_files_are_passed_over(tmp_path):
    for name in ("._a.png", "a.PNG", "notes.txt"):
        (tmp_path / name).touch()
    assert image_files(tmp_path) == [tmp_path / "a.PNG"]


@pytest.mark.parametrize("extra", ["mask", "overviews"])
def test_a_geotiff_keeps_its_place_beside_a_mask_or_overviews(extra, tmp_path):
    where = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}
    with_gdal(tmp_path / "a.tif", np.ones((64, 64, 1), np.uint8), **where)
    with rasterio.open(tmp_path / "a.tif", "r+") as file:
        file.write_mask(np.tri(64, dtype=bool)) if extra == "mask" else file.build_overviews([16])
    scene = read_scene(tmp_path / "a.tif")
    assert scene.place.metres == pytest.approx((10, 10), rel=1e-3)
    assert scene.read()[1][0, -1] == (extra != "mask")


def test_a_fourth_band_is_alpha_only_if_it_looks_like_it(tmp_path, rng):
    pixels = rng.integers(0, 256, (9, 9, 4), np.uint8)
    where = {"transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}
    with_gdal(tmp_path / "infrared.tif", pixels, **where)
    assert np.array_equal(read_image(tmp_path / "infrared.tif"), pixels)
    pixels[..., 3] = 255 * np.tri(9)
    with_gdal(tmp_path / "alpha.tif", pixels, **where)
    assert np.array_equal(read_scene(tmp_path / "alpha.tif").read()[1], np.tri(9))
