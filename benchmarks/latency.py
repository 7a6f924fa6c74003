"""How long a large or long search keeps its user waiting, and the same at a tenth of the size.

OMP_NUM_THREADS=1 python benchmarks/latency.py [JOB ...]   # On Linux, whose peak memory it reads.
"""

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from worlds import smooth

from diffatd import Search
from diffatd.store.sqlite import begin_writing

SIDES, LARGEST = (32, 316, 1000), (1295, 4096)
STEPS, BATCH, MEASURED, ROWS = 300, 500, 20_000, 10_000


def discs(side, seed=0):
    """A twentieth of the cells, in discs of radius 2 to 8."""
    rng, target = np.random.default_rng(seed), np.zeros((side + 16, side + 16), bool)
    distance = np.hypot(*np.ogrid[-8:9, -8:9])
    for row, col in rng.integers(side, size=(max(side**2 // 1800, 3), 2)):
        target[row : row + 17, col : col + 17] |= distance < rng.uniform(2, 8)
    return target[8:-8, 8:-8]


def seconds(job, *arguments, **options):
    start = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - start


def steps(search, truth, count):
    for _ in range(count):
        search.tell(cell := search.ask(), outcome=truth.flat[cell.index])


def step_ms(truth, count, **settings):
    """The mean, after a first step that pays for imports and features."""
    steps(search := Search(shape=truth.shape, budget=count + 1, **settings), truth, 1)
    return 1000 * seconds(steps, search, truth, count) / count


def command(folder, line):
    """Seconds, and megabytes at the peak."""
    start, words = time.perf_counter(), [sys.executable, "-m", "diffatd", *line.split()]
    child = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def show(work, unit, small, large):
    print(f"| {work} | {large:.3g} {unit} | {small:.3g} {unit} | {large / small:.2f} |", flush=True)


def cells(folder):
    least, tenth, most = (np.mean([step_ms(discs(n, s), STEPS) for s in range(3)]) for n in SIDES)
    show("A step on a million cells, beside 1,024", "ms", least, most)
    show("The same, beside 100,000", "ms", tenth, most)
    show(
        "The same by `raster`",
        "ms",
        *(step_ms(discs(n), STEPS, policy="raster") for n in SIDES[1:]),
    )


def layers(folder):
    def step(side, outcomes):
        rng = np.random.default_rng(0)
        given = {str(n): smooth(rng, (side, side), 2) for n in range(10)}
        rate = np.exp(given["0"] - given["1"] - 2.0)
        truth = rng.poisson(rate) if outcomes == "count" else 1.0 * (rate > 1)
        return step_ms(truth, STEPS, layers=given, outcomes=outcomes)

    for kind in ("count", "share"):
        show(
            f"A step on a million cells with 10 layers, {kind}s",
            "ms",
            step(SIDES[1], kind),
            step(SIDES[2], kind),
        )


def file(folder):
    """Each bare commit adds a row and counts it, with the same settings, on an open connection."""

    def commits(connection):
        for _ in range(2):
            begin_writing(connection)
            connection.execute("INSERT INTO events VALUES (?)", ["x" * 80])
            connection.execute("UPDATE search SET events = events + 1")
            connection.execute("COMMIT")

    truth = discs(32)
    stored, held = (Search(shape=(32, 32), budget=300, path=p) for p in (folder / "a.atd", None))
    with closing(sqlite3.connect(folder / "bare", isolation_level=None)) as connection:
        connection.executescript("CREATE TABLE events (a); CREATE TABLE search AS SELECT 0 events")
        jobs = (steps, stored, truth, 1), (steps, held, truth, 1), (commits, connection)
        both, memory, bare = 1000 * np.mean(
            [[seconds(*j) for j in jobs] for _ in range(STEPS)][1:], 0
        )
    show("What a file adds to a step, beside two bare commits", "ms", bare, both - memory)


def batch(folder):
    def asked(side):
        steps(search := Search(shape=(side, side), budget=2 * BATCH), discs(side), BATCH * 2 // 5)
        return seconds(search.ask_batch, BATCH)

    show("`ask_batch(500)` on a million cells", "s", *map(asked, SIDES[1:]))


def campaign(folder):
    """Measurements at random places are the worst case, as their hits are in the most tiles."""

    def commands(count):
        truth, name = discs(SIDES[2]), f"{count}.atd"
        search = Search(shape=truth.shape, budget=count + 100, path=folder / name)
        places = np.random.default_rng(0).choice(truth.size, count, replace=False).tolist()
        search.tell_many({"cell": divmod(n, SIDES[2]), "outcome": truth.flat[n]} for n in places)
        cold = command(folder, f"ask {name}")[0]
        search.tell(search.pending[0], outcome=0)
        return cold, *(command(folder, f"{verb} {name}")[0] for verb in ("ask", "report"))

    names = "`diffatd ask` after 20,000 measurements, with no cache", "With one", "`diffatd report`"
    for name, *figures in zip(names, commands(MEASURED // 10), commands(MEASURED), strict=True):
        show(name, "s", *figures)


def sheet(folder):
    def timed(count):
        search = Search(shape=(200, 200), budget=count, path=folder / f"sheet-{count}.atd")
        figures = []
        for outcome in (0, 1):
            rows = "".join(f"{n // 200},{n % 200},{outcome}\n" for n in range(count))
            (path := folder / "sheet.csv").write_text(f"row,col,outcome\n{rows}")
            figures.append(seconds(search.tell_sheet, path, amend=bool(outcome)))
        search.undo()
        return *figures, seconds(Search.open, folder / f"sheet-{count}.atd")

    names = "Telling a sheet of 10,000 rows", "Amending it", "Opening after that and its undo"
    for name, *figures in zip(names, timed(ROWS // 10), timed(ROWS), strict=True):
        show(name, "s", *figures)


def memory(folder):
    def peak(side):
        search = Search(shape=(side, side), budget=STEPS + 100, path=folder / f"{side}.atd")
        places = np.random.default_rng(0).integers(side, size=(STEPS, 2)).tolist()
        search.tell_many({"cell": at, "outcome": n % 3 == 0} for n, at in enumerate(places))
        return command(folder, f"ask {side}.atd")[1]

    show("`diffatd ask` on 4096×4096", "MB", *map(peak, LARGEST))


# Memory is first, since the peak of a child counts that of its parent.
JOBS = {job.__name__: job for job in (memory, cells, layers, file, batch, campaign, sheet)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for job in sys.argv[1:] or JOBS:
            JOBS[job](Path(name))
