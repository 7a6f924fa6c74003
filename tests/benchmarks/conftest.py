"""Runs a script of benchmarks/ in this process, at a small size, on made-up data."""

import builtins
import csv
import gzip
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from diffatd.policies import DiffATD

FOLDER = Path(__file__).parents[2] / "benchmarks"
BUDGET = 12  # The simple methods take ten places at random before they fit anything.
SUITES = "overhead", "cells", "skin", "chest", "faces"


class Pinned(dict):
    """A script's globals. Whatever it assigns to a name in `sizes`, the name gets that size."""

    def __init__(self, path, sizes):
        super().__init__(__name__="__main__", __file__=str(path), __builtins__=builtins)
        self.sizes = sizes

    def __setitem__(self, name, value):
        super().__setitem__(name, self.sizes.get(name, value))


@pytest.fixture
def script(tmp_path, monkeypatch, capsys):
    """script(name, *words, CONSTANT=size) gives the lines that it prints.

    Every `World` has a small budget, and the paper's policy takes few steps.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setitem(DiffATD.__init__.__kwdefaults__, "steps", 2)
    checks = import_module("torch.distributions").Distribution  # Pyro turns them off for all.
    monkeypatch.setattr(checks, "_validate_args", checks._validate_args)
    world = import_module("worlds").World
    make = world.__init__

    def make_small(self, *arguments, **options):
        make(self, *arguments, **options)
        self.budget = min(self.budget, len(self.first) + max(self.batch or 0, BUDGET))

    monkeypatch.setattr(world, "__init__", make_small)

    def run(name, *words, **sizes):
        path = FOLDER / f"{name}.py"
        code = compile(path.read_text("utf-8"), path, "exec")
        assert sizes.keys() <= set(code.co_names)
        monkeypatch.setattr(sys, "argv", [str(path), *map(str, words)])
        try:
            exec(code, Pinned(path, sizes))
        except SystemExit as stop:
            if stop.code:
                raise
        return capsys.readouterr().out.splitlines()

    yield run
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)


@pytest.fixture(scope="session")
def smiles():
    ends = "O", "N", "Cl", "C(=O)O", "c1ccccc1", "C#N"
    return np.array(["C" * length + end for length in range(1, 9) for end in ends])


@pytest.fixture(scope="session")
def made_up(tmp_path_factory, clouds, smiles):
    """A data folder, laid out as the real one is."""
    root, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)

    def at(name):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        return root / name

    def write(name, columns):
        with (gzip.open if name.endswith(".gz") else open)(at(name), "wt", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])

    for suite in SUITES:
        for number, scene in enumerate(clouds(11, 32, 32, 3)):
            name, mask = f"{number}_{('ship', 'tennis')[number % 2]}", scene[..., 0] > 140
            Image.fromarray(scene).save(at(f"{suite}/train/{name}.jpg"))
            Image.fromarray(mask).save(at(f"{suite}/train_masks/{name}.png"))
            if number < 3:
                Image.fromarray(scene).save(at(f"{suite}/dev/images/{name}.png"))
                Image.fromarray(mask).save(at(f"{suite}/dev/masks/{name}.png"))
    digits = clouds(3, 28, 28)
    np.savez(at("mnist/mnist.npz"), train_images=digits, test_images=digits)
    for name, species in {"occurrences": "Coccinella septempunctata", "butterflies": "Io"}.items():
        lon, lat = rng.uniform([10, 50], [15, 55], (60, 2)).T
        write(
            f"species/{name}.csv.gz", {"species": [species] * 60, "latitude": lat, "longitude": lon}
        )

    layers = (clouds(1, 16, 16, 3)[0] - 128.0) / 40
    maps = {"layers": layers, "valid": layers[..., 2] > -2, "categorical": np.zeros(3, bool)}
    for name in ("counts", "counts_2004_2007", *(f"counts_{year}" for year in range(2004, 2008))):
        maps[name] = rng.poisson(np.exp(layers[..., 0]))
    for name in ("bei", "murchison", "clmfires"):
        np.savez(at(f"field/{name}.npz"), **maps)
    for name in ("eels_cuzn", "bepfm_resonance", "feconi_wafer", "pfm_pto_topography"):
        np.savez(at(f"microscopy/{name}.npz"), value=layers.sum(2), overview=layers[..., 0])
    chances = np.exp(-np.square(np.indices((60, 60)) - 27).sum(0) / 200)
    np.savez(at("lost-person/maps.npz"), maps=[chances])

    x, y, a, b = features = rng.random((4, 48))
    places = {"site": range(48), "x": x, "y": y}
    write("materials/printing.csv", {"id": range(48), "a": a, "b": b, "strength": a * b})
    plants = {"calc": rng.integers(2, size=48), "slope": a, "sp_a": 1 * (a >= np.sort(a)[-2])}
    write("sites/switzerland.csv.gz", places | plants)
    birds = {"elev": a, "forest": b, "rlength": a * b, "nsurvey": [3] * 48}
    for name, present in {"a": a > np.median(a), "b": b > 0.8}.items():
        birds |= {f"sp_{name}_{n + 1}": 1 * (present & (np.arange(48) % 3 == n)) for n in range(3)}
    write("visits/swiss-birds.csv", places | birds)
    np.savez(at("citations/citeseer.npz"), features=features.T, venue=3 * (a > 0.7))
    bits = rng.integers(256, size=(240, 2), dtype=np.uint8)
    np.savez(at("molecules/enamine10k.npz"), bits=bits, score=rng.random(240), smiles=smiles)

    others = {"others": rng.random((48, 4)), "other_names": ["Mg", "Ca", "Fe", "Al"]}
    corpus = {
        ("candidates", "acids"): {"truth": a, "bits": bits[:48], "smiles": smiles, "goal": "low"},
        ("field", "trees"): {"truth": maps["counts"], "features": layers, "outcomes": "count"},
        ("scans", "eds_hawaii_sodium"): {"truth": (a + b).reshape(6, 8), **others},
        ("sites", "ore"): {"truth": a, "features": b[:, None], "coordinates": features[:2].T},
    }
    for (family, name), arrays in corpus.items():
        np.savez(at(f"corpus/{family}/{name}.npz"), **{"outcomes": "value"} | arrays)
    families, names = zip(*corpus, strict=True)
    write("corpus/index.csv", {"name": names, "family": families, "source": names})
    return root
