"""The corpus: 32 real problems in four families, each turned or shuffled with the seed."""

import csv
from functools import cache

import numpy as np
from real import shuffled, turned
from worlds import World


@cache
def index(data):
    """Each problem's family, and whether it is set aside.

    Of each family's sources, in alphabetical order, every third from the second is set aside.
    """
    with (data / "corpus/index.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    aside = set()
    for family in {row["family"] for row in rows}:
        aside.update(sorted({row["source"] for row in rows if row["family"] == family})[1::3])
    return {row["name"]: (row["family"], row["source"] in aside) for row in rows}


@cache
def arrays_of(data, name):
    return dict(np.load(data / "corpus" / index(data)[name][0] / f"{name}.npz"))


def problem(name, data, seed):
    arrays = arrays_of(data, name)
    truth, layers = arrays["truth"].astype(float), arrays.get("features")
    if "bits" in arrays:
        bits = np.unpackbits(arrays["bits"], axis=1)
        layers = bits if layers is None else np.hstack([layers, bits])
    world = World(
        -truth if arrays.get("goal") == "low" else truth,
        layers,
        int(np.clip(np.count_nonzero(~np.isnan(truth)) // 20, 40, 200)),
        str(arrays["outcomes"]),
        np.flatnonzero(arrays.get("categorical", [])).tolist(),
        top=0.05,
        positions=arrays.get("coordinates"),
    )
    return turned(world, seed) if truth.ndim == 2 else shuffled(world, seed)
