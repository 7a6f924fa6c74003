"""The reward network (DiffATD, appendix K): a cell's pixels to its share of target."""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from diffatd.disk.arrays import Arrays, nest, unnest
from diffatd.events import Measurement
from diffatd.nets.networks import (
    find_device,
    generator,
    load_moments,
    moments_of,
    new_network,
    tensors,
    weights_of,
)
from diffatd.state import SearchState

EPOCHS, RATE = 3, 0.01


class Convolution(nn.Conv2d):
    """Rounds the batch up, as torch keeps a kernel for every size it meets, and the heap swells."""

    def forward(self, input: Tensor) -> Tensor:
        padding = (0, 0, 0, 0, 0, 0, 0, -len(input) % 64)
        return super().forward(F.pad(input, padding) if padding[-1] else input)[: len(input)]


def reward_network(channels: int, cell: tuple[int, int]) -> nn.Sequential:
    if cell == (1, 1):
        return nn.Sequential(nn.Flatten(), nn.Linear(channels, 32), nn.ReLU(), nn.Linear(32, 2))
    widths = [-(-cell[0] // 2) * -(-cell[1] // 2), 4, 32, 16, 8, 2]
    layers = [Convolution(channels, 1, 3, stride=2, padding=1), nn.Flatten()]
    for before, after in pairwise(widths):
        layers += [nn.LeakyReLU(), nn.Linear(before, after)]
    return nn.Sequential(*layers)


def to_cells(scenes: Tensor, cell: tuple[int, int]) -> Tensor:
    """(n, channels, height, width) to (cells, n, channels, *cell). Edge cells repeat their rim."""
    count, channels, height, width = scenes.shape
    if height % cell[0] or width % cell[1]:
        scenes = F.pad(scenes, (0, -width % cell[1], 0, -height % cell[0]), mode="replicate")
    blocks = scenes.unflatten(3, (-1, cell[1])).unflatten(2, (-1, cell[0]))
    return blocks.permute(2, 4, 0, 1, 3, 5).reshape(-1, count, channels, *cell)


class Reward:
    """Starts from random weights, and trains on all measured cells after each one (eq. 8)."""

    def __init__(self, state: SearchState) -> None:
        assert state.prior is not None
        self.scaling, self.cell = state.prior.scaling, state.grid.cell
        self.counts = state.outcomes == "count"
        channels, device = state.grid.shape[2], find_device(state.device)
        net = new_network(lambda: reward_network(channels, self.cell), generator(state.seed, 3))
        self.net = net.to(device)
        self.optimiser = torch.optim.Adam(self.net.parameters(), RATE, fused=True)
        self.patches = torch.empty(0, channels, *self.cell, device=device)
        self.labels = torch.empty(0, 2, device=device)
        self._loaded = 0

    def update(self, measurement: Measurement) -> None:
        if measurement.content is None:
            return
        pixels = torch.from_numpy(self.scaling.to_model(measurement.content)).permute(2, 0, 1)
        patch = to_cells(pixels[None].to(self.patches), self.cell)[0]
        share = measurement.outcome
        if self.counts:
            share = -math.expm1(-share)  # The chance of any, if this is a Poisson mean.
        label = self.labels.new_tensor([[1 - share, share]])
        self.patches, self.labels = (
            torch.cat([self.patches, patch]),
            torch.cat([self.labels, label]),
        )
        if len(self.labels) <= self._loaded:
            return
        with torch.enable_grad():
            for _ in range(EPOCHS):
                self.optimiser.zero_grad()
                F.cross_entropy(self.net(self.patches), self.labels).backward()
                self.optimiser.step()

    def save(self) -> Arrays:
        count = {"count": np.array(len(self.labels))}
        return count | nest("net", weights_of(self.net)) | nest("adam", moments_of(self.optimiser))

    def load(self, arrays: Arrays) -> None:
        self._loaded = int(arrays["count"])
        self.net.load_state_dict(tensors(unnest("net", arrays)))
        load_moments(self.optimiser, unnest("adam", arrays))

    @torch.no_grad()
    def __call__(self, patches: Tensor) -> Tensor:
        """(..., channels, height, width) to the expected share of target, (...)."""
        logits = self.net(patches.flatten(0, -4))
        return (logits[:, 1] - logits[:, 0]).sigmoid().view(patches.shape[:-3])
