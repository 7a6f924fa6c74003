"""The three sequential problems of Foster, Ivanova, Malik and Rainforth (ICML 2021)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Bernoulli, Binomial, Distribution, Normal, constraints
from torch.special import ndtr, ndtri

from diffatd.base.checks import one_of
from diffatd.boed.designs.limits import Ends
from diffatd.boed.model.model import Model


@dataclass(frozen=True)
class Problem:
    """A published sequential problem, with what it takes to run it."""

    model: Model
    horizon: int
    """T, the experiments in a sequence."""
    start: Tensor
    """A typical design."""
    within: Ends | None
    inner: int
    """The L of the published bounds."""
    random: Callable[[int], Tensor]
    """That many random designs."""
    candidates: Callable[[Tensor], Tensor]
    """Designs worth comparing, given draws from the posterior."""


class CutNormal(Distribution):
    """Independent normals, each cut off below its `low`, which may be minus infinity."""

    def __init__(self, mean: Tensor, sd: Tensor, low: Tensor) -> None:
        self.whole, self.kept = Normal(mean, sd, validate_args=False), ndtr((mean - low) / sd)
        self.low = low
        super().__init__(event_shape=mean.shape, validate_args=False)

    @property
    def support(self) -> constraints.Constraint:
        each = [
            constraints.greater_than(low) if low > -math.inf else constraints.real
            for low in self.low.flatten().tolist()
        ]
        return constraints.independent(constraints.stack(each, -1), 1) if self.low.ndim else each[0]

    def sample(self, sample_shape: Any = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        above = torch.rand(shape, dtype=torch.float64, device=self.low.device) * self.kept
        draws = self.whole.loc - self.whole.scale * ndtri(above.clamp_min(1e-300))
        return draws.to(self.low).maximum(self.low.nextafter(self.low.new_tensor(math.inf)))

    def log_prob(self, value: Tensor) -> Tensor:
        each = self.whole.log_prob(value) - self.kept.log()
        return each.sum(-1) if self.event_shape else each


def location_finding() -> Problem:
    """Two sources in the plane. A design is a place, and the outcome is the log intensity there."""

    def likelihood(sources: Tensor, place: Tensor) -> Distribution:
        # By coordinate, as torch is slow over a short last axis.
        (x, y), total = place.unbind(-1), torch.tensor(0.1)
        for source in sources.unbind(-2):
            total = (
                total + ((source[..., 0] - x) ** 2 + (source[..., 1] - y) ** 2 + 1e-4).reciprocal()
            )
        return Normal(total.log(), 0.5, validate_args=False)

    def candidates(draws: Tensor) -> Tensor:
        return draws[:12].flatten(0, 1)

    model = Model(Normal(torch.zeros(2, 2), 1.0), likelihood)
    return Problem(
        model, 30, torch.zeros(2), None, 500_000, lambda n: torch.randn(n, 2), candidates
    )


def temporal_discounting() -> Problem:
    """Would you take R now, or 100 in D days? Designs are (R, D), and theta is (log k, alpha)."""

    def likelihood(theta: Tensor, offer: Tensor) -> Distribution:
        later = 100 / (1 + theta[..., 0].exp() * offer[1])
        return Bernoulli(
            0.5 + 0.49 * ((offer[0] - later) / theta[..., 1]).erf(), validate_args=False
        )

    def random(n: int) -> Tensor:
        return torch.stack([100 * torch.rand(n), (4.25 + 1.5 * torch.randn(n)).exp()], 1)

    def candidates(draws: Tensor) -> Tensor:
        """Offers that some draw is nearly torn about. Extreme ones tell more of alpha than of k."""
        draws = draws[:32]
        later = 100 * torch.cat([torch.randn(20) / 2, 4 * torch.randn(12)]).sigmoid().clamp(
            1e-3, 0.999
        )
        now = (later + 0.7 * draws[:, 1] * torch.randn(32)).clamp(1e-3, 99.999)
        return torch.stack([now, (100 / later - 1) / draws[:, 0].exp()], 1)

    prior = CutNormal(*torch.tensor([[-4.25, 0.001], [1.5, 2.0], [-math.inf, 0.001]]))
    within = (0, [100, math.inf])
    return Problem(
        Model(prior, likelihood), 20, torch.tensor([50.0, 70.0]), within, 5000, random, candidates
    )


def death_process() -> Problem:
    """A design is a time, and the outcome is how many of a fresh 50 are affected by then."""

    def likelihood(rate: Tensor, time: Tensor) -> Distribution:
        hazard = (rate * time).clamp_min(1e-12)
        return Binomial(50, logits=hazard + (-(-hazard).expm1()).log(), validate_args=False)

    def candidates(draws: Tensor) -> Tensor:
        return torch.linspace(0.6, 2.4, 7) / draws.median()

    model = Model(CutNormal(*torch.tensor([1.0, 1.0, 0.0])), likelihood)
    return Problem(
        model,
        4,
        torch.tensor(1.0),
        (0, math.inf),
        10_000,
        lambda n: torch.randn(n).exp(),
        candidates,
    )


PROBLEMS = {
    "location-finding": location_finding,
    "temporal-discounting": temporal_discounting,
    "death-process": death_process,
}


def problem(name: str) -> Problem:
    """`location-finding`, `temporal-discounting` or `death-process`."""
    return PROBLEMS[one_of("problem", name, PROBLEMS)]()
