"""Bringing the particles into line with the measurements, between diffusion steps.

Guidance needs many steps to take in a measurement. The correction does so at once: it adds to each
particle the kriging of that particle's errors at the measured cells. For draws of a Gaussian
process, this gives draws of its posterior (Matheron's rule).
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from diffatd.models.diffusion.kriging import Kriging
from diffatd.models.priors.resampling import averaging
from diffatd.space.grid import Grid

MOST = 512  # Measured cells that are held. The older half then goes, as guidance has taken it in.


class Correction:
    def __init__(self, grid: Grid, device: torch.device) -> None:
        self.grid, self.kriging = grid, Kriging(grid, device)
        self.measured: list[tuple[int, Tensor]] = []
        self._added = 0
        self._to_parts = [
            torch.tensor(averaging(side, parts).astype("float32"), device=device)
            for side, parts in zip(grid.cell, self.kriging.parts, strict=True)
        ]
        self._to_pixels = [
            _interpolation(len(axis), grid.map_shape[n] * grid.cell[n])[:, : grid.shape[n]].to(
                device
            )
            for n, axis in enumerate(self.kriging.axes)
        ]

    def update(self, index: int, pixels: Tensor) -> None:
        """A cell's pixels, (channels, height, width)."""
        if len(self.measured) == MOST:
            self.kriging, self._added = Kriging(self.grid, self.kriging.device), 0
            del self.measured[: MOST // 2]
        self.measured.append((index, self.parts_of(pixels[None])[0, :, 0]))

    def parts_of(self, scenes: Tensor) -> Tensor:
        """Scenes (n, channels, height, width) to parts' means, (n, channels, cells, parts)."""
        (tall, wide), (height, width) = self.grid.cell, scenes.shape[2:]
        if height % tall or width % wide:
            scenes = F.pad(scenes, (0, -width % wide, 0, -height % tall), mode="replicate")
        down, across = self._to_parts
        parts = (down @ scenes.unflatten(2, (-1, tall))).unflatten(4, (-1, wide)) @ across.T
        return parts.transpose(3, 4).flatten(4).flatten(2, 3)

    def __call__(self, scenes: Tensor) -> Tensor:
        """Of scenes (n, channels, height, width)."""
        if not self.measured:
            return scenes
        for index, values in self.measured[self._added :]:
            self.kriging.add(index, values)
        self._added, truth = len(self.measured), self.kriging.values[1:]
        parts = self.parts_of(scenes)
        colours = parts.mean(3)
        base = colours.mean((0, 2))[:, None]
        scale = _contrast(truth.unflatten(1, (self._added, -1)).mean(2), colours - base)
        guessed = parts[:, :, [index for index, _ in self.measured]].flatten(2)
        errors = truth - base.lerp(guessed, scale)
        shifts = self.kriging.means(errors.flatten(0, 1), self.kriging.likeliest())
        shifts = shifts.unflatten(0, scenes.shape[:2]).add_((1 - scale) * base[..., None])
        down, across = self._to_pixels
        return (down.T @ (shifts @ across)).addcmul_(scenes, scale)


def _contrast(measured: Tensor, imagined: Tensor) -> Tensor:
    """The share of the particles' contrast that is kept. Theirs counts as one measurement.

    In a dim scene, what a prior of bright ones imagines would drown what was measured.
    """
    squares = (measured - measured.mean(1, keepdim=True)).square().mean(0).sum()
    variance = (1 + squares / (imagined.square().mean() + 1e-12)) / measured.shape[1]
    return variance.clamp(max=1).sqrt()


def _interpolation(parts: int, pixels: int) -> Tensor:
    """Linear, from parts to pixels. Two such matrices are far quicker than torch's bilinear."""
    return F.interpolate(torch.eye(parts)[None], pixels, mode="linear")[0]
