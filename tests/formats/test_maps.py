"""Grids on the map, against GDAL's and PROJ's own answers."""

import json
import xml.etree.ElementTree as ET

import numpy as np
import pyogrio
import pyproj
import pytest
import rasterio
import rasterio.warp
import shapely
from rasterio import Affine

import diffatd
from diffatd import InputError, Search

UTM = "EPSG:32633"
ORIGIN = Affine.translation(500_000, 5_200_000)
LAYOUTS = {
    "north-up": (ORIGIN @ Affine.scale(10, -10), UTM),
    "oblong": (ORIGIN @ Affine.scale(10, -30), UTM),
    "south-up": (ORIGIN @ Affine.scale(10, 10), UTM),
    "rotated": (ORIGIN @ Affine.rotation(30) @ Affine.scale(10, -20), UTM),
    "degrees": (Affine(0.001, 0, 15, 0, -0.001, 47), "EPSG:4326"),
    "westward": (Affine(-0.001, 0, 15, 0, 0.001, 47), "EPSG:4326"),
    "date-line": (Affine(0.001, 0, 179.99, 0, -0.001, -17), "EPSG:4326"),
}
GEOD = pyproj.Geod(ellps="WGS84")


def write(path, values, transform, crs):
    height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, 1, crs, transform, "float32") as file:
        file.write(values, 1)
    return path


@pytest.fixture(params=LAYOUTS)
def tiff(request, tmp_path, rng):
    return write(tmp_path / "a.tif", rng.random((18, 28)), *LAYOUTS[request.param])


@pytest.fixture
def grid(tiff):
    return diffatd.scene_grid(diffatd.read_scene(tiff), (3, 7))


def test_cells_lie_where_gdal_puts_them_and_are_found_again(tiff, grid):
    with rasterio.open(tiff) as file:
        for row, col in np.ndindex(6, 4):
            x, y = file.xy(3 * row + 1, 7 * col + 3)
            (lon,), (lat,) = rasterio.warp.transform(file.crs, "EPSG:4326", [x], [y])
            lon = (lon + 180) % 360 - 180
            assert grid.lonlat((row, col)) == pytest.approx((lon, lat), abs=1e-9)
            assert tuple(grid.locate(lon=lon, lat=lat)) == (row, col)


def test_distances_are_kilometres_on_the_ground(grid):
    metres = GEOD.inv(*grid.lonlat((0, 0)), *grid.lonlat((5, 3)))[2]
    assert grid.distance(grid.at((0, 0)), 5, 3) == pytest.approx(metres / 1000, rel=1e-3)


def test_swapped_coordinates_are_pointed_out(grid):
    lon, lat = grid.lonlat((2, 2))
    with pytest.raises(InputError, match="swapped"):
        grid.locate(lon=lat, lat=lon)
    with pytest.raises(InputError, match="whose middle"):
        grid.locate(lon=lon, lat=lat + 1)


def test_a_polygon_closes_the_cells_under_it(grid):
    area = shapely.Point(grid.lonlat((4, 1))).buffer(2e-5)
    assert np.argwhere(Search(grid=grid, budget=1, exclude=area).excluded).tolist() == [[4, 1]]
    with pytest.raises(InputError, match="swapped"):
        Search(grid=grid, budget=1, exclude=shapely.transform(area, lambda xy: xy[:, ::-1]))


def test_polygons_in_undeclared_metres_are_refused(grid):
    with pytest.raises(InputError, match="longitude and latitude"):
        Search(grid=grid, budget=1, exclude=shapely.box(5e5, 5.1e6, 6e5, 5.2e6))


def test_maps_round_trip_through_geotiff_and_the_search_file(grid, tmp_path):
    Search(grid=grid, budget=3, path=tmp_path / "a.atd").tell((4, 1), outcome=0.75)
    search = Search.open(tmp_path / "a.atd")
    assert search.grid == grid
    search.export(tmp_path / "maps.tif")
    with rasterio.open(tmp_path / "maps.tif") as file:
        bands = dict(zip(file.descriptions, file.read(), strict=True))
        assert file.xy(4, 1) == pytest.approx(grid.place.to_map(row=13.5, col=10.5))
    assert (bands["outcome"][4, 1], bands["state"].sum()) == (0.75, 2)
    assert bands["expected"] == pytest.approx(search.explain().expected)


def test_a_map_in_another_projection_is_laid_on_the_grid(tmp_path):
    latitude = np.repeat(47.2 - 0.001 * (np.arange(400) + 0.5)[:, None], 300, axis=1)
    path = write(tmp_path / "a.tif", latitude, Affine(0.001, 0, 14.9, 0, -0.001, 47.2), "EPSG:4326")
    grid = diffatd.area_grid((15.1, 46.9, 15.3, 47.1), "2km")
    values = diffatd.read_map(path, grid)
    expected = [grid.lonlat((row, 1))[1] for row in range(grid.rows)]
    assert values[:, 1] == pytest.approx(expected, abs=1e-3)
    assert np.isnan(values[:, -1]).all()


@pytest.mark.parametrize(
    "area", [(-1.3, 51.7, -1.2, 51.8), (179.9, -17, -179.9, -16.9), (20, 78, 21, 78.1)]
)
def test_an_area_gets_cells_of_the_size_asked_for(area):
    grid = diffatd.area_grid(area, "500m")
    for neighbour in ((0, 1), (1, 0)):
        assert GEOD.inv(*grid.lonlat((0, 0)), *grid.lonlat(neighbour))[2] == pytest.approx(
            500, abs=0.5
        )
    north_west, south_east = (
        grid.locate(lon=area[0], lat=area[3]),
        grid.locate(lon=area[2], lat=area[1]),
    )
    assert max(north_west) <= 1
    assert (south_east.row, south_east.col) >= (grid.rows - 2, grid.cols - 2)


@pytest.mark.parametrize(
    ("area", "cell", "cause"),
    [
        ((0, 50, 1, 51), "500", "with a unit"),
        ((0, 51, 1, 50), "1km", "west, south, east, north"),
        ((1, 50, 0, 51), "1km", "west, south, east, north"),
        ((40, -120, 41, -119), "1km", "longitude first"),
        ((0, 50, 9, 59), "1m", "limit"),
    ],
)
def test_bad_areas_are_refused(area, cell, cause):
    with pytest.raises(InputError, match=cause):
        diffatd.area_grid(area, cell)


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
def test_projected_polygons_are_read_as_longitude_and_latitude(suffix, tmp_path):
    box = np.array([shapely.box(499_990, -10, 500_010, 10).wkb], object)
    pyogrio.raw.write(tmp_path / f"a.{suffix}", box, [], [], geometry_type="Polygon", crs=UTM)
    centre = diffatd.read_shapes(tmp_path / f"a.{suffix}").centroid
    assert (centre.x, centre.y) == pytest.approx((15, 0), abs=1e-6)


@pytest.mark.parametrize("suffix", ["gpx", "kml", "geojson"])
def test_gdal_reads_the_waypoints_and_text_stays_text(suffix, tmp_path):
    grid, path = diffatd.area_grid((-1.3, 51.7, -1.2, 51.8), "1km"), tmp_path / f"a.{suffix}"
    search, team = Search(grid=grid, budget=5, policy="random"), '<b>Zoë & "co"]]>\x07'
    cells = search.ask_batch(3, team=team)
    search.export(path, what="pending")
    geometry = pyogrio.raw.read(path, layer=0)[2]
    points = shapely.get_coordinates(shapely.from_wkb(geometry))
    assert points == pytest.approx(np.array([grid.lonlat(cell) for cell in cells]), abs=1e-7)
    if suffix == "geojson":
        assert json.loads(path.read_text())["features"][0]["properties"]["team"] == team
    else:
        root = ET.parse(path).getroot()
        assert not root.findall(".//{*}b")
        assert ('<b>Zoë & "co"]]>' if suffix == "gpx" else "&lt;b>Zoë") in "".join(root.itertext())


@pytest.mark.parametrize(("how", "value"), [("average", 2), ("max", 3)])
def test_a_nan_that_is_not_declared_leaves_the_rest_of_its_cell(how, value, tmp_path):
    values = np.tile([[np.nan, 1], [2, 3]], (2, 2))
    values[2:, 2:] = np.nan
    path = write(tmp_path / "a.tif", values, *LAYOUTS["north-up"])
    laid = diffatd.read_map(path, diffatd.scene_grid(diffatd.read_scene(path), 2), how=how)
    np.testing.assert_allclose(laid, [[value, value], [value, np.nan]])


def test_a_map_of_mars_is_searched_by_row_and_column(tmp_path):
    path = write(tmp_path / "a.tif", np.ones((4, 4)), Affine.scale(10, -10), "IAU_2015:49910")
    grid = diffatd.scene_grid(diffatd.read_scene(path), 2)
    assert (grid.size, grid.on_earth) == (4, False)
