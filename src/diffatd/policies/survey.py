"""The survey, which opens a search and goes on while all its results are the same."""

from collections.abc import Iterable

import numpy as np

from diffatd.base.arrays import Floats, Ints
from diffatd.campaign.layers import Layer
from diffatd.models.known.features import Features
from diffatd.models.latent.posterior import Pool
from diffatd.models.model import Forecast, Model
from diffatd.models.pending import Pending
from diffatd.policies.lookahead import RIVALS, TRIED
from diffatd.policies.state import SearchState, later_steps, sizes, unclosed
from diffatd.space.sites import Sites


def surveys(state: SearchState, model: Model) -> bool:
    """A search that is greedy at once stays on the first good hill. A U-Net explores by itself."""
    used, networked, tuning = sum(sizes(state)[:2]), model.guides.networked, model.tuning
    opening = not networked and used < min(tuning.survey * state.budget, tuning.most_survey)
    if model.guides.maps:  # Every second place tests them.
        due = used % 2 == 1 and (opening or (model.alike and len(model.fit.told) > 1))
    else:
        due = opening or (model.alike and not networked)
    return due and later_steps(state) > 0


def survey(
    state: SearchState, model: Model, ahead: Pending | None, rng: np.random.Generator
) -> int | None:
    """If it is time to, a place of which little is known. The least known is mostly an odd one."""
    if not surveys(state, model):
        return None
    forecast = ahead.predict()[0] if ahead else model.predict()
    if not (free := state.free.ravel()[forecast.index]).any():
        return None
    others = rng.permutation(np.flatnonzero(free))[:RIVALS]
    if misses := model.fit.misses:
        detection = misses.next_detection(forecast.index)
        free &= detection >= detection[free].max() / 2
    if model.guides.maps and not model.guides.networked:  # Only there can they be proved wrong.
        said = model.fit.terms(forecast.index)[0]
        free &= said <= np.quantile(said[free], 0.25, method="higher")
    if not model.features.alike:  # Among fingerprints, the less known are only the larger.
        free &= forecast.deviation >= np.quantile(forecast.deviation[free], 0.5, method="lower")
    place = (open_to := rng.permutation(np.flatnonzero(free)))[0]
    # Where layers count, the most telling places are the commonest, and rare target is missed.
    if not model.features.columns:
        place = most_telling((ahead or model.shortlist).pool, forecast, open_to[:TRIED], others)
    elif (unlike := _unlike_picture(state, model.features, forecast.index[open_to])) is not None:
        place = open_to[unlike]
    return int(forecast.index[place])


def most_telling(pool: Pool, forecast: Forecast, tried: Ints, others: Ints) -> int:
    """The tried place whose result would remove the most doubt from the others."""
    removed = np.square(pool.covariance(tried, others)).sum(1) / forecast.sd[tried] ** 2
    return int(tried[removed.argmax()])


def _unlike_picture(state: SearchState, features: Features, index: Ints) -> int | None:
    """Which of `index` is least like any that was handed out. None if they are no pictures.

    Odd pictures are drawn in to the usual distance from the centre, or they would all come first.
    """
    if not (isinstance(state.space, Sites) and state.space.pictures and features.layers):
        return None
    if not len(taken := np.flatnonzero(~state.free & unclosed(state))):
        return None
    rows = _standardised(features.layers.values(), np.concatenate([taken, index]))
    squares = np.square(rows).sum(1, keepdims=True)
    rows = rows / np.sqrt(np.maximum(squares, squares.mean() + 1e-9))
    squares, count = np.square(rows).sum(1), len(taken)
    apart = squares[count:, None] + squares[:count] - 2 * rows[count:] @ rows[:count].T
    return int(apart.min(1).argmax())


def _standardised(layers: Iterable[Layer], index: Ints) -> Floats:
    """Not the model's ranks, which spread a crowd of all but equal pictures wide apart."""
    rows = np.array([layer.levels.take(layer.codes[index], mode="clip") for layer in layers]).T
    return ((rows - rows.mean(0)) / (rows.std(0) + 1e-9)).astype(np.float32)
