"""The default policy's scores when a visit can miss the target."""

import numpy as np

from diffatd.base.arrays import EVERYWHERE, Index
from diffatd.models.single import SingleTarget
from diffatd.models.tuning import Tuning
from diffatd.policies.base import Scores
from diffatd.policies.nearby import freshness, overlap_at
from diffatd.policies.state import SearchState, later_steps, model_of, sizes
from diffatd.space.space import placed


def one_target_scores(state: SearchState, everywhere: bool) -> tuple[Index, Scores]:
    """The chance that a visit finds it. To take the best each time is optimal (Chew, 1967)."""
    from diffatd.policies.shortlist import likeliest

    assert state.detection is not None
    target = model_of(state, SingleTarget)
    index = EVERYWHERE if everywhere else likeliest(state, target.first_visit)
    chances = target.chances_at(index)
    parts = {"expected": chances, "uncertainty": np.sqrt(chances * (1 - chances))}
    return index, Scores(chances * target.gains[index], parts)


def sighting_scores(
    state: SearchState, everywhere: bool, rng: np.random.Generator, tuning: Tuning
) -> tuple[Index, Scores]:
    """The chance that a visit sees target, with credit for what it may lead to."""
    from diffatd.models.occupancy import Occupancy
    from diffatd.policies.shortlist import shortlist_of

    model, later = model_of(state, Occupancy, tuning), later_steps(state)
    own, (measured, pending, _) = model.tuning, sizes(state)
    index = EVERYWHERE if everywhere else shortlist_of(state, model)
    optimism = own.optimism * min(1, later / own.optimism_steps)
    presence, hopeful = model.presence(0, optimism, index=index)
    detection = model.next_detection(index)
    total = hopeful * detection
    if own.fresh_credit and measured and placed(state.space):
        rate = np.count_nonzero(model.visits.seen) / measured
        worth = own.fresh_credit * rate * min(1, later / tuning.fade_steps)
        total += worth * detection * freshness(state, index, own.fresh_reach)
    if pending:
        beside = overlap_at(state, index, tuning.beside)
        total *= 1 - tuning.pending_penalty * (1 - presence) * beside
    if not (measured or pending or state.problem.guided):
        total = detection * (1 + 0.1 * rng.random(len(total)))  # Nothing else sets places apart.
    parts = {"expected": presence, "uncertainty": np.sqrt(presence * (1 - presence))}
    return index, Scores(total, parts)
