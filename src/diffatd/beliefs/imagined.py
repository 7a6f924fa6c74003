"""Expected outcomes from diffusion particles: the reward of the scenes that they imagine."""

from diffatd.beliefs.nearby import Region
from diffatd.beliefs.particles import Particles
from diffatd.beliefs.reward import Reward, to_cells
from diffatd.boed.kriging import Array
from diffatd.disk.arrays import Arrays, nest, unnest
from diffatd.events import Measurement
from diffatd.state import SearchState


class Imagined:
    def __init__(self, state: SearchState, particles: int) -> None:
        self.grid = state.grid
        self.particles, self.reward = Particles(state, particles, 200, 1.0, 1.0), Reward(state)

    def update(self, measurement: Measurement) -> None:
        self.particles.update(measurement)
        self.reward.update(measurement)

    def save(self) -> Arrays:
        return nest("particles", self.particles.save()) | nest("reward", self.reward.save())

    def load(self, arrays: Arrays) -> None:
        self.particles.load(unnest("particles", arrays))
        self.reward.load(unnest("reward", arrays))

    def logit(self, region: Region) -> Array:
        share = self.reward(to_cells(self.particles.scenes(), self.grid.cell)).mean(1)
        return share.logit(0.01).view(self.grid.rows, self.grid.cols).cpu().numpy()[region]
