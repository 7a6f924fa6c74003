import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from diffatd import Search
from diffatd.store.settings import FORMAT_VERSION, _from_2

RELEASED = Path(__file__).parents[1] / "released"


def version(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def whole(search):
    return search.space.extent(), search.settings(), search.status(), search.table("history")


@pytest.mark.parametrize("old", sorted(RELEASED.glob("format-[12]*.atd")), ids=lambda p: p.stem)
def test_an_old_file_is_upgraded_at_its_first_change_and_not_before(old, tmp_path):
    search = Search.open(path := Path(shutil.copy(old, tmp_path)))
    other = Search.open(path)
    whole(search)
    assert path.read_bytes() == old.read_bytes()
    search.exclude(~search.excluded)
    assert version(path) == FORMAT_VERSION
    assert whole(Search.open(path)) == whole(search) == whole(other)


@pytest.mark.parametrize("moment", ["append", "put"])
def test_an_upgrade_that_is_killed_leaves_the_old_file_whole(moment, tmp_path):
    before = whole(Search.open(path := shutil.copy(RELEASED / "format-1-map.atd", tmp_path)))
    code = f"""
import os, sys, numpy as np, diffatd
from diffatd.store.file import SearchFile
write = SearchFile.{moment}
SearchFile.{moment} = lambda *args: (write(*args), os._exit(9))
search = diffatd.Search.open(sys.argv[1])
search.set_layers(np.random.rand(*search.excluded.shape))
"""
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 9
    assert (whole(Search.open(path)), version(path)) == (before, 1)


def test_numbered_features_of_an_old_file_come_back_in_their_order():
    names = [f"feature{n}" for n in range(12)]
    stored = {"opening": 0, "starts": [], "layers": dict.fromkeys(sorted(names), "part")}
    stored["policy"] = {"name": "auto", "options": {}}
    assert [name for name, _ in _from_2(stored)["layers"]] == names
