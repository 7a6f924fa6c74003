"""Searches to tune on: drawn at random, or cut from training images. None is ever reported."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt, gaussian_filter
from scipy.special import expit

from diffatd import Search, Sites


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
    means: np.ndarray | None = None
    """What drawn outcomes are on average. Scoring by these takes the luck out."""

    def worth(self):
        if self.means is not None:
            return self.means
        if self.outcomes != "value":
            return np.nan_to_num(self.truth)
        return 1.0 * (self.truth >= np.nanquantile(self.truth, 1 - self.top))

    def rate(self, places, budget=None):
        worth, budget = self.worth().ravel(), budget or self.budget
        return worth[places[:budget]].sum() / np.sort(worth)[-budget:].sum()


def smooth(rng, shape, width):
    values = gaussian_filter(rng.normal(size=shape), width)
    return (values - values.mean()) / values.std()


def terrain(rng, shape):
    """Rough at every scale, as real ground is."""
    roughness = rng.uniform(0.3, 1.2)
    values = sum(smooth(rng, shape, width) * width**roughness for width in (0.5, 1.5, 4, 10))
    return (values - values.mean()) / values.std()


def response(rng, x):
    """A slope, a niche, a step, or a fall with distance."""
    centre = rng.normal(0, 0.7)
    shapes = (
        x,
        -np.square(x - centre).clip(0, 4),
        np.tanh(4 * (x - centre)),
        -np.sqrt(abs(x - centre)),
    )
    shape = shapes[rng.integers(4)] * rng.choice([1, -1], p=[0.7, 0.3])
    return (shape - shape.mean()) / shape.std()


def image_world(path: Path, masks: Path, budget=100):
    """The overview is each cell's mean colour."""
    scene = np.atleast_3d(Image.open(path))
    target = np.asarray(Image.open((masks / path.name).with_suffix(".png"))) > 0
    rows, cols = len(scene) // 4, scene.shape[1] // 4
    overview = scene.reshape(rows, 4, cols, 4, -1).mean((1, 3))
    return World(target.reshape(rows, 4, cols, 4).mean((1, 3)), overview, budget, scene=scene)


def field_world(rng):
    """Counts of a species, which follows some of the layers and also clusters by itself."""
    shape, count = rng.integers(45, 70, 2), rng.integers(2, 6)
    layers = np.dstack([terrain(rng, shape) for _ in range(count)])
    strength = np.exp(rng.uniform(np.log(0.3), np.log(2)))
    weights = np.sqrt(rng.dirichlet(np.full(count, 0.6))) * strength
    log = sum(weight * response(rng, x) for weight, x in zip(weights, layers.T, strict=True)).T
    categorical = []
    if rng.random() < 0.5:
        classes = np.dstack([terrain(rng, shape) for _ in range(rng.integers(2, 8))]).argmax(2)
        log += rng.normal(0, 0.6 * strength, 8)[classes]
        layers, categorical = np.dstack([layers, classes]), [count]
    for width, most in ((0.01, 0.8), (rng.uniform(0.7, 2), 1.1), (rng.uniform(3, 9), 1)):
        log += rng.uniform(0.2, most) * smooth(rng, shape, width)
    rate = np.logaddexp(0, log - np.quantile(log, 0.95)) ** 1.2
    if rng.random() < 0.5:  # A log-Gaussian Cox process, whose best cells are far above the rest.
        log = log / log.std() + rng.uniform(0.3, 1.5) * terrain(rng, shape)
        rate = np.exp(log / log.std() * rng.uniform(0.9, 1.8))
    elif rng.random() < 0.6:  # Offspring lie around parents, some of which have very many.
        parents = rng.poisson(rate / rate.sum() * rng.uniform(10, 200)) * rng.gamma(1, 1, shape)
        broods = gaussian_filter(parents, rng.uniform(0.5, 2))
        rate = rate / rate.mean() * rng.uniform(0, 1) + broods / broods.mean()
    rate *= np.exp(rng.uniform(np.log(0.03), 0.5)) / rate.mean()
    layers[..., 0] = np.exp(layers[..., 0])
    return World(1.0 * rng.poisson(rate), layers, rate.size // 20, "count", categorical, means=rate)


def patch_world(rng):
    """Counts in a few patches, with none or very few between them."""
    shape = rng.integers(28, 60, 2)
    down, across = np.indices(shape)
    rate = np.zeros(shape)
    for row, col in rng.uniform(0, shape, (rng.integers(2, 12), 2)):
        inside = np.hypot(down - row, across - col) < rng.uniform(1, 4)
        rate += inside * np.exp(rng.normal(0, 0.7))
    rate = gaussian_filter(rate, rng.uniform(0.3, 1.2)) * np.exp(rng.uniform(0, 5))
    rate += rng.choice([0, 0.01]) * rate.mean()
    return World(1.0 * rng.poisson(rate), None, rate.size // 10, "count", means=rate)


def lines_world(rng):
    """Rare counts along a few lines. Its one layer is the distance to them."""
    shape = 56, 56
    lines = (abs(smooth(rng, shape, 5)) < 0.07) & (smooth(rng, shape, 10) > rng.uniform(-0.5, 0.7))
    if not lines.any():
        lines[20, 20:40] = True
    distance = distance_transform_edt(~lines)
    rate = np.exp(-distance / rng.uniform(1, 4) + rng.uniform(0.5, 1.2) * smooth(rng, shape, 1.5))
    rate *= np.exp(rng.uniform(np.log(0.004), np.log(0.08))) / rate.mean()
    return World(1.0 * rng.poisson(rate), distance, 200, "count", means=rate)


def sightings_world(rng):
    """A few dozen sightings, four pixels to a cell. Its one layer is a rough measure of effort."""
    shape = 32, 32
    effort = np.exp(terrain(rng, shape) + rng.uniform(0.7, 1.5) * rng.normal(size=shape))
    rate = (effort * np.exp(0.7 * terrain(rng, shape))) ** rng.uniform(0.7, 1.1)
    chance = -np.expm1(-rate / rate.sum() * np.exp(rng.uniform(1.5, 3.5)))
    return World(rng.binomial(4, chance) / 4, effort, 200, means=chance)


def blind_world(rng):
    return replace(field_world(rng), layers=None, categorical=[])


def value_world(rng):
    """A signal that follows its overview well, badly or not at all, with edges and outliers."""
    shape, count = rng.integers(30, 56, 2), rng.integers(1, 4)
    hidden = [smooth(rng, shape, rng.uniform(1.2, 9)) for _ in range(count)]
    follows = rng.choice([0, 0.5, 1, 3])
    value = follows * sum(response(rng, x) for x in hidden) / count**0.5
    own = smooth(rng, shape, rng.uniform(1, 5))
    value += np.tanh(3 * (own - rng.normal(0, 0.7))) + 0.3 * own if rng.random() < 0.4 else own
    value = value / value.std() + rng.uniform(0.05, 0.6) * rng.normal(size=shape)
    value = np.exp(value * rng.uniform(0.01, 1)) * 1.0 if rng.random() < 0.6 else value
    if rng.random() < 0.4:
        value += (rng.random(shape) < 0.02) * rng.normal(0, 6 * value.std(), shape)
    layers = np.dstack([x + rng.uniform(0, 0.4) * rng.normal(size=shape) for x in hidden])
    return World(value, layers, 80, "value")


def phase_world(rng):
    """Gentle hills, and a phase with a sharp edge and a level of its own. Layers are ramps."""
    shape = rng.integers(28, 48, 2)
    down, across = np.indices(shape) / shape.max()
    turns = rng.uniform(0, 7, rng.integers(2, 4))
    layers = np.dstack([np.cos(turn) * down + np.sin(turn) * across for turn in turns])
    edge = smooth(rng, shape, rng.uniform(4, 10))
    if rng.random() < 0.5:
        edge = layers[..., 0] / layers[..., 0].std() + 0.2 * edge
    inside = edge > np.quantile(edge, rng.uniform(0.7, 0.92))
    value = smooth(rng, shape, rng.uniform(4, 10)) + rng.uniform(0.03, 0.3) * rng.normal(size=shape)
    value += inside * (rng.normal(3, 4) + smooth(rng, shape, rng.uniform(1, 3)))
    return World(value, layers if rng.random() < 0.7 else None, 80, "value")


def plots_world(rng):
    """Presence of a rare species at scattered plots, with a dozen related covariates."""
    shape, count = (150, 150), 3000
    where = np.unravel_index(rng.choice(150 * 150, count, replace=False), shape)
    causes = np.column_stack([terrain(rng, shape)[where] for _ in range(6)])
    causes += rng.uniform(0, 1.5, 6) * rng.normal(size=causes.shape)
    causes /= causes.std(0)
    layers = causes @ (rng.normal(size=(6, 12)) * (rng.random((6, 12)) < 0.3))
    layers += 0.3 * rng.normal(size=layers.shape)
    weights = np.sqrt(rng.dirichlet(np.full(6, 0.5))) * rng.uniform(1, 2.5)
    log = sum(weight * response(rng, x) for weight, x in zip(weights, causes.T, strict=True))
    log += sum(rng.uniform(0.2, 1) * smooth(rng, shape, width)[where] for width in (3, 12))
    chance = expit(log - np.quantile(log, 0.99))
    chance = (chance * rng.uniform(0.008, 0.05) / chance.mean()).clip(0, 1)
    present = 1.0 * (rng.random(count) < chance)
    return World(present, layers, 150, positions=np.column_stack(where) * 1.0, means=chance)


def atlas_world(rng):
    """A few hundred squares, of which a species lives in a tenth to a half. `means` is how easily
    it is seen, which is more where it thrives."""
    shape, count = (60, 60), rng.integers(120, 320)
    where = np.unravel_index(rng.choice(60 * 60, count, replace=False), shape)
    layers = np.column_stack([terrain(rng, shape)[where] for _ in range(rng.integers(2, 6))])
    layers = layers + rng.uniform(0, 1.5, layers.shape[1]) * rng.normal(size=layers.shape)
    weights = np.sqrt(rng.dirichlet(np.full(layers.shape[1], 0.5))) * rng.uniform(0.5, 2)
    log = sum(
        weight * response(rng, x / x.std()) for weight, x in zip(weights, layers.T, strict=True)
    )
    log += rng.uniform(0, 1) * smooth(rng, shape, 6)[where] + rng.normal(size=count)
    excess = (log - np.quantile(log, rng.uniform(0.5, 0.9))) / log.std()
    seen = expit(rng.uniform(-1.2, 0.3) + rng.uniform(0, 1) * excess.clip(0))
    return World(
        1.0 * (excess > 0), layers, count, positions=np.column_stack(where) * 1.0, means=seen
    )


def recipes_world(rng):
    """A few hundred recipes of a few ingredients, with a smooth and noisy yield."""
    count, size = rng.integers(100, 600), rng.integers(3, 6)
    x = rng.random((count, size)) if rng.random() < 0.5 else rng.integers(0, 7, (count, size)) / 6
    waves = (
        rng.normal(size=(size, 60))
        * np.exp(rng.normal(0.7, 0.7, (size, 1)))
        * rng.gamma(3, 0.4, 60)
    )
    value = np.cos(x @ waves + rng.uniform(0, 7, 60)).sum(1)
    value = value / value.std() + rng.uniform(0.05, 0.5) * rng.normal(size=count)
    value = rng.choice([-1, 1]) * np.exp(value * rng.uniform(0.01, 1))
    return World(value, x, count // 6, "value", top=0.05)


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
