"""What the model has learnt of each layer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from diffatd.base.arrays import Floats, Ints
from diffatd.campaign.layers import GAP, Layer

if TYPE_CHECKING:
    from diffatd.models.latent.fit import Fit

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


def layer_effects(fit: "Fit", open_places: Ints) -> dict[str, Effect]:
    """The most important first. Of very many layers, only those with the most say are given."""
    features, rng = fit.features, np.random.default_rng(0)
    if not (features.layers and len(open_places)):
        return {}
    index, named = rng.choice(open_places, PLACES), list(features.layers.items())
    (rows, positions), terms = features.rows(index), fit.terms(index)
    mean, variance = fit.posterior.at(fit.points(index), terms)
    sd, guiding = np.sqrt(variance.mean() + fit.kernel.noise), [g.name for g in fit.guides.maps]

    def swapped(layer: int, donors: Ints, count: int) -> Floats:
        """The mean at some of the places, had they the donors' values of one layer."""
        some, own = np.arange(len(donors)) % count, features.layer_of == layer
        mixed = rows[some]
        mixed[:, own] = features.rows(donors)[0][:, own]
        said = fit.terms(donors) if named[layer][0] in guiding else terms[:, some]
        return fit.posterior.mean(fit.kernel.points(mixed, positions[some]), said)

    say, effects = np.bincount(features.layer_of, fit.kernel.shares, len(named)), {}
    for number in np.argsort(-say, kind="stable")[:MOST_LAYERS].tolist():
        name, layer = named[number]
        # Sobol's total index, by Jansen's estimate.
        change = np.square(swapped(number, rng.permutation(index), PLACES) - mean).mean() / 2
        codes = layer.codes[open_places]
        steps = _steps(layer, codes)
        donors = [rng.choice(open_places[codes == step], PLACES_A_STEP) for step in steps]
        latent = swapped(number, np.array(donors, np.intp).ravel(), PLACES_A_STEP)
        expected = fit.link.outcome(latent, np.full_like(latent, sd))[0]
        effects[name] = Effect(
            min(float(change / (mean.var() + variance.mean())), 1),
            tuple(map(layer.level, steps)),
            tuple(expected.reshape(-1, PLACES_A_STEP).mean(1).tolist()),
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
