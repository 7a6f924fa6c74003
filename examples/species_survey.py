"""A survey from a GBIF download and an area to two days' waypoints. Run it in an empty folder.

It makes up its own records, of a bee that lives around one meadow.
"""

import csv
import json
import zipfile
from pathlib import Path

import numpy as np
from shell import diffatd

MEADOW = np.array([10.06, 50.03])
rng = np.random.default_rng(0)


def make_inputs() -> None:
    columns = "gbifID species occurrenceStatus decimalLongitude decimalLatitude"
    lines = ["\t".join([*columns.split(), "coordinateUncertaintyInMeters"])]
    for number, (lon, lat) in enumerate(rng.normal(MEADOW, [0.012, 0.008], (90, 2))):
        species = rng.choice(["Bombus humilis", "Bombus terrestris"], p=[0.7, 0.3])
        status = rng.choice(["PRESENT", "ABSENT"], p=[0.9, 0.1])
        vague = rng.choice([10, 100, 5000])
        lines.append(f"{number}\t{species}\t{status}\t{lon:.5f}\t{lat:.5f}\t{vague}")
    with zipfile.ZipFile("gbif.zip", "w") as archive:
        archive.writestr("0001234-260101000000000.csv", "\n".join(lines) + "\n")
    ring = [[10, 50], [10.12, 50], [10.1, 50.07], [10.02, 50.08], [10, 50]]
    Path("park.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))


def fill_in(sheet: str) -> None:
    """As a German Excel would save it, with the last cell not visited."""
    with Path(sheet).open(newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows[:-1]:
        distance = np.hypot(*(np.array([row["lon"], row["lat"]], float) - MEADOW))
        row |= {"outcome": rng.poisson(8 * np.exp(-((distance / 0.012) ** 2))), "note": "schwül"}
    with Path(sheet).open("w", newline="", encoding="cp1252") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([rows[0], *([str(v).replace(".", ",") for v in r.values()] for r in rows)])


make_inputs()
diffatd(
    "new bees.atd --area park.geojson --cell 500m --budget 30 --outcomes count "
    "--hint gbif.zip --species 'Bombus humilis'"
)
diffatd("ask bees.atd -n 8 --out monday.gpx --out monday.csv")
fill_in("monday.csv")
diffatd("tell bees.atd monday.csv")
diffatd("release bees.atd --all")
diffatd("ask bees.atd -n 8 --out tuesday.gpx --out tuesday.csv")
diffatd("export bees.atd --out maps.tif")
