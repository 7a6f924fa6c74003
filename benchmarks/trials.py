"""Rows by methods by seeds: run what a file of results lacks, and print the paired means."""

import argparse
import csv
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np


def command(score, seeds, methods, applies=lambda row, method: True):
    """`score(data, row, method, seed)` gives a number, and `seeds` says how many each row has."""
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--row", action="append", choices=list(seeds))
    parser.add_argument("--method", action="append", choices=methods)
    parser.add_argument("--seeds", type=int, help="At most so many for each row.")
    given = parser.parse_args()
    results = read(given.results)
    for row in given.row or seeds:
        for method in (method for method in given.method or methods if applies(row, method)):
            started = time.process_time()
            for seed in sorted(set(range(seeds[row])[: given.seeds]) - results[row, method].keys()):
                results[row, method][seed] = value = float(score(given.data, row, method, seed))
                with given.results.open("a", newline="") as file:
                    csv.writer(file, lineterminator="\n").writerow(
                        [row, method, seed, f"{value:.5g}"]
                    )
            said = compared(results[row, method], results[row, methods[0]])
            print(f"{row:20} {method:18} {said}  {time.process_time() - started:.0f} s", flush=True)


@contextmanager
def released(commit):
    """The environment in which Python imports the package as it was at that commit."""
    with tempfile.TemporaryDirectory() as folder:
        git = ["git", "-C", Path(__file__).parents[1], "archive", commit, "src"]
        subprocess.run(["tar", "-xC", folder], input=subprocess.check_output(git), check=True)
        yield os.environ | {"PYTHONPATH": f"{folder}/src"}


def read(path):
    results = defaultdict(dict)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("row,method,seed,score\n")
    with path.open(newline="") as file:
        for line in csv.DictReader(file):
            results[line["row"], line["method"]][int(line["seed"])] = float(line["score"])
    return results


def compared(own, first):
    """The mean and its standard error, and the same for the difference from the first method."""
    said = mean_of(own.values())
    if own is not first and own.keys() <= first.keys():
        said += f"  less the first: {mean_of([own[seed] - first[seed] for seed in own])}"
    return said


def mean_of(values):
    values = np.array([value for value in values if value == value])
    places = 3 if abs(values).max() <= 1 else 0
    error = values.std(ddof=1) / len(values) ** 0.5 if len(values) > 1 else np.nan
    return f"{values.mean():.{places}f} ± {error:.{places}f}"
