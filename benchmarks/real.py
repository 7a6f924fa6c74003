"""The real searches that are reported, from the data folder that docs/benchmarks.md describes.

Each row is a function from the data folder and a seed to a `World`. Maps are turned or flipped
with the seed, since some methods take no other notice of it. A suite takes its cases in turn.
"""

import csv
import gzip
from dataclasses import replace
from functools import cache, partial

import numpy as np
from worlds import World, image_world

LOWER_IS_BETTER = "silver-nanoparticles", "perovskite"


def turned(world, seed):
    def turn(array):
        return None if array is None else np.rot90(array[:: 1 - 2 * (seed % 2)], seed // 2 % 4)

    return replace(
        world, **{key: turn(getattr(world, key)) for key in ("truth", "layers", "scene")}
    )


def images(suite, budget, data, seed):
    files = sorted((data / suite / "dev/images").iterdir())
    return turned(image_world(files[seed % len(files)], data / suite / "dev/masks", budget), seed)


def field(name, data, seed, counts=None):
    arrays = np.load(data / f"field/{name}.npz")
    counts = counts or ("counts_2004_2007" if name == "clmfires" else "counts")
    truth, kinds = np.where(arrays["valid"], arrays[counts], np.nan), arrays["categorical"]
    labelled = np.flatnonzero(kinds).tolist() if kinds.dtype == bool else kinds.tolist()
    budget = round(arrays["valid"].sum() / 20)
    return turned(World(truth, arrays["layers"], budget, "count", labelled), seed)


def microscopy(name, data, seed):
    arrays = np.load(data / f"microscopy/{name}.npz")
    return turned(World(arrays["value"] * 1.0, arrays["overview"], 80, "value"), seed)


@cache
def table(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        names, *rows = csv.reader(file)
    return dict(zip(names, np.array(rows).T, strict=True))


def shuffled(world, seed):
    order = np.random.default_rng([2, seed]).permutation(len(world.truth))
    parts = {key: getattr(world, key) for key in ("truth", "layers", "positions")}
    return replace(world, **{key: part[order] for key, part in parts.items() if part is not None})


def switzerland(data, seed):
    columns = {
        k: v.astype(float)
        for k, v in table(data / "sites/switzerland.csv.gz").items()
        if k != "site"
    }
    species = [v for k, v in columns.items() if k.startswith("sp_") and 0.005 <= v.mean() <= 0.05]
    names = [k for k in columns if k not in ("x", "y") and not k.startswith("sp_")]
    layers, positions = (np.column_stack([columns[k] for k in keys]) for keys in (names, "xy"))
    truth, labelled = species[seed % len(species)], [names.index("calc")]
    return shuffled(World(truth, layers, 300, "share", labelled, positions=positions), seed)


def molecules(data, seed):
    arrays = np.load(data / "molecules/enamine10k.npz")
    bits, score = np.unpackbits(arrays["bits"], axis=1), -arrays["score"].astype(float)
    first = np.random.default_rng(seed).choice(len(bits), 104, replace=False).tolist()
    return World(score, bits, 6 * 104, "value", top=100 / len(bits), first=first, batch=104)


def materials(data, seed):
    files = sorted((data / "materials").glob("*.csv"))
    path = files[seed % len(files)]
    *features, outcome = (v.astype(float) for k, v in table(path).items() if k != "id")
    truth = -outcome if path.stem in LOWER_IS_BETTER else outcome
    first = np.random.default_rng(seed).choice(len(truth), 2, replace=False).tolist()
    return World(truth, np.column_stack(features), len(truth) // 6, "value", top=0.05, first=first)


def citations(data, seed):
    arrays = np.load(data / "citations/citeseer.npz")
    truth = 1.0 * (arrays["venue"] == 3)
    first = [int(np.random.default_rng(seed).choice(np.flatnonzero(truth)))]
    return World(truth, arrays["features"], 501, first=first)


MICROSCOPY = "eels_cuzn", "bepfm_resonance", "feconi_wafer", "pfm_pto_topography"
FIELD = "bei", "murchison", "clmfires"
ROWS = {
    "overhead 50": (partial(images, "overhead", 50), 60),
    "overhead 100": (partial(images, "overhead", 100), 60),
    "cells 50": (partial(images, "cells", 50), 50),
    **{name: (partial(field, name), 16) for name in FIELD},
    **{name: (partial(microscopy, name), 32) for name in MICROSCOPY},
    "switzerland": (switzerland, 18),
    "molecules": (molecules, 16),
    "materials": (materials, 80),
    "citations": (citations, 16),
}
"""Each with its number of seeds."""
