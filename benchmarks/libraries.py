"""Large inputs: a library of fingerprints as CSV, and a route of as many stops as there may be.

OMP_NUM_THREADS=1 python benchmarks/libraries.py [SITES ...]   # On Linux. It gives CPU time.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from diffatd import Search
from diffatd.search.outings import MAX_STOPS

SITES, BITS, RESULTS, SIDE = (5000, 50_000), 2048, 300, 200
# A child's peak of memory starts at its parent's, so a small process starts each command.
METER = """
import os, subprocess, sys
words = [sys.executable, "-m", "diffatd", *sys.argv[1:]]
child = subprocess.Popen(words, stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def command(folder, line):
    """Seconds, and megabytes at the peak."""
    said = subprocess.check_output([sys.executable, "-c", METER, *line.split()], cwd=folder)
    return map(float, said.split())


def library(folder, count):
    rng, table = np.random.default_rng(0), folder / f"{count}.csv"
    with table.open("w") as file:
        print("id", *(f"bit{n}" for n in range(BITS)), sep=",", file=file)
        for number in range(count):
            print(
                number,
                ",".join(np.where(rng.random(BITS) < 0.03, "1", "0").tolist()),
                sep=",",
                file=file,
            )
    start = time.process_time()
    np.loadtxt(table, delimiter=",", skiprows=1)
    plain = time.process_time() - start
    new = f"new {count}.atd --sites {table.name} --budget {min(count, 1000)} --outcomes value"
    seconds, megabytes = command(folder, new)
    print(
        f"{count:,} sites: new takes {seconds:.1f} s and {megabytes:.0f} MB, which is "
        f"{seconds / plain:.1f} times as long as np.loadtxt"
    )
    told = ({"cell": str(n), "outcome": rng.normal()} for n in range(min(count, RESULTS)))
    Search.open(folder / f"{count}.atd").tell_many(told)
    print("  status takes {:.2f} s and {:.0f} MB".format(*command(folder, f"status {count}.atd")))


def routes():
    rng = np.random.default_rng(0)
    hint, lakes = (gaussian_filter(rng.normal(size=(SIDE, SIDE)), width) for width in (6, 4))
    hint, lakes = np.exp(hint / hint.std()), lakes > 1.3 * lakes.std()
    middle = SIDE // 2
    lakes[middle - 5 : middle + 5, middle - 5 : middle + 5] = False
    for name, barriers in (("open ground", None), ("among lakes", lakes)):
        settings = {"hint": hint, "travel": 1, "start": (middle, middle), "barriers": barriers}
        search = Search(shape=hint.shape, budget=MAX_STOPS * 6 // 5, **settings)
        search.snapshot().ask_route(20)  # Which compiles the planner.
        start = time.process_time()
        route = search.ask_route(2.3 * MAX_STOPS, home=True)
        print(f"{len(route.cells):,} stops, {name}: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for count in map(int, sys.argv[1:] or SITES):
            library(Path(name), count)
    if not sys.argv[1:]:
        routes()
