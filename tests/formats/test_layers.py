import tracemalloc

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from rasterio import Affine

import diffatd
from diffatd import Grid, InputError, Sites
from diffatd.formats import resampling
from diffatd.formats.layers import layers_in, read_layers, sample_layers

LATITUDE = np.repeat(51.8 - 0.001 * (np.arange(80) + 0.5)[:, None], 120, axis=1)
MERCATOR_180 = 20_037_508.342789244


def centres(grid):
    cells = np.ndindex(grid.map_shape)
    return np.array([grid.lonlat(cell) for cell in cells]).T.reshape(2, *grid.map_shape)


def test_bands_are_named_scaled_and_keep_their_own_gaps(raster, park):
    def describe(file):
        file.descriptions, file.scales, file.offsets = ("height", None), (1e-4, -2), (50, 0)

    stored = np.stack([1e4 * (LATITUDE - 50), np.full((80, 120), 3)]).round().astype(np.int16)
    stored[1, :40] = -1
    layers, categorical = read_layers(raster("a.tif", stored, nodata=-1, edit=describe), park)
    assert (list(layers), categorical, layers["a.2"].dtype) == (["height", "a.2"], [], np.float32)
    assert layers["height"] == pytest.approx(centres(park)[1], abs=2e-4)
    np.testing.assert_array_equal(layers["a.2"][[0, -1], 0], [np.nan, -6])


def test_a_palette_is_categorical_and_takes_the_commonest_class(raster, park):
    classes = np.tile(np.array([[10, 10], [10, 200]], np.uint8), (40, 60))
    colours = {10: (0, 99, 0), 200: (9, 9, 99)}
    path = raster("use.tif", classes, edit=lambda file: file.write_colormap(1, colours))
    layers, categorical = read_layers(path, park)
    assert (categorical, np.unique(layers["use"]).tolist()) == (["use"], [10])
    picture = Image.fromarray(classes)
    picture.putpalette(bytes(range(256)) * 3)
    picture.save("use.png")
    layers, categorical = read_layers("use.png", Grid((20, 30), 5))
    assert (categorical, layers["use"].tolist()) == (["use"], [[10] * 6] * 4)


def test_laying_in_blocks_changes_nothing(raster, park, rng, monkeypatch):
    path = raster("a.tif", rng.random((2, 80, 120)))
    whole = read_layers(path, park)[0]
    monkeypatch.setattr(resampling, "BLOCK", 900)
    assert read_layers(path, park)[0]["a.2"] == pytest.approx(whole["a.2"], abs=0.02)


@pytest.mark.parametrize("kind", ["past 180", "before -180", "world", "0 to 360", "mercator"])
def test_a_raster_is_laid_across_180_degrees(kind, raster):
    grid = diffatd.area_grid((179, -17.5, -179, -16.5), "10km")
    west = {"past 180": 178, "before -180": -182, "world": -180, "0 to 360": 0}.get(kind, 178)
    lon = west + 0.05 * (np.arange(7200 if west in (0, -180) else 80) + 0.5)
    place = Affine(0.05, 0, west, 0, -1, -15), "EPSG:4326"
    if kind == "mercator":
        degree = MERCATOR_180 / 180
        place = Affine(0.05 * degree, 0, west * degree, 0, -1e5, -1.7e6), "EPSG:3857"
    path = raster("a.tif", np.tile(lon % 360, (4, 1)), *place)
    lon, lat = centres(grid)
    assert read_layers(path, grid)[0]["a"] == pytest.approx(lon % 360, abs=0.03)
    assert sample_layers(path, points(lon[0], lat[0]))[0]["a"] == pytest.approx(
        lon[0] % 360, abs=0.03
    )


def test_an_image_with_the_scenes_pixels_is_given_by_pixel(raster, rng):
    pixels = rng.integers(0, 256, (80, 120, 3), np.uint8)
    path = raster("a.tif", np.moveaxis(pixels, 2, 0))
    Image.fromarray(pixels).save("a.png")
    grid = diffatd.scene_grid(diffatd.read_scene(path), 10)
    for name in ("a.tif", "a.png"):
        layers = read_layers(name, grid)[0]
        assert list(layers) == ["a.red", "a.green", "a.blue"]
        assert np.array_equal(layers["a.green"], pixels[..., 1])


def test_an_overview_of_another_size_is_averaged_by_area(here, rng):
    overview, grid = rng.normal(size=(6, 9)), Grid((42, 63), 10)
    overview[0, 0] = overview[3:, 6:] = np.nan
    np.save("a.npy", overview)
    full = np.kron(overview, np.ones((7, 7)))
    with np.errstate(invalid="ignore"):
        expected = grid.means(np.nan_to_num(full)) / grid.means(~np.isnan(full))
    np.testing.assert_allclose(read_layers("a.npy", grid)[0]["a"], expected, atol=1e-6)


@pytest.mark.parametrize("axis", [0, 2])
@pytest.mark.parametrize("name", ["a.npy", "a.h5", "a.tif"])
def test_a_stack_gives_a_layer_for_each_band(name, axis, here, rng):
    bands = rng.normal(size=(5, 8, 12)).astype(np.float32)
    stack = np.moveaxis(bands, 0, axis)
    np.save("a.npy", stack)
    tifffile.imwrite("a.tif", stack)
    with h5py.File("a.h5", "w") as file:
        file["entry/data"] = stack
    layers = read_layers(name, Grid((80, 120), 10))[0]
    assert list(layers) == [f"a.{n}" for n in range(1, 6)]
    assert np.array_equal(list(layers.values()), bands)


def points(lon, lat):
    return Sites(coordinates={"lon": lon, "lat": lat})


def test_points_take_the_pixel_under_them(raster):
    values = np.arange(9600.0).reshape(80, 120) - 5
    path = raster("a.tif", values, nodata=-5)
    layers = sample_layers(path, points([-1.3195, -1.2005, 9, -1.3175], [51.7995] * 4))[0]
    np.testing.assert_array_equal(layers["a"], [np.nan, 114, np.nan, -3])
    with pytest.raises(InputError, match="None of the sites"):
        sample_layers(path, points([51.76], [-1.26]))


def test_what_cannot_be_a_layer_is_refused(raster, park):
    np.save("strip.npy", np.ones((30, 90)))
    for path, cause in [
        ("strip.npy", "30x90, which cannot cover a scene of 12x12"),
        (raster("far.tif", LATITUDE, Affine(0.001, 0, 9, 0, -0.001, 51.8)), "misses"),
        (raster("gaps.tif", LATITUDE * np.nan), "only gaps"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_layers(path, park)
    with pytest.raises(InputError, match="no place on the Earth"):
        sample_layers("strip.npy", points([0], [0]))


def test_many_bands_take_little_more_memory_than_the_result(raster, monkeypatch):
    path = raster("a.tif", np.ones((100, 80, 120), np.int16))
    grid = diffatd.area_grid((-1.30, 51.74, -1.22, 51.79), "25m")
    monkeypatch.setattr(resampling, "BLOCK", 2**19)
    tracemalloc.start()
    layers = read_layers(path, grid)[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * sum(layer.nbytes for layer in layers.values())


CLASSES = np.tile(np.array([[10, 50, 50], [50, 50, 90]], np.uint8), (40, 40))


def test_classes_are_never_averaged(raster, park, caplog):
    layers, categorical = read_layers(raster("use.tif", CLASSES), park)
    assert (categorical, np.unique(layers["use"]).tolist()) == (["use"], [50])
    assert "read as classes" in caplog.text
    np.save("use.npy", CLASSES)
    layers, categorical = read_layers("use.npy", Grid((8, 12)))
    assert (categorical, np.unique(layers["use"]).tolist()) == (["use"], [50])


@pytest.mark.parametrize("amounts", [CLASSES.astype(float), CLASSES // 40, CLASSES // 10])
def test_floats_and_counts_are_averaged_unless_they_are_called_classes(amounts, raster, park):
    paths = [raster("a.tif", np.stack([amounts] * 2)), raster("b.tif", amounts), "b.tif"]
    layers, categorical = layers_in(paths, park, categorical=["a.2", "b (3)"])
    assert categorical == ["a.2", "b (3)"]
    assert {name for name in layers if np.isin(layers[name], amounts).all()} == {*categorical}


def test_a_layer_that_is_called_categorical_keeps_its_classes_when_replaced(raster, new, cli):
    search = new("--layer", raster("use.tif", CLASSES / 10), "--categorical", "use")
    assert search._record.layers()["use"].levels.tolist() == [5]
    cli("set", "0.atd", "--layer", raster("use.tif", CLASSES / 5))
    layer = search._record.layers()["use"]
    assert (layer.levels.tolist(), layer.categorical) == ([10], True)


def test_a_layer_named_hint_does_not_replace_the_hint():
    hint, layer = np.arange(16.0).reshape(4, 4), np.eye(4)
    search = diffatd.Search(shape=(4, 4), budget=2, hint=hint, layers={"hint": layer})
    layers = search._record.problem().all_layers()
    assert {name: len(one.levels) for name, one in layers.items()} == {
        "hint (given)": 16,
        "hint": 2,
    }
