"""Success rates over whole suites: python benchmarks/searches.py out/suites out/paper [NAME ...]

Each NAME is a table of docs/benchmarks.md. They share priors and searches with the experiments.
"""

import sys
from dataclasses import replace
from pathlib import Path

from diffatd.bench.experiments import BUDGETS, SIMPLE
from diffatd.bench.plan import Comparison, prior_of
from diffatd.bench.suite import Suite
from diffatd.cli.bench import compare

# The least of each suite's budgets, as methods differ most there.
RATES = {name: each[:1] for name, each in BUDGETS.items()} | {"overhead": (100,)}
RATES["species-hint"] = RATES["species"]


def on(name, prior, methods=("auto",), budgets=None, scenes=None):
    suite = Suite.read(suites / name)
    suite = replace(suite, name=name, prior=prior, budgets=budgets or RATES[name])
    return Comparison(suite, methods, scenes=scenes)


def wrong_prior():
    prior_of(on("skin", "auto"), out, print).save(path := out / "skin.prior")
    return [on("overhead", str(path), budgets=(100, 200))]


FITTED = "overhead", "cells", "skin", "chest", "faces"
TABLES = {
    "unaided": lambda: [on(name, "none", ("auto", *SIMPLE)) for name in BUDGETS],
    "aided": lambda: [
        on("mnist", "mnist"),
        *(on(name, "auto") for name in FITTED),
    ],
    "hinted": lambda: [on("species-hint", "none", ("auto", "hint:Order"))],
    "wrong": wrong_prior,
    "big": lambda: [on("overhead-1024", "none", ("auto", "flood-fill"), (5000,))],
    "digits": lambda: [on("mnist", "mnist", ("diffatd",), BUDGETS["mnist"])],
}

if __name__ == "__main__":
    suites, out = map(Path, sys.argv[1:3])
    for name in sys.argv[3:] or TABLES:
        compare(TABLES[name](), out, out / name, None, None)
