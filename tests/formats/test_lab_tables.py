"""Tables of sites as laboratories and their programs save them."""

import bz2
import gzip
import json
import lzma
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from diffatd import DiffATDError, Search, Sites
from diffatd.formats.tables import reading
from diffatd.formats.tables.reading import read_columns
from diffatd.formats.tables.roles import Choice, sites_from

pytestmark = pytest.mark.usefixtures("here")


def sites(text=None, name="a.csv", **choice):
    if text is not None:
        Path(name).write_text(text, "utf-8")
    return sites_from(read_columns(name, choice.get("id")), Choice(**choice))


def book(rows, *merged):
    made = openpyxl.Workbook()
    for row in rows:
        made.active.append(row)
    for cells in merged:
        made.active.merge_cells(cells)
    made.save("a.xlsx")
    return made


@pytest.mark.parametrize(
    ("cells", "labels"),
    [("Na K Na NA K n/a", "Na K Na  K "), ("EU NA AF NA EU AF", "EU NA AF NA EU AF")],
)
def test_what_only_looks_like_a_gap_is_a_category(cells, labels):
    listed = sites("id,kind\n" + "".join(f"s{n},{c}\n" for n, c in enumerate(cells.split())))[0]
    assert " ".join(listed.given_features["kind"]) == labels


def test_codes_are_ids_or_categories_and_never_amounts():
    listed, roles = sites(
        "ph,zip,barcode,lot_id\n6,01234,0731,5\n7,01234,1058,5\n8,90210,0009,7\n6,90210,4000,7\n"
    )
    assert listed.ids == ["0731", "1058", "0009", "4000"]
    assert (roles.numbers, roles.categories) == (["ph"], ["zip", "lot_id"])


@pytest.mark.parametrize(
    ("names", "ids"), [("a b c", ["a", "b", "c"]), ("4 7 9", ["4", "7", "9"]), ("1 2 3", None)]
)
def test_row_names_with_no_heading_are_ids(names, ids):
    listed, roles = sites(",ph\n" + "".join(f"{name},7\n" for name in names.split()))
    assert (listed.ids, roles.numbers) == (ids, ["ph"])


@pytest.mark.parametrize(
    ("level", "column", "ids"),
    [
        ("__index_level_0__", ["a", "b"], ["a", "b"]),
        ("__index_level_0__", [0, 1], None),
        ("run", [12, 17], ["12", "17"]),
        ({"kind": "range", "name": "run", "start": 5, "stop": 7, "step": 1}, None, ["5", "6"]),
        ({"kind": "range", "name": None, "start": 0, "stop": 2, "step": 1}, None, None),
    ],
)
def test_the_index_of_a_data_frame_gives_the_ids(level, column, ids):
    table = pa.table({"ph": [6.5, 7]} | ({level: column} if column else {}))
    about = {"pandas": json.dumps({"index_columns": [level]})}
    pq.write_table(table.replace_schema_metadata(about), "a.parquet")
    listed, roles = sites(name="a.parquet")
    assert (listed.ids, roles.numbers) == (ids, ["ph"])


def test_times_of_any_type_may_have_nanoseconds():
    kinds = {"at": pa.timestamp("ns", "UTC"), "clock": pa.time64("ns"), "took": pa.duration("ns")}
    columns = {name: pa.array([1, 2_000_000_001], kind) for name, kind in kinds.items()}
    columns["each"] = pa.array([[1], [2]], pa.list_(pa.timestamp("ns")))
    pq.write_table(pa.table(columns), "a.parquet")
    table = read_columns("a.parquet")
    assert table["at"][1] == "1970-01-01 00:00:02.000000001"
    assert table["clock"][0] == "00:00:00.000000001"
    assert table.numbers("took").tolist() == [1e-9, 2.000000001]


def test_a_folder_of_parquet_parts_is_read_in_their_order(here):
    for n in range(12):
        (folder := here / "out" / f"lot=0{n // 6}").mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"id": [f"L{n}"], "ph": [n + 0.5 if n else 0]}), folder / f"{n}_0")
        (folder / f".{n}_0.crc").write_text("x")
    pq.write_table(pa.table({"id": ["stale"]}), here / "out" / "_metadata")
    table = read_columns("out")
    assert table["id"] == [f"L{n}" for n in range(12)]
    assert table["lot"] == ["00"] * 6 + ["01"] * 6
    (here / "empty").mkdir()
    with pytest.raises(DiffATDError, match="folder with no Parquet"):
        read_columns("empty")


def zipped(data):
    with zipfile.ZipFile("z.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("tables/a.csv", data)
    return Path("z.zip").read_bytes()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_a_compressed_table(pack, here, monkeypatch):
    (here / "a").write_bytes(data := pack(b"id;ph\n" + b"a;6,5\n" * 200))
    assert read_columns("a").numbers("ph").tolist() == [6.5] * 200
    monkeypatch.setattr(reading, "MAX_BYTES", 1000)
    with pytest.raises(DiffATDError, match="unpacks to over the limit"):
        read_columns("a")
    (here / "a").write_bytes(data[:14])
    with pytest.raises(DiffATDError, match=r"Cannot (unpack|read)"):
        read_columns("a")


def test_a_merged_cell_holds_for_all_its_rows():
    rows = [
        ["Traps"],
        ["id", "x", "habitat"],
        ["a", 5, "fen"],
        ["b"],
        ["c"],
        ["d", 7, "dune"],
        ["e", 8],
    ]
    book(rows, "A1:C1", "B3:B5", "C3:C5", "C6:C9")
    assert dict(read_columns("a.xlsx")) == {
        "id": [*"abcde"],
        "x": [*"55578"],
        "habitat": ["fen"] * 3 + ["dune"] * 2,
    }


@pytest.mark.parametrize(
    "header",
    [
        ",Top,,Sub,\nplot,pH,clay,pH,clay",
        "plot,Top,,Sub,\n,pH,clay,pH,clay",
        "Soils\nplot,Top,Top,Sub,Sub\n,pH,clay,pH,clay",
        "plot,Top,,Sub,\nplot,pH,clay,pH,clay",
    ],
)
@pytest.mark.parametrize("id", [None, "plot"])
def test_a_header_of_two_rows_names_each_column_from_both(header, id):
    listed, roles = sites(f"{header}\na,1,2,3,4\nb,5,6,7,8\n", id=id)
    assert (listed.ids, roles.numbers) == (["a", "b"], ["Top pH", "Top clay", "Sub pH", "Sub clay"])


def test_a_header_with_merged_cells():
    rows = [["plot", 2023, None, 2024, None, "slope"], [None, "pH", "N", "pH", "N"]]
    book([*rows, ["a", 1, 2, 3, 4, 5], ["b", 2, 3, 4, 5, 6]], "A1:A2", "B1:C1", "D1:E1", "F1:F2")
    assert list(read_columns("a.xlsx")) == [
        "plot",
        "2023 pH",
        "2023 N",
        "2024 pH",
        "2024 N",
        "slope",
    ]


def test_hidden_rows_are_never_guessed_at():
    made = book([["id", "ph"], ["a", 1], ["b", 2], ["c", 3]])
    made.active.row_dimensions[3].hidden = True
    made.save("a.xlsx")
    with pytest.raises(DiffATDError, match=r"filter.* hides 1 of the 3 rows"):
        read_columns("a.xlsx")


def test_pubchems_own_rows_and_numbers_are_no_sites_or_features():
    listed, roles = sites(
        "PUBCHEM_RESULT_TAG,PUBCHEM_SID,PUBCHEM_CID,Potency\nRESULT_TYPE,,,FLOAT\n"
        "RESULT_DESCR,,,Mean\nRESULT_UNIT,,,MICROMOLAR\nRESULT_ATTR_CONC_MICROMOL,,,10\n"
        "1,501,91,4.5\n2,502,95,6\n3,509,99,7\n"
    )
    assert (listed.ids, roles.numbers) == (["501", "502", "509"], ["Potency"])


@pytest.mark.parametrize("name", ["a.pos", "a.json", "a.txt"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_list_of_stage_positions(name, version):
    def first(n):
        focus = {"DEVICE": "Z", "AXES": 1, "X": 48, "Y": 0, "Z": 0}
        stage = {"DEVICE": "XY", "AXES": 2, "X": -1.125 * n, "Y": 7, "Z": 0}
        return {"LABEL": f"Pos{n}", "DEFAULT_XY_STAGE": "", "DEVICES": [focus, stage]}

    def second(n):
        at = {"Z": [48], "Mirror": [0, 0], "XY": [-1.125 * n, 7]}
        devices = [{"Device": {"scalar": d}, "Position_um": {"array": at[d]}} for d in at]
        about = {"Label": {"scalar": f"Pos{n}"}, "DefaultXYStage": {"scalar": "XY"}}
        return about | {"DevicePositions": {"array": devices}}

    saved = {"ID": "Micro-Manager XY-position list", "POSITIONS": [first(0), first(1)]}
    if version == 2:
        positions = {"StagePositions": {"array": [second(0), second(1)]}}
        saved = {"format": "Micro-Manager Property Map", "map": positions}
    listed = sites(json.dumps(saved), name)[0]
    assert [(site.id, site.position) for site in listed] == [
        ("Pos0", (0, 7)),
        ("Pos1", (-1.125, 7)),
    ]
    with pytest.raises(DiffATDError, match="as Micro-Manager's positions"):
        sites(json.dumps(saved)[:-9], name)


def test_results_so_far_are_no_feature_and_can_be_recorded(here, cli, caplog):
    (here / "a.csv").write_text("run,heat,gloss\na,1,\nb,2,62.5\nc,3,\nd,4,18\ne,5,\n")
    new = ["--sites", "a.csv", "--outcomes", "value", "--budget"]
    assert "Not features: gloss" in cli("new", "a.atd", *new, 4)
    assert "gloss is filled in 2 rows of 5" in caplog.text
    assert "--results 'gloss'" in caplog.text
    cli("new", "b.atd", "--results", "gloss", *new, 1)
    assert not Search.open("b.atd").done  # Results from before spend no budget.
    told = Search.open("b.atd").measurements
    assert [(m.cell.id, m.outcome) for m in told] == [("b", 62.5), ("d", 18)]


def test_the_parts_of_mixtures_stay_features():
    roles = sites("id,Fe,Co,Ni,Cu\na,1,2,,\nb,,1,2,\nc,,,1,2\nd,2,,,1\n")[1]
    assert roles.numbers == ["Fe", "Co", "Ni", "Cu"]


def test_an_id_that_became_a_date_is_refused():
    book([["id", "ph"], ["ACTB", 1], [np.datetime64("2024-09-09T00").item(), 2], ["TP53", 3]])
    with pytest.raises(DiffATDError, match="row 3: its id is the date 2024-09-09"):
        sites(name="a.xlsx")


def test_a_limit_is_named():
    header = ",".join(f"gene{n}" for n in range(8200))
    with pytest.raises(DiffATDError, match="8,200 columns, and the limit is 8,192"):
        sites(f"{header}\n{'1,' * 8199}1\n")
    assert len(sites(features=["gene1?"])[1].numbers) == 10
    for column in ("ph", "x"):
        with pytest.raises(DiffATDError, match=r"row 3: .* beyond the limit of ±1e\+100"):
            sites(f"id,{column}\na,1\nb,2e100\n")
    with pytest.raises(DiffATDError, match="1,000 characters"):
        Sites(features=[[1]], ids=["a" * 1001])
