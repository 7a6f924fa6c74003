import json
import os
import shutil
import subprocess
import sys
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw

from diffatd import DiffATDError, Search, Sites
from diffatd.base import progress
from diffatd.encoders.network import Encoder
from diffatd.search.looks import looks_of


def features(sites):
    return np.array([column() for column in sites.encoded.features.values()]).T


def test_a_folder_gives_its_pictures_and_names_the_rest(tiles, tiny_encoder, caplog):
    (tiles / "more").mkdir()
    (tiles / "00.png").rename(tiles / "more" / "00.png")
    (tiles / "01.png").write_text("cut short")
    for name in ("notes.txt", ".hidden.png", "02.png.aux.xml"):
        (tiles / name).write_text("x")
    sites = Sites(pictures=tiles, encoder=tiny_encoder)
    assert sites.ids == [*(f"{n:02}.png" for n in range(2, 30)), "more/00.png"]
    assert "1 file(s)" in caplog.text
    assert "notes.txt" in caplog.text
    assert "01.png" in caplog.text
    listed = Sites(pictures=(tiles / f"0{n}.png" for n in (3, 1, 2)), encoder=tiny_encoder)
    assert listed.ids == ["03.png", "01.png", "02.png"]
    np.testing.assert_array_equal(features(listed)[[2, 0]], features(sites)[:2])
    assert np.isnan(features(listed)[1]).all()
    assert Search(sites=listed, budget=2).excluded.tolist() == [False, True, False]


def test_any_image_is_a_picture_and_deep_ones_share_a_scale(tiles, tiny_encoder, tmp_path):
    ramp = np.linspace(0, 4000, 32 * 32).reshape(32, 32)
    (folder := tmp_path / "deep").mkdir()
    tifffile.imwrite(folder / "a.tif", ramp.astype(np.uint16))
    np.save(folder / "b.npy", np.dstack([ramp.astype(np.uint16)] * 5))
    tifffile.imwrite(
        folder / "c.tif",
        np.stack([ramp * 0, ramp]).astype(np.uint16),
        imagej=True,
        metadata={"axes": "ZYX"},
    )
    tifffile.imwrite(folder / "dim.tif", (ramp / 5).astype(np.float32))
    search = Search(sites=Sites(pictures=folder, encoder=tiny_encoder), budget=1)
    table, looks = features(search.sites), looks_of(search, tmp_path)
    assert np.ptp(table[:3], axis=0).max() == 0
    assert [np.max(looks.draw(n, 64)) for n in range(4)] == [255, 255, 255, 51]


def test_only_long_work_leaves_lines_in_a_log(tiles, tiny_encoder, monkeypatch, capsys):
    clock = count(step=10)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    Sites(pictures=tiles, encoder=tiny_encoder)
    assert "Reading 30 pictures: 25%" in capsys.readouterr().err
    clock = count(step=0.1)
    Sites(pictures=tiles, encoder=tiny_encoder)
    assert capsys.readouterr().err == ""


def test_an_interrupted_run_is_resumed(tiles, tiny_encoder, monkeypatch):
    encode, sizes = Encoder._features, []

    def counted(self, pictures):
        if len(sizes) == 2:
            sizes.append(0)
            raise KeyboardInterrupt
        sizes.append(len(pictures))
        return encode(self, pictures)

    monkeypatch.setattr(Encoder, "_features", counted)
    with pytest.raises(KeyboardInterrupt):
        Sites(pictures=tiles, encoder=tiny_encoder)
    assert len(Sites(pictures=tiles, encoder=tiny_encoder)) == sum(sizes) == 30


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"pictures": "no such folder"}, "no folder"),
        ({"pictures": []}, "a folder or a list"),
        ({"pictures": ["a.png", "a.png"]}, "given twice"),
        ({"pictures": ["a.png"]}, "None of the pictures"),
        ({"ids": ["a"]}, "ids has 1 and pictures has 30"),
        ({"smiles": ["C"]}, "not both"),
        ({"encoder": "."}, "Cannot load the encoder"),
    ],
)
def test_what_is_wrong_is_named(given, cause, tiles, tiny_encoder):
    with pytest.raises(DiffATDError, match=cause):
        Sites(**{"pictures": tiles, "encoder": tiny_encoder} | given)


def test_from_a_folder_and_an_example_to_a_report(tiles, tiny_encoder, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tiles / "00.png").rename("example.png")
    cli(
        "new",
        "a.atd",
        "--sites",
        tiles,
        "--encoder",
        tiny_encoder,
        "--like",
        "example.png",
        "--budget",
        9,
    )
    first = json.loads(cli("ask", "a.atd", "--json"))[0]["id"]
    assert int(first[:2]) % 5 == 0
    cli("tell", "a.atd", "--id", first, "--outcome", 1)
    assert [
        row["id"] for row in json.loads(cli("export", "a.atd", "--what", "finds", "--json"))
    ] == [first]
    assert Search.open("a.atd").sites.like("example.png").argmax() % 5 == 4

    (tmp_path / "away").mkdir()
    for name in ("a.atd", "tiles"):
        shutil.move(name, "away")
    cli("report", "away/a.atd")
    assert (tmp_path / "away/a.html").read_text().count("<figure><img") == 9
    shutil.move("away/tiles", "elsewhere")
    code = "import sys; sys.modules['transformers'] = None; from diffatd.cli import main; main()"
    subprocess.run([sys.executable, "-c", code, "report", "away/a.atd"], check=True)
    assert "<figure><img" not in (tmp_path / "away/a.html").read_text()
    cli("report", "away/a.atd", "--pictures", "elsewhere")
    assert (tmp_path / "away/a.html").read_text().count("<figure><img") == 9


@pytest.mark.parametrize("seed", range(6))
def test_the_first_pictures_are_one_of_each_kind(seed, tiles, tiny_encoder, rng):
    colours = np.array([[220, 20, 20], [20, 220, 20], *[[20, 20, 220]] * 13] * 2)
    for n, colour in enumerate(colours):
        pixels = colour + rng.integers(0, 3, (32, 32, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(tiles / f"{n:02}.png")
    search = Search(sites=Sites(pictures=tiles, encoder=tiny_encoder), budget=20, seed=seed)
    for _ in range(5):
        search.tell(search.ask(), outcome=0)
    assert {colours[told.cell.index].argmax() for told in search.measurements} == {0, 1, 2}


def test_a_table_places_the_pictures(tiles, tiny_encoder, cli, tmp_path):
    (table := tmp_path / "a.csv").write_text("id,x,y\n07,1,2\n03.png,3,4\n")
    words = ["--sites", table, "--pictures", tiles, "--encoder", tiny_encoder, "--budget", 1]
    cli("new", tmp_path / "a.atd", *words)
    sites = Search.open(tmp_path / "a.atd").sites
    assert (sites.pictures.files, sites[1].position) == (["07.png", "03.png"], (3, 4))
    table.write_text("id,x,y\n07,1,2\n99,3,4\n")
    assert "99 name no single one" in cli("new", tmp_path / "b.atd", *words, fails=True)


@pytest.mark.skipif(
    not os.environ.get("DIFFATD_ENCODER"), reason="set DIFFATD_ENCODER=1 to fetch it"
)
def test_the_pretrained_encoder_tells_shapes_apart_whatever_their_colour(tiles, rng):
    for n in range(13):
        picture = Image.new("RGB", (96, 96), tuple(rng.integers(0, 90, 3)))
        (x, y), pen = rng.integers(5, 35, 2), ImageDraw.Draw(picture)
        shape = pen.ellipse if n % 4 == 0 else pen.rectangle
        shape([x, y, x + 50, y + 50], tuple(rng.integers(150, 255, 3)))
        picture.save(tiles / f"{n:02}.png")
    sites = Sites(pictures=[tiles / f"{n:02}.png" for n in range(12)])
    assert set(np.argsort(sites.like(tiles / "12.png"))[-3:]) == {0, 4, 8}
