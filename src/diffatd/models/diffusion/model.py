"""Expected outcomes from diffusion particles: the reward of the scenes that they imagine."""

from dataclasses import replace

from diffatd.base.arrays import Index
from diffatd.base.packing import Arrays, nest, unnest
from diffatd.campaign.events import Measurement
from diffatd.campaign.outcomes import OUTCOMES
from diffatd.models.diffusion.particles import Particles
from diffatd.models.diffusion.reward import Reward, to_cells
from diffatd.models.model import Forecast
from diffatd.models.problem import Problem


class DiffusionModel:
    def __init__(self, problem: Problem, particles: int) -> None:
        self.grid, self.particles = problem.grid, Particles(problem, particles, 200, 1.0, 1.0)
        self.reward = Reward(replace(problem, outcome=OUTCOMES["share"]))

    def update(self, measurement: Measurement) -> None:
        self.particles.update(measurement)
        self.reward.update(measurement)

    def predict(self, index: Index) -> Forecast:
        share = self.reward(to_cells(self.particles.scenes(), self.grid.cell)).mean(1)
        return Forecast(share.logit(0.01).cpu().numpy()[index])

    def save(self) -> Arrays:
        return nest("particles", self.particles.save()) | nest("reward", self.reward.save())

    def load(self, arrays: Arrays) -> None:
        self.particles.load(unnest("particles", arrays))
        self.reward.load(unnest("reward", arrays))
