"""What a guide is, and the short training that every small network here gets."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from diffatd.base.errors import NumericalError
from diffatd.boed.model.distributions import checks_kept
from diffatd.boed.tensors import rows

BATCH, RATE, HIDDEN = 256, 1e-2, (32, 32)


class Guide(nn.Module, ABC):
    """`given` has a row for each value, and no columns if the guide is unconditional."""

    @abstractmethod
    def log_prob(self, values: Tensor, given: Tensor) -> Tensor: ...

    def sample(self, given: Tensor) -> tuple[Tensor, Tensor]:
        """A value for each row, and its log density."""
        raise NotImplementedError

    def anchor(self, values: Tensor, given: Tensor, design: Tensor) -> None:
        """Refit whatever has a closed form, after the design has moved."""


class Standard(nn.Module):
    """Flattens and standardises a network's inputs, and draws in their heavy tails."""

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        sample = rows(sample).double()
        self.mean = sample.mean(0)
        spread = (sample - self.mean).square().mean(0).sqrt()
        self.sd = spread.where(spread > 0, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        return ((rows(inputs).double() - self.mean) / self.sd).float().div(2).asinh() * 2


def train(net: nn.Module, loss: Callable[[Tensor], Tensor], count: int, steps: int) -> None:
    """Minimise `loss(rows)` over `count` examples. Keeps what does best on a held-out tenth."""
    weights = [weight for weight in net.parameters() if weight.requires_grad]
    if not weights or not steps:
        return
    held = torch.arange(max(1, count // 10))
    best = float(loss(held)), copy.deepcopy(net.state_dict())
    optimiser = torch.optim.Adam(weights, fused=True)
    for step in range(1, steps + 1):
        with torch.enable_grad():
            value = loss(torch.randint(len(held), count, (BATCH,)))
            if not value.isfinite():
                raise NumericalError(
                    f"Fitting the guide gave a loss of {value.item()} at step {step}; it must give "
                    "some probability to every draw. Try guide='gaussian', or rescale the outcome."
                )
            optimiser.zero_grad()
            value.backward()
        nn.utils.clip_grad_norm_(weights, 2.0)
        optimiser.param_groups[0]["lr"] = RATE * min(step / 10, 1, 1.5 * (1 - (step - 1) / steps))
        optimiser.step()
        if (steps - step) % max(1, steps // 5) == 0:
            score = float(loss(held))
            # Later weights are better unless clearly not, as the held-out score is noisy.
            if score < best[0] + 0.2 / len(held) ** 0.5:
                best = min(score, best[0]), copy.deepcopy(net.state_dict())
    net.load_state_dict(best[1])


def zuko() -> Any:
    """Importing it switches off torch's checks on every distribution, so switch them back."""
    with checks_kept():
        import zuko
    return zuko


def zero_output(net: nn.Sequential) -> None:
    """Start a network at zero, so that training begins from the closed-form fit."""
    for weight in net[-1].parameters():
        nn.init.zeros_(weight)
