"""Time and memory for a usual job, and for one of ten times the size: python benchmarks/growth.py

Time is the processor's, and memory is the peak that Python and NumPy hold.
"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from PIL import Image

import diffatd
from diffatd.search.simulation import episode

USUAL = 100_000, 200, 300, 5000  # Cells, measurements, images and rows.
BUDGET = 200  # Where it is the grid that grows.


def searched(side, budget):
    down, across = np.ogrid[:side, :side]
    target = (down % 40 - 20) ** 2 + (across % 40 - 20) ** 2 < 50

    def job():
        path = Path(tempfile.mkdtemp(dir=folder), "a.atd")
        list(episode(diffatd.Search(shape=target.shape, budget=budget, path=path), None, target))

    return job


def grid(cells):
    return searched(round(cells**0.5), BUDGET)


def budget(measurements):
    return searched(200, measurements)


def images(count):
    scans = Path(tempfile.mkdtemp(dir=folder))
    for number, scan in enumerate(np.random.default_rng(0).integers(256, size=(count, 64, 64))):
        Image.fromarray(scan.astype(np.uint8)).save(scans / f"{number}.png")
    return lambda: diffatd.fit_prior(scans, kind="gaussian")


def sheet(rows):
    lines = (f"{n // 500},{n % 500},{n % 7 == 0:d}\n" for n in range(rows))
    (file := folder / f"{rows}.csv").write_text("row,col,outcome\n" + "".join(lines))

    def job():
        path = Path(tempfile.mkdtemp(dir=folder), "a.atd")
        diffatd.Search(shape=(500, 500), budget=rows + 9, path=path).tell_sheet(file)
        diffatd.Search.open(path).export(path.with_suffix(".csv"))

    return job


def measured(job):
    """Run twice, as tracing memory slows it."""
    start = time.process_time()
    job()
    seconds = time.process_time() - start
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 2**20


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    for make, usual in zip((grid, budget, images, sheet), USUAL, strict=True):
        make(usual)()  # For the imports.
        small, large = measured(make(usual)), measured(make(10 * usual))
        print(
            f"{make.__name__} of {usual:,}: {small[0]:.2f} s, {small[1]:.1f} MB; ten times that: "
            f"time × {large[0] / small[0]:.1f}, memory × {large[1] / small[1]:.1f}",
            flush=True,
        )
