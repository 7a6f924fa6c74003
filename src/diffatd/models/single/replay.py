"""Bayes' rule along a search's story: misses and clues multiply the map, and time moves it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.campaign.story import Clue, Miss, Move, Step
from diffatd.models.problem import Problem

if TYPE_CHECKING:
    from diffatd.models.single.movement import Movement

WHOLE = 0.99  # A map that sums to more was scaled to sum to 1, but for rounding.


@dataclass(frozen=True, eq=False)
class Chances:
    """At one time. `unseen`, `outside` and `success` sum to 1. Maps are flat."""

    unseen: Floats
    """That the target is at each place, and that nothing has seen it."""
    outside: float
    success: float
    seen: Floats | None
    """Where it would be had it been seen and gone on. Only a clue to come needs that."""
    curve: tuple[tuple[float, float], ...] = ()


def chances_at(problem: Problem, time: float) -> Chances:
    """It carries on from a result that the story has kept, if one still holds."""
    story = problem.story
    steps, last_clue = story.steps_until(time), story.last_clue
    keys = (story.first_map, last_clue), *(step.key for step in steps)
    kept = [known for known in story.kept if keys[: len(known)] == known]
    if kept:
        done = len(known := max(kept, key=len))
        chances, results = story.kept[known], {known: story.kept[known]}
    else:
        first = _first_map(problem)
        seen = None if last_clue is None else np.zeros_like(first)
        done, chances, results = 1, Chances(first, max(1 - float(first.sum()), 0), 0, seen), {}
    for count, step in enumerate(steps[done - 1 :], done):
        if isinstance(step, Move):  # What comes next may make this move longer.
            results = {keys[:count]: chances}
            if last_clue is not None and step.when > last_clue:
                chances = replace(chances, seen=None)
        chances = _after(step, chances, problem)
        if isinstance(step, Move):
            results[keys[: count + 1]] = chances
    if done < len(keys) or not kept:
        story.kept.clear()
        story.kept.update(results | {keys: chances})
    return chances


def _after(step: Step, old: Chances, problem: Problem) -> Chances:
    if isinstance(step, Move):
        return _moved(step, old, problem)
    new = _missed(step, old) if isinstance(step, Miss) else _weighed(step, old)
    return replace(new, curve=(*old.curve, (step.when, new.success)))


def _missed(miss: Miss, old: Chances) -> Chances:
    unseen = old.unseen.copy()
    np.multiply.at(unseen, miss.index, miss.factors)
    gone = old.unseen - unseen
    seen = None if old.seen is None else old.seen + gone
    return Chances(unseen, old.outside, old.success + float(gone.sum()), seen)


def _weighed(clue: Clue, old: Chances) -> Chances:
    """A clue that points to searched ground also makes the search so far look better."""
    assert old.seen is not None
    factors = np.ones_like(old.unseen)
    factors[clue.index] = clue.factors
    unseen, seen = old.unseen * factors, old.seen * factors
    success = max(old.success - float(old.seen.sum()), 0) + float(seen.sum())
    total = float(unseen.sum()) + old.outside + success or 1
    return Chances(unseen / total, old.outside / total, success / total, seen / total)


def movement_of(move: Move, usual: Floats, problem: Problem) -> "Movement":
    from diffatd.models.single.movement import Movement  # A still target needs no SciPy.

    shape = problem.space.map_shape
    barriers = None if move.barriers is None else move.barriers.reshape(shape)
    ground, time = _first_map(problem).reshape(shape), move.when - move.since
    return Movement(move.motion, time, barriers, ground, usual.reshape(shape))


def _moved(move: Move, old: Chances, problem: Problem) -> Chances:
    shape, carry = problem.space.map_shape, movement_of(move, old.unseen, problem).forwards
    unseen = carry(old.unseen.reshape(shape)).ravel()
    seen = None if old.seen is None else carry(old.seen.reshape(shape)).ravel()
    lost = max(float(old.unseen.sum() - unseen.sum()), 0)
    return replace(old, unseen=unseen, outside=old.outside + lost, seen=seen)


def _first_map(problem: Problem) -> Floats:
    hint = problem.hint
    given = np.ones(problem.space.size) if hint is None else _without_gaps(hint.ravel())
    return given / max(given.sum(), 1)


def _without_gaps(hint: Floats) -> Floats:
    """A gap is as likely as the average known place.

    If the map leaves a chance over, the gaps take at most half of it. The outside keeps the rest.
    """
    gaps, total = np.isnan(hint), float(np.nansum(hint))
    if not gaps.any():
        return hint
    usual = total / max(int(np.count_nonzero(~gaps)), 1)
    if total < WHOLE:
        usual = min(usual, (1 - total) / 2 / int(gaps.sum()))
    return np.where(gaps, usual, hint)
