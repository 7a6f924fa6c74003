"""What each part of the default policy pays, on searches where it is used.

OMP_NUM_THREADS=1 python benchmarks/ablations.py DATA out/ablations.csv

A row's seeds take its problems in turn.
"""

from dataclasses import replace
from functools import partial

import real
from problems import index, problem
from trials import command
from worlds import search_of, tuned

from diffatd.models.tuning import TUNING

SLOW = "hiv_actives", "lipophilicity_low"
NO_FIT = dict.fromkeys(("variance_sd", "scale_sd", "reach_sd", "relevance_sd"), 0.01)
# Each part's settings without it, and the rows that it is tried on.
PARTS = {
    "looking ahead": ({"foresight": 0}, ["corpus", "corpus in batches"]),
    "optimism": ({"optimism": 0}, ["corpus"]),
    "the survey": ({"survey": 0}, ["corpus"]),
    "fitting the kernel": (NO_FIT, ["corpus"]),
    "pessimism": ({"pessimism": 0}, ["corpus in batches"]),
    "the U-Net": ({"network_weight": 0}, ["images", "images with an overview"]),
    "follow-ups": ({"follow_up": 0}, ["images"]),
    "letting the U-Net wait": ({"patience": 0}, ["images"]),
    "context": ({"context": 0}, ["images with an overview"]),
    "distinct colour": ({"distinct": 0}, ["images with an overview"]),
}


def corpus(batches, data, seed):
    names = [name for name in index(data) if name not in SLOW]
    world = problem(names[seed % len(names)], data, seed // len(names))
    return replace(world, batch=-(-world.budget // batches)) if batches else world


def images(overview, data, seed):
    world = real.images(("overhead", "cells")[seed % 2], 50 if overview else 100, data, seed // 2)
    return world if overview else replace(world, layers=None)


ROWS = {
    "corpus": (partial(corpus, None), 60),
    "corpus in batches": (partial(corpus, 5), 60),
    "images": (partial(images, False), 40),
    "images with an overview": (partial(images, True), 40),
}


def score(data, row, method, seed):
    world, changes = ROWS[row][0](data, seed), PARTS.get(method, [{}])[0]
    return world.rate(search_of(world, seed, tuned(replace(TUNING, **changes))))


def applies(row, method):
    return method == "auto" or row in PARTS[method][1]


if __name__ == "__main__":
    command(score, {row: count for row, (_, count) in ROWS.items()}, ["auto", *PARTS], applies)
