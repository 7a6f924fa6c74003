"""The benchmark's scenes. docs/benchmarks.md gives the layout of the data folder."""

from pathlib import Path

import numpy as np

from diffatd.bench.samples import enlarge
from diffatd.formats.images import image_files, read_image, read_mask

BUDGETS = {
    "mnist": (100, 150, 200),
    "overhead": (100, 200, 300),
    "cells": (100, 200, 300),
    "skin": (150, 200, 250),
    "chest": (200, 250, 300),
    "faces": (200, 250, 300),
}


def digits(data: Path, split: str, count: int | None = None) -> np.ndarray:
    return enlarge(np.load(data / "mnist/mnist.npz")[f"{split}_images"][:count])


def training_images(data: Path, suite: str) -> np.ndarray | Path:
    return digits(data, "train") if suite == "mnist" else data / suite / "train"


def scenes(data: Path, suite: str, split: str = "dev") -> list[dict]:
    """Each has a `scene`, its `target` and the `cell` size."""
    if suite == "mnist":
        return [{"scene": x, "target": x >= 128, "cell": 1} for x in digits(data, "test", 100)]
    found = []
    for path in image_files(data / suite / split / "images"):
        scene = read_image(path)
        target = read_mask(path.parents[1] / "masks" / f"{path.stem}.png", scene.shape)
        found.append({"scene": scene, "target": target, "cell": 4})
    return found
