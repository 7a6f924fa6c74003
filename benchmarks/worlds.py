"""A problem whose truth is known, and a search of it."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from diffatd import Search, Sites
from diffatd.policies import Auto


@dataclass
class World:
    truth: np.ndarray
    """The outcome of each cell, and NaN where none can be measured."""
    layers: np.ndarray
    budget: int
    outcomes: str = "share"
    categorical: list = field(default_factory=list)
    scene: np.ndarray | None = None
    """Pixels, four to a cell's side."""
    top: float = 0.1
    """Values are scored by how many of this best share are found."""
    positions: np.ndarray | None = None
    first: list = field(default_factory=list)
    """Places that are measured before any is chosen."""
    batch: int | None = None

    def worth(self):
        if self.outcomes != "value":
            return np.nan_to_num(self.truth)
        return 1.0 * (self.truth >= np.nanquantile(self.truth, 1 - self.top))

    def rate(self, places, budget=None):
        worth, budget = self.worth().ravel(), budget or self.budget
        return worth[places[:budget]].sum() / np.sort(worth)[-budget:].sum()


def smooth(rng, shape, width):
    values = gaussian_filter(rng.normal(size=shape), width)
    return (values - values.mean()) / values.std()


def image_world(path: Path, masks: Path, budget=100):
    """The overview is each cell's mean colour."""
    scene = np.atleast_3d(Image.open(path))
    target = np.asarray(Image.open((masks / path.name).with_suffix(".png"))) > 0
    rows, cols = len(scene) // 4, scene.shape[1] // 4
    overview = scene.reshape(rows, 4, cols, 4, -1).mean((1, 3))
    return World(target.reshape(rows, 4, cols, 4).mean((1, 3)), overview, budget, scene=scene)


def tuned(tuning):
    """The default policy, with other numbers."""
    return type("Tuned", (Auto,), {"_tuning": tuning})()


def begin(world, seed, policy="auto", **settings):
    if world.truth.ndim == 1:
        settings["sites"] = Sites(features=world.layers, coordinates=world.positions)
    else:
        shape = world.truth.shape if world.scene is None else world.scene.shape
        settings |= {"shape": shape, "cell": shape[0] // len(world.truth), "layers": world.layers}
    return Search(
        budget=world.budget,
        categorical=world.categorical,
        outcomes=world.outcomes,
        exclude=np.isnan(world.truth),
        policy=policy,
        seed=seed,
        **settings,
    )


def finish(search, world):
    """Returns the places that were measured."""
    spots = [search.space.from_index(place) for place in world.first]
    while spots or not search.done:
        for spot in spots or (search.ask_batch(world.batch) if world.batch else [search.ask()]):
            content = None if world.scene is None else world.scene[spot.window]
            search.tell(spot, outcome=world.truth.flat[spot.index], content=content)
        spots = []
    return [told.cell.index for told in search.measurements]


def search_of(world, seed, policy="auto", **settings):
    return finish(begin(world, seed, policy, **settings), world)


def sightings_of(world, seed, chance, **settings):
    """A finished search in which a visit sees the target with this chance, or map of them."""
    search, visits = begin(world, seed, **settings), np.zeros(world.truth.size, int)
    # Each place has its own luck, which is the same for every policy.
    needed = np.random.default_rng([4, seed]).geometric(chance, world.truth.shape) * world.truth
    while not search.done:
        visits[(spot := search.ask()).index] += 1
        search.tell(spot, outcome=int(visits[spot.index] == needed.flat[spot.index]))
    return search
