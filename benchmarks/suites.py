"""Make the suites from the data folder that docs/benchmarks.md describes.

python benchmarks/suites.py DATA out/suites
"""

import json
import sys
from pathlib import Path

from diffatd.cli.prepare import prepare

data, out = (Path(word).resolve() for word in sys.argv[1:])
prepare([data / "mnist/mnist.npz"], out / "mnist")
records = [data / "species" / name for name in ("occurrences.csv.gz", "butterflies.csv.gz")]
for name, hints in (("species", False), ("species-hint", True)):
    prepare(records, out / name, species=["Coccinella septempunctata"], hints=hints)
for name in ("overhead", "overhead-256", "overhead-1024", "skin", "faces", "chest", "cells"):
    source, _, size = name.partition("-")
    split = data / source / {"": "dev", "256": "dev256", "1024": "large"}[size]
    paths = {"images": split / "images", "masks": split / "masks", "train": data / source / "train"}
    lines = [f"{key} = {json.dumps(str(path))}" for key, path in paths.items()]
    (out / name).mkdir(parents=True)
    (out / name / "suite.toml").write_text(
        "\n".join([*lines, f"cell = {8 if size == '256' else 4}\n"])
    )
