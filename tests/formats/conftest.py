import json
import warnings

import numpy as np
import pyogrio.raw
import pytest
import rasterio

import diffatd

AREA = (-1.30, 51.74, -1.22, 51.79)
AROUND_AREA = rasterio.Affine(0.001, 0, -1.32, 0, -0.001, 51.8)  # For 80 by 120 pixels.


@pytest.fixture(scope="session")
def park():
    """12 by 12 cells near Oxford."""
    return diffatd.area_grid(AREA, "500m")


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def new(cli, here):
    """Run `diffatd new`, over the park unless told where, and open the search."""

    def run(*words, fails=False):
        path = f"{len(list(here.glob('*.atd')))}.atd"
        if not {"--area", "--shape", "--scene"} & {*words}:
            words += ("--area", ",".join(map(str, AREA)))
        if "--cell" not in words:
            words += ("--cell", "500m")
        said = cli("new", path, "--budget", 2, "--policy", "random", *words, fails=fails)
        return said if fails else diffatd.Search.open(path)

    return run


@pytest.fixture
def raster(here):
    """Write (height, width) or (bands, height, width) with GDAL, by default around the park."""

    def write(name, values, transform=AROUND_AREA, crs="EPSG:4326", edit=None, **profile):
        values = values.reshape(-1, *values.shape[-2:])
        count, height, width = values.shape
        place = crs, transform, values.dtype
        with rasterio.open(name, "w", None, width, height, count, *place, **profile) as file:
            file.write(values)
            if edit:
                edit(file)
        return here / name

    return write


@pytest.fixture
def vector(here):
    """Write shapely shapes, and fields as arrays, with GDAL."""

    def write(name, shapes, crs="EPSG:4326", fields=None, **options):
        fields, kinds = fields or {}, {shape.geom_type for shape in shapes}
        with warnings.catch_warnings(action="ignore"):
            pyogrio.raw.write(
                name,
                np.array([shape.wkb for shape in shapes], object),
                list(fields.values()),
                list(fields),
                geometry_type=kinds.pop() if len(kinds) == 1 else "Unknown",
                crs=crs,
                **options,
            )
        return here / name

    return write


@pytest.fixture
def geojson(here):
    """Write geometries as they are given, each with any properties."""

    def write(*geometries, properties=None, name="a.geojson"):
        features = [
            {"type": "Feature", "geometry": getattr(g, "__geo_interface__", g), "properties": p}
            for g, p in zip(geometries, properties or [{}] * len(geometries), strict=True)
        ]
        (here / name).write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        return here / name

    return write
