"""Measurements that test what the search believes, which could otherwise mislead it for ever."""

from typing import TYPE_CHECKING

import numpy as np

from diffatd.base.arrays import Floats, Index, indices
from diffatd.models.model import Model
from diffatd.models.tuning import Tuning
from diffatd.policies.nearby import gaps_at
from diffatd.policies.state import SearchState, pending_places, sizes
from diffatd.space.space import placed

if TYPE_CHECKING:
    from diffatd.models.default import Models
    from diffatd.models.forecaster import Maps
    from diffatd.models.process import Process

SURVEYED = 300  # Places that stand for all.


def survey_place(
    state: SearchState,
    process: "Process",
    index: Index,
    maps: "Maps",
    rng: np.random.Generator,
    tuning: Tuning,
) -> int | None:
    """If this measurement is for a survey: where in `index` tells most about the promising places.

    Left alone, the process tries odd corners, and then climbs the first hill that it meets.
    """
    count, most = sum(sizes(state)[:2]), process.tuning.surveys
    turn, wait = divmod(count, tuning.doubt_stride)
    if wait or turn >= most or (turn + 1) * tuning.budget_per_survey > state.budget:
        return None
    free, posterior = np.flatnonzero(state.free.ravel()[index]), process.posterior
    if not len(free):
        return None
    some = rng.choice(free, min(len(free), SURVEYED), replace=False)
    places = indices(index, state.space.size)[some]
    points, rows, sd = posterior.whitened(process.places.points(places))
    shared = (posterior.kernel(points, points) - rows.T @ rows).clip(0)
    told = shared**2 / np.outer(sd**2 + posterior.noise, sd**2)
    return int(some[np.argmax(told @ (maps.expected + maps.hope)[some])])


def doubting_scores(
    state: SearchState, models: "Models", index: Index, tuning: Tuning
) -> Floats | None:
    """Scores to use in place of the usual ones, if this measurement is to be a test."""
    count, stack = sum(sizes(state)[:2]), models.stack
    if "hint" in stack.names:
        hint = stack.models[stack.names.index("hint")]
        if _unproven(state, models, hint, tuning):
            scores = _least_known(state, models, index) * (-hint.predict(index).logit).clip(0)
            if scores[state.free.ravel()[index]].any():
                return scores
    if state.prior and count % tuning.doubt_stride == 0 and stack.missed > tuning.dry_spell:
        return _least_known(state, models, index)
    return None


def _unproven(state: SearchState, models: "Models", hint: Model, tuning: Tuning) -> bool:
    """Whether too few places that the hint is against were measured to show that it is right.

    Outcomes at its favourites alone cannot: they may be poor beside what lies elsewhere.
    """
    assert models.process is not None
    index, hidden = models.process.seen()
    asked = np.array(pending_places(state), np.intp)
    said, pending = -hint.predict(index).logit, -hint.predict(asked).logit
    tests, count = (said > 0).sum() + (pending > 0).sum(), len(said) + len(pending)
    early, (many, share) = (count + 1) // tuning.doubt_stride, tuning.hint_tests
    if tests >= min(early, many + share * count):
        return False
    if not ((said > 0).any() and np.ptp(said) and np.ptp(hidden)):
        return True
    return bool(-np.corrcoef(said, hidden)[0, 1] * len(said) ** 0.5 < tuning.hint_proof)


def _least_known(state: SearchState, models: "Models", index: Index) -> Floats:
    gap = (
        gaps_at(state, index)
        if placed(state.space)
        else np.ones_like(state.free.flat[index], float)
    )
    if not models.process:
        return gap / (gap.max() + 1)
    return models.process.hidden(index)[1] * gap / (gap + 1)
