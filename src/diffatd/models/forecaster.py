"""The default stack's forecasts as whole maps."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from diffatd.base.arrays import EVERYWHERE, Floats, Index, Ints
from diffatd.base.packing import Arrays
from diffatd.campaign.events import Measurement
from diffatd.models.default import Models, default_models
from diffatd.models.places import Places
from diffatd.models.priors.predictor import DISCOVERY_CAP
from diffatd.models.problem import Problem
from diffatd.models.scaling import Scaler
from diffatd.models.tuning import TUNING, Tuning
from diffatd.models.units import Units

STRIP = 2**16  # Places that are worked out at once, which bounds the memory.


class Maps(NamedTuple):
    """In the models' units, from 0 to 1. They are the forecaster's own, and will change."""

    expected: Floats
    sd: Floats
    discovery: Floats
    """The further target that measuring a place may lead to."""
    hope: Floats
    """How much more would be expected, were the models' doubt to turn out well."""


class Forecaster:
    """Models catch up when it is read, and maps are worked out only where they are stale."""

    def __init__(self, problem: Problem, particles: int = 0, tuning: Tuning = TUNING) -> None:
        self.problem, self.particles, self.tuning = problem, particles, tuning
        self.scaler = Scaler(problem.outcome)
        self._maps = np.zeros((len(Maps._fields), problem.space.size), np.float32)
        self._stale, self._n_marked = np.ones(problem.space.size, bool), 0
        self.changes: list[Ints] = []
        """The places that each measurement changed. It is a new list after any that changed all."""
        self._marked = self.changes
        self._models: Models | None = None
        self._units: Units | None = None
        self._saved: Arrays = {}

    def update(self, measurement: Measurement) -> None:
        count = len(self.scaler.outcomes) + 1
        if count > int(self._saved.get("count", 0)):
            models = self.models  # Under the scale that held until now.
            if self.scaler.update(measurement):
                self._saved, self._models = self._arrays_of(models), None
        else:
            self.scaler.update(measurement)

    @property
    def models(self) -> Models:
        if self._models is None:
            self._models = default_models(
                self.problem, self.scaler.scale, lambda: self.places, self.particles, self.tuning
            )
            if self._saved:
                self._models.stack.load(self._saved)
            self.changes = []
        stack = self._models.stack
        if stack.n_measurements < len(self.scaler.outcomes):
            for scaled in self.scaler.since(stack.n_measurements):
                if (changed := stack.update(scaled)) is None:
                    self.changes = []
                else:
                    self.changes.append(changed)
        return self._models

    @property
    def units(self) -> Units:
        process = self.models.process
        if self._units is None or self._units.scale is not self.scaler.scale:
            self._units = Units(self.scaler, process)
        return self._units

    @cached_property
    def places(self) -> Places:
        return Places(self.problem, self.tuning)

    @staticmethod
    def _arrays_of(models: Models) -> Arrays:
        return models.stack.save() | {"count": np.array(models.stack.n_measurements)}

    def save(self) -> Arrays:
        return self._arrays_of(self.models)

    def load(self, arrays: Arrays) -> None:
        self._saved = arrays

    def maps(self) -> Maps:
        return Maps(*(one.reshape(self.problem.space.map_shape) for one in self.at(EVERYWHERE)))

    def at(self, index: Index) -> Maps:
        """Flat, at some places or `EVERYWHERE`."""
        models, stale = self.models, self._stale
        if self._marked is not self.changes:
            self._marked, stale[:] = self.changes, True
        else:
            for changed in self.changes[self._n_marked :]:
                stale[changed] = True
        self._n_marked = len(self.changes)
        for start in range(0, len(stale if isinstance(index, slice) else index), STRIP):
            strip = slice(start, start + STRIP)
            part: Index = strip if isinstance(index, slice) else index[strip]
            if not (old := stale[part]).all():
                part = np.flatnonzero(old) + start if isinstance(part, slice) else part[old]
            if old.any():
                self._refresh(models, part)
                stale[part] = False
        return Maps(*(one[index] for one in self._maps))

    def outcome(self) -> tuple[Floats, Floats]:
        """New maps of the outcome's mean and standard deviation, in the user's units."""
        maps = self.maps()
        return self.units.outcome(maps.expected, maps.sd)

    def _refresh(self, models: Models, index: Index) -> None:
        forecast, tuning = models.stack.predict(index), self.tuning
        expected = expit(forecast.logit)
        if forecast.lift is not None:
            self._maps[3, index] = expit(forecast.logit + forecast.lift) - expected
        if forecast.detail is None:
            size = tuning.far_size + (1 - tuning.far_size) * expected
            self._maps[0, index] = expected
            self._maps[1, index] = np.sqrt(expected * np.maximum(size - expected, 0))
            return
        # The predictors say how large an outcome is if there is one, and how much it leads to.
        # The stack says how likely one is.
        mean, square, discovery = expit(forecast.detail.clip(-20, 20))
        size, leads = square / mean, DISCOVERY_CAP * discovery / mean
        leads *= min(forecast.detail_weight / tuning.full_detail_weight, 1)
        if background := models.background:
            near, far = background.nearness(index), background.rates
            size = tuning.far_size + near * (size - tuning.far_size)
            leads = near * leads + (1 - near) * min(far.discovery / far.outcome, tuning.most_leads)
        # Where the stack expects more than the predictors do, it keeps their share of doubt.
        doubt = ((size - mean) / (1.001 - mean)).clip(tuning.least_doubt, 1)
        size = size.clip(expected + doubt * (1 - expected), 1)
        sd = np.sqrt(np.maximum(expected * size - expected * expected, 0))
        for kept, values in zip(self._maps, (expected, sd, expected * leads), strict=False):
            kept[index] = values
