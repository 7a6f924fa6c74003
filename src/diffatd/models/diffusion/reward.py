"""The reward network (DiffATD, appendix K): a cell's pixels to its share of target."""

from itertools import pairwise
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.adam import adam

from diffatd.base.packing import Arrays, nest, unnest
from diffatd.campaign.events import Measurement
from diffatd.models.problem import Problem
from diffatd.nets.networks import (
    find_device,
    generator,
    new_network,
    tensors,
    weights_of,
)

EPOCHS, RATE = 3, 0.01
LEAK = 0.5  # With torch's 0.01, the one channel often dies, and the network learns no more.
LEAST_SPREAD = 0.05  # So that the first few cells, if alike, do not blow up all the others.
LEAST_CONTRAST = 0.001  # The same for corrected particles, which shrink to the measured spread.
MOMENTS = "exp_avg", "exp_avg_sq"
ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
ADAM |= {"amsgrad": False, "maximize": False}
SMALL_PATCH = 256  # Up to this many values, the convolution is quicker as one matrix.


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
        layers += [nn.LeakyReLU(LEAK), nn.Linear(before, after)]
    return nn.Sequential(*layers)


def to_cells(scenes: Tensor, cell: tuple[int, int]) -> Tensor:
    """(n, channels, height, width) to (cells, n, channels, *cell). Edge cells repeat their rim."""
    count, channels, height, width = scenes.shape
    if height % cell[0] or width % cell[1]:
        scenes = F.pad(scenes, (0, -width % cell[1], 0, -height % cell[0]), mode="replicate")
    blocks = scenes.unflatten(3, (-1, cell[1])).unflatten(2, (-1, cell[0]))
    return blocks.permute(2, 4, 0, 1, 3, 5).reshape(-1, count, channels, *cell)


class Reward:
    """Starts from random weights, and trains on all measured cells after each one (eq. 8).

    If `pooled`, it takes each cell as one pixel of its mean colour.
    """

    def __init__(self, problem: Problem, pooled: bool = False) -> None:
        assert problem.prior is not None
        self.scaling, self.cell = problem.prior.scaling, (1, 1) if pooled else problem.grid.cell
        self.outcome, self.pooled = problem.outcome, pooled
        channels, device = problem.grid.shape[2], find_device(problem.device)
        net = new_network(lambda: reward_network(channels, self.cell), generator(problem.seed, 3))
        self.net = net.to(device)
        self.weights: list[Tensor] = list(self.net.parameters())
        self.moments = {name: [torch.zeros_like(w) for w in self.weights] for name in MOMENTS}
        self.moments["step"] = [w.new_zeros(()) for w in self.weights]
        self.patches = torch.empty(0, channels, *self.cell, device=device)
        self.labels = torch.empty(0, 2, device=device)
        self._scale: tuple[Tensor, Tensor] | None = None  # Worked out when next needed.
        self._loaded = 0

    def update(self, measurement: Measurement) -> None:
        if measurement.content is None:
            return
        pixels = torch.from_numpy(self.scaling.to_model(measurement.content)).permute(2, 0, 1)
        pixels = pixels.mean((1, 2), keepdim=True) if self.pooled else pixels
        patch = to_cells(pixels[None].to(self.patches), self.cell)[0]
        share = self.outcome.label(measurement.outcome)
        label = self.labels.new_tensor([[1 - share, share]])
        self.patches, self.labels = (
            torch.cat([self.patches, patch]),
            torch.cat([self.labels, label]),
        )
        self._scale = None
        if len(self.labels) <= self._loaded:
            return
        inputs = self._standardised(self.patches)
        for _ in range(EPOCHS):
            with torch.enable_grad():
                loss = F.cross_entropy(self.net(inputs), self.labels)
            self._adam(list(torch.autograd.grad(loss, self.weights)))

    def _standardised(self, patches: Tensor) -> Tensor:
        """In a dim or flat scene, raw pixels differ too little to be learnt in so few steps."""
        if (self.cell == (1, 1) and not self.pooled) or not len(self.patches):
            return patches  # The wide network for single pixels does no better with it.
        if self._scale is None:
            centre = self.patches.mean((0, 2, 3))[:, None, None]
            least = LEAST_CONTRAST if self.pooled else LEAST_SPREAD
            self._scale = centre, ((self.patches - centre).square().mean() + least**2).sqrt()
        centre, spread = self._scale
        return (patches - centre).div_(spread)

    @torch.no_grad()
    def _adam(self, slopes: list[Tensor]) -> None:
        """A step of `torch.optim.Adam`, which would take a second to import its compiler."""
        means, squares, steps = self.moments.values()
        adam(self.weights, slopes, means, squares, [], steps, fused=True, lr=RATE, **ADAM)

    def _named_moments(self) -> dict[str, Tensor]:
        each = self.moments.items()
        return {f"adam/{n}/{name}": one for name, some in each for n, one in enumerate(some)}

    def save(self) -> Arrays:
        moments = {name: one.cpu().numpy().copy() for name, one in self._named_moments().items()}
        return {"count": np.array(len(self.labels))} | nest("net", weights_of(self.net)) | moments

    def load(self, arrays: Arrays) -> None:
        self._loaded = int(arrays["count"])
        self.net.load_state_dict(tensors(unnest("net", arrays)))
        for name, moment in self._named_moments().items():
            moment.copy_(torch.tensor(arrays.get(name, 0)))

    @torch.no_grad()
    def __call__(self, patches: Tensor) -> Tensor:
        """(..., channels, height, width) to the expected share of target, (...)."""
        flat = self._standardised(patches.flatten(0, -4))
        if flat.device.type == "cpu" and flat[0].numel() <= SMALL_PATCH:
            logits = self._by_columns(flat)
        else:
            logits = self.net(flat).T
        return (logits[1] - logits[0]).sigmoid().view(patches.shape[:-3])

    def _by_columns(self, patches: Tensor) -> Tensor:
        """`self.net(patches).T`. Such thin layers run several times as fast on columns."""
        layers = [layer for layer in self.net if isinstance(layer, nn.Linear)]
        steps: list[tuple[Tensor, Tensor]] = [(layer.weight, layer.bias) for layer in layers]
        slope = 0.0
        if isinstance(first := self.net[0], nn.Conv2d):
            units = torch.eye(patches[0].numel()).view(-1, *patches.shape[1:])
            matrix = F.conv2d(units, first.weight, None, first.stride, first.padding).flatten(1).T
            steps.insert(0, (matrix, cast(Tensor, first.bias)))
            slope = LEAK

        x = patches.flatten(1).T
        for number, (weight, bias) in enumerate(steps):
            x = (weight @ (F.leaky_relu_(x, slope) if number else x)).add_(bias[:, None])
        return x
