"""A denoiser of one size, laid in overlapping tiles over a scene of any other."""

from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from diffatd.models.diffusion.process import Denoiser

OVERLAP = 0.25
PIXELS = {"cpu": 2**14, "mps": 2**16, "cuda": 2**18}  # In one pass.


class Tiled(Denoiser):
    """Tiles fade into each other. A scene smaller than a tile is mirrored out to its size."""

    def __init__(self, denoiser: Denoiser, tile: tuple[int, int]) -> None:
        self.denoiser, self.tile = denoiser, tile

    def __call__(self, noisy: Tensor, t: float) -> Tensor:
        (height, width), (down, across) = noisy.shape[2:], self.tile
        while (
            short := [max(0, a - b) for a, b in zip(self.tile, noisy.shape[2:], strict=True)]
        ) != [0, 0]:
            noisy = torch.cat([noisy, noisy.flip(2)[:, :, : short[0]]], 2)
            noisy = torch.cat([noisy, noisy.flip(3)[..., : short[1]]], 3)
        corners = product(*map(_starts, noisy.shape[2:], self.tile))
        windows = [np.s_[..., top : top + down, left : left + across] for top, left in corners]
        tiles = torch.cat([noisy[window] for window in windows])
        parts = tiles.split(max(1, PIXELS[noisy.device.type] // (down * across)))
        # Guidance needs a gradient. Passes are run again for it, as all at once would not fit.
        again = len(parts) > 1 and noisy.requires_grad
        clean = torch.cat(
            [
                checkpoint(self.denoiser, part, t, use_reentrant=False, preserve_rng_state=False)
                if again
                else self.denoiser(part, t)
                for part in parts
            ]
        )
        fade = torch.outer(*(_tent(side, noisy.device) for side in self.tile))
        total, weight = torch.zeros_like(noisy), noisy.new_zeros(noisy.shape[2:])
        for window, tile in zip(windows, clean.split(len(noisy)), strict=True):
            total[window] += tile * fade
            weight[window] += fade
        return (total / weight)[..., :height, :width]


def _starts(length: int, tile: int) -> list[int]:
    count = 1 + int(np.ceil((length - tile) / (tile * (1 - OVERLAP))))
    return np.linspace(0, length - tile, count).round().astype(int).tolist()


def _tent(side: int, device: torch.device) -> Tensor:
    steps = torch.arange(1.0, side + 1, device=device)
    return steps.minimum(steps.flip(0))
