"""Measurements that test what the search believes, which could otherwise mislead it for ever."""

from typing import TYPE_CHECKING

import numpy as np

from diffatd.base.arrays import EVERYWHERE, Floats
from diffatd.models.tuning import Tuning
from diffatd.policies.nearby import gaps
from diffatd.policies.state import SearchState
from diffatd.space.space import placed

if TYPE_CHECKING:
    from diffatd.models.default import Models
    from diffatd.models.process import Process

SURVEYED = 300  # Places that stand for all.


def survey_place(
    state: SearchState, process: "Process", worth: Floats, rng: np.random.Generator, tuning: Tuning
) -> int | None:
    """If this measurement is for a survey: the place that tells most about the promising ones.

    Left alone, the process tries odd corners, and then climbs the first hill that it meets.
    """
    count, most = len(state.measurements) + len(state.pending), process.tuning.surveys
    turn, wait = divmod(count, tuning.doubt_stride)
    if wait or turn >= most or (turn + 1) * tuning.budget_per_survey > state.budget:
        return None
    free, posterior = np.flatnonzero(state.free), process.posterior
    some = rng.choice(free, min(len(free), SURVEYED), replace=False)
    points, rows, sd = posterior.whitened(process.places.points(some))
    shared = (posterior.kernel(points, points) - rows.T @ rows).clip(0)
    told = shared**2 / np.outer(sd**2 + posterior.noise, sd**2)
    return int(some[np.argmax(told @ worth.flat[some])])


def doubting_scores(state: SearchState, models: "Models", tuning: Tuning) -> Floats | None:
    """Scores to use in place of the usual ones, if this measurement is to be a test."""
    count, stack = len(state.measurements) + len(state.pending), models.stack
    if "hint" in stack.names:
        against = -stack.models[stack.names.index("hint")].predict(EVERYWHERE).logit
        if _unproven(state, models, against, tuning):
            scores = _least_known(state, models) * against.reshape(state.free.shape).clip(0)
            if scores[state.free].any():
                return scores
    if state.prior and count % tuning.doubt_stride == 0 and stack.missed > tuning.dry_spell:
        return _least_known(state, models)
    return None


def _unproven(state: SearchState, models: "Models", against: Floats, tuning: Tuning) -> bool:
    """Whether too few places that the hint is against were measured to show that it is right.

    Outcomes at its favourites alone cannot: they may be poor beside what lies elsewhere.
    """
    assert models.process is not None
    index, hidden = models.process.seen()
    said, pending = against[index], against[[spot.index for spot in state.pending]]
    tests, count = (said > 0).sum() + (pending > 0).sum(), len(said) + len(pending)
    early, (many, share) = (count + 1) // tuning.doubt_stride, tuning.hint_tests
    if tests >= min(early, many + share * count):
        return False
    if not ((said > 0).any() and np.ptp(said) and np.ptp(hidden)):
        return True
    return bool(-np.corrcoef(said, hidden)[0, 1] * len(said) ** 0.5 < tuning.hint_proof)


def _least_known(state: SearchState, models: "Models") -> Floats:
    gap = gaps(state) if placed(state.space) else np.ones(state.space.size)
    if not models.process:
        return gap / (gap.max() + 1)
    return models.process.hidden(EVERYWHERE)[1].reshape(gap.shape) * gap / (gap + 1)
