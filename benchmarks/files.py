"""The time that files take: the commands, and a million species records.

OMP_NUM_THREADS=1 python benchmarks/files.py   # On Linux, whose peak memory it reads.
"""

import tempfile
from pathlib import Path

import latency
import numpy as np

import diffatd

SIDES, TOLD, RECORDS = (32, 64, 200), 1000, (100_000, 1_000_000)


def command(line: str, folder: Path) -> None:
    seconds, megabytes = latency.command(folder, line)
    print(f"{seconds:6.2f} s {megabytes:5.0f} MB  diffatd {line}", flush=True)


def commands(folder: Path) -> None:
    """The measurements are told in bulk, so the first `ask` has no cache to start from."""
    rng = np.random.default_rng(0)
    for side in SIDES:
        search = diffatd.Search(shape=(side, side), budget=TOLD + 20, path=folder / f"{side}.atd")
        cells = (divmod(index, side) for index in rng.choice(side**2, TOLD, replace=False))
        search.tell_many({"cell": cell, "outcome": rng.random() < 0.3} for cell in cells)
        command(f"ask {side}.atd", folder)
    row, col = search.pending[0]
    tell = f"tell {side}.atd --row {row} --col {col} --outcome 1"
    for line in ("--help", f"status {side}.atd", tell):
        command(line, folder)


def records(folder: Path) -> None:
    """Rows of 50 columns, as in GBIF's simple download."""
    rng, others = np.random.default_rng(0), "\t".join(f"other column {n}" for n in range(45))
    for count in RECORDS:
        with (folder / f"{count}.csv").open("w") as file:
            wanted = "gbifID species decimalLongitude decimalLatitude coordinateUncertaintyInMeters"
            print(*wanted.split(), others, sep="\t", file=file)
            for n, (lon, lat) in enumerate(rng.uniform([10, 50], [11, 51], (count, 2))):
                print(
                    n,
                    f"Genus s{n % 99}",
                    f"{lon:.6f}",
                    f"{lat:.6f}",
                    n % 2000,
                    others,
                    sep="\t",
                    file=file,
                )
        command(f"occurrences {count}.csv --area 10,50,11,51 --cell 1km --out {count}.tif", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for part in (commands, records):
            part(Path(name))
