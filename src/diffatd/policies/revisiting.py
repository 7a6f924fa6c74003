"""The default policy's scores when a visit can miss the target."""

import numpy as np

from diffatd.models.single import SingleTarget
from diffatd.models.tuning import Tuning
from diffatd.policies.base import Scores
from diffatd.policies.nearby import freshness, overlap
from diffatd.policies.state import SearchState, later_steps, model_of
from diffatd.space.space import placed


def one_target_scores(state: SearchState) -> Scores:
    """The chance that a visit finds it. To take the best each time is optimal (Chew, 1967)."""
    assert state.detection is not None
    chances = model_of(state, SingleTarget).chances()
    parts = {"expected": chances, "uncertainty": np.sqrt(chances * (1 - chances))}
    return Scores(chances * state.detection, parts)


def sighting_scores(state: SearchState, rng: np.random.Generator, tuning: Tuning) -> Scores:
    """The chance that a visit sees target, with credit for what it may lead to."""
    from diffatd.models.occupancy import Occupancy

    model, later = model_of(state, Occupancy, tuning), later_steps(state)
    own, shape = model.tuning, state.space.map_shape
    optimism = own.optimism * min(1, later / own.optimism_steps)
    presence, hopeful = (one.reshape(shape) for one in model.presence(0, optimism))
    detection = model.next_detection().reshape(shape)
    total = hopeful * detection
    if own.fresh_credit and state.measurements and placed(state.space):
        rate = model.visits.seen.sum() / len(state.measurements)
        worth = own.fresh_credit * rate * min(1, later / tuning.fade_steps)
        total += worth * detection * freshness(state, own.fresh_reach)
    if state.pending:
        total *= 1 - tuning.pending_penalty * (1 - presence) * overlap(state, tuning.beside)
    if not (state.measurements or state.pending or state.problem.guided):
        total = detection * (1 + 0.1 * rng.random(shape))  # Nothing else sets places apart yet.
    return Scores(total, {"expected": presence, "uncertainty": np.sqrt(presence * (1 - presence))})
