"""Screen a library of 2,000 compounds with four plates of 24. Run it in an empty folder.

It draws its own library, in which binding depends on three of seven columns.
"""

import csv
from pathlib import Path

import numpy as np
from shell import diffatd

SIZE, PLATE, PLATES, TOP = 2000, 24, 4, 40
rng = np.random.default_rng(0)
names = [f"C{number:04}" for number in range(SIZE)]
columns = {
    "logp": rng.normal(2.5, 1.2, SIZE).round(2),
    "weight": rng.normal(350, 60, SIZE).round(1),
    "polar_area": rng.normal(80, 20, SIZE).round(1),
    "rings": rng.integers(1, 6, SIZE),
    "donors": rng.integers(0, 5, SIZE),
    "scaffold": rng.choice(["indole", "pyridine", "quinoline", "thiazole"], SIZE),
    "supplier": rng.choice(["A", "B", "C"], SIZE),
}
energy = (
    -7
    + 0.4 * (columns["logp"] - 3.2) ** 2
    + (columns["polar_area"] - 80) / 25
    - 1.2 * (columns["scaffold"] == "quinoline")
)
truth = dict(zip(names, energy, strict=True))


def write(path: str, rows: list) -> None:
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def read_ids(path: str) -> list[str]:
    with Path(path).open(newline="") as file:
        return [row["id"] for row in csv.DictReader(file)]


def assay(sheet: str) -> None:
    """Stands for the laboratory, which measures with some noise."""
    rows = [(name, f"{rng.normal(truth[name], 0.2):.2f}") for name in read_ids(sheet)]
    write(sheet, [("id", "outcome"), *rows])


write("library.csv", [("compound", *columns), *zip(names, *columns.values(), strict=True)])
diffatd(
    f"new screen.atd --sites library.csv --id compound --budget {PLATE * PLATES} "
    "--outcomes value --goal low"
)
for plate in range(1, PLATES + 1):
    diffatd(f"ask screen.atd -n {PLATE} --out plate{plate}.csv")
    assay(f"plate{plate}.csv")
    diffatd(f"tell screen.atd plate{plate}.csv")
diffatd("status screen.atd")
diffatd("export screen.atd --out tested.csv")

found = set(read_ids("tested.csv")) & set(sorted(truth, key=truth.get)[:TOP])
chance = TOP * PLATE * PLATES / SIZE
print(f"Found {len(found)} of the best {TOP}; picking at random finds {chance:.1f} on average.")
