import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from diffatd import FileError, Search, Sites

RECORDER = """
import sys, time, diffatd
search = diffatd.Search.open(sys.argv[1])
for row in range(2000):
    search.tell_many({"cell": (row, col), "outcome": 1, "note": "x" * 2000} for col in range(5))
    print(flush=True)
    time.sleep(0.01)
"""


def test_each_backup_made_while_another_process_records_is_one_whole_moment(tmp_path):
    search = Search(shape=(2000, 5), budget=10_000, policy="raster", path=tmp_path / "a.atd")
    command, counts = [sys.executable, "-c", RECORDER, tmp_path / "a.atd"], []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        try:
            for number in range(12):
                child.stdout.readline()
                search.backup(copy := tmp_path / f"{number}.atd")
                counts.append(len(Search.open(copy).measurements))
        finally:
            child.kill()
    assert counts == sorted(counts)
    assert all(count % 5 == 0 and count >= 5 * n for n, count in enumerate(counts, 1))


@pytest.mark.parametrize("name", ["a.atd", None])
def test_a_backup_carries_on_as_the_search_does(name, tmp_path, rng):
    sites = Sites(features=rng.random((30, 12)))
    search = Search(sites=sites, budget=9, path=name and tmp_path / name)
    search.tell(search.ask(), outcome=1)
    search.set_hint(rng.random(30))
    search.backup(tmp_path / "b.atd")
    copy = Search.open(tmp_path / "b.atd")
    assert copy.status()["layers"] == [f"feature{n}" for n in range(12)]
    assert np.array_equal(copy.explain().expected, search.explain().expected)
    copy.tell(copy.ask(), outcome=0)
    assert (len(search.measurements), len(copy.measurements)) == (1, 2)


def test_a_damaged_search_is_not_taken_for_a_backup(tmp_path, cli):
    search = Search(shape=(4, 4), budget=9, hint=np.eye(4), path=tmp_path / "a.atd")
    assert "Wrote" in cli("backup", tmp_path / "a.atd", tmp_path / "b.atd")
    with closing(sqlite3.connect(tmp_path / "a.atd", isolation_level=None)) as file:
        file.execute("UPDATE parts SET data = substr(data, 1, 200) WHERE name = 'maps'")
    with pytest.raises(FileError, match="No backup was made"):
        search.backup(tmp_path / "c.atd")
    assert {path.name for path in tmp_path.iterdir()} == {"a.atd", "b.atd"}
