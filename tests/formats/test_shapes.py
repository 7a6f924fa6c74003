"""Areas and closures, as people draw and send them."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pyproj
import pytest
import shapely
from rasterio import Affine

import diffatd
from diffatd import FileError, Search

WOOD = shapely.box(-1.29, 51.75, -1.26, 51.77)  # It touches 30 cells of the park.
CORNERS = "-1.26,51.75,0 -1.26,51.77,0 -1.29,51.77,0 -1.29,51.75,0"
RING = f"<LinearRing><coordinates>{CORNERS}</coordinates></LinearRing>"
POLYGON = f"<Polygon><outerBoundaryIs>{RING}</outerBoundaryIs></Polygon>"
STUB = "<LineString><coordinates> -1.27,51.76 </coordinates></LineString>"
OVERLAY = (
    "<GroundOverlay><Icon><href>a.png</href></Icon><LatLonBox><north>51.79</north><south>51.76"
    "</south><east>-1.22</east><west>-1.30</west></LatLonBox></GroundOverlay>"
)
FIJI = "--area", "179.9,-16.9,-179.9,-16.8", "--cell", "1km"


def kml(*shapes, extra=""):
    marks = "".join(f"<Placemark>{shape}</Placemark>" for shape in shapes)
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{marks}{extra}</Document></kml>'


def projected(shape, crs):
    convert = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform
    return shapely.transform(shape, lambda xy: np.stack(convert(*xy.T), axis=1))


@pytest.fixture
def wood(park):
    closed = Search(grid=park, budget=1, exclude=WOOD).excluded
    assert closed.sum() == 30
    return closed


@pytest.mark.parametrize(
    "text",
    [
        kml(POLYGON),
        kml(RING),
        kml(POLYGON, STUB),
        kml(f"<MultiGeometry>{STUB}{POLYGON}</MultiGeometry>"),
        kml(POLYGON, extra=OVERLAY),
    ],
    ids=["unclosed", "bare ring", "one-point path", "one point in a group", "overlay"],
)
@pytest.mark.parametrize("name", ["a.kml", "a.KMZ"])
def test_a_drawn_closure(text, name, new, wood):
    Path("a.kml").write_text(text)
    with zipfile.ZipFile("a.KMZ", "w") as archive:
        archive.write("a.kml", "doc.kml")
    assert np.array_equal(new("--exclude", name).excluded, wood)


def test_a_closed_path_closes_only_what_it_crosses_and_says_so(new, caplog):
    path = f"<LineString><coordinates>{CORNERS} -1.26,51.75,0</coordinates></LineString>"
    Path("a.kml").write_text(kml(path))
    assert new("--exclude", "a.kml").excluded.sum() in range(18, 23)
    assert "only the cells that it crosses" in caplog.text
    assert "not points or lines" in new("--area", "a.kml", fails=True)


def test_only_polygons_make_an_area(new):
    Path("a.kml").write_text(kml(POLYGON, "<Point><coordinates>-1,52</coordinates></Point>"))
    assert new("--area", "a.kml").grid.map_shape == (5, 5)


def test_a_box_is_excluded_as_a_polygon_is(new, cli, wood):
    assert np.array_equal(new("--exclude", "-1.29,51.75,-1.26,51.77").excluded, wood)
    assert "Opened 30" in cli("include", "0.atd", "--", "-1.29,51.75,-1.26,51.77")
    assert "WEST,SOUTH,EAST,NORTH" in new("--exclude", "-1.29,51.75", fails=True)
    assert "no file missing.shp" in new("--exclude", "missing.shp", fails=True)


def test_a_bow_tie_keeps_both_halves_and_overlaps_make_no_hole(new, geojson, wood):
    a, b, c, d = (-1.3, 51.74), (-1.22, 51.79), (-1.22, 51.74), (-1.3, 51.79)
    tie = geojson(shapely.Polygon([a, b, c, d]))
    assert new("--exclude", tie).excluded.sum() == 104
    assert new("--area", str(tie)).grid.map_shape == (12, 12)
    twice = geojson(shapely.MultiPolygon([WOOD, WOOD.buffer(-0.001)]))
    assert np.array_equal(new("--exclude", twice).excluded, wood)


def test_values_after_longitude_and_latitude_do_not_count(new, geojson, park, wood):
    ring = [[*corner, 61, 1.7e12] for corner in WOOD.exterior.coords]
    path = geojson({"type": "Polygon", "coordinates": [ring]}, None, name="a.json")
    assert np.array_equal(new("--exclude", path).excluded, wood)
    assert Search(grid=park, budget=1, exclude=json.loads(path.read_text())).excluded.sum() == 30


@pytest.mark.parametrize(
    "broken",
    [{"type": "Polygon", "coordinates": [[[1, "a"]]]}, {"type": "Blob"}, {"type": "Polygon"}],
)
def test_a_shape_that_cannot_be_read_is_never_passed_over(broken, geojson):
    with pytest.raises(FileError, match=r"a\.geojson.*not valid GeoJSON"):
        diffatd.read_shapes(geojson(WOOD, broken))


def test_a_file_with_no_shapes_gets_a_remark(new, geojson, caplog):
    assert not new("--exclude", geojson()).excluded.any()
    assert "a.geojson holds no shapes" in caplog.text


def test_esri_json(new, wood):
    feature = {"attributes": {}, "geometry": {"rings": [list(WOOD.exterior.coords)[::-1]]}}
    about = {"geometryType": "esriGeometryPolygon", "spatialReference": {"wkid": 4326}}
    Path("a.json").write_text(json.dumps(about | {"features": [feature]}))
    assert np.array_equal(new("--exclude", "a.json").excluded, wood)


@pytest.mark.parametrize("inside", ["", "park/data/"])
@pytest.mark.parametrize("name", ["a.zip", "a.shp.zip", "new!;1.ZIP"])
def test_a_shapefile_however_it_was_zipped(name, inside, new, vector, here, wood):
    vector("a.shp", [projected(WOOD, 32630)], "EPSG:32630")
    parts = list(here.glob("a.*"))
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("__MACOSX/._a.shp", "junk")
        archive.writestr("readme.txt", "The wood")
        for part in parts:
            archive.write(part, inside + part.name)
    assert new("--area", name).grid.map_shape == (5, 5)
    assert np.array_equal(new("--exclude", name).excluded, wood)
    assert new("--hint", name).settings()["hint"]


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "kml", "fgb", "gml", "geojson"])
def test_any_format_opens_from_a_path_with_odd_characters(suffix, vector, here):
    vector(f"a.{suffix}", [WOOD], driver="KML" if suffix == "kml" else None)
    (here / "new! a;b").mkdir()
    for file in here.glob("a.*"):
        file.rename(here / "new! a;b" / f"x;y!{file.name}")
    assert diffatd.read_shapes(f"new! a;b/x;y!a.{suffix}").bounds == pytest.approx(WOOD.bounds)


def test_layers_are_named_and_one_can_be_picked(new, vector, caplog):
    vector("a.gpkg", [WOOD], layer="boundary")
    vector("a.gpkg", [WOOD.envelope.buffer(0.05)], layer="county")
    assert new("--area", "a.gpkg::boundary").grid.map_shape == (5, 5)
    assert not caplog.text
    assert new("--area", "a.gpkg").grid.rows > 20
    assert "boundary, county" in caplog.text
    assert "a.gpkg::boundary" in caplog.text
    assert "it has boundary, county" in new("--area", "a.gpkg::park", fails=True)


@pytest.mark.parametrize("form", [3460, 3832, 32760, "0 to 360", "jumping", "split"])
def test_shapes_across_180_degrees(form, new, vector):
    def save(west, south, east, north):
        shapes = [shapely.box(west, south, east, north)]
        if isinstance(form, int):
            return str(vector("a.gpkg", [projected(shapes[0], form)], f"EPSG:{form}"))
        if form == "jumping":
            shapes = [shapely.box(west, south, east - 360, north)]
        if form == "split":
            shapes = [
                shapely.box(west, south, 180, north),
                shapely.box(-180, south, east - 360, north),
            ]
        return str(vector("a.gpkg", shapes))

    search = new(*FIJI, "--exclude", save(179.97, -16.87, 180.03, -16.83))
    assert search.excluded.sum() == 48
    assert search.excluded[tuple(search.grid.locate(lon=180, lat=-16.85))]
    whole = new("--area", save(179.9, -16.9, 180.1, -16.8), "--cell", "1km")
    assert (whole.grid.map_shape, whole.excluded.sum()) == ((12, 22), 0)


def test_a_web_mercator_raster_runs_on_past_180_degrees(raster):
    place = Affine(1000, 0, 20_037_508.34 - 10_000, 0, -1000, -1.9e6), "EPSG:3857"
    grid = diffatd.scene_grid(diffatd.read_scene(raster("a.tif", np.ones((4, 20)), *place)))
    lon, lat = grid.lonlat((1, 15))
    assert lon == pytest.approx(-180 + 5.5 / 111.32, abs=1e-4)
    assert tuple(grid.locate(lon=lon, lat=lat)) == (1, 15)
    closed = Search(grid=grid, budget=1, exclude=shapely.box(-180, -18, -179, -16)).excluded
    assert closed.all(0).tolist() == closed.any(0).tolist() == [False] * 10 + [True] * 10


def test_a_waypoint_on_180_degrees_is_valid_gpx(here):
    search = Search(grid=diffatd.area_grid((179.99, 0, -179.99, 0.01), "5km"), budget=1)
    search.ask()
    search.export("a.gpx", what="pending")
    assert 'lon="-180.0000000"' in Path("a.gpx").read_text()


@pytest.mark.parametrize("far", [(79, 25, 81, 35), (79, -35, 81, -25), (-10, -5, -8, 5)])
def test_a_far_polygon_in_the_same_file_changes_nothing(far, raster):
    place = Affine(1000, 0, 5e5, 0, -1000, 3.4e6), "EPSG:32614"
    grid = diffatd.scene_grid(diffatd.read_scene(raster("texas.tif", np.ones((9, 9)), *place)))
    both = shapely.MultiPolygon(
        [shapely.Point(grid.lonlat((4, 1))).buffer(1e-4), shapely.box(*far)]
    )
    assert np.argwhere(Search(grid=grid, budget=1, exclude=both).excluded).tolist() == [[4, 1]]


@pytest.mark.parametrize("frame", [(-180, -90, 180, 90), (-179, -85, 179, 85), (-180, 50, 180, 60)])
def test_all_of_the_world_but_one_wood(frame, park):
    closed = Search(grid=park, budget=1, exclude=shapely.box(*frame) - WOOD).excluded
    assert closed[0].all()
    assert not closed[tuple(park.locate(lon=-1.275, lat=51.76))]


def test_a_grid_around_the_pole(raster):
    place = Affine(1e4, 0, -5e4, 0, -1e4, 5e4), "EPSG:3031"
    grid = diffatd.scene_grid(diffatd.read_scene(raster("a.tif", np.ones((10, 10)), *place)))
    closed = Search(grid=grid, budget=1, exclude=shapely.box(0, -90, 180, -80)).excluded
    assert closed.all(0).tolist() == closed.any(0).tolist() == [False] * 5 + [True] * 5


def test_a_target_comes_from_any_vector_file(raster, vector):
    scene = diffatd.read_scene(raster("a.tif", np.ones((80, 120))))
    kinds = {"kind": np.array(["wood", "lake"], object)}
    path = vector("a.gpkg", [WOOD, shapely.box(-1.25, 51.75, -1.24, 51.76)], fields=kinds)
    assert diffatd.read_target(path, scene, classes=["wood"]).sum() == 30 * 20
