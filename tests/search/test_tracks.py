import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import shapely

import diffatd
from diffatd import DiffATDError, Exhausted, InputError, Motion, Search

NOON = datetime(2026, 5, 1, 12, tzinfo=UTC)
GRID = diffatd.area_grid((10, 50, 10.028, 50.018), "100m")


def even(**settings):
    where = {} if "grid" in settings else {"shape": (10, 10)}
    return Search(**{"budget": 9, "n_targets": 1, "detection": 0.5} | where | settings)


def detected(search):
    """In each cell, if all were equally likely at first."""
    why = search.explain()
    return 1 - why.expected * (1 - why.success) * why.expected.size


def lonlat(points):
    rows, cols = np.transpose(points)
    return np.column_stack(GRID.place.to_lonlat(row=rows, col=cols))


def gpx(path, *segments):
    """Each segment is a list of row, column and minutes after noon."""
    text = '<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1"><trk>'
    for fixes in segments:
        text += "<trkseg>"
        for (lon, lat), (*_, minutes) in zip(lonlat(np.array(fixes)[:, :2]), fixes, strict=True):
            time = (NOON + timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")
            text += f'<trkpt lat="{lat}" lon="{lon}"><ele>3</ele><time>{time}</time></trkpt>'
        text += "</trkseg>"
    path.write_text(f"{text}</trk></gpx>")
    return path


@pytest.mark.parametrize("cell", [(1, 1), (3, 2)])
def test_each_cell_is_covered_by_width_times_length_over_area(cell, rng):
    search = even(grid=diffatd.Grid((20, 15), cell))
    points = np.r_[rng.uniform(-3, 22, (12, 2)) / cell, [(2.5, 1), (2.5, 6), (5.2, 6.5), (1, 6.5)]]
    search.tell_track(points, width=0.3)
    pixels = points[:, ::-1] * cell[::-1]
    legs, coverage = shapely.linestrings(np.stack([pixels[:-1], pixels[1:]], 1)), []
    for rows, cols in (search.grid.from_index(n).window for n in range(search.grid.size)):
        box = shapely.box(cols.start, rows.start, cols.stop, rows.stop)
        coverage.append(0.3 * cell[1] * shapely.length(box.intersection(legs)).sum() / box.area)
    assert detected(search).ravel() == pytest.approx(1 - np.exp(-np.array(coverage)))


def test_a_sweep_that_is_wider_than_the_cells_covers_their_neighbours():
    (search := even()).tell_track([(5.5, 0), (5.5, 10)], width=5)
    rows = np.indices((10, 10))[0]
    assert detected(search) == pytest.approx((abs(rows - 5) <= 2) * (1 - np.exp(-1)))


def test_a_track_is_one_event_that_spends_its_cost_and_no_measurement():
    search = even(travel=2, start=(0, 0), hint=np.eye(10) + 0.01)
    crossed, other = search.ask(team="A"), search.ask(team="B")
    line = [(0.5, 0.5), (9.5, 9.5)]
    assert [search.tell_track(line, width=0.5, team="a") for _ in range(2)] == [True, False]
    assert (len(search.events), search.measurements, search.pending) == (3, [], [other])
    assert search.spent == pytest.approx(2 * 9 * 2**0.5)
    with pytest.raises(InputError, match="other details"):
        search.tell_track(line, width=0.7)
    search.tell_track(line, width=0.7, cost=5, repeat=True)
    assert search.spent == pytest.approx(2 * 9 * 2**0.5 + 5)
    search.undo()
    search.undo()
    assert (search.spent, search.status()["success"]) == (pytest.approx(0), 0)
    assert search.pending == [crossed, other]


@pytest.mark.parametrize("kind", ["gpx", "kml", "gx.kml", "geojson"])
def test_a_file_is_read_in_metres_with_its_gaps_and_only_once(kind, tmp_path):
    lines, path = [[(3.5, 2), (3.5, 6)], [(8.5, 6), (8.5, 9)]], tmp_path / f"a.{kind}"
    degrees = [lonlat(line).tolist() for line in lines]
    kml = (
        '<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2">'
    )
    if kind == "gpx":
        gpx(path, *([(*at, n) for n, at in enumerate(line)] for line in lines))
    elif kind == "geojson":
        path.write_text(json.dumps({"type": "MultiLineString", "coordinates": degrees}))
    else:
        form = (
            "<LineString><coordinates>{},{} {},{}</coordinates></LineString>"
            if kind == "kml"
            else "<gx:Track><gx:coord>{} {} 0</gx:coord><gx:coord>{} {} 0</gx:coord></gx:Track>"
        )
        marks = "".join(f"<Placemark>{form.format(*a, *b)}</Placemark>" for a, b in degrees)
        path.write_text(f"{kml}<Document>{marks}</Document></kml>")
    search, expected = even(grid=GRID, motion=Motion()), np.zeros(GRID.map_shape)
    assert search.tell_track(path, width="40m")
    search.advance(1)
    assert not search.tell_track(path.rename(tmp_path / f"copy.{kind}"), width="40m")
    expected[3, 2:6] = expected[8, 6:9] = 1 - np.exp(-0.4)
    assert detected(search) == pytest.approx(expected, abs=1e-5)


def test_a_pause_in_a_log_is_not_joined_and_a_longer_log_adds_only_what_is_new(tmp_path, caplog):
    fixes = [(3.5, col, col + 60 * (col > 4)) for col in (0, 1, 2, 3, 8, 9, 10, 11, 12)]
    search, expected = even(grid=GRID), np.zeros(GRID.map_shape)
    search.tell_track(gpx(tmp_path / "a.gpx", fixes[:7]), width="50m")
    search.tell_track(gpx(tmp_path / "b.gpx", fixes), width="50m")
    expected[3, :3] = expected[3, 8:12] = 1 - np.exp(-0.5)
    assert detected(search) == pytest.approx(expected, abs=1e-5)
    assert "1 gap(s)" in caplog.text


def test_each_part_of_a_log_counts_at_its_own_time(tmp_path):
    hint = np.zeros(GRID.map_shape)
    hint[3, 2] = 0.9
    search = even(grid=GRID, hint=hint, motion=Motion((0, 4), since=NOON))
    passes = (
        [(3, col, minutes - 1), (4, col, minutes + 1)] for col, minutes in ((2.5, 1), (6.5, 60))
    )
    path = gpx(tmp_path / "a.gpx", *passes)
    with pytest.raises(InputError, match=r"ends at hour 1, .* advance"):
        search.tell_track(path, width=0.5)
    search.advance(3)
    search.tell_track(path, width=0.5)
    assert search.status()["success"] == pytest.approx(0.9 * (1 - np.exp(-1)), abs=1e-5)


def test_a_polygon_counts_for_its_share_of_each_open_cell():
    corners, search = [(-1, 0.5), (6.3, 2), (7, 8.8), (2, 6)], even(exclude=(4, 4))
    search.tell_track(corners, detection=0.8)
    rows, cols = np.indices((10, 10))
    polygon = shapely.Polygon(np.array(corners)[:, ::-1])
    shares = shapely.area(polygon.intersection(shapely.box(cols, rows, cols + 1, rows + 1)))
    shares[4, 4] = 0
    assert detected(search) == pytest.approx(0.8 * shares)
    assert not search.tell_track(corners, detection=0.8)


@pytest.mark.parametrize(
    ("track", "more", "cause"),
    [
        ([(50, 50), (60, 60)], {"width": 1}, "outside the area"),
        ([(1, 1), (5, 5)], {"width": 0}, "positive"),
        ([(1, 1), (5, 5)], {"width": "0m"}, "not a length"),
        ([(1, 1), (5, 5)], {"width": "900km"}, "check its unit"),
        ([(1, 1), (5, 5)], {}, "`width`, or a polygon"),
        ([(1, 1), (1, 1)], {"width": 1}, "no line"),
        ([(1, 1)], {"width": 1}, "at least 2 points"),
        ([(1, 1), (5, np.inf)], {"width": 1}, "at least 2 points"),
        ([(1, 1), (5, 5)], {"width": 1, "when": 0}, "stays put"),
        (shapely.LineString([(50.005, 10.01), (50.01, 10.02)]), {"width": 1}, "swapped"),
        (shapely.LineString([(10.01, 50.005), (10.02, 50.01)]), {"detection": 1}, "no polygon"),
        (shapely.box(10.01, 50.005, 10.02, 50.01), {"width": 1}, "no line"),
        (shapely.box(10.01, 50.005, 10.02, 50.01), {"detection": 70}, "at most 1"),
        ([(50, 50), (60, 60), (50, 60)], {"detection": 1}, "outside the area"),
        ("nowhere.gpx", {"width": 1}, "nowhere.gpx"),
        ("cut.gpx", {"width": 1}, "Cannot read a track"),
    ],
)
def test_a_bad_track_is_named_and_changes_nothing(track, more, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cut.gpx").write_text("<gpx><trk><trkseg><trkpt lat=")
    with pytest.raises(DiffATDError, match=cause):
        (search := even(grid=GRID)).tell_track(track, **more)
    assert not search.events


def segments():
    """Of 40, 10 and 4 cells."""
    boxes = {"Wood": (0, 0, 8, 5), "Field": (10, 10, 15, 12), "Pond & co": (10, 10, 12, 12)}
    about = {"Wood": {"effort": 2, "POD": "30%"}, "Field": {"effort": 1}, "Pond & co": {}}
    return {
        "type": "FeatureCollection",
        "features": [
            {
                "type": "Feature",
                "properties": {"Name": name} | about[name],
                "geometry": shapely.Polygon(
                    lonlat([(a, b), (a, d), (c, d), (c, b)])
                ).__geo_interface__,
            }
            for name, (a, b, c, d) in boxes.items()
        ],
    }


def test_segments_are_ranked_handed_out_and_searched(tmp_path):
    even(grid=GRID, cost=1, path=tmp_path / "a.atd").set_segments(segments())
    search, size = Search.open(tmp_path / "a.atd"), GRID.size

    def rates():
        return {
            row["segment"]: row["success_per_effort"] * size for row in search.table("segments")
        }

    assert rates() == pytest.approx({"Wood": 6, "Field": 5, "Pond & co": 0.5}, rel=1e-3)
    assert [search.ask_segment(team=team) for team in "AB"] == ["Wood", "Field"]
    assert rates()["Pond & co"] == pytest.approx(0.25, rel=1e-3)  # B is about to search it.
    with pytest.raises(InputError, match="Wood is out with A"):
        search.set_segments(None)
    assert [search.tell_segment("wood") for _ in range(2)] == [True, False]
    assert (search.status()["success"] * size, search.spent) == pytest.approx((12, 2), rel=1e-3)
    assert (search.events[-1].team, list(rates())) == ("A", ["Field", "Wood", "Pond & co"])
    search.tell_track([(10.5, 9), (10.5, 13)], width=0.1, team="B")
    assert {row["state"] for row in search.table("segments")} == {"free"}
    search.release_segment(search.ask_segment())
    with pytest.raises(InputError, match="is not out"):
        search.release_segment("Field")


def test_a_missing_effort_is_in_the_unit_of_the_others():
    (search := even(grid=GRID)).set_segments(segments())
    efforts = {row["segment"]: row["effort"] for row in search.table("segments")}
    assert efforts["Pond & co"] == pytest.approx(4 * (2 + 1) / (40 + 10), rel=1e-3)


def test_a_segment_counts_when_it_was_handed_out_and_must_fit_the_cost_budget():
    hint = np.zeros(GRID.map_shape)
    hint[0, 4] = 0.5
    search = even(grid=GRID, hint=hint, motion=Motion((0, 9)), cost_budget=2.5)
    search.set_segments(segments())
    name = search.ask_segment()
    search.advance(1)
    search.tell_segment(name, detection=0.9)
    assert search.status()["success"] == pytest.approx(0.45, abs=1e-3)
    search.set_hint(None)
    with pytest.raises(Exhausted, match="cost budget"):
        search.ask_segment()


@pytest.mark.parametrize("suffix", ["geojson", "gpx", "kml"])
def test_exported_segments_are_read_back_by_gdal(suffix, tmp_path):
    search, other = even(grid=GRID), even(grid=GRID)
    search.set_segments(segments())
    search.export(path := tmp_path / f"a.{suffix}", what="segments")
    other.set_segments(path)
    mine, read = ({r["segment"]: r["chance"] for r in s.table("segments")} for s in (search, other))
    assert read == pytest.approx(mine, rel=1e-3)
