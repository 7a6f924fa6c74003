import csv
import io
import random

import openpyxl
import pytest

import diffatd
from diffatd import DiffATDError, Grid, Search
from diffatd.formats.sheets.reading import read_sheet
from diffatd.formats.tables.numerals import number_in

GRID = Grid((9, 9))
NOTES = ["", "près de l'étang; 2 m", 'said "yes", twice', "two\nlines", "Größe €5"]


def told(path, grid=GRID, **options):
    rows = read_sheet(path, grid, **options).rows.values()
    return [(*row["cell"], row["outcome"], row.get("note", "")) for row in rows]


@pytest.mark.parametrize("seed", range(120))
def test_any_way_of_saving_reads_the_same(seed, tmp_path):
    pick = random.Random(seed)
    truth = [(n, pick.randrange(9), pick.randrange(9) / 8, pick.choice(NOTES)) for n in range(5)]
    percent, mark, workbook = pick.random() < 0.3, pick.choice(".,"), seed % 6 == 0

    def outcome(value):
        if workbook and not percent:
            return value
        return (f"{100 * value:g} %" if percent else f"{value:.3f}").replace(".", mark)

    case = pick.choice([str.upper, str.title, " {} ".format])
    table = [list(map(case, ["row", "col", "outcome", "note", "weather"]))]
    table += [[row, col, outcome(value), note, "dry"] for row, col, value, note in truth]
    table.insert(pick.randint(1, 6), [8, 8, pick.choice(["", "NA"]), "", ""])
    order = pick.sample(range(5), 5)
    table = [[row[n] for n in order] for row in table]
    table.insert(pick.randint(1, 6), pick.choice([[], [""] * 5]))
    table = [["Survey of 3 May, north; by row"], []][: pick.randint(0, 2)] + table

    path = tmp_path / "sheet"
    if workbook:
        book = openpyxl.Workbook()
        book.active.append(["How to fill this in"])
        page = book.create_sheet("Monday")
        for row in table:
            page.append(row)
        book.save(path)
    else:
        text = io.StringIO()
        ending = pick.choice(["\n", "\r\n"])
        csv.writer(text, delimiter=pick.choice(",;\t"), lineterminator=ending).writerows(table)
        encoding = pick.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
        path.write_bytes(text.getvalue().encode(encoding))
    assert told(path) == truth
    assert read_sheet(path, GRID).unvisited == 1


@pytest.mark.parametrize(
    ("text", "value"),
    [("1 234,5", 1234.5), ("1,234.5", 1234.5), ("1.234.567", 1234567), ("5e-2", 0.05), (",5", 0.5)],
)
def test_numbers(text, value):
    assert number_in(text) == value


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("0,0,1\n1,1,lots", "row 3: outcome is 'lots'"),
        ("0,0,1\n\n9,1,0", r"row 4: Cell \(9, 1\) is not on the grid"),
        ("0,0,none", "not a number"),
        ("0,0,1\n0,0,2", "row 3: It is in cell .* row 2"),
        ("0,0,0,5", "row 2, has more columns"),
        (",,1", "row 2: It has an outcome but no place"),
        ("0.5,0,1", "whole numbers"),
        ('0,0,"1,234"', "could mean 1234 or 1.2340"),
        ("0,0,5%", "takes counts"),
        ('0,0,"1\n1,1,1', "line 2.*quotation mark"),
        ("0,0,1.2.3", "not a number"),
    ],
)
def test_an_error_names_its_row(body, cause, tmp_path):
    (tmp_path / "a.csv").write_text(f"row,col,outcome\n{body}\n")
    with pytest.raises(DiffATDError, match=f"a.csv, .*{cause}|a.csv, {cause}"):
        read_sheet(tmp_path / "a.csv", GRID, outcomes="count")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no header"),
        (b"0,0,1\n", "no header"),
        (b"row,col,outcome,Outcome\n", "two columns named outcome"),
        (b"PK\3\4junk", "as a workbook"),
    ],
)
def test_a_file_that_is_no_sheet_is_refused(data, cause, tmp_path):
    (tmp_path / "a.csv").write_bytes(data)
    with pytest.raises(DiffATDError, match=cause):
        read_sheet(tmp_path / "a.csv", GRID)


def test_percent_in_the_heading_or_the_format_is_divided_once(tmp_path):
    book = openpyxl.Workbook()
    for row in (["row", "col", "Outcome (%)"], [0, 0, 1], [0, 1, 0.07]):
        book.active.append(row)
    book.active["C3"].number_format = "0%"
    book.save(tmp_path / "a.xlsx")
    assert [row[2] for row in told(tmp_path / "a.xlsx")] == [0.01, 0.07]
    book.active["C2"] = "=1+1"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DiffATDError, match=r"row 2.*never calculated"):
        told(tmp_path / "a.xlsx")


def test_cells_by_longitude_and_latitude(tmp_path):
    grid = diffatd.area_grid((-1.3, 51.7, -1.2, 51.8), "1km")
    lon, lat = grid.lonlat((2, 5))
    (tmp_path / "a.csv").write_text(
        f"Latitude;Longitude;outcome\n{lat:.3f};{lon:.3f};yes".replace(".", ",")
    )
    assert told(tmp_path / "a.csv", grid) == [(2, 5, 1, "")]


def test_an_export_reads_back_and_holds_no_formula(tmp_path):
    notes = [*NOTES, "=1+1", "-2 m", "@home", "'=quoted", "'tis"]
    search = Search(shape=(10, 9), budget=10, outcomes="count")
    for row, note in enumerate(notes):
        search.tell((row, 0), outcome=1.125 * row, cost=2.345, note=note, team="+A")
    search.export(tmp_path / "a.csv")
    fields = list(csv.reader(io.StringIO((tmp_path / "a.csv").read_text("utf-8-sig"))))
    assert not any(field.startswith(tuple("=+-@")) for row in fields for field in row)
    copy = Search(shape=(10, 9), budget=10, outcomes="count")
    copy.tell_many(read_sheet(tmp_path / "a.csv", copy.grid, outcomes="count").rows)
    assert copy.measurements == search.measurements


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("row,col,outcome,cost,note\n9,7,0,5,,\n", "more columns"),
        ('row\tcol\toutcome\tnote\n1\t1\t0\t"\n2\t2\t1\t"\n', "looks like the next row"),
        ("row,col,lon,lat,outcome\n1,1,-1.215,51.705,1\n", "far from cell"),
    ],
)
def test_slips_that_would_read_as_other_values_are_refused(text, cause, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(DiffATDError, match=cause):
        read_sheet(tmp_path / "a.csv", diffatd.area_grid((-1.3, 51.7, -1.2, 51.8), "500m"))


def test_a_sheet_may_be_told_again_after_an_amendment_and_is_never_overwritten(tmp_path):
    path, search = tmp_path / "a.csv", Search(grid=GRID, budget=3)
    path.write_text("row,col,outcome,note\n1,1,0.9,€x\n", "utf-8")
    search.tell_many(read_sheet(path, GRID).rows)
    search.amend((1, 1), outcome=0.1)
    assert search.tell_many(read_sheet(path, GRID).rows) == 0
    assert (search.found, search.measurements[0].note) == (0.1, "€x")
    with pytest.raises(DiffATDError, match="already exists"):
        search.export(path)


@pytest.mark.parametrize("seed", range(40))
def test_an_export_reads_back_whatever_its_text(seed, tmp_path):
    pick = random.Random(seed)
    letters = [*" \n\r\t'\",;|=-a1é€\0\x1b\u00a0\u2028", ",,,", "\n1,1,1,"][: pick.choice([12, 99])]

    def text():
        return "".join(pick.choices(letters, k=pick.randint(1, 6)))

    search, copy = (Search(grid=GRID, budget=9, outcomes="count") for _ in range(2))
    for row in range(9):
        outcome = pick.choice([0, 1.234, 1200, 1e15, 1e-300])
        search.tell((row, 0), outcome=outcome, note=text(), team=text())
    search.export(tmp_path / "a.csv")
    assert (search.tell_sheet(tmp_path / "a.csv"), copy.tell_sheet(tmp_path / "a.csv")) == (0, 9)
    assert copy.measurements == search.measurements


def test_an_export_with_two_visits_to_a_cell_reads_back(tmp_path):
    search = Search(grid=GRID, budget=9)
    search.tell((1, 1), outcome=0)
    search.tell((1, 1), outcome=1, repeat=True)
    search.export(tmp_path / "a.csv")
    assert search.tell_sheet(tmp_path / "a.csv") == 0


@pytest.mark.parametrize("count", ["'1,250", "+1,250", "1.250", " 1,250", "\uff11,250"])
def test_thousands_are_ambiguous_however_they_are_typed(count, tmp_path):
    (tmp_path / "a.csv").write_text(f"row;col;outcome\n1;1;{count}\n", "utf-8")
    with pytest.raises(DiffATDError, match=r"could mean 1250 or 1\.2500"):
        read_sheet(tmp_path / "a.csv", GRID, outcomes="count")


def test_a_count_with_three_decimals_gets_a_remark(new, cli, here, caplog):
    search = new("--outcomes", "count")
    (here / "a.csv").write_text("row,col,outcome\n1,1,1.200\n")
    assert "row 2: outcome 1.200 was read as 1.2, not as 1200" in cli("tell", "0.atd", "a.csv")
    search.tell_sheet("a.csv")
    assert "was read as 1.2" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        'lat,lon,outcome\n"51°45\'36.0""N","1°15\'36.0""W",3',
        "lat,lon,outcome\nN 51° 45.6\u2032,W 001° 15.6\u2032,3",
        "lat;lon;outcome\n51,76 N;1,26w;3",
        "lat,lon,outcome\n51:45:36,-1:15:36,3",
        "lat,lon,outcome\n51.76°,-1.26°,3",
        "location-Latitude,location-Longitude,location-Accuracy,visit-outcome\n51.76,-1.26,4,3",
        "place;_place_latitude;_place_longitude;visit/outcome\n51.76 -1.26 60 4;51.76;-1.26;3",
        "ObjectID,outcome,x,y\n1,3,-1.26,51.76",
        "xcoord,ycoord,outcome\n-1.26,51.76,3",
        'WKT,outcome\n"POINT Z (-1.26 51.76 60)",3',
        "row,col,base_lat,base_lon,outcome\n7,6,50,0,3",
    ],
)
def test_positions_as_receivers_and_apps_write_them(text, park, tmp_path):
    (tmp_path / "a.csv").write_text(text, "utf-8")
    assert told(tmp_path / "a.csv", park, outcomes="count") == [(7, 6, 3, "")]


@pytest.mark.parametrize("lon", ["-1°15'W", "1°75'W", "1.26N", "1.5 30", "W", "1 2 3 4"])
def test_what_is_no_longitude_is_refused(lon, park, tmp_path):
    (tmp_path / "a.csv").write_text(f"lat,lon,outcome\n51.76,{lon},1", "utf-8")
    with pytest.raises(DiffATDError, match=r"row 2: lon is .* not a number of degrees"):
        told(tmp_path / "a.csv", park)


@pytest.mark.parametrize("place", ["-12.346.651;517.402.844", "-12346651;51,7402844"])
def test_coordinates_that_lost_their_point_still_check_the_cell(place, park, tmp_path):
    (tmp_path / "a.csv").write_text(f"row;col;lon;lat;outcome\n11;9;{place};1")
    assert told(tmp_path / "a.csv", park) == [(11, 9, 1, "")]
    (tmp_path / "a.csv").write_text(f"row;col;lon;lat;outcome\n2;2;{place};1")
    with pytest.raises(DiffATDError, match="far from cell"):
        told(tmp_path / "a.csv", park)


@pytest.mark.parametrize(("name", "kind"), [("a.gpx", "GPX file"), ("0.atd", "search file")])
def test_a_file_in_the_wrong_place_is_named_as_what_it_is(name, kind, new, cli):
    search = new()
    search.ask()
    search.export("a.gpx", what="pending")
    assert kind in cli("tell", "0.atd", name, fails=True)
    assert kind in cli("occurrences", name, "--scenes", 1, "--out", "a.npy", fails=True)
    for option in [
        "--scene",
        "--area",
        "--cost",
        *["--hint", "--exclude", "--prior"] * (name == "0.atd"),
    ]:
        assert kind in new(option, name, fails=True), option


def test_columns_that_are_not_recorded_are_named(tmp_path):
    (tmp_path / "a.csv").write_text("order,row,col,outcome,effort,Date,sky\n1,1,1,0,2,3 May,\n")
    (said,) = read_sheet(tmp_path / "a.csv", GRID).remarks
    assert "the column(s) effort, Date are not recorded" in said
