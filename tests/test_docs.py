"""The code in the docs, today's and the released, run as a reader would run it; and the links."""

import csv
import json
import re
import runpy
import shlex
import zipfile
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
import tifffile
from PIL import Image
from typer.main import get_command

from diffatd import Search
from diffatd.cli import application

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
CODE = re.compile(
    r"```(python|sh)\n(.*?)```|\| `(diffatd \w+ \w+\.atd[^`]*)` \|"
    r"|`(\w+\.csv)`:\n\n```csv\n(.*?)```",
    re.S,
)
COMMANDS = get_command(application([])).commands
# These take minutes, need large downloads or never end, so they are only parsed.
PARSED_PAGES = {"bench", "benchmarks", "published", "priors", "web"}
PARSED_COMMANDS = {"serve", "demo", "experiment"}
# The least that each search holds at the end, whichever places were suggested.
MEASURED = {
    "screening": {"screen.atd": 16, "runs.atd": 9},
    "instrument": {"scan.atd": 30, "stem.atd": 1},
    "survey": {"bees.atd": 10, "ponds.atd": 6, "newts.atd": 6},
    "imagery": {"planes.atd": 1, "site.atd": 6},
    "missing": {"walker.atd": 2},
    "running": {"monday.atd": 2},
    "manual-1.1-survey": {"bees.atd": 8},
    "manual-1.1-imagery": {"site.atd": 6},
    "manual-1.1-README": {"bees.atd": 8},
    "manual-1.1-instrument": {"scan.atd": 56},
    "manual-1.1-sites": {"ponds.atd": 8},
    "manual-1.1-screening": {"screen.atd": 24},
}


def text(page):
    return page.read_text("utf-8")


@pytest.fixture
def readers_tiles(monkeypatch, tiles, tiny_encoder):
    monkeypatch.setattr("diffatd.encoders.pictures.DEFAULT", str(tiny_encoder))
    (tiles / "00.png").rename(tiles.parent / "plane.png")
    (tiles / "tuesday").mkdir()
    (tiles / "01.png").rename(tiles / "tuesday" / "01.png")


@pytest.fixture
def readers_files(tmp_path, monkeypatch, rng, clouds):
    monkeypatch.chdir(tmp_path)
    for name, box in {
        "park": (10, 50, 10.12, 50.08),
        "lake": (10.05, 50.05, 10.06, 50.06),
        "closed": (15.008, 46.95, 15.014, 46.955),
        "flooded": (15.02, 46.943, 15.024, 46.947),
    }.items():
        Path(f"{name}.geojson").write_text(json.dumps(shapely.geometry.mapping(shapely.box(*box))))
    Path("segments.geojson").write_text(
        shapely.to_geojson(shapely.box(15.002, 46.944, 15.007, 46.95))
    )
    fixes = "".join(f'<trkpt lon="{15.002 + n / 1e3}" lat="46.946"/>' for n in range(9))
    Path("north.gpx").write_text(f"<gpx><trk><trkseg>{fixes}</trkseg></trk></gpx>")
    records = (f"Bombus humilis,{x},{y}" for x, y in rng.normal([10.06, 50.03], 0.01, (50, 2)))
    with zipfile.ZipFile("gbif.zip", "w") as archive:
        archive.writestr("1.csv", "\n".join(["species,decimalLongitude,decimalLatitude", *records]))
    site = "EPSG:32633", rasterio.Affine(10, 0, 500_000, 0, -10, 5_200_000)
    park = "EPSG:4326", rasterio.Affine(0.001, 0, 9.98, 0, -0.001, 50.1)
    for name, place in {"site": site, "chance": site, "habitat": park}.items():
        with rasterio.open(f"{name}.tif", "w", "GTiff", 200, 120, 1, *place, "uint8") as file:
            file.write(clouds(1, 120, 200))
    with rasterio.open("landcover.tif", "w", "GTiff", 200, 120, 1, *park, "uint8") as file:
        file.write(clouds(1, 120, 200, seed=1) // 64)
        file.write_colormap(1, {code: (80 * code, 200, 0) for code in range(4)})
    for name in ("stem", "copper"):
        scale = {"resolution": (2, 2), "metadata": {"unit": "um"}}
        tifffile.imwrite(f"{name}.tif", clouds(1, 64, 64)[0], imagej=True, **scale)
    for name, header in {"ponds": "pond,lon,lat,depth", "library": "compound,a,b,c"}.items():
        rows = np.c_[range(120), rng.uniform([10, 50, 0], [10.1, 50.08, 3], (120, 3))]
        np.savetxt(f"{name}.csv", rows, "%03d,%.5f,%.5f,%.2f", header=header, comments="")
    Path("new-ponds.csv").write_text("pond,lon,lat,depth\nquarry,10.05,50.04,2.5\n")
    recipes = (f"R{n:03},{40 + n},{['Pd', 'Ni', 'Cu'][n % 3]}\n" for n in range(60))
    Path("recipes.csv").write_text("recipe,heat,metal\n" + "".join(recipes))
    rings = "c1ccccc1", "c1ccncc1", "C1CCCCC1", "c1ccsc1"
    smiles = [f"{end}{'C' * n}{ring}" for ring in rings for end in "CNO" for n in range(5)]
    compounds = [f"C{n:03},{one},{10 + n % 7}\n" for n, one in enumerate(smiles)]
    for name, rows in {"compounds": compounds[:54], "week2": compounds[54:]}.items():
        Path(f"{name}.csv").write_text("compound,smiles,price\n" + "".join(rows))
    Path("roads.csv").write_text(
        "from,to,cost\n" + "".join(f"{n:03},{n + 1:03},9\n" for n in range(119))
    )
    for folder, image in {
        "scans": clouds(1, 32, 32)[0],
        "masks": clouds(1, 32, 32)[0] > 150,
    }.items():
        Path(folder).mkdir()
        Image.fromarray(image).save(f"{folder}/a.png")


def fill_in(sheet, search):
    """The one target is not seen, as that would end its search."""
    status = Search.open(search).status()
    columns = ["outcome"] if isinstance(status["outcomes"], str) else status["outcomes"]
    with Path(sheet).open(newline="") as file:
        rows = list(csv.DictReader(file))
    for n, row in enumerate(rows):
        row |= dict.fromkeys(columns, 0 if "success" in status else n % 2)
    with Path(sheet).open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


def commands(code):
    for line in code.replace("\\\n", " ").splitlines():
        if line.startswith("diffatd "):
            yield shlex.split(line, comments=True)[1:]


def program(page):
    """Its Python, its commands, and the sheets that it shows, which go by their names."""
    blocks = [
        (sheet or kind or "sh", rows or block or f"{inline}\n")
        for kind, block, inline, sheet, rows in CODE.findall(page)
    ]
    return [(kind, block) for kind, block in blocks if kind != "sh" or any(commands(block))]


def programs():
    """Of today's pages, and of each released page that today's does not begin with."""
    current = {page.stem: program(text(page)) for page in PAGES}
    yield from (pytest.param(name, blocks, id=name) for name, blocks in current.items() if blocks)
    for manual in sorted(ROOT.glob("tests/released/manual-*.txt")):
        for name, page in re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", text(manual), re.M | re.S):
            if (blocks := program(page)) != current.get(name, [])[: len(blocks)]:
                yield pytest.param(name, blocks, id=f"{manual.stem}-{name}")


@pytest.mark.parametrize(("page", "blocks"), list(programs()))
@pytest.mark.usefixtures("readers_files", "no_workers")
def test_the_code_runs(page, blocks, cli, request):
    if any("--pictures" in block for _, block in blocks):
        request.getfixturevalue("readers_tiles")
    names, shown = {}, dict(blocks)
    for kind, block in blocks:
        if script := re.match(r"# (\w+\.py)\n", block):
            Path(script[1]).write_text(block)
        elif kind == "python":
            exec(block, names)
        elif kind != "sh":
            Path(kind).write_text(block)
        for name, *words in commands(block):
            if page in PARSED_PAGES or name in PARSED_COMMANDS:
                COMMANDS[name].make_context(name, words)
                continue
            if name == "tell" and words[1].endswith(".csv") and words[1] not in shown:
                fill_in(words[1], words[0])
            cli(name, *words)
    if least := MEASURED.get(request.node.callspec.id):
        for file, count in least.items():
            assert len(Search.open(file).measurements) >= count
    elif "search" in names:
        assert names["search"].events
    if request.node.callspec.id == "screening":
        told = [row["outcome"] for row in Search.open("screen.atd").table()[:4]]
        assert told == [0.42, 0.51, ">10", pytest.approx(0.85)]
    if page == "research":
        with Path("out/mine/results.csv").open() as file:
            assert "mine.py:Warmer(reach=3)" in {row["policy"] for row in csv.DictReader(file)}
        search = Search(shape=(1, 9), budget=9, policy=runpy.run_path("mine.py")["Warmer"](reach=3))
        search.tell((0, 2), outcome=0.5)
        scores, warmth = search.explain().scores, 0.5 * np.exp(-abs(np.arange(9) - 2) / 3)
        assert (scores.total - scores.parts["usual"])[0] == pytest.approx(0.01 * warmth)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("script", ["tables.py", "published.py"])
def test_the_benchmark_tables_are_those_of_the_stored_results(script):
    tables = runpy.run_path(str(ROOT / "benchmarks" / script))
    assert tables["page"]() == text(tables["PAGE"])
