import gzip
import json
import zipfile

import numpy as np
import pytest
import rasterio

import diffatd
from diffatd import DiffATDError, read_occurrences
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
