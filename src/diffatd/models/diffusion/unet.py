"""A U-Net denoiser."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from diffatd.models.diffusion.process import Denoiser, level
from diffatd.nets.networks import mixed_precision

Level = TypeVar("Level", float, Tensor)


class Block(nn.Module):
    """A residual block whose features are scaled and shifted by the time."""

    def __init__(self, width: int, embedding: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(4, width)
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.time = nn.Linear(embedding, 2 * width)
        self.second = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        scale, shift = self.time(time)[:, :, None, None].chunk(2, dim=1)
        return x + self.second(F.silu(torch.addcmul(shift, self.first(self.norm(x)), 1 + scale)))


class UNet(nn.Module):
    """The estimate of the scene is `skip * noisy - gain * net(noisy)`; see `factors`.

    Args:
        patch: Folds that many pixels a side into channels first, which saves most of the work.
        texture: The standard deviation that `skip` assumes of a scene's finest detail.
    """

    def __init__(
        self,
        channels: int,
        widths: Sequence[int],
        blocks: int,
        embedding: int,
        patch: int,
        texture: float = 1.0,
    ) -> None:
        super().__init__()
        self.patch, self.embedding, self.texture = patch, embedding, texture
        self.stride = patch * 2 ** (len(widths) - 1)

        def stage(width: int) -> nn.ModuleList:
            return nn.ModuleList(Block(width, embedding) for _ in range(blocks))

        self.time = nn.Sequential(nn.Linear(embedding, embedding), nn.SiLU())
        self.enter = nn.Conv2d(channels * patch**2, widths[0], 3, padding=1)
        self.down = nn.ModuleList(map(stage, widths))
        self.shrink = nn.ModuleList(nn.Conv2d(a, b, 2, stride=2) for a, b in pairwise(widths))
        self.grow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(map(stage, widths))
        self.leave = nn.Conv2d(widths[0], channels * patch**2, 3, padding=1)

    def factors(self, alpha: Level, sigma: Level) -> tuple[Level, Level]:
        """`skip` and `gain`. With a `texture` of 1, the network predicts v = alpha noise - sigma x.

        It must then carry all the noise through to cancel it, which fills a network on large
        patches. With a small `texture`, the skip lets little noise by (Karras et al., 2022).
        """
        variance = (alpha * self.texture) ** 2 + sigma**2
        return alpha * self.texture**2 / variance, sigma / variance**0.5

    def embed(self, t: Tensor) -> Tensor:
        angles = t[:, None] * _frequencies(self.embedding // 2, t.device)
        return self.time(torch.cat([angles.sin(), angles.cos()], dim=1))

    def forward(self, noisy: Tensor, t: Tensor) -> Tensor:
        """For scenes (batch, channels, height, width) of any size, at times (batch,) or (1,)."""
        height, width = noisy.shape[-2:]
        time = self.embed(t)
        x = F.pad(noisy, (0, -width % self.stride, 0, -height % self.stride))
        x = F.pixel_unshuffle(x, self.patch).contiguous(memory_format=torch.channels_last)
        x = self.enter(x)
        skips = []
        for depth, stage in enumerate(self.down):
            x = _run(stage, self.shrink[depth - 1](x) if depth else x, time)
            skips.append(x)
        x = _run(self.up[-1], skips.pop(), time)
        for depth in reversed(range(len(skips))):
            x = skips[depth] + F.interpolate(self.grow[depth](x), scale_factor=2.0)
            x = _run(self.up[depth], x, time)
        return F.pixel_shuffle(self.leave(x), self.patch)[..., :height, :width].contiguous()

    def loss(self, clean: Tensor, t: Tensor, noise: Tensor) -> Tensor:
        angle = t[:, None, None, None] * (math.pi / 2)
        alpha, sigma = angle.cos(), angle.sin()
        noisy, (skip, gain) = alpha * clean + sigma * noise, self.factors(alpha, sigma)
        with mixed_precision(clean.device):
            found = self(noisy, t)
        # This is (skip * noisy - clean) / gain, in a form that holds where gain is 0.
        wanted = self.texture * (skip * alpha) ** 0.5 * noise - gain * clean
        return F.mse_loss(found.to(clean.dtype), wanted)


class UNetDenoiser(Denoiser):
    def __init__(self, net: UNet) -> None:
        self.net = net

    def __call__(self, noisy: Tensor, t: float) -> Tensor:
        skip, gain = self.net.factors(*level(t))
        with mixed_precision(noisy.device):
            found = self.net(noisy, noisy.new_full((1,), t))
        return skip * noisy - gain * found.to(noisy.dtype)


@cache
def _frequencies(count: int, device: torch.device) -> Tensor:
    # torch.logspace has no kernel on MPS.
    return torch.from_numpy(np.logspace(0, 2, count, dtype=np.float32)).to(device)


def _run(stage: nn.Module, x: Tensor, time: Tensor) -> Tensor:
    for block in stage.children():
        x = block(x, time)
    return x
