"""Feed damaged files to the parsers that the project wrote. Each must read or refuse, and quickly.

python scripts/fuzz.py SECONDS [PARSER ...]   # A failing input is kept as out/fuzz/NAME.
"""

import gzip
import json
import logging
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

import diffatd
from diffatd.bench.methods import method_from
from diffatd.bench.suite import Suite
from diffatd.cli import parsing
from diffatd.cli.maps import Maps
from diffatd.formats import motions
from diffatd.formats.scene import Scene
from diffatd.formats.tables.reading import read_columns
from diffatd.web import writing
from diffatd.web.arguments import from_body

GRID = diffatd.area_grid((10, 50, 10.1, 50.1), "1km")
SCENE = Scene(Path("a.png"), np.zeros((6, 8)))
TOKENS = [
    *(b"", b"0", b"-1", b"0.5", b"1e99", b"1e308", b"-1e308", b"1e999", b"1e-320", b"9" * 30),
    *(b"9" * 5000, b"nan", b"NaN", b"Infinity", b"inf", b"null", b"true", b"[]", b"{}", b'""'),
    *(b"[[]]", b"[" * 2000, b"(" * 9000, b" " * 30_000, b"1,234", b"1_0", b"%", b"-", b"'", b'"'),
    *(b",", b";", b"\t", b"|", b"\n", b"\r", b"\0", b"\xff\xfe", b"\xef\xbb\xbf", b"\xe9", b"x"),
    *(text.encode() for text in ("²", "\u0663", "½", "\u2028", "\\ud800", "\\u0000", "İ")),
]
COCO = {
    "images": [{"id": 1, "file_name": "a.png", "height": 6, "width": 8}],
    "categories": [{"id": 1, "name": "car"}],
    "annotations": [
        {"image_id": 1, "category_id": 1} | shape
        for shape in (
            {"bbox": [1, 1, 3, 2]},
            {"segmentation": [[1, 1, 5, 1, 3, 4]]},
            {"segmentation": {"counts": [10, 8, 30]}},
            {"segmentation": {"counts": ":8n0"}},
        )
    ],
}
RING = [[10.01, 50.01], [10.05, 50.01], [10.05, 50.05], [10.01, 50.01]]
SHAPES = {
    "crs": {"properties": {"name": "EPSG:4326"}},
    "features": [{"properties": {}, "geometry": {"type": "Polygon", "coordinates": [RING]}}],
}
RECORDS = (
    "gbifID\tspecies\tdecimalLongitude\tdecimalLatitude\tcoordinateUncertaintyInMeters\n"
    "1\tBombus a\t10.05\t50.05\t30\n2\tBombus b\t10,02\t50,07\t\n"
)
META = (
    '<archive><core rowType="a/Occurrence" fieldsTerminatedBy="\\t" fieldsEnclosedBy="" '
    'ignoreHeaderLines="1"><files><location>occurrence.txt</location></files><id index="0"/>'
    '<field index="1" term="a/species"/><field index="2" term="a/decimalLongitude"/>'
    '<field default="50.05" term="a/decimalLatitude"/></core></archive>'
)
POSITION = {"LABEL": "a", "DEVICES": [{"DEVICE": "XY", "AXES": 2, "X": 1.5, "Y": 2}]}
KML = (
    "<kml><Document><Placemark><LinearRing><coordinates>10.01,50.01 10.05,50.01 10.05,50.05"
    "</coordinates></LinearRing></Placemark><Placemark><LineString><coordinates>10.02,50.08"
    "</coordinates></LineString></Placemark></Document></kml>"
)
FIXES = [(*corner, f"2026-05-01T08:0{n}:00Z") for n, corner in enumerate(RING)]
TRACK = "<gpx><trk><trkseg>{}</trkseg></trk></gpx>".format(
    "".join('<trkpt lon="{}" lat="{}"><time>{}</time></trkpt>'.format(*fix) for fix in FIXES)
)
KML_TRACK = "<kml><Placemark><Track>{}</Track></Placemark></kml>".format(
    "".join("<when>{2}</when><coord>{0} {1} 0</coord>".format(*fix) for fix in FIXES)
)


def sheet(path):
    for outcomes in ("share", "count"):
        with suppress(diffatd.DiffATDError):
            diffatd.Search(grid=GRID, budget=9, outcomes=outcomes).tell_sheet(path)


def sweep(path):
    motion = diffatd.Motion(spread=1, since=datetime(2026, 5, 1, tzinfo=UTC))
    search = diffatd.Search(grid=GRID, budget=9, n_targets=1, motion=motion)
    search.advance(9)
    for tell in (
        lambda: search.tell_track(path, width="40m"),
        lambda: search.tell_track(path, detection=0.5),
        lambda: search.set_segments(path),
        lambda: search.export(path.with_name("out.gpx"), what="segments", overwrite=True),
    ):
        with suppress(diffatd.DiffATDError):
            tell()
    json.dumps(search.status(), allow_nan=False)


def visits(path):
    listed = diffatd.Sites(coordinates=range(3), ids=["007", "SEPT9", "1200000000000001"])
    diffatd.Search(sites=listed, budget=9, detection=0.5).tell_sheet(path)


def records(path):
    diffatd.read_occurrences(path, species="Bombus").hint(GRID)


def sites(path):
    columns = read_columns(path)
    return [(columns[heading], columns.numbers(heading)) for heading in columns]


def archive(path):
    """The file is its meta.xml."""
    (path.parent / "occurrence.txt").write_text(RECORDS)
    records(path.parent)


def words(path):
    """What is typed at the command line."""
    for text in path.read_bytes().decode(errors="replace").replace("\0", "").split("\n")[:8]:
        for parse in (
            lambda text: diffatd.Grid((9, 9), parsing.cell_size(text)),
            lambda text: diffatd.area_grid(parsing.survey_area(text), "1km"),
            lambda text: diffatd.area_grid((10, 50, 10.1, 50.1), text),
            lambda text: method_from(f"diffatd{text}") if text.startswith("(") else None,
            lambda text: diffatd.Motion(motions.drift_in(text, GRID)),
            lambda text: diffatd.Motion(spread=motions.spread_in(text, GRID)),
            motions.time_in,
        ):
            with suppress(diffatd.DiffATDError):
                parse(text)


def request(path):
    handles = type("Handles", (), {"quick": diffatd.Search(grid=GRID, budget=9)})
    writing.tell(handles, **from_body(writing.tell, path.read_bytes()))


PARSERS = {
    "sheet.csv": (
        sheet,
        'Day 1\nrow,col,outcome,cost,note\n1,2,50%,3,"a, b"\n2,2,yes,,\n3,3,,,\n',
        "lon;lat;outcome (%);row;col\n10,05;50,05;1 200,5;;\n10,02°;50,02;0;9;1\n",
        "at-Latitude,at-Longitude,outcome\n50°3'N,E 10:03:02,1\n",
        "WKT,outcome\nPOINT (10.02 50.02),0\n",
    ),
    "sites.csv": (
        sites,
        'Ponds\nid,area,cover,use\n,m2,,\n007,1.200,5%,"a, b"\n8,3.5,NA,c\nTotal,4.7,,\n',
        "id;area\na;1 200,5\nb;#N/A\n",
    ),
    "header.csv": (sites, ",Top,,Sub,\nplot,pH,N,pH,N\nRESULT_TYPE,,,,\na,1,2,3,4\nb,5,6,7,8\n"),
    "sites.smi": (sites, "smiles name\nCCO ethyl alcohol\nC[C@H](N)C |a:1| amine\t5\n"),
    "sites.pos": (
        sites,
        json.dumps({"ID": "Micro-Manager XY-position list", "POSITIONS": [POSITION]}),
    ),
    "visits.csv": (
        visits,
        "id,y.1,y.2,2nd\n7,0,Y,\n9-Sep,-,1,\n1.2E+15,0,,\n",
        "id,outcome\n,%\n7,1\n",
    ),
    "sites.geojson": (sites, json.dumps(SHAPES).replace("{}", '{"id": "007", "area": 1.5}')),
    "meta.xml": (archive, META),
    "shapes.kml": (Maps(GRID).area, KML),
    "track.gpx": (sweep, TRACK),
    "track.kml": (sweep, KML_TRACK),
    "segments.geojson": (
        sweep,
        json.dumps(SHAPES).replace("{}", '{"name": "A", "effort": 2, "pod": "70%"}'),
    ),
    "records.csv": (records, RECORDS, RECORDS.replace("gbifID", "id").replace("\t", ";")),
    "records.gz": (records, gzip.compress(RECORDS.encode(), mtime=0)),
    "outlines.txt": (
        lambda path: diffatd.read_target(path, SCENE),
        "gsd:1\n1 1 5 1 5 4 1 4 plane 0\n0 0.5 0.5 0.2 0.2\n(1,1),(4,4),2\n1 .1 .1 .9 .1 .5 .9\n",
    ),
    "coco.json": (lambda path: diffatd.read_target(path, SCENE), json.dumps(COCO)),
    "shapes.geojson": (Maps(GRID).area, json.dumps(SHAPES)),
    "suite.toml": (Suite.read, 'images = "a"\nmasks = "b"\nbudgets = [1]\nprior = "c"\ncell = 2\n'),
    "words": (
        words,
        "4x8\n10,50,10.1,50.1\n2.5km\n(alpha=5, schedule=front, steps=3)",
        "1.5kn,90\n30min\n2026-05-01T14:30+02:00",
    ),
    "request.json": (
        request,
        '{"row": 1, "col": 2, "outcome": 0.5, "cost": 2, "note": "a", "content": [[7]]}',
        '{"lon": 10.05, "lat": 50.05, "outcome": 1, "image": {"name": "a.png", "data": "AAAA"}}',
    ),
}


def damaged(data, pick):
    """Mostly by swapping whole values for odd ones, so that the rest still parses."""
    for _ in range(pick.choice([1, 1, 2, 4])):
        spans = [m.span() for m in re.finditer(rb'[\w.]+|"[^"]*"|\[[^][]*\]|\{[^{}]*\}', data)]
        start = pick.randrange(len(data) + 1)
        start, end = (
            pick.choice(spans)
            if spans and pick.random() < 0.7
            else (start, start + pick.randrange(3))
        )
        new = pick.choice([pick.choice(TOKENS)] * 6 + [pick.randbytes(1), data[start:end] * 2])
        data = data[:start] + new + data[end:]
    return data


def trials(name, seeds, folder):
    """An input for each seed, with what it raised if it was neither read nor refused."""
    (parse, *samples), path = PARSERS[name], folder / name
    for pick in map(random.Random, seeds):
        sample = pick.choice(samples)
        path.write_bytes(data := damaged(sample if name.endswith("gz") else sample.encode(), pick))
        try:
            # An OSError is a name that is too long for a file, which the command line reports.
            with suppress(diffatd.DiffATDError, OSError), warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                parse(path)
        except Exception as error:
            yield data, error
        else:
            yield data, None


def main(seconds, names):
    logging.disable()
    for name in names or PARSERS:
        seen, count, started, first = set(), 0, time.process_time(), random.getrandbits(60)
        last = started
        with tempfile.TemporaryDirectory() as folder:
            for data, error in trials(name, range(first, first + 10**9), Path(folder)):
                took, last, count = time.process_time() - last, time.process_time(), count + 1
                frames = traceback.extract_tb(error.__traceback__) if error else []
                where = [
                    f"{Path(f.filename).name}:{f.lineno}" for f in frames if "diffatd" in f.filename
                ]
                if (error or (took > 1 and count > 1)) and (
                    kind := (type(error), *where[-1:])
                ) not in seen:
                    seen.add(kind)
                    kept = Path("out/fuzz", f"{len(seen)}-{name}")
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    kept.write_bytes(data)
                    print(f"{kept}: {error!r:.90} {where[-1:]} in {took:.1f} s", flush=True)
                if last - started > seconds:
                    break
        print(f"{name}: {count:,} inputs, {len(seen)} kinds of failure", flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]), sys.argv[2:])
