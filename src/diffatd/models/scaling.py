"""Keeping a search's scale up to date, and models in step with it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from diffatd.campaign.events import Measurement
from diffatd.campaign.outcome import Outcome
from diffatd.models.problem import Problem


@dataclass(frozen=True)
class Scaled(Measurement):
    """As models see it: the outcome is from 0 to 1."""

    hidden: float = 0
    """The value behind the outcome, as `Scale` defines it."""


class Scaler:
    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self.scale = outcome, outcome.scale([])
        self.measurements: list[Measurement] = []
        self.outcomes: list[float] = []

    def update(self, measurement: Measurement) -> bool:
        """Returns whether the scale has changed."""
        self.measurements.append(measurement)
        self.outcomes.append(measurement.outcome)
        before, count = self.scale, len(self.outcomes)
        if count <= 256 or count % 16 == 0 or before.to_model(measurement.outcome) > 0.95:
            self.scale = self.outcome.scale(self.outcomes, before)
        return self.scale is not before

    def since(self, number: int) -> list[Scaled]:
        hidden = self.scale.to_hidden(np.array(self.outcomes[number:])).tolist()
        return [
            Scaled(told.cell, self.scale.to_model(told.outcome), told.content, hidden=value)
            for told, value in zip(self.measurements[number:], hidden, strict=True)
        ]


class Rescaled:
    """Holds `model`, which is given scaled outcomes, and is built again when the scale changes."""

    def __init__(self, problem: Problem, build: Callable[..., Any], *options: Hashable) -> None:
        self.scaler, self._build = Scaler(problem.outcome), lambda: build(problem, *options)
        self._model, self._n_given = self._build(), 0

    def update(self, measurement: Measurement) -> None:
        if self.scaler.update(measurement):
            self._model, self._n_given = None, 0

    @property
    def model(self) -> Any:
        self._model = self._model or self._build()
        for scaled in self.scaler.since(self._n_given):
            self._model.update(scaled)
            self._n_given += 1
        return self._model
