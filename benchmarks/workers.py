"""Searches a second with one worker and with two: python benchmarks/workers.py out/suites"""

import sys
import tempfile
import time
from pathlib import Path

from diffatd.cli.bench import bench

BUDGETS = [200, 300]

if __name__ == "__main__":
    seconds = []
    for workers in (1, 2):
        with tempfile.TemporaryDirectory() as out:
            start = time.perf_counter()
            suite = Path(sys.argv[1], "overhead")
            bench([suite], budget=BUDGETS, policy=["auto"], out=Path(out), workers=workers)
            seconds.append(time.perf_counter() - start)
    print(f"{seconds[0]:.0f} s and {seconds[1]:.0f} s: a ratio of {seconds[0] / seconds[1]:.2f}")
