"""A posterior as particles, kept alive by tempering, resampling and Metropolis moves."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Distribution
from torch.distributions.constraints import Constraint

from diffatd.base.errors import NumericalError
from diffatd.boed.estimators.quadrature import lattice_of, particle_rule
from diffatd.boed.model.distributions import support_of, unconstraining
from diffatd.boed.model.model import Model
from diffatd.boed.model.positions import discrete_positions, relaxed
from diffatd.boed.posteriors.importance import check_possible
from diffatd.boed.sequence.history import History
from diffatd.boed.tensors import resampled, rows

KEEP = 0.5  # The share of effective particles that a stage of tempering may leave.
MAX_STAGES, MAX_MOVES, ENOUGH = 50, 30, 1.5  # ENOUGH is accepted moves for each particle.
FEWEST = 10


class Particles(Distribution):
    """Samples from its draws, and has the density prior x likelihood / evidence.

    So it can be the prior of the next experiment, for any estimator. With `posterior` that gives
    the sequential Barber-Agakov bound.
    """

    def __init__(
        self,
        history: History,
        draws: Tensor,
        log_weights: Tensor,
        log_evidence: float = 0,
        ancestors: Tensor | None = None,
        listed: bool = False,
    ) -> None:
        self.history, self.draws, self.log_evidence = history, draws, log_evidence
        self.weights, self.listed = log_weights.softmax(0), listed
        own = torch.arange(len(draws), device=draws.device)
        self.ancestors = own if ancestors is None else ancestors
        """For each draw, the prior's draw that it descends from."""
        super().__init__(event_shape=draws.shape[1:], validate_args=False)

    @classmethod
    def prior(cls, model: Model, count: int) -> "Particles":
        """A discrete prior's values are `listed` if they are few, so that no rare one is missed."""
        rule = None
        if all(discrete_positions(support_of(model.prior), model.prior.event_shape)):
            rule = lattice.rule([]) if (lattice := lattice_of(model)) else particle_rule(model)
        if rule and len(rule.theta) <= count:
            return cls(History(model), rule.theta, rule.weights.log(), listed=True)
        flat = torch.zeros(count, dtype=torch.float64, device=model.device)
        return cls(History(model), model.draw(count), flat)

    @property
    def support(self) -> Constraint:
        return support_of(self.history.model.prior)

    @property
    def density_error(self) -> float:
        """The standard error of the evidence's logarithm, and so of every `log_prob`.

        Only the prior's draws are independent, so it is the spread of the weight that descends from
        each of those (Chan and Lai, 2013).
        """
        families = torch.zeros_like(self.weights).index_add_(0, self.ancestors, self.weights)
        return 0 if self.listed else float((families - 1 / len(families)).norm())

    def sample(self, sample_shape: Any = ()) -> Tensor:
        picks = self.weights.multinomial(math.prod(sample_shape), replacement=True)
        return self.draws[picks.reshape(sample_shape)]

    def log_prob(self, value: Tensor) -> Tensor:
        density = self.history.model.log_prior(value)
        if not self.history.designs:
            return density
        return density + self.history.log_likelihoods(value).sum(0).to(density) - self.log_evidence

    def as_rule(self) -> tuple[Tensor, Tensor]:
        """The particles are their own rule of quadrature."""
        return self.draws, self.weights

    def updated(self, design: Tensor, outcome: Tensor) -> "Particles":
        """The outcome's likelihood is raised from power 0 to 1, in steps that the draws survive."""
        history = self.history.extended(design, outcome, self.sample([max(len(self.draws), 1000)]))
        draws, log_weights, evidence, power = self.draws, self.weights.log(), self.log_evidence, 0.0
        ancestors = self.ancestors
        for _ in range(MAX_STAGES):
            fit = history.log_likelihoods(draws)[-1].double()
            check_possible(fit + log_weights, outcome)
            rise = 1.0 if self.listed else _largest_rise(log_weights, fit, 1 - power)
            log_weights = log_weights + rise * fit
            evidence += float(log_weights.logsumexp(0))
            if self.listed:
                return Particles(history, draws, log_weights, evidence, listed=True)
            done, power = rise == 1 - power, power + rise
            if done and _effective(log_weights) >= KEEP:
                return Particles(history, draws, log_weights, evidence, ancestors)
            kept = resampled(log_weights.softmax(0), len(draws))
            draws, ancestors = _moved(history, draws[kept], power), ancestors[kept]
            log_weights = torch.full_like(log_weights, -math.log(len(draws)))
            whole = all(discrete_positions(self.support, self.event_shape))
            if not whole and len(rows(draws).unique(dim=0)) < FEWEST:
                break
            if done:
                return Particles(history, draws, log_weights, evidence, ancestors)
        raise NumericalError(
            f"The posterior collapsed on the outcome {outcome.tolist()}, which is far from all "
            "that the model expected, so it was not recorded. Check its value and units; or widen "
            "the likelihood's noise, or use more particles, and rebuild from `history`."
        )


def _effective(log_weights: Tensor) -> float:
    return 1 / float(log_weights.softmax(0).square().sum()) / len(log_weights)


def _largest_rise(log_weights: Tensor, fit: Tensor, most: float) -> float:
    """By bisection. Draws that the outcome rules out are lost at any power, so they set the aim."""
    aim = 0.8 * KEEP * _effective(log_weights + fit.where(fit == -math.inf, 0))
    if _effective(log_weights + most * fit) >= aim:
        return most
    low, high = -40.0, 0.0
    for _ in range(12):
        middle = (low + high) / 2
        enough = _effective(log_weights + most * 2**middle * fit) >= aim
        low, high = (middle, high) if enough else (low, middle)
    return most * 2**low


def _moved(history: History, theta: Tensor, power: float) -> Tensor:
    """Differential evolution: a step is a multiple of the gap between two other particles.

    That finds the posterior's scale and slant by itself, and at full length it hops between modes.
    """
    model, count, support = history.model, len(theta), support_of(history.model.prior)
    whole = theta.new_tensor(discrete_positions(support, theta.shape[1:])).bool()
    transform = None if whole.all() else unconstraining(relaxed(support, theta.shape[1:]))

    def target(theta: Tensor, free: Tensor, safe: Tensor) -> Tensor:
        density = model.log_prior(theta).double()
        possible = density.isfinite() & rows(theta).isfinite().all(1)
        fits = history.log_likelihoods(theta.where(_along(possible, theta), safe)).double()
        if transform:
            density = density + transform.log_abs_det_jacobian(free, theta)
        return (density + fits[:-1].sum(0) + power * fits[-1]).where(possible, -math.inf)

    free = transform.inv(theta) if transform else theta
    now, accepted = target(theta, free, theta), 0.0
    for _ in range(MAX_MOVES):
        step = free[torch.randint(count, (count,))] - free[torch.randint(count, (count,))]
        if not transform:
            step = _hop(step, free)
        elif whole.any():
            step = _mixed_step(step, free, whole)
        else:
            step = _stride(step, free)
        proposed_free = free + step.to(free)
        proposed = transform(proposed_free) if transform else proposed_free
        then = target(proposed, proposed_free, theta)
        take = torch.rand_like(now).log() < then - now
        theta, free, now = (
            new.where(_along(take, new), old)
            for new, old in ((proposed, theta), (proposed_free, free), (then, now))
        )
        if (accepted := accepted + float(take.double().mean())) > ENOUGH:
            break
    return theta


def _stride(gap: Tensor, free: Tensor) -> Tensor:
    length = (-4 * torch.rand(len(free), device=free.device).square() + 0.2).exp().clamp_max(1)
    return (gap + 1e-3 * free.std(0) * torch.randn_like(free)) * _along(length, free)


def _hop(gap: Tensor, free: Tensor) -> Tensor:
    """A step of one reaches values that no particle has."""
    nudge = torch.randint_like(free, -1, 2) * (torch.rand_like(free.float()) < 0.5)
    return gap.where(_along(torch.rand(len(free), device=free.device) < 0.5, free), nudge)


def _mixed_step(gap: Tensor, free: Tensor, whole: Tensor) -> Tensor:
    """Moves the continuous parameters, or the discrete, or all by the whole gap.

    The last carries a particle from one model to where another model's parameters lie.
    """
    kind = torch.rand(len(free), 1, device=free.device)
    apart = (_stride(gap, free) * ~whole).where(kind < 0.6, _hop(gap, free) * whole)
    return apart.where(kind < 0.8, gap)


def _along(each: Tensor, like: Tensor) -> Tensor:
    return each.reshape(-1, *[1] * (like.ndim - 1))
