"""The default policy on the corpus, beside simple methods and an earlier release.

OMP_NUM_THREADS=1 python benchmarks/corpus.py DATA out/corpus.csv [--release 66df0f8] [--aside]

Every method gets the same seeds. Results that the file already has are kept, so it resumes. The
problems that are set aside are run only with --aside, so that nothing is tuned on them.
"""

import argparse
import csv
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import baselines
import numpy as np
from corpus_tables import Results
from problems import index, problem
from trials import released
from worlds import begin, finish

COLUMNS = "problem", "method", "seed", "family", "aside", "score", "left", "estimate", "low", "high"
BATCHES = 5


def simple(method, world, seed):
    return [world.rate(baselines.places_of(method, world, seed))]


def auto(world, seed):
    """With what is left, where outcomes add up."""
    places = finish(search := begin(world, seed), world)
    if world.outcomes == "value":
        return [world.rate(places)]
    why = search.explain()
    left = np.nansum(world.truth) - world.truth.flat[places].sum()
    return [world.rate(places), left, why.unfound, *why.unfound_interval]


def in_batches(world, seed):
    world = replace(world, batch=-(-world.budget // BATCHES))
    return [world.rate(finish(begin(world, seed), world))]


METHODS = {
    "random": partial(simple, baselines.chance),
    "flood fill": partial(simple, baselines.flood_fill),
    "processes": partial(simple, baselines.processes),
    "forest": partial(simple, baselines.forest),
    "auto": auto,
    "auto in batches": in_batches,
}


def read(path):
    """The problem, method and seed of each run."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(",".join(COLUMNS) + "\n")
    _, *lines = csv.reader(path.read_text().splitlines())
    return {(name, method, int(seed)) for name, method, seed, *_ in lines}


def run(given, names):
    done = read(given.results)
    for method in given.method or METHODS:
        label = method.replace("auto", given.label)
        for name in names:
            for seed in (seed for seed in range(given.seeds) if (name, label, seed) not in done):
                figures = METHODS[method](problem(name, given.data, seed), seed)
                with given.results.open("a", newline="") as file:
                    family, aside = index(given.data)[name]
                    row = [name, label, seed, family, int(aside), *(f"{x:.5g}" for x in figures)]
                    csv.writer(file, lineterminator="\n").writerow(row)


def run_release(given):
    """This script again, with the package as it was at that commit."""
    words = [given.data, given.results, f"--seeds={given.seeds}", "--label=release"]
    words += ["--method=auto", "--method=auto in batches", *["--aside"] * given.aside]
    with released(given.release) as environment:
        subprocess.run([sys.executable, __file__, *words], env=environment, check=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--method", action="append", choices=list(METHODS))
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--aside", action="store_true", help="Also the problems set aside.")
    parser.add_argument("--release", help="The commit of a release to run as well.")
    parser.add_argument("--label", default="auto", help="What the results call the default.")
    given = parser.parse_args()
    names = [name for name, (_, aside) in index(given.data).items() if given.aside or not aside]
    if given.release:
        run_release(given)
    run(given, names)
    if given.release and not given.method:
        print(*Results(given.results).tables().values(), sep="\n")


if __name__ == "__main__":
    main()
