"""Expected outcomes from diffusion particles: the reward of the scenes that they imagine."""

from dataclasses import replace

import numpy as np

from diffatd.base.arrays import Floats, Ints
from diffatd.base.packing import Arrays, nest, unnest
from diffatd.campaign.events import Measurement
from diffatd.campaign.outcomes import OUTCOMES
from diffatd.models.diffusion.particles import Particles
from diffatd.models.diffusion.reward import Reward, to_cells
from diffatd.models.problem import Problem


class DiffusionModel:
    def __init__(self, problem: Problem, particles: int) -> None:
        self.grid, self.particles = problem.grid, Particles(problem, particles, 200, 1.0, 1.0)
        self.reward = Reward(replace(problem, outcome=OUTCOMES["share"]))
        self._past, self._count = list[float](), 0

    def update(self, measurement: Measurement) -> None:
        if self._count == len(self._past):
            self._past.append(float(self.logit(np.array([measurement.cell.index]))[0]))
        self._count += 1
        self.particles.update(measurement)
        self.reward.update(measurement)

    def logit(self, index: Ints) -> Floats:
        share = self.reward(to_cells(self.particles.scenes(), self.grid.cell)).mean(1)
        return share.logit(0.01).cpu().numpy()[index]

    def past(self, number: int) -> float:
        return self._past[number]

    def save(self) -> Arrays:
        parts = nest("particles", self.particles.save()) | nest("reward", self.reward.save())
        return parts | {"past": np.array(self._past)}

    def load(self, arrays: Arrays) -> None:
        self._past = arrays["past"].tolist()
        self.particles.load(unnest("particles", arrays))
        self.reward.load(unnest("reward", arrays))
