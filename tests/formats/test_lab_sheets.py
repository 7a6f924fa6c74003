"""Sheets of results as laboratories and field teams fill them in."""

import datetime
import gzip
import tempfile
from pathlib import Path

import openpyxl
import pytest

from diffatd import DiffATDError, Search, Sites
from diffatd.formats.sheets.reading import read_sheet

IDS = [
    "a",
    "b",
    "c",
    "007",
    "1.10",
    "SEPT9",
    "MARCH5",
    "OCT4",
    "Oct04",
    "2310009E13",
    "1234567890123456",
]
SITES = Sites(coordinates=range(len(IDS)), ids=IDS)
pytestmark = pytest.mark.usefixtures("here")


def told(text=None, name="a.csv", outcomes="value"):
    if text is not None:
        Path(name).write_text(text, "utf-8")
    rows = read_sheet(name, SITES, outcomes=outcomes).rows.values()
    return [(row["cell"].id, row["outcome"]) for row in rows]


def book(*rows):
    made = openpyxl.Workbook()
    for row in (["id", "outcome"], *rows):
        made.active.append(row)
    return made


@pytest.mark.parametrize(
    ("style", "value", "share"),
    [
        ('0.0"%"', 81.5, 0.815),
        (r"0\%", 12, 0.12),
        ('0" %"', 2, 0.02),
        ("0.0%", 0.815, 0.815),
        ("0.0_%", 0.5, 0.5),
    ],
)
def test_a_per_cent_sign_that_is_only_printed_does_not_scale(style, value, share):
    made = book(["a", value])
    made.active["B2"].number_format = style
    made.save("a.xlsx")
    assert told(name="a.xlsx", outcomes="share") == [("a", share)]
    assert told(name="a.xlsx") == [("a", 81.5 if style == "0.0%" else value)]


def test_a_filter_may_hide_only_rows_with_no_result():
    made = book(["a", 1], ["b", None], ["c", 3])
    made.active.row_dimensions[3].hidden = True
    made.save("a.xlsx")
    assert told(name="a.xlsx") == [("a", 1), ("c", 3)]
    made.active.row_dimensions[4].hidden = True
    made.save("a.xlsx")
    with pytest.raises(DiffATDError, match=r"filter.* hides 1 of the 3 rows, such as row 4"):
        told(name="a.xlsx")


@pytest.mark.parametrize("mark", [">", "<=", "'>'", "≥"])
def test_a_bound_in_a_column_of_its_own_is_no_exact_result(mark):
    bound = "<10.0" if "<" in mark else ">10.0"
    assert told(f"id,relation,outcome\na,=,1\nb,{mark},10\n") == [("a", 1), ("b", bound)]
    with pytest.raises(DiffATDError, match="row 3: The column mark holds the qualifier"):
        told(f"id,mark,outcome\na,=,1\nb,{mark},10\n")


@pytest.mark.parametrize(
    "top",
    [
        "id,outcome\n,N/mm",
        "id,outcome\n[-],[1/s]",
        "id,outcome\nunits,1/s",
        "id,outcome\nRESULT_TYPE,FLOAT\nRESULT_ATTR_CONC_MICROMOL,10",
        "id,Peel test\n,outcome",
    ],
)
def test_what_describes_the_columns_is_no_result(top):
    assert told(f"{top}\na,14.2\n") == [("a", 14.2)]


def test_a_row_of_units_may_say_per_cent_and_a_first_result_is_never_taken_for_one():
    assert told("id,outcome\n,%\na,0.5\n", outcomes="share") == [("a", 0.005)]
    for row in ("a,lots", "z9,lots", ",>5", ",5"):
        with pytest.raises(DiffATDError, match="row 2"):
            told(f"id,outcome\n{row}\nb,1\n")


def test_a_gzipped_sheet(here):
    (here / "a.tsv.gz").write_bytes(gzip.compress(b"id\toutcome\na\t0.35\n"))
    assert told(name="a.tsv.gz") == [("a", 0.35)]


def test_other_rows_show_the_decimal_mark():
    assert told("id;outcome\na;-7,545\nb;-6,2\n") == [("a", -7.545), ("b", -6.2)]
    assert told("id;outcome;cost\na;-7,545;2,5\n") == [("a", -7.545)]
    for others in ("b;6", "b;6.2", "b;6,2\nc;6.2"):
        with pytest.raises(DiffATDError, match="could mean"):
            told(f"id;outcome\na;-7,545\n{others}\n")


@pytest.mark.parametrize(
    ("changed", "id"),
    [
        ("7", "007"),
        ("7.0", "007"),
        ("1,1", "1.10"),
        ("9-Sep", "SEPT9"),
        ("Mar-05", "MARCH5"),
        ("09/09/2024", "SEPT9"),
        ("2.310009E+19", "2310009E13"),
        ("2.31E+19", "2310009E13"),
        ("1.23457E+15", "1234567890123456"),
        ("1234567890123450", "1234567890123456"),
    ],
)
def test_an_id_that_a_spreadsheet_changed_is_read_back(changed, id):
    assert told(f"id;outcome\n{changed};1\n") == [(id, 1)]
    assert f"{changed} as {id}" in read_sheet("a.csv", SITES).remarks[0]


def test_a_changed_id_must_fit_only_one_site():
    book([datetime.datetime(2024, 3, 5), 2]).save("a.xlsx")
    assert told(name="a.xlsx") == [("MARCH5", 2)]
    for rows, cause in [
        ("4-Oct,1", "OCT4 or Oct04"),
        ("8,1", "no site"),
        ("7,1\n007,2", "also in"),
    ]:
        with pytest.raises(DiffATDError, match=cause):
            told(f"id,outcome\n{rows}\n")


@pytest.mark.parametrize(
    "text",
    [
        "id,visit1,visit2,visit3\na,0,1,\nb,0,,0\nc,,,",
        "site,y.1,y.2,y.3,wind.1,wind.2\na,0,1,NA,3,4\nb,0,NA,0,1,2",
        "2nd survey;1st survey;3rd survey;id\nY;N;-;a\n.;no;absent;b",
        "id,2024-05-01,2024-05-08,2024-06-01\na,0,1,\nb,0,,0",
        "id,1,2,3\na,0,1,\nb,0,,0",
    ],
)
def test_a_column_for_each_visit(text, here):
    (here / "a.csv").write_text(text)
    search = Search(sites=SITES, budget=9, detection=0.6)
    assert (search.tell_sheet("a.csv"), search.tell_sheet("a.csv")) == (4, 0)
    visits = [(m.cell.id, m.outcome) for m in search.measurements]
    assert visits == [("a", 0), ("a", 1), ("b", 0), ("b", 0)]


def test_a_workbook_keeps_any_text_and_needs_no_room_on_disk_but_its_own(monkeypatch):
    texts = ["#N/A", "a\x1bb", "=1+1", "-5", "'=q", " x ", "a\r\nb", "_x0041_", "007"]
    sites = Sites(coordinates=range(len(texts)), ids=texts)
    search, copy = (Search(sites=sites, budget=len(texts)) for _ in range(2))
    for text in texts:
        search.tell(text, outcome=1, note=text)
    monkeypatch.setattr(tempfile, "tempdir", "no such folder")
    search.export("a.xlsx")
    cells = openpyxl.load_workbook("a.xlsx").active["B"][1:]
    assert {cell.data_type for cell in cells} == {"s"}
    assert [cell.value for cell in cells[2:4]] == ["=1+1", "-5"]
    copy.tell_sheet("a.xlsx")
    assert copy.measurements == search.measurements
