import gzip
import json
import zipfile

import numpy as np
import pytest
import rasterio

import diffatd
from diffatd import DiffATDError, read_occurrences
from diffatd.cli.maps import Maps
from diffatd.formats import downloads
from diffatd.formats.regions import regions

AREA = (10, 50, 10.1, 50.1)
GBIF = "".join(
    "\t".join(row.split("|")) + "\n"
    for row in [
        "gbifID|species|scientificName|locality|occurrenceStatus|individualCount|decimalLatitude"
        "|decimalLongitude|coordinateUncertaintyInMeters",
        '1|Bombus alpinus|Bombus alpinus (L.)|"Old mill|PRESENT|2|50.05|10.05|30',
        '2|Bombus alpinus|Apis alpina L.|by the 3" pipe|PRESENT||50.05|10.05|',
        "3|Bombus alpinus||Müritz|ABSENT||50.05|10.05|",
        "4|Bombus alpinus|||PRESENT|0|50.05|10.05|",
        "5|Bombus alpinus|||PRESENT||||",
        "6|Bombus alpinus|||PRESENT||0|0|",
        "7|Bombus alpinus|||PRESENT||50.05|10.05|5000",
        "8|Bombus alpinus|||PRESENT||40|10.05|",
        "9|Bombus alpinusoides|||PRESENT||50.01|10.01|",
    ]
).encode()


def as_archive(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in [("verbatim.txt", b"a"), ("occurrence.txt", GBIF), ("meta.xml", b"<a/>")]:
            archive.writestr(name, data)


@pytest.mark.parametrize(
    "save",
    [lambda p: p.write_bytes(GBIF), lambda p: p.write_bytes(gzip.compress(GBIF)), as_archive],
)
def test_each_row_is_used_or_counted(save, tmp_path):
    save(tmp_path / "download")
    grid = diffatd.area_grid(AREA, "1km")
    records = read_occurrences(tmp_path / "download", species="bombus  Alpinus").on(grid)
    assert records.left_out == {
        "of other species": 1,
        "absences": 2,
        "with no position": 2,
        "off the grid": 1,
        "vaguer than a cell": 1,
    }
    counts = records.counts(grid)
    assert counts[tuple(grid.locate(lon=10.05, lat=50.05))] == counts.sum() == 2
    assert records.hint(grid).argmax() == counts.argmax()
    assert records.hint(grid).min() > 0


def test_inaturalists_obscured_positions_are_vague(tmp_path):
    (tmp_path / "a.csv").write_text(
        "description,latitude,longitude,positional_accuracy,public_positional_accuracy,"
        'coordinates_obscured,scientific_name\n"two\nlines",50,10,5,5,false,A b\n'
        ",50,10,5,28000,true,A b\n,50,10,,,true,A b c\n"
    )
    assert read_occurrences(tmp_path / "a.csv", species="A b").uncertainty.tolist() == [
        5,
        28000,
        22000,
    ]


def test_counts_match_locating_each_record(tmp_path, rng):
    grid, points = diffatd.area_grid(AREA, "700m"), rng.uniform(AREA[:2], AREA[2:], (300, 2))
    np.savetxt(tmp_path / "a.csv", points, "%.17g", ";", header="lon;lat", comments="")
    expected = np.zeros((grid.rows, grid.cols))
    for lon, lat in points:
        expected[tuple(grid.locate(lon=lon, lat=lat))] += 1
    assert np.array_equal(read_occurrences(tmp_path / "a.csv").counts(grid), expected)


def test_training_scenes_are_north_up_and_never_empty(tmp_path):
    (tmp_path / "a.csv").write_text("lon,lat\n-100.02,40.02\n" + "-100.02,41.02\n" * 2)
    scenes = regions(read_occurrences(tmp_path / "a.csv"), 30, seed=0)
    assert scenes.shape == (30, 64, 64)
    assert scenes.any((1, 2)).all()
    both = next(scene for scene in scenes if scene.sum() == 3)
    assert (np.argwhere(both == 1) - np.argwhere(both == 2)).tolist() == [[13, 0]]


def test_the_command_writes_counts_and_scenes(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    as_archive("a.zip")
    output = cli(
        *[
            "occurrences",
            "a.zip",
            "--area",
            "10,50,10.1,50.1",
            "--cell",
            "1km",
            "--out",
            "a.tif",
            "--json",
        ]
    )
    with rasterio.open("a.tif") as file:
        assert file.read().sum() == json.loads(output)["used"] == 3
    cli("occurrences", "a.zip", "--scenes", 4, "--out", "a.npy")
    assert "1 channel(s) of uint16" in cli(
        "train", "a.npy", "--kind", "gaussian", "--out", "a.prior"
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (GBIF.replace(b"Bombus alpinus", b"Bombus alpinis"), "no record of.*Bombus alpinis"),
        (GBIF.replace(b"\t40\t", b"\t140\t"), "row 9.*latitude 140"),
        (b"a,b\n1,2\n", "no longitude and latitude"),
        (gzip.compress(GBIF)[:-30], "download it again"),
        (b"PK\3\4junk", "download it again"),
    ],
    ids=range(5),
)
def test_bad_downloads_are_refused_by_name(data, cause, tmp_path):
    (tmp_path / "download").write_bytes(data)
    with pytest.raises(DiffATDError, match=f"download.*{cause}"):
        read_occurrences(tmp_path / "download", species="Bombus alpinus")


@pytest.mark.parametrize("save", [lambda p: p.write_bytes(gzip.compress(GBIF)), as_archive])
def test_the_unpacked_size_is_limited(save, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_UNPACKED", 100)
    save(tmp_path / "a")
    with pytest.raises(DiffATDError, match="unpacks to over"):
        read_occurrences(tmp_path / "a")


EBIRD = (
    "GLOBAL UNIQUE IDENTIFIER\tSCIENTIFIC NAME\tOBSERVATION COUNT\tLATITUDE\tLONGITUDE\tNOTE\t\n"
    'a\tAlauda arvensis\tX\t51.761\t-1.261\t"chirrup" overhead\t\n'
    'b\tAlauda arvensis\t2\t51.762\t-1.262\t"singing\t\n'
    "c\tAlauda arvensis\t0\t51.763\t-1.263\t\t\n"
)


def zipped(path, **files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(".".join(name.rsplit("_", 1)), text)
    return path


def test_ebird_plain_or_zipped_beside_other_tables(tmp_path):
    (tmp_path / "a.txt").write_text(EBIRD)
    others = {"codes_txt": "code\tname\n", "sampling_txt": "LATITUDE\tLONGITUDE\n1\t1\n"}
    for path in (tmp_path / "a.txt", zipped(tmp_path / "a.zip", ebd_txt=EBIRD, **others)):
        records = read_occurrences(path, species="Alauda")
        assert (records.lat.tolist(), records.left_out["absences"]) == ([51.761, 51.762], 1)
    with pytest.raises(DiffATDError, match="2 tables of records"):
        read_occurrences(zipped(tmp_path / "b.zip", a_txt=EBIRD, b_txt=EBIRD))


def test_the_atlas_of_living_australia(tmp_path):
    records = (
        '"Scientific Name","Latitude - original","Latitude - processed","Longitude - processed",'
        '"Coordinate Uncertainty in Metres - parsed","dataGeneralizations"\n'
        '"A b","35 S","-35","149","100.0",""\n"A b","","-35.1","149","","Generalised to 10km"\n'
    )
    path = zipped(tmp_path / "a.zip", records_csv=records, citation_csv="a,b\n", headings_csv="c\n")
    assert read_occurrences(path, species="A").uncertainty.tolist() == [100, 10_000]


def test_geoprivacy_is_vague_unless_the_true_position_is_given(tmp_path):
    (tmp_path / "a.csv").write_text(
        "latitude,longitude,positional_accuracy,geoprivacy,taxon_geoprivacy,private_latitude,"
        "private_longitude\n50,10,8,obscured,,,\n50,10,5,,obscured,,\n50,10,5,open,open,,\n"
        "50,10,7,obscured,,50.1,10.1\n,,6,private,,50.2,10.2\n"
    )
    records = read_occurrences(tmp_path / "a.csv")
    assert records.uncertainty.tolist() == [22_000, 22_000, 5, 7, 6]
    assert records.lat.tolist() == [50, 50, 50, 50.1, 50.2]


@pytest.mark.parametrize(
    ("row", "metres"),
    [
        ("50.5\t10.5\t7.071", 7.071),
        ("50,5\t10,5\t7,071", 7.071),
        ("50,5\t10,5\t7.071", 7071),
        ("50.5\t10.5\t7,071", 7071),
    ],
)
def test_a_distance_has_the_decimal_mark_of_its_position(row, metres, tmp_path):
    (tmp_path / "a.tsv").write_text(f"lat\tlon\tcoordinateUncertaintyInMeters\n{row}\n")
    assert read_occurrences(tmp_path / "a.tsv").uncertainty.tolist() == [metres]


def described(tag, kind, file, terms, more=""):
    dwc = "http://rs.tdwg.org/dwc/terms"
    fields = "".join(f'<field index="{n}" term="{dwc}/{t}"/>' for n, t in enumerate(terms, 1))
    key = '<id index="0"/>' if tag == "core" else '<coreid index="0"/>'
    return (
        f'<{tag} rowType="{dwc}/{kind}" fieldsTerminatedBy="\\t" fieldsEnclosedBy="" {more}>'
        f"<files><location>{file}</location></files>{key}{fields}"
        f'<field term="{dwc}/coordinateUncertaintyInMeters" default="30"/></{tag}>'
    )


@pytest.mark.parametrize("form", ["zip", "zipped folder", "folder", "file"])
def test_an_event_core_gives_its_occurrences_their_places(form, tmp_path):
    event = ["parentEventID", "decimalLatitude", "decimalLongitude"]
    own = ["occurrenceRemarks", "scientificName", "occurrenceStatus"]
    files = {
        "meta_xml": '<archive xmlns="http://rs.tdwg.org/dwc/text/">'
        + described("core", "Event", "event.txt", event, 'ignoreHeaderLines="1"')
        + described("extension", "Occurrence", "seen.txt", own)
        + "</archive>",
        "event_txt": "id\tup\ty\tx\nsite\t\t50\t10\nvisit\tsite\t\t\nother\t\t51\t11\nx\t\t9\t9\n",
        "seen_txt": 'visit\t"tall\tA b\t\nother\t\tA b\t\nother\t\tA b\tabsent\nother\t\tC\t\n',
    }
    folder = "dwca/" * (form != "zip")
    path = zipped(tmp_path / "a.zip", **{folder + name: text for name, text in files.items()})
    if form in ("folder", "file"):
        zipfile.ZipFile(path).extractall(tmp_path)
        path = tmp_path / "dwca" / ("seen.txt" if form == "file" else "")
    records = read_occurrences(path, species="A b")
    assert (records.lat.tolist(), records.uncertainty.tolist()) == ([50, 51], [30, 30])
    assert records.left_out == {"of other species": 1, "absences": 1, "with no position": 0}


@pytest.mark.parametrize("suffix", ["csv", "geojson", "kml", "gpx"])
def test_a_visit_that_found_nothing_is_no_presence(suffix, park, here):
    search = diffatd.Search(grid=park, budget=3, outcomes="count")
    for cell, outcome in {(1, 1): 0, (6, 6): 10, (10, 10): 0}.items():
        search.tell(cell, outcome=outcome, team="A, B")
    search.export(f"a.{suffix}")
    hint = Maps(park).hint([here / f"a.{suffix}"], [])
    assert hint[1, 1] == hint[10, 10] == hint.min() < hint[6, 6]
