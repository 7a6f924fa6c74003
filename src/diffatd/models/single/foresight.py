"""Planning this period together with the next (Brown, 1980).

A visit is worth less where the next period would find the target anyway. To look further ahead
gains little more, and loses if the search ends early.
"""

import numpy as np

from diffatd.base.arrays import Floats, highest
from diffatd.models.problem import Problem
from diffatd.models.single.replay import movement_of

ROUNDS = 5
SCATTER = 4  # A walk over so many times the cells that a period visits leaves little to plan.
MOST_VISITS = 8  # To one place in one period.


def missed_later(problem: Problem, unseen: Floats) -> Floats | float:
    """Flat: the chance that the next period misses a target that is at each place now."""
    if (pace := problem.story.pace) is None:
        return 1.0
    move = pace.move
    if 2 * np.pi * move.motion.spread.prod() * (move.when - move.since) > SCATTER * pace.visits:
        return 1.0
    assert problem.detection is not None
    shape, detection = problem.space.map_shape, problem.detection.ravel() * ~pace.closed
    movement, missed = movement_of(move, unseen, problem), np.ones(len(unseen))
    for _ in range(ROUNDS):
        left = unseen * _best_period(unseen * missed, detection, pace.visits)
        then = _best_period(movement.forwards(left.reshape(shape)).ravel(), detection, pace.visits)
        missed = 1 - movement.backwards(1 - then.reshape(shape)).ravel().clip(0, 1)
    return missed


def _best_period(worth: Floats, detection: Floats, visits: int) -> Floats:
    """The chance that the best so many visits miss a target at each place."""
    index = highest(first := worth * detection, visits)
    gains = first[index, None] * (1 - detection[index, None]) ** np.arange(MOST_VISITS)
    counts = np.bincount(highest(gains.ravel(), visits) // MOST_VISITS, minlength=len(index))
    missed = np.ones(len(worth))
    missed[index] = (1 - detection[index]) ** counts
    return missed
