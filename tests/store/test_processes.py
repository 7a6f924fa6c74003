"""Real child processes: killed, short of disk, and racing each other."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from diffatd import Exhausted, Search
from diffatd.policies import Raster

WORKER = """
import sys, numpy as np, diffatd
search, team = diffatd.Search.open(sys.argv[1]), sys.argv[2]
try:
    while True:
        cell = search.ask(team=team)
        search.tell(cell, outcome=0.5, content=np.full((32, 32), cell.row))
        print(cell.row, cell.col, flush=True)
except diffatd.DiffATDError as error:
    print(error, file=sys.stderr)
"""


def start(path, team="A", before=""):
    command = [sys.executable, "-c", before + WORKER, str(path), team]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def acknowledged(output):
    return [tuple(map(int, line.split())) for line in output.split("\n")[:-1]]


def create(path, budget):
    return Search(shape=(3200, 3200), cell=32, budget=budget, policy="raster", path=path)


def test_a_kill_at_any_moment_loses_nothing_acknowledged(tmp_path, rng):
    path, promised = tmp_path / "a.atd", []
    create(path, 10_000)
    for kills in range(1, 13):
        with start(path) as child:
            first = child.stdout.readline()
            time.sleep(rng.uniform(0, 0.03))
            child.kill()
            promised += acknowledged(first + child.stdout.read())
        told = Search.open(path).measurements
        assert set(promised) <= {tuple(m.cell) for m in told}
        assert len(told) <= len(promised) + kills
        assert all((m.content == m.cell.row).all() for m in told)
    assert len(promised) >= 12


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_is_reported_and_loses_nothing(tmp_path):
    path = tmp_path / "a.atd"
    create(path, 200)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
    output, error = start(path, before=limit).communicate(timeout=120)
    assert "disk" in error
    assert "Traceback" not in error
    search = Search.open(path)
    assert [tuple(m.cell) for m in search.measurements] == acknowledged(output) != []
    search.tell(search.ask(team="A"), outcome=1)


def test_processes_never_share_a_cell_and_a_reader_breaks_none(tmp_path):
    path = tmp_path / "a.atd"
    search = create(path, 120)
    children = {team: start(path, team) for team in "ABC"}
    while any(child.poll() is None for child in children.values()):
        assert len(Search.open(path).pending) <= 3
    for team, child in children.items():
        output, error = child.communicate()
        assert "budget" in error
        assert acknowledged(output) == [
            tuple(m.cell) for m in search.measurements if m.team == team
        ]
    assert len({m.cell for m in search.measurements}) == 120


def test_a_policy_never_runs_under_the_lock(tmp_path):
    """A policy here waits for others to write, which under the lock would outlast any timeout."""
    path, calls = tmp_path / "a.atd", []
    create(path, 400)

    def write(team):
        rival = Search.open(path)
        rival.tell(cell := rival.ask(team=team), outcome=1)
        return cell

    class Slow(Raster):
        def batch(self, state, n, rng):
            cells = [state.space.from_index(n) for n in np.flatnonzero(state.free)[:n].tolist()]
            with ThreadPoolExecutor(8) as pool:
                calls.append(list(pool.map(write, "ABCDEFGH")))
            return cells

    mine = Search.open(path, policy=Slow()).ask_batch(30, team="slow")
    theirs, search = [cell for call in calls for cell in call], Search.open(path)
    assert (len(calls), len(mine), len({*mine, *theirs})) == (3, 22, 22 + 24)
    assert (search.found, search.pending) == (24, mine)


def test_a_choice_stands_if_others_only_wrote_elsewhere(tmp_path):
    rival, calls = create(tmp_path / "a.atd", 9), []

    class Slow(Raster):
        def score(self, state, rng):
            calls.append(rival.tell((50, len(calls)), outcome=0))
            return super().score(state, rng)

    assert tuple(Search.open(tmp_path / "a.atd", policy=Slow()).ask()) == (0, 0)
    assert len(calls) == 1


def test_threads_may_share_one_search(tmp_path):
    search = create(tmp_path / "a.atd", 40)

    def work(team):
        with pytest.raises(Exhausted):  # noqa: PT012
            while True:
                search.tell(search.ask(team=team), outcome=1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, "ABCD"))
    assert Search.open(tmp_path / "a.atd").found == 40
