"""What the Gaussian process has learnt of each layer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from diffatd.base.arrays import Floats, Ints
from diffatd.campaign.layers import GAP, Layer
from diffatd.models.process import Process

MOST_LAYERS, PLACES, STEPS, PLACES_A_STEP = 24, 384, 12, 48


@dataclass(frozen=True)
class Effect:
    """What one layer says of the outcome."""

    importance: float
    """From 0 to 1: how much of the variation and doubt in the forecast is due to this layer."""
    values: tuple[float | str, ...]
    """Some of the layer's values, in rising order, or its commonest categories."""
    expected: tuple[float, ...]
    """The mean outcome that is expected at each, with all else as it varies over the places."""
    categorical: bool


def layer_effects(
    process: Process, open_places: Ints, to_outcome: Callable[[Floats, Floats], Floats]
) -> dict[str, Effect]:
    """The most important first. Of very many layers, only those with the most say are given."""
    places, posterior, rng = process.places, process.posterior, np.random.default_rng(0)
    features, index = places.features, rng.choice(open_places, PLACES)
    points, doubt = places.points(index), process.hidden(index)[1]
    names = list(features.layers)
    mean, sd = (
        posterior.mean(points) + process.level(index),
        np.sqrt(np.mean(doubt**2) + posterior.noise),
    )

    def swapped(layer: int, donors: Ints, count: int) -> Floats:
        """The mean at some of the places, had they the donors' values of one layer."""
        mixed, own = points[np.arange(len(donors)) % count], features.layer_of == layer
        mixed.features[:, own] = features.rows(donors, own)
        levelled = (
            donors
            if names[layer] in places.earlier_names
            else index[np.arange(len(donors)) % count]
        )
        return posterior.mean(mixed) + process.level(levelled)

    say = np.bincount(
        features.layer_of, posterior.kernel.shares * features.sizes, len(features.layers)
    )
    effects, named = {}, list(features.layers.items())
    for number in np.argsort(-say, kind="stable")[:MOST_LAYERS].tolist():
        name, layer = named[number]
        # Sobol's total index, by Jansen's estimate.
        change = np.square(swapped(number, rng.permutation(index), PLACES) - mean).mean() / 2
        codes = layer.codes[open_places]
        steps = _steps(layer, codes)
        donors = [rng.choice(open_places[codes == step], PLACES_A_STEP) for step in steps]
        hidden = swapped(number, np.array(donors, np.intp).ravel(), PLACES_A_STEP)
        expected = to_outcome(hidden, np.full_like(hidden, sd)).reshape(-1, PLACES_A_STEP).mean(1)
        effects[name] = Effect(
            min(float(change / (mean.var() + np.mean(doubt**2))), 1),
            tuple(map(layer.level, steps)),
            tuple(expected.tolist()),
            layer.categorical,
        )
    return dict(sorted(effects.items(), key=lambda item: -item[1].importance))


def _steps(layer: Layer, codes: Ints) -> list[int]:
    counts = np.bincount(codes, minlength=GAP + 1)[:GAP]
    if layer.categorical or not counts.any():
        return sorted(
            np.argsort(-counts, kind="stable")[: min(STEPS, np.count_nonzero(counts))].tolist()
        )
    shares = np.linspace(0.01, 0.99, STEPS)
    return np.unique(np.searchsorted(np.cumsum(counts), shares * counts.sum())).tolist()
