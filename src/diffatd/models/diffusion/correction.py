"""Bringing the particles into line with the measurements, between diffusion steps.

Guidance needs many steps to take in a measurement. The correction does so at once, for each cell's
mean colour: it adds to each particle the kriging of that particle's errors at the measured cells.
For draws of a Gaussian process, this gives draws of its posterior (Matheron's rule).
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from diffatd.models.diffusion.kriging import Kriging
from diffatd.models.diffusion.reward import LEAST_CONTRAST
from diffatd.models.priors.resampling import averaging
from diffatd.space.grid import Grid

DOUBT = 0.5  # How much of a particle's departure from the rest is shown to the reward network.
MOST = 512  # Measured cells that are held. The older half then goes, as guidance has taken it in.


class Corrected(NamedTuple):
    """Each is (channels, particles, cells), as torch is slow over a short last axis."""

    residues: Tensor
    """What the measurements leave open in each particle, at the prior's contrast."""
    colours: Tensor
    """Each particle's estimate, at the contrast of what has been measured."""


class Correction:
    def __init__(self, grid: Grid, device: torch.device) -> None:
        self.grid, self.kriging = grid, Kriging(grid, device)
        self.measured: list[tuple[int, Tensor]] = []
        self._added = 0
        self._down, self._across = (
            torch.tensor(averaging(side, parts).astype("float32"), device=device)
            for side, parts in zip(grid.cell, self.kriging.parts, strict=True)
        )

    def update(self, index: int, pixels: Tensor) -> None:
        """A cell's pixels, (channels, height, width)."""
        if len(self.measured) == MOST:
            self.kriging, self._added = Kriging(self.grid, self.kriging.device), 0
            del self.measured[: MOST // 2]
        self.measured.append((index, self.parts_of(pixels[None])[:, 0, :, 0]))

    def parts_of(self, scenes: Tensor) -> Tensor:
        """Scenes (n, channels, height, width) to parts' means, (channels, n, parts, cells)."""
        (tall, wide), (height, width) = self.grid.cell, scenes.shape[2:]
        if height % tall or width % wide:
            scenes = F.pad(scenes, (0, -width % wide, 0, -height % tall), mode="replicate")
        rows = self._down @ scenes.unflatten(2, (-1, tall))
        parts = rows.unflatten(4, (-1, wide)) @ self._across.T
        return parts.permute(1, 0, 3, 5, 2, 4).flatten(4).flatten(2, 3).contiguous()

    def __call__(self, parts: Tensor) -> Corrected:
        """Of the output of `parts_of`."""
        means = parts.mean(2)
        if not self.measured:
            return Corrected(means, means)
        for index, values in self.measured[self._added :]:
            self.kriging.add(index, values)
        self._added, truth = len(self.measured), self.kriging.values[1:]
        indices = torch.tensor([index for index, _ in self.measured], device=parts.device)
        guessed, base = parts.mT[:, :, indices].flatten(2), means.mean((1, 2), keepdim=True)
        values = torch.cat([truth[:, None], guessed], 1) - base
        kriged = self.kriging.means(values.flatten(0, 1), self.kriging.likeliest())
        kriged = kriged.unflatten(0, values.shape[:2]).add_(base)
        residues = means - kriged[:, 1:]
        # In a dim scene, what a prior of bright ones imagines would drown what was measured.
        measured = _contrast(truth.unflatten(1, (len(indices), -1)).mean(2))
        scale = (measured / _contrast(means)).clamp(max=1)
        tempered = residues.mean(1, keepdim=True).lerp(residues, DOUBT)
        return Corrected(residues, tempered.mul_(scale).add_(kriged[:, :1]))


def _contrast(colours: Tensor) -> Tensor:
    centred = colours - colours.mean(-1, keepdim=True)
    return (centred.square_().mean() + LEAST_CONTRAST**2).sqrt()


def recoloured(scenes: Tensor, colours: Tensor, grid: Grid) -> Tensor:
    """Shift each cell, smoothly, towards its `colours` (channels, n, cells). Detail is kept."""
    wanted = colours.transpose(0, 1).unflatten(2, (grid.rows, grid.cols))
    shifts = wanted - F.avg_pool2d(scenes, grid.cell, ceil_mode=True)
    shifts = F.interpolate(shifts, scale_factor=grid.cell, mode="bilinear")
    return scenes + shifts[..., : scenes.shape[2], : scenes.shape[3]]
