"""Two teams search a GeoTIFF, around an area that is closed. Run it in an empty folder.

It makes up its own image: a strip of ground with a patch of debris, and a corner with no data.
"""

import csv
import json
from pathlib import Path

import numpy as np
import rasterio
from shell import diffatd

down, across = np.ogrid[:120, :200]
DEBRIS = np.hypot(down - 70, (across - 110) / 2) < 30


def make_inputs() -> None:
    pixels = np.random.default_rng(0).normal(900, 40, DEBRIS.shape) + 500 * DEBRIS
    pixels[down + across > 280] = 0
    transform = rasterio.Affine(10, 0, 500_000, 0, -10, 5_200_000)
    profile = {"crs": "EPSG:32633", "transform": transform, "dtype": "uint16", "nodata": 0}
    with rasterio.open("site.tif", "w", "GTiff", 200, 120, 1, **profile) as file:
        file.write(pixels.astype(np.uint16), 1)
    ring = [[15.008, 46.95], [15.014, 46.95], [15.014, 46.955], [15.008, 46.955], [15.008, 46.95]]
    Path("closed.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))


def visit(cells: list[dict], sheet: str) -> None:
    """Stands for a team's day: the share of each cell that is debris."""
    shares = DEBRIS.reshape(12, 10, 20, 10).mean((1, 3))
    with Path(sheet).open("w", newline="") as file:
        rows = [
            [cell["lon"], cell["lat"], f"{shares[cell['row'], cell['col']]:.0%}"] for cell in cells
        ]
        csv.writer(file).writerows([["lon", "lat", "outcome"], *rows])


make_inputs()
# Costs are minutes: 10 to search a cell, and 15 to walk a kilometre.
diffatd(
    "new site.atd --scene site.tif --cell 100m --budget 24 --exclude closed.geojson "
    "--cost 10 --travel 15 --start west=6,0 --start east=2,19"
)
for day in (1, 2):
    for team in ("west", "east"):
        output = diffatd(f"ask site.atd -n 6 --team {team} --out {team}-{day}.kml --json")
        visit(json.loads(output), f"{team}-{day}.csv")
    for team in ("west", "east"):
        diffatd(f"tell site.atd {team}-{day}.csv --content site.tif")
diffatd("export site.atd --out visited.geojson")
