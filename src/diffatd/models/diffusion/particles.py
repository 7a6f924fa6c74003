"""Particles in one reverse diffusion, guided by the measurements (DiffATD, algorithm 1)."""

from bisect import bisect_right
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from diffatd.base.packing import Arrays
from diffatd.campaign.events import Measurement
from diffatd.models.diffusion.correction import Corrected, Correction, recoloured
from diffatd.models.diffusion.denoisers import denoiser_of
from diffatd.models.diffusion.process import noise, renoise, step_back
from diffatd.models.problem import Problem
from diffatd.nets.networks import find_device, generator

START, END = 0.98, 0.05
RESTART = 0.6  # An extension goes back to here: the layout stays, and the detail is redrawn.
SCHEDULES: dict[str, Callable[[Fraction], Fraction]] = {
    "even": lambda share: share,
    "front": lambda share: share**2,
    "back": lambda share: 1 - (1 - share) ** 2,
}
"""From the share of the budget that is used to the share of the steps."""


class Particles:
    """The diffusion spreads `steps` over the budget, with at least one a measurement.

    It waits between lines 5 and 6 of the algorithm, so that the denoiser's pass which scored a
    cell also carries the gradient of that cell's measurement.
    """

    usual_steps = 200

    def __init__(
        self,
        problem: Problem,
        count: int,
        steps: int | None,
        zeta: float,
        eta: float,
        schedule: str = "even",
    ) -> None:
        assert problem.prior is not None
        self.problem, self.steps, self.eta = problem, steps or self.usual_steps, eta
        self.schedule = SCHEDULES[schedule]
        height, width, channels = problem.grid.shape
        # The pull has unit norm, so a cell of more values needs more to be held as firmly.
        self.zetas = zeta, zeta * (problem.grid.cell[0] * problem.grid.cell[1] * channels) ** 0.5
        device = find_device(problem.device)
        self.scaling = problem.prior.scaling
        self.denoiser = denoiser_of(problem.prior, (height, width), device, rough=True)
        self.seen = torch.zeros(channels, height, width, device=device)
        self.known = torch.zeros(height, width, device=device)
        self.n_measurements = self.lap = self.step = 0
        self.noisy = noise((count, *self.seen.shape), generator(problem.seed, 0), device)
        self._clean: tuple[Tensor, Tensor] | None = None

    def update(self, measurement: Measurement) -> None:
        self._catch_up()
        if measurement.content is not None:
            rows, cols = measurement.cell.window
            pixels = torch.from_numpy(self.scaling.to_model(measurement.content))
            self.seen[:, rows, cols] = pixels.permute(2, 0, 1)
            self.known[rows, cols] = 1
        self.n_measurements += 1

    def save(self) -> Arrays:
        return {"noisy": self.noisy.detach().cpu().numpy(), "at": np.array([self.lap, self.step])}

    def load(self, arrays: Arrays) -> None:
        self.noisy = torch.tensor(arrays["noisy"], device=self.noisy.device)
        self.lap, self.step = arrays["at"].tolist()

    def scenes(self) -> Tensor:
        """Each particle's estimate of the scene (eq. 3), as (count, channels, height, width)."""
        self._catch_up()
        return self._denoised()[1].detach()

    def _catch_up(self) -> None:
        """Run to the step at which the next cell is chosen. Each extension is a further lap."""
        budgets = (0, *self.problem.budgets())
        lap = min(bisect_right(budgets, self.n_measurements), len(budgets) - 1) - 1
        if lap < self.lap:  # Loaded from further on.
            return
        if lap > self.lap:
            rng = generator(self.problem.seed, 1, lap)
            self.noisy, self._clean = renoise(self.noisy.detach(), END, RESTART, rng), None
            self.lap, self.step = lap, 0
        done, length = self.n_measurements - budgets[lap], budgets[lap + 1] - budgets[lap]
        while self.step < int(
            self.schedule(Fraction(min(done + 1, length), length)) * self._lap_steps()
        ):
            self._step()

    def _lap_steps(self) -> int:
        budgets = (0, *self.problem.budgets())
        length = budgets[self.lap + 1] - budgets[self.lap]
        return max(self._least_steps(length), self.steps * length // budgets[self.lap + 1])

    def _least_steps(self, measurements: int) -> int:
        return measurements

    def _time(self, step: int) -> float:
        start = RESTART if self.lap else START
        return start + (END - start) * step / self._lap_steps()

    def _denoised(self) -> tuple[Tensor, Tensor]:
        """The estimate in the denoiser's basis, and in pixels."""
        if self._clean is None:
            with torch.enable_grad():
                clean = self.denoiser(self.noisy.requires_grad_(), self._time(self.step))
                self._clean = clean, self.denoiser.pixels(clean)
        return self._clean

    def _step(self) -> None:
        (clean, pixels), self._clean = self._denoised(), None
        # The gradient of the mismatch's norm is the unit mismatch. The paper squares the norm,
        # which makes the pull grow with each measurement until the particles diverge.
        mismatch = (pixels.detach() - self.seen).mul_(self.known)
        size = _norm(mismatch)
        (pull,) = torch.autograd.grad(pixels, self.noisy, mismatch.div_(size))
        # The step that would just cancel the mismatch. A longer one overshoots, and the particles
        # then disagree most around the very cells that were measured.
        zeta = (size / _norm(pull).square()).clamp(*self.zetas)
        t, s = self._time(self.step), self._time(self.step + 1)
        rng = generator(self.problem.seed, 2, self.lap, self.step)
        earlier = step_back(self.noisy.detach(), clean.detach(), t, s, self.eta, rng)
        self.noisy, self.step = earlier.addcmul_(pull, zeta, value=-1), self.step + 1


class CorrectedParticles(Particles):
    """Each measurement corrects them at once, so the diffusion may have far fewer steps."""

    usual_steps = 25
    _summary: tuple[Tensor, Tensor, Tensor] | None = None

    @cached_property
    def correction(self) -> Correction:
        return Correction(self.problem.grid, self.seen.device)

    def update(self, measurement: Measurement) -> None:
        super().update(measurement)
        if measurement.content is not None:
            rows, cols = measurement.cell.window
            self.correction.update(measurement.cell.index, self.seen[:, rows, cols])

    def corrected(self) -> tuple[Corrected, Tensor]:
        """With the particles' mean scene, (1, channels, height, width)."""
        _, parts, mean = self._summarised()
        found = self.correction(parts)
        return found, recoloured(mean, found.colours.mean(1, keepdim=True), self.problem.grid)

    def scenes(self) -> Tensor:
        scenes, parts, _ = self._summarised()
        return recoloured(scenes.detach(), self.correction(parts).colours, self.problem.grid)

    def _summarised(self) -> tuple[Tensor, Tensor, Tensor]:
        """The denoised scenes, their parts and their mean, which only a step changes."""
        self._catch_up()
        scenes = self._denoised()[1]
        if self._summary is None or self._summary[0] is not scenes:
            plain = scenes.detach()
            self._summary = scenes, self.correction.parts_of(plain), plain.mean(0, keepdim=True)
        return self._summary

    def _step(self) -> None:
        self._summary = None  # It holds on to the denoiser's whole pass.
        super()._step()

    def _least_steps(self, measurements: int) -> int:
        return 1


def _norm(scenes: Tensor) -> Tensor:
    return torch.linalg.vector_norm(scenes, dim=(1, 2, 3), keepdim=True).clamp(min=1e-8)
