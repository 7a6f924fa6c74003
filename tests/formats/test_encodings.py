import gzip

import numpy as np
import pytest
import shapely

import diffatd
from diffatd import DiffATDError, Search, Sites
from diffatd.formats.tables.reading import read_columns

WESTERN = ["Étang", "Größe €5", "São João", "µg/L", "20°C", "informações", "Þórður", "£££", "m³/h"]
OTHERS = {
    "gbk": "南塘",
    "big5": "東坡一號",
    "cp932": "東の池",
    "cp949": "연못",
    "cp1251": "Луг",
    "cp1253": "Ρέμα",
    "cp1255": "צפון",
    "cp874": "ทุ่งนา",
}
pytestmark = pytest.mark.usefixtures("here")


def table(here, name, encoding, heading="depth"):
    rows = "".join(f"p{n},{n}\n" for n in range(300))
    (here / "a.csv").write_bytes(f"id,{heading}\n{rows}{name},1\n".encode(encoding))
    return "a.csv"


@pytest.mark.parametrize("name", WESTERN)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp1252"])
def test_the_usual_encodings_need_no_option(name, encoding, here, caplog):
    assert read_columns(table(here, name, encoding))["id"][-1] == name
    assert ("Windows-1252" in caplog.text) == (encoding == "cp1252")


@pytest.mark.parametrize(("encoding", "name"), OTHERS.items())
def test_another_is_named_as_the_cause_and_can_be_stated(encoding, name, here, cli):
    new = [
        "new",
        "a.atd",
        "--budget",
        301,
        "--sites",
        table(here, name, encoding),
        "--outcomes=value",
    ]
    assert "--encoding" in cli(*new, fails=True)
    cli(*new, "--encoding", encoding)
    sheet = table(here, name, encoding, "outcome")
    assert "--encoding" in cli("tell", "a.atd", sheet, fails=True)
    cli("tell", "a.atd", sheet, "--encoding", encoding)
    assert Search.open("a.atd").measurements[-1].cell.id == name


def test_no_character_is_ever_replaced(here):
    search = Search(sites=Sites(features=[[1]], ids=["é"]), budget=1)
    (here / "a.csv").write_bytes(b"id,outcome\n\xe9,1\n")
    for encoding, cause in [("utf-8", "another encoding"), ("base64", "no encoding")]:
        with pytest.raises(DiffATDError, match=cause):
            search.tell_sheet("a.csv", encoding=encoding)
    (here / "a.csv").write_text("id,outcome\né,1\n", "utf-8-sig")
    assert search.tell_sheet("a.csv", encoding="utf-8") == 1


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1252", "Aëdes"), ("utf-8", "Aëdes"), ("gbk", "熊蜂")]
)
def test_a_download_whose_first_accent_comes_late(encoding, name, here):
    text = "species,lon,lat\n" + "Bombus,1,2\n" * 30_000 + f"{name},3,4\n"
    (here / "a.csv.gz").write_bytes(gzip.compress(text.encode(encoding)))
    stated = "gbk" if encoding == "gbk" else None
    assert diffatd.read_occurrences("a.csv.gz", species=name, encoding=stated).lon.tolist() == [3]


def test_a_shapefile_that_does_not_state_its_encoding(vector, here):
    fields = {"name": np.array(["东坡一号"], object)}
    vector("a.shp", [shapely.Point(1, 2)], fields=fields, encoding="gbk")
    (here / "a.cpg").unlink(missing_ok=True)
    with pytest.raises(DiffATDError, match="another encoding"):
        read_columns("a.shp")
    assert read_columns("a.shp", encoding="gbk")["name"] == ["东坡一号"]
