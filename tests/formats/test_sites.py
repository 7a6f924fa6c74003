import csv
import io
import json
import random
import re

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from diffatd import DiffATDError
from diffatd.formats.tables.reading import read_columns
from diffatd.formats.tables.roles import Choice, sites_from

IDS, DEPTHS = ["007", "1.10", "Étang, 2", "NA"], [1.25, np.nan, -3, 1200.5]
POINTS = [shapely.Point(-1.25 + n / 100, 51.75) for n in range(4)]


def check(columns):
    assert columns["pond"] == IDS
    np.testing.assert_array_equal(columns.numbers("depth"), DEPTHS)
    assert columns.numbers("pond") is None


@pytest.mark.parametrize("seed", range(60))
def test_any_way_of_saving_reads_the_same(seed, tmp_path):
    pick = random.Random(seed)
    mark, workbook = pick.choice(".,"), seed % 6 == 0
    depths = [d if workbook else f"{d:.3f}".replace(".", mark) for d in DEPTHS]
    depths[1] = pick.choice(["", "NA", "#DIV/0!"])
    table = [list(map(pick.choice([str.upper, " {} ".format]), ["pond", "depth", "use"]))]
    table += [[*row, "wet; reeds"] for row in zip(IDS, depths, strict=True)]
    titles = [["Ponds, north; 2024"], ["By", "Ann"], []][: pick.randint(0, 3)]
    table = [*titles, *table[:2], pick.choice([[], [""] * 3]), *table[2:]]
    path = tmp_path / "ponds"
    if workbook:
        book = openpyxl.Workbook()
        for row in table:
            book.active.append(row)
        book.save(path)
    else:
        text = io.StringIO()
        csv.writer(text, delimiter=pick.choice(",;\t")).writerows(table)
        path.write_bytes(text.getvalue().encode(pick.choice(["utf-8-sig", "utf-16", "cp1252"])))
    columns = read_columns(path, pick.choice([None, "pond"]))
    check(columns)
    assert (len(columns), columns.rows) == (3, 4)
    assert columns.row_name(1).endswith(f", row {len(titles) + 4}")


@pytest.mark.parametrize("name", ["a.gpkg", "a.geojson", "a.shp"])
def test_points_give_longitude_and_latitude(name, vector):
    points = [shapely.Point(500_000, 1000 * n) for n in range(4)]
    fields = {"pond": np.array(IDS, object), "depth": np.array(DEPTHS)}
    columns = read_columns(vector(name, points, "EPSG:32633", fields))
    check(columns)
    assert columns.numbers("lon") == pytest.approx([15] * 4)
    assert columns.numbers("lat")[1] == pytest.approx(1 / (110.574 * 0.9996), rel=1e-4)


def test_gpx_gives_only_the_fields_that_it_uses(tmp_path):
    marks = "".join(f'<wpt lat="51.7" lon="-1.{n}"><name>00{n}</name></wpt>' for n in (1, 2))
    track = '<trk><trkseg><trkpt lat="1" lon="1"/><trkpt lat="2" lon="1"/></trkseg></trk>'
    (tmp_path / "a.gpx").write_text(f'<gpx version="1.1">{marks}{track}</gpx>')
    assert dict(read_columns(tmp_path / "a.gpx")) == {
        "name": ["001", "002"],
        "lon": ["-1.1", "-1.2"],
        "lat": ["51.7", "51.7"],
    }


def test_parquet_keeps_large_ids_and_its_geometry(tmp_path):
    table = pa.table(
        {"pond": IDS, "depth": DEPTHS, "key": [2**60 + 1, None, 3, 4], "g": shapely.to_wkb(POINTS)}
    )
    geo = {"primary_column": "g", "columns": {"g": {"encoding": "WKB"}}}
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), tmp_path / "a.parquet")
    columns = read_columns(tmp_path / "a.parquet")
    check(columns)
    assert columns["key"][:2] == [str(2**60 + 1), ""]
    assert columns.numbers("lon") == pytest.approx([point.x for point in POINTS])


def test_a_workbook_gives_ids_as_shown_and_numbers_as_stored(tmp_path, caplog):
    book = openpyxl.Workbook()
    for row in (["id", "depth", "cover", "typed"], [7, 1.234, 0.07, "2,5"]):
        book.active.append(row)
    book.active["A2"].number_format, book.active["C2"].number_format = "000", "0%"
    book.active.append([8, "1.200", 0, "3,5"])
    book.create_sheet("More").append(["id"])
    book["More"].append(["x"])
    book.save(tmp_path / "a.xlsx")
    columns = read_columns(tmp_path / "a.xlsx")
    assert columns["id"] == ["007", "8"]
    assert [columns.numbers(name)[0] for name in columns] == [7, 1.234, 0.07, 2.5]
    assert columns.numbers("depth")[1] == 1200
    assert "several worksheets" in caplog.text
    assert read_columns(f"{tmp_path}/a.xlsx::More")["id"] == ["x"]


@pytest.mark.parametrize(
    ("text", "area", "said"),
    [
        ("id\tarea\na\t1.200\nb\t950\n", 1.2, ""),
        ("id;area\na;1.200\nb;950\n", 1.2, "row 2: area 1.200 is read as 1.2"),
        ("id;area;ph\na;1.200;6,5\n", 1200, "row 2: area 1.200 is read as 1200"),
        ("id;area;ph\na;1,200;6,5\n", 1.2, ""),
        ('id,area,ph\na,"1,200",6.5\n', 1200, "is read as 1200"),
        ("id,area,\na,4,x\nb,5,y\n", 4, "no name for column 3"),
        ("area\n1,5\n2,5\n", 1.5, ""),
        ('"","area"\n"1",4\n', 4, "no name for column 1"),
    ],
)
def test_the_rest_of_the_table_says_what_a_mark_means(text, area, said, tmp_path, caplog):
    (tmp_path / "a.csv").write_text(text)
    assert read_columns(tmp_path / "a.csv").numbers("area")[0] == area
    assert said in caplog.text if said else not caplog.text


def test_units_totals_and_footnotes_are_no_sites(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("id,area,ph\n,m2,\na,1,7\nSum,2,7\nc,3,\nTotal,6,\n\nBy Ann\n")
    assert read_columns(tmp_path / "a.csv")["id"] == ["a", "Sum", "c"]
    assert re.findall(r"row (\d), seems to be no site", caplog.text) == ["2", "6", "8"]


def test_a_first_row_of_guesses_is_no_row_of_units(tmp_path):
    (tmp_path / "a.csv").write_text("id,area,ph\na,about 2,<7\nb,3,6\nc,4,7\n")
    assert read_columns(tmp_path / "a.csv")["id"] == ["a", "b", "c"]


def test_ids_are_found_in_any_column_and_by_either_form_of_an_accent(tmp_path):
    rows = "depth,remark,area,pond\n1,quite dry,1,Süd\n2,wet,2?,b2\n3,mud,3,007\n"
    (tmp_path / "a.csv").write_text(rows, "utf-8")
    sites, roles = sites_from(read_columns(tmp_path / "a.csv"), Choice())
    assert roles.id == "pond"
    assert sites.at("Su\N{COMBINING DIAERESIS}d").index == 0


def feature(tmp_path, *cells):
    (tmp_path / "a.csv").write_text(
        "id\tdose\tx\n" + "".join(f"s{n}\t{cell}\t{n}\n" for n, cell in enumerate(cells)), "utf-8"
    )
    sites = sites_from(read_columns(tmp_path / "a.csv"), Choice())[0]
    return list((sites.given_features or {}).get("dose", ()))


@pytest.mark.parametrize(
    ("cell", "value", "said"),
    [
        ("about 0.5", 0.5, "0.5"),
        ("~2", 2, "2"),
        ("2?", 2, "2"),
        ("<0.1", 0.1, "0.1"),
        ("≥ 50", 50, "50"),
        ("inf", 7, "7"),
        ("-Inf", 1, "1"),
        ("<LOD", 1, "1"),
        ("n.d.", np.nan, "unknown"),
        ("2 g", np.nan, "unknown"),
    ],
)
def test_one_odd_cell_does_not_cost_a_feature(cell, value, said, tmp_path, caplog):
    np.testing.assert_array_equal(feature(tmp_path, 1, cell, 3.5, 7), [1, value, 3.5, 7])
    assert f"row 3: dose is {cell!r}, which is taken as {said};" in caplog.text


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["5 mg/L", "12,5 mg/L", "<1 mg/L", "40"], [5, 12.5, 1, 40]),
        (["5\xa0\xb5M", "7 \u03bcM", "9\u202f\xb5M"], [5, 7, 9]),
        (["20°C", "-5°C", "37 °C"], [20, -5, 37]),
        (["$5", "$1,200.50", "$7"], [5, 1200.5, 7]),
        (["98%", "87", "0", "<1%"], [0.98, 0.87, 0, 0.01]),
        (["98%", "0.87", "40%"], [0.98, 0.87, 0.4]),
        (["2D", "3D", "2D"], ["2D", "3D", "2D"]),
        (["<5", "5-10", ">10", "<5"], ["<5", "5-10", ">10", "<5"]),
        (["1", "2", "A", "B", "A", "1"], ["1", "2", "A", "B", "A", "1"]),
        (["Open", "open", "open.", "wood"], ["Open", "open", "open.", "wood"]),
    ],
)
def test_units_are_dropped_and_codes_stay_text(cells, values, tmp_path):
    assert feature(tmp_path, *cells) == values


def test_numbers_on_two_scales_are_never_mixed(tmp_path, caplog):
    with pytest.raises(DiffATDError, match=r"row 3: dose is 0\.5, among per cent signs"):
        feature(tmp_path, "2%", "0.5", "7%")
    assert feature(tmp_path, "5 mg", "2 g", "7 mg") == []
    assert "mixes mg and g" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "id;area\na;1,200\n", "row 2: area 1,200 could mean 1200 or 1.2000"),
        ("a.csv", "id,area,area\na,1,2\n", "two columns named area"),
        ("a.csv", "pond,area\na,1\n", "no column id; it has pond, area"),
        ("a.csv", "id,area\n", "no rows"),
        ("a.csv", "1,2\n3,4\n", "no header"),
        ("a.csv", "", "no header"),
        ("a.csv", "id,area\n" + "a,1\n" * 1_100_000, "1,048,576 rows"),
        ("a.parquet", "id,area\n", "as Parquet"),
    ],
    ids=range(8),
)
def test_what_is_unclear_is_refused(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(DiffATDError, match=cause):
        read_columns(tmp_path / name, "id").numbers("area")
