"""How far the particles agree about each cell.

With `d_ij` the mean over a cell's values of `(x_i - x_j)^2 / (2 sigma^2)`, each score is a mean
over pairs of particles. The paper sums, which ties the balance of its scores to the number of
particles and pixels. Each score takes the output of `normalise`, (cells, particles, values),
and returns (cells,).
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from diffatd.space.grid import Grid

CHUNK = 1024  # Cells whose table of pairs is held at once.


def normalise(patches: Tensor, grid: Grid, sigma: float, sums: bool = False) -> Tensor:
    """Centre and scale the output of `to_cells`, so that `d_ij` is a plain squared distance.

    With `sums`, it is summed over the cell's values.
    """
    (height, width, channels), (tall, wide) = grid.shape, grid.cell
    real = F.pad(patches.new_ones(height, width), (0, -width % wide, 0, -height % tall))
    real = real.view(grid.rows, tall, grid.cols, wide).transpose(1, 2).reshape(-1, 1, 1, tall, wide)
    values = 1 if sums else channels * real.sum((3, 4), keepdim=True)
    weight = real / (sigma * (2 * values) ** 0.5)
    return (patches - patches.mean(1, keepdim=True)).mul_(weight).flatten(2)


def of_colours(colours: Tensor, sigma: float) -> Tensor:
    """As `normalise`, for one colour a cell, from (channels, particles, cells)."""
    centred = (colours - colours.mean(1, keepdim=True)).div_(sigma * (2 * len(colours)) ** 0.5)
    return centred.permute(2, 1, 0).contiguous()


def exploration(patches: Tensor) -> Tensor:
    """The mean of `d_ij` (eq. 6). It is twice the variance, so no pairs are needed."""
    return 2 * torch.linalg.vector_norm(patches, dim=(1, 2)).square() / patches.shape[1]


def likelihood(patches: Tensor) -> Tensor:
    """The mean of `exp(-d_ij)` (theorem 2)."""
    return torch.cat([_distances(part).neg_().exp_().mean((1, 2)) for part in patches.split(CHUNK)])


def entropy(patches: Tensor) -> Tensor:
    """The mean over i of `log mean_j exp(d_ij)` (theorem 1)."""
    return torch.cat([_entropy(_distances(part)) for part in patches.split(CHUNK)])


def scene_entropy(scenes: Tensor, sigma: float) -> float:
    """The entropy of the whole belief up to a constant (eq. 5): all pixels as one patch."""
    flat = scenes.flatten(1)
    return _entropy(_distances(flat[None]) / (2 * sigma**2 * flat.shape[1])).item()


def _entropy(distances: Tensor) -> Tensor:
    return distances.logsumexp(2).mean(1) - math.log(distances.shape[1])


def _distances(patches: Tensor) -> Tensor:
    # torch multiplies matrices of one column by a slow loop.
    gram = patches * patches.mT if patches.shape[2] == 1 else patches @ patches.mT
    squares = gram.diagonal(dim1=1, dim2=2)
    return (squares[:, :, None] + squares[:, None, :]).sub_(gram, alpha=2)
