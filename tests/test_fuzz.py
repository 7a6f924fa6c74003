"""What scripts/fuzz.py has found, and a short fixed run of it."""

import json
import re
import runpy
from pathlib import Path

import pytest

from diffatd import DiffATDError

FUZZ = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "fuzz.py"))
PARSERS, SHAPES = FUZZ["PARSERS"], json.dumps(FUZZ["SHAPES"])
FINDS = {
    "a corner of NaN": ("coco.json", PARSERS["coco.json"][1].replace("3, 4]", "NaN, 4]"), "corner"),
    "a far coordinate": ("shapes.geojson", SHAPES.replace("50.05", "5e10", 1), "on no map"),
    "half a letter": ("shapes.geojson", SHAPES.replace("43", r"\ud800"), "Cannot convert"),
    "deep lists": ("suite.toml", "budgets = " + "[" * 2000, "not valid TOML"),
    "a long number": ("suite.toml", "cell = " + "9" * 5000, "not valid TOML"),
    "no pixels": ("request.json", '{"row": 1, "col": 2, "outcome": 0, "content": []}', "has shape"),
    # A pattern that backtracks takes minutes over each of these.
    "open brackets": ("records.csv", ("(" * 100_000 + "\n") * 9, "column"),
    "digits, then a letter": (
        "records.csv",
        "species,lon,lat\n" + ("Bombus," + "9" * 100_000 + "x,1\n") * 9,
        "record",
    ),
}


@pytest.mark.parametrize(("name", "text", "cause"), FINDS.values(), ids=FINDS)
def test_what_was_found_is_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(DiffATDError, match=cause):
        PARSERS[name][0](tmp_path / name)


@pytest.mark.parametrize(
    ("area", "cause"),
    [("10,50,10.1,1e308", "on no map"), ("x" * 9000, "too long|not of the form")],
    ids=["far", "long"],
)
def test_an_odd_area_is_refused_in_a_line(cli, tmp_path, area, cause):
    words = "--area", area, "--cell", "1km", "--budget", 5
    assert re.search(cause, cli("new", tmp_path / "a.atd", *words, fails=True))


def test_a_long_time_is_refused_at_once():
    with pytest.raises(DiffATDError, match="not a time"):
        FUZZ["motions"].time_in("9" * 100_000 + " " * 100_000 + "!")


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_is_read_or_refused(tmp_path, name):
    assert [trial for trial in FUZZ["trials"](name, range(100), tmp_path) if trial[1]] == []
