"""What the libraries that we call, and the machines that we run on, do to us."""

import os
import shutil
import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

import diffatd
from diffatd.views.fonts import Figure
from diffatd.views.style import png


def test_a_route_is_planned_where_numba_can_keep_no_cache(tmp_path):
    package, home = tmp_path / "diffatd", tmp_path / "home"
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(diffatd.__file__).parent, package, ignore=skipped)
    for blocked in {home, *(path.with_name("__pycache__") for path in package.rglob("*.py"))}:
        blocked.touch()  # Permissions would not stop root, but a file in a folder's place does.
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "LOCALAPPDATA"], str(home))
    code = (
        "import diffatd; s = diffatd.Search(shape=(1, 9), budget=9, cost=1, travel=1, start=(0, 0),"
        " policy='random'); print(len(s.ask_route(17).cells))"
    )
    env = os.environ | homes | {"PYTHONPATH": str(tmp_path), "NUMBA_OPT": "0"}  # Compiles sooner.
    assert int(subprocess.check_output([sys.executable, "-c", code], env=env)) == 9


def test_a_file_that_another_program_put_in_wal_mode_is_taken_out_of_it(tmp_path):
    search = diffatd.Search(shape=(3, 3), budget=2, path=tmp_path / "a.atd")
    with closing(sqlite3.connect(tmp_path / "a.atd")) as other:
        other.execute("PRAGMA journal_mode = WAL")
    search.tell((0, 0), outcome=1)
    with closing(sqlite3.connect(tmp_path / "a.atd")) as other:
        assert other.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_two_teams_waypoints_differ_within_six_characters(tmp_path):
    grid = diffatd.area_grid((7.4, 46.9, 7.46, 46.95), "250m")
    search, names = diffatd.Search(grid=grid, budget=60, policy="random"), []
    for team in ("north1", "north2", "north1", None):
        search.ask_batch(10, team=team)
    for team in ("north1", "north2", None):
        search.export(tmp_path / "a.gpx", what="pending", team=team, overwrite=True)
        names += ElementTree.parse(tmp_path / "a.gpx").findall("{*}wpt/{*}name")
    assert len({name.text for name in names}) == len({name.text[:6] for name in names}) == 40
    assert [names[n].text[:5] for n in (0, 19, 20)] == ["A001 ", "A020 ", "B001 "]


def test_a_name_in_any_script_is_drawn_without_a_warning(tmp_path):
    sites = diffatd.Sites(features={"深さ": np.arange(9.0), "गहराई": np.arange(9.0) % 3})
    search = diffatd.Search(sites=sites, budget=5, outcomes="value")
    for n in range(4):
        search.tell(n, outcome=n, team="北队")
    figure = Figure()
    title = figure.suptitle("\N{MATHEMATICAL SCRIPT CAPITAL A} 东坡")
    with warnings.catch_warnings(action="error", category=UserWarning):
        png(search.plot(), trim=True)
        png(figure)
    assert "STIXGeneral" in title.get_fontfamily()
