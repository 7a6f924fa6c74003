"""What one observed outcome has taught, by importance sampling from the prior."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from diffatd.boed.checks import checked, checked_model, checked_outcome, draw_size, need_likelihood
from diffatd.boed.estimate import Estimate, warn
from diffatd.boed.model import Model
from diffatd.boed.tensors import BLOCK, seeded
from diffatd.errors import InputError, whole_number

FEW = 50  # Effective draws, below which a summary cannot be trusted.
MAX_VALUES = 2**26


@dataclass(frozen=True, eq=False)
class Posterior:
    """Weighted draws of the parameters."""

    draws: Tensor
    weights: Tensor
    """They sum to 1."""
    gain: Estimate
    """The information gained, H[prior] - H[posterior]. A surprise can make it negative."""
    divergence: Estimate
    """KL[posterior, prior], which is never negative, and has the same expectation as `gain`."""

    @property
    def ess(self) -> float:
        """The effective number of draws."""
        return 1 / float(self.weights.square().sum())

    @property
    def mean(self) -> Tensor:
        return torch.tensordot(self.weights, self.draws.to(self.weights), 1)

    @property
    def std(self) -> Tensor:
        return torch.tensordot(self.weights, (self.draws - self.mean).square(), 1).sqrt()


@torch.no_grad()
def posterior(
    model: Model, design: Any, outcome: Any, *, samples: int = 100_000, seed: int = 0
) -> Posterior:
    """After seeing `outcome` at `design`. For several in turn, use `Experiment`."""
    need_likelihood(checked_model(model), "A posterior by importance sampling", "use boed.abc")
    design = checked(model, "design", design)
    outcome = checked_outcome(model, design, outcome)
    with seeded(seed):
        theta = model.draw(check_draws(model, "samples", samples))
    parts = theta.split(max(1, BLOCK // draw_size(model, design)))
    fit = torch.cat([model.log_likelihood(part, design, outcome) for part in parts])
    check_possible(fit, outcome)
    weights, log_prior = fit.double().softmax(0), model.log_prior(theta).double()
    evidence = float(fit.double().logsumexp(0)) - math.log(samples)
    # The same draws give the prior's entropy, the evidence and the weights, so the errors are
    # those of each draw's whole influence.
    known = fit.where(weights > 0, 0).double()
    share = weights * samples
    estimates = []
    for log_density, before in ((known + log_prior, log_prior), (known, torch.zeros_like(known))):
        mean = weights @ log_density
        influence = share * (log_density - mean - 1) - before
        value, stderr = mean - evidence - before.mean(), influence.std() / samples**0.5
        estimates.append(Estimate(value.to(fit), stderr.to(fit), "neither", "importance sampling"))
    result = Posterior(theta, weights.to(fit), *estimates)
    if result.ess < FEW:
        warn(f"Only {result.ess:.0f} of the {samples:,} draws fit this outcome; raise samples.")
    return result


def information_gain(
    model: Model, design: Any, outcome: Any, *, samples: int = 100_000, seed: int = 0
) -> Estimate:
    """H[prior] - H[posterior], for one observed outcome."""
    return posterior(model, design, outcome, samples=samples, seed=seed).gain


def check_draws(model: Model, name: str, count: int) -> int:
    """For draws that are all kept."""
    most = MAX_VALUES // model.prior.event_shape.numel()
    if whole_number(name, count, least=2) > most:
        raise InputError(f"{name} must be at most {most:,} for this model, as every draw is kept.")
    return count


def check_possible(log_likelihood: Tensor, outcome: Tensor) -> None:
    if log_likelihood.max() == -math.inf:
        raise InputError(
            f"The model gives the outcome {outcome.tolist()} no probability under any draw of "
            "theta. Check the value and its units, or widen the likelihood or the prior."
        )
