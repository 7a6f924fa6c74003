"""One model for each of several outcomes, made when it is first needed."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.campaign.events import Measurement
from diffatd.campaign.front import point_of
from diffatd.campaign.several import Results, Several
from diffatd.models.known.features import Features
from diffatd.models.model import Model
from diffatd.models.problem import Problem
from diffatd.models.tuning import Tuning

MOST_KEPT = 8  # Beside those that the goals need.


class Models:
    """They share the features. Their errors are taken to be independent."""

    def __init__(self, problem: Problem, particles: int, tuning: Tuning) -> None:
        assert isinstance(problem.outcome, Several)
        self.problem, self.kind, self._particles = problem, problem.outcome, particles
        self.features = Features(problem.all_layers(), problem.space, tuning)
        # Fitting takes most of the time, so with more goals each is fitted less often.
        self.tuning = replace(tuning, growth=tuning.growth * max(len(self.kind.aims) - 1, 1))
        self.told, self._visits = list[Measurement](), defaultdict[int, list[Measurement]](list)
        self.outcomes: dict[int, Results] = {}
        self.points: dict[int, Floats] = {}
        """Those two are of each measured place; see `point_of`."""
        self._numbers = defaultdict[str, list[int]](list)  # Of the measurements that gave each.
        self._models: dict[str, tuple[Model, int]] = {}

    def update(self, measurement: Measurement) -> None:
        for name in measurement.outcome:
            self._numbers[name].append(len(self.told))
        self.told.append(measurement)
        self._visits[index := measurement.cell.index].append(measurement)
        self.outcomes[index] = self.kind.at_place(self._visits[index])
        self.points[index] = point_of(self.kind, self.outcomes[index])

    def of(self, name: str) -> Model:
        # Taken out while it changes, so that an interruption leaves no half.
        model, seen = self._models.pop(name) if name in self._models else (self._new(name), 0)
        for told in self.kind.part(self.told[seen:], name):
            model.update(told)
        self._models[name] = model, len(self.told)
        for old in [one for one in self._models if one not in self.kind.aims][:-MOST_KEPT]:
            del self._models[old]
        return model

    def _new(self, name: str) -> Model:
        numbers, asked = self._numbers[name], self.problem.asked
        problem = replace(alone(self.problem, name), asked=lambda number: asked(numbers[number]))
        return Model(problem, self._particles, self.tuning, self.features)


def alone(problem: Problem, name: str | None = None) -> Problem:
    """With only one of its outcomes, by default the lead."""
    if not isinstance(kind := problem.outcome, Several):
        return problem
    sure = np.broadcast_to(1.0, problem.space.map_shape)
    detection = problem.detection if kind.imperfect else sure
    return replace(problem, outcome=kind.alone(name or kind.lead), detection=detection)
