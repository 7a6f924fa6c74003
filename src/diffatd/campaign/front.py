"""Ranking the measured places. Those that no other beats on every goal are the Pareto front."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from diffatd.base.arrays import Floats, Ints
from diffatd.campaign.bounds import side_of
from diffatd.campaign.outcome import Outcome
from diffatd.campaign.several import Results, Several


def undominated(points: Floats) -> Ints:
    """Of (points, goals), where higher is better. Equal points are all kept."""
    left, front = np.argsort(-points.sum(1), kind="stable"), []
    while len(left):
        best, rest = points[left[0]], points[left[1:]]
        front.append(left[0])
        left = left[1:][(rest > best).any(1) | (rest == best).all(1)]
    return np.array(front, np.intp)


def point_of(kind: Several, results: Results) -> Floats:
    """The objectives, signed so that higher is better; then 1 if it has them all and passes."""
    values = [kind.aims[name].sign * results.get(name, np.nan) for name in kind.objectives]
    return np.array([*values, kind.passes(results) and not np.isnan(values).any()])


def front_of(kind: Several, outcomes: Mapping[int, Results]) -> list[int]:
    """The best in the first objective comes first."""
    table = np.array([point_of(kind, results) for results in outcomes.values()])
    passing = (table := table.reshape(-1, len(kind.objectives) + 1))[:, -1] > 0
    index, points = np.array(list(outcomes), np.intp)[passing], table[passing, :-1]
    front = undominated(points)
    return index[front[np.argsort(-points[front, 0], kind="stable")]].tolist()


def ranked(kind: Outcome, outcomes: Mapping[int, Any]) -> list[int]:
    """The measured places, the best first. A front comes before all else."""
    front = set(front_of(kind, outcomes) if isinstance(kind, Several) and kind.seeks_best else ())
    return sorted(outcomes, key=lambda n: (n in front, *_merit(kind, outcomes[n])), reverse=True)


def _merit(kind: Outcome, outcome: Any) -> tuple[float, ...]:
    if not isinstance(kind, Several):
        if isinstance(kind.goal, tuple):
            return kind.worth(outcome), -abs(outcome - sum(kind.goal) / 2)
        return kind.sign * outcome, kind.sign * side_of(outcome)
    if not kind.aims:
        return (kind.worth(outcome),)
    met = sum(aim.worth(outcome[name]) for name, aim in kind.aims.items() if name in outcome)
    lead = kind.aims[kind.lead]
    return (met, *_merit(lead, outcome[kind.lead])) if kind.lead in outcome else (met, -math.inf)
