"""What one observed outcome has taught, by importance sampling from the prior."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import torch
from torch import Tensor

from diffatd.base.checks import whole_number
from diffatd.base.errors import InputError
from diffatd.boed.estimate import Estimate, Mean, warn
from diffatd.boed.estimators.even import shifted
from diffatd.boed.estimators.interest import Split, split_of
from diffatd.boed.guides.fit import fitted_density
from diffatd.boed.model.checks import (
    check_not_random,
    checked,
    checked_model,
    checked_outcome,
    draw_size,
    need_likelihood,
)
from diffatd.boed.model.model import Model
from diffatd.boed.tensors import BLOCK, resampled, rows, seeded

FEW = 50  # Effective draws, below which a summary cannot be trusted.
MAX_VALUES, FITTED = 2**26, 2**14


@dataclass(frozen=True, eq=False)
class Posterior:
    """Weighted draws of the parameters."""

    draws: Tensor
    weights: Tensor
    """They sum to 1."""
    gain: Estimate
    """The information gained, H[prior] - H[posterior], about the parameters of interest. A
    surprise can make it negative."""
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

    @property
    def covariance(self) -> Tensor:
        """(parameters, parameters), with theta flattened."""
        offsets = rows(self.draws - self.mean)
        return offsets.T @ (self.weights[:, None] * offsets)

    def interval(self, level: float = 0.95) -> tuple[Tensor, Tensor]:
        """The low and high ends for each parameter, with equal chances beyond them."""
        if not isinstance(level, Real) or not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        values, order = rows(self.draws).T.contiguous().sort(1)
        below = self.weights.double()[order].cumsum(1)
        tails = below[:, -1:] * below.new_tensor([1 - level, 1 + level]) / 2
        low, high = values.gather(1, torch.searchsorted(below, tails)).T
        return low.reshape(self.draws.shape[1:]), high.reshape(self.draws.shape[1:])


@torch.no_grad()
def posterior(
    model: Model, design: Any, outcome: Any, *, samples: int = 100_000, seed: int = 0
) -> Posterior:
    """After seeing `outcome` at `design`. For several in turn, use `Experiment`."""
    need_likelihood(checked_model(model), "A posterior by importance sampling", "use boed.abc")
    design = checked(model, "design", design)
    outcome = checked_outcome(model, design, outcome)
    check_not_random(model, [design])
    with seeded(seed):
        theta = model.draw(check_draws(model, "samples", samples))
    parts = theta.split(max(1, BLOCK // draw_size(model, design)))
    fit = torch.cat([model.log_likelihood(part, design, outcome) for part in parts])
    check_possible(fit, outcome)
    weights, split = fit.double().softmax(0), split_of(model)
    figures = gains_about(model, split, theta, weights) if split else _gains(model, theta, fit)
    values = fit.new_tensor(figures)
    estimates = [
        Estimate(value, error, "neither", "importance sampling") for value, error in values
    ]
    result = Posterior(theta, weights.to(fit), *estimates)
    if result.ess < FEW:
        warn(f"Only {result.ess:.0f} of the {samples:,} draws fit this outcome; raise samples.")
    return result


@torch.no_grad()
def gains_about(model: Model, split: Split, theta: Tensor, weights: Tensor) -> list[Mean]:
    """The gain and the divergence for phi alone, whose posterior density has to be fitted."""
    with seeded(0):
        after, before = (
            theta[resampled(weights, FITTED)],
            split.drawn(shifted(1, FITTED, split.size)),
        )
    density = fitted_density(split.of(after), split.support)(split.of(after))
    effective = min(1 / float(weights.square().sum()), FITTED)
    start = float(split.log_density(model, before).mean())
    return [
        (float(terms.mean()), float(terms.std()) / effective**0.5)
        for terms in (density - start, density - split.log_density(model, after))
    ]


def _gains(model: Model, theta: Tensor, fit: Tensor) -> list[Mean]:
    """The gain and the divergence, from draws of the prior and their log-likelihoods."""
    weights, log_prior, samples = fit.double().softmax(0), model.log_prior(theta).double(), len(fit)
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
        estimates.append((float(value), float(stderr)))
    return estimates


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
