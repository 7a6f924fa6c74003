"""The benchmark's scenes. docs/benchmarks.md gives the layout of the data folder."""

import csv
import gzip
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from diffatd.bench.samples import enlarge
from diffatd.formats.images import image_files, read_scene
from diffatd.formats.targets import read_target

BUDGETS = {
    "mnist": (100, 150, 200),
    "overhead": (100, 200, 300),
    "cells": (100, 200, 300),
    "skin": (150, 200, 250),
    "chest": (200, 250, 300),
    "faces": (200, 250, 300),
    "species": (100, 150, 200),
}
SPECIES = "Coccinella septempunctata"


def digits(data: Path, split: str, count: int | None = None) -> np.ndarray:
    return enlarge(np.load(data / "mnist/mnist.npz")[f"{split}_images"][:count])


def training_images(data: Path, suite: str) -> np.ndarray | Path:
    return digits(data, "train") if suite == "mnist" else data / suite / "train"


def scenes(data: Path, suite: str, split: str = "dev") -> list[dict]:
    """Each has a `scene`, its `target` and the `cell` size."""
    if suite == "mnist":
        return [{"scene": x, "target": x >= 128, "cell": 1} for x in digits(data, "test", 100)]
    if suite == "species":
        return species(data / "species")
    found = []
    for path in image_files(data / suite / split / "images"):
        scene = read_scene(path)
        target = read_target(path.parents[1] / "masks" / f"{path.stem}.png", scene)
        found.append({"scene": scene[:, :], "target": target, "cell": 4})
    return found


def species(folder: Path) -> list[dict]:
    """Counts of one species in each region. The `hint` is made from all other species' records."""
    records = []
    for name in ("occurrences.csv.gz", "butterflies.csv.gz"):
        with gzip.open(folder / name, "rt", encoding="utf-8") as file:
            records += csv.DictReader(file)
    places = np.array([[row["latitude"], row["longitude"]] for row in records], float)
    wanted = np.array([row["species"] == SPECIES for row in records])
    found = []
    for south, west, north, east in np.loadtxt(
        folder / "dev_regions.csv", delimiter=",", skiprows=1
    ):
        box = [(south, north), (west, east)]
        counts = np.histogram2d(*places[wanted].T, bins=64, range=box)[0][::-1]
        others = np.histogram2d(*places[~wanted].T, bins=32, range=box)[0][::-1]
        hints = {"smooth": gaussian_filter(np.sqrt(others), 0.6), "raw": others}
        found.append({"scene": counts, "target": counts > 0, "cell": 2, "hints": hints})
    return found
