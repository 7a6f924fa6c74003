"""What a design policy is trained on. Each gives one loss for each step of training."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.distributions import Distribution

from diffatd.boed.designs.ascent import with_score
from diffatd.boed.estimators.interest import interest_of, split_of
from diffatd.boed.estimators.nested import log_ratio
from diffatd.boed.model.distributions import log_prob, unconstraining
from diffatd.boed.model.model import Model, sample
from diffatd.boed.sequence.parallel import outcomes_at
from diffatd.boed.sequence.policy import DesignPolicy
from diffatd.boed.tensors import rows

WINDOW = 5  # Experiments that the posterior bound runs in one step of training.
SCATTER = 0.05  # The first reward for each nat of jitter. It keeps the policy trying things.
GUIDE = 0.1  # The weight of the guide beside the greedy gain.
WILD = 3  # A sequence's gradient is cut to this many times the median.


def spce(model: Model, policy: DesignPolicy, samples: int, inner: int) -> Tensor:
    """DAD's bound, with its unbiased gradient through the whole sequence (Foster et al. 2021).

    With nuisance, the history's likelihood is averaged over it, with the history's own among them.
    """
    theta, others = model.draw(samples), model.draw(inner)
    alike = split.with_others(theta, inner) if (split := split_of(model)) else None
    steps = policy.centre.new_zeros(samples, 1, len(policy.centre))
    codes = policy.network.encode(steps)
    own, rest, given, scored = [], [], [], False
    for _ in range(policy.horizon):
        design = policy.design(policy.propose(steps, codes).design)
        outcome, seen, step = _measure(model, policy, theta, design)
        own.append(log_prob(outcome, seen)[:, 0])
        rest.append(log_prob(outcomes_at(model, others, design, shared=True), seen))
        if alike is not None:
            given.append(log_prob(outcomes_at(model, alike, design), seen))
        steps, codes = (
            torch.cat([steps, step], 1),
            torch.cat([codes, policy.network.encode(step)], 1),
        )
        scored = not outcome.has_rsample
    chance = torch.stack(own).sum(0)
    terms = log_ratio(chance, sum(rest[1:], rest[0]).logsumexp(1), inner, contrast=True)
    if given:
        terms = terms - log_ratio(chance, sum(given[1:], given[0]).logsumexp(1), inner, True)
    return with_score(terms, chance) if scored else terms.mean()


@dataclass
class _Cohort:
    """Sequences that are all at the same step."""

    theta: Tensor
    steps: Tensor
    draws: Tensor
    log_weights: Tensor
    """(sequences, draws), the posterior of each."""


class Cohorts(ABC):
    """Training a few experiments at a time, which amortises a greedy designer.

    No gradient crosses a whole sequence, where it would explode, and a step of training costs a
    few passes and not `horizon`. Sequences wait between steps, in cohorts. The network's guide
    learns the posterior meanwhile, which teaches it quickly what matters in a history.
    """

    def __init__(self, model: Model, policy: DesignPolicy, samples: int, inner: int) -> None:
        self.model, self.policy, self.samples, self.inner = model, policy, samples, inner
        self.interest = interest_of(model)
        self.transform = unconstraining(self.interest.support)
        self.centre, self.scale = theta_scale(model, policy)
        self._waiting: dict[int, _Cohort] = {}

    def bound(self, done: float) -> Tensor:
        horizon = self.policy.horizon
        cohort = self._waiting.pop(number := int(torch.randint(horizon, ())), None) or self._new()
        free = rows(self.transform.inv(self.interest.of(cohort.theta)))
        truth = ((free - self.centre) / self.scale).float()
        total, cohort.steps = self.advance(cohort, truth, done), cohort.steps.detach()
        # Some start again early at first, so that the cohorts spread over the steps.
        if cohort.steps.shape[1] <= horizon and (done > 0.05 or torch.rand(()) > 1 / horizon):
            self._waiting[number] = cohort
        return total

    @abstractmethod
    def advance(self, cohort: _Cohort, truth: Tensor, done: float) -> Tensor:
        """Run the next experiments of a cohort, and give what is to be maximised."""

    def _new(self) -> _Cohort:
        draws = self._draws()
        blank = self.policy.centre.new_zeros(self.samples, 1, len(self.policy.centre))
        return _Cohort(
            draws[: self.samples], blank, draws, blank.new_zeros(self.samples, len(draws))
        )

    def _draws(self) -> Tensor:
        return self.model.draw(max(self.inner, self.samples))


class PosteriorBound(Cohorts):
    """Each design is moved to sharpen the guide after it. Outcomes must be reparameterised."""

    def advance(self, cohort: _Cohort, truth: Tensor, done: float) -> Tensor:
        policy = self.policy
        proposal = policy.propose(cohort.steps)
        total = proposal.log_guide(truth).mean() / 2
        for _ in range(min(WINDOW, policy.horizon + 1 - cohort.steps.shape[1])):
            jitter = proposal.log_jitter.exp()
            standard = proposal.design + jitter * torch.randn_like(proposal.design)
            standard.register_hook(partial(_tamed, unit=jitter.detach()))
            total = total + SCATTER * (1.05 - done) * proposal.log_jitter.mean()
            step = _measure(self.model, policy, cohort.theta, policy.design(standard))[2]
            cohort.steps = torch.cat([cohort.steps, step], 1)
            proposal = policy.propose(cohort.steps)
            total = total + proposal.log_guide(truth).mean()
        return total


class Greedy(Cohorts):
    """Each design is moved to raise its own information, summed over a few possible outcomes.

    The posterior is exact, over `inner` draws that include the truth. No outcome is sampled for the
    gradient, which is why this learns where the score function is lost in noise.
    """

    @property
    def _alike(self) -> int:
        """The draws that share each phi."""
        return math.isqrt(self.inner) if split_of(self.model) else 1

    def _draws(self) -> Tensor:
        if (split := split_of(self.model)) is None:
            return super()._draws()
        theta = self.model.draw(-(-self.inner // self._alike))
        return split.with_others(theta, self._alike).transpose(0, 1).flatten(0, 1)

    def advance(self, cohort: _Cohort, truth: Tensor, done: float) -> Tensor:
        proposal = self.policy.propose(cohort.steps)
        design = self.policy.design(proposal.design)
        outcome = outcomes_at(self.model, cohort.draws, design, shared=True)
        gain = next_gain(outcome, cohort.log_weights.softmax(1), self._alike)
        with torch.no_grad():
            _, seen, step = _measure(self.model, self.policy, cohort.theta, design)
            cohort.log_weights += log_prob(outcome, seen)
        cohort.steps = torch.cat([cohort.steps, step], 1)
        return gain.mean() + GUIDE * proposal.log_guide(truth).mean()


def next_gain(outcome: Distribution, weights: Tensor, alike: int) -> Tensor:
    """H[y] - E H[y | phi], for `outcome` and `weights` over (sequences, `alike` x phis)."""
    logs = outcome.log_prob(outcome.enumerate_support(expand=False)).clamp_min(-30)
    joint = logs.exp() * weights
    if alike > 1:
        joint = joint.unflatten(2, (alike, -1)).sum(2).clamp_min(1e-30)
        logs = joint.log() - joint.sum(0).log()
    marginal = joint.sum(2)
    return ((joint * logs).sum(2) - marginal * marginal.log()).sum(0)


def theta_scale(model: Model, policy: DesignPolicy) -> tuple[Tensor, Tensor]:
    """The mean and spread of each unconstrained parameter. Places share the designs'."""
    if policy.layout.places:
        count = policy.layout.theta_size // policy.size
        return policy.centre[: policy.size].repeat(count), policy.scale[: policy.size].repeat(count)
    interest = interest_of(model)
    free = rows(unconstraining(interest.support).inv(interest.of(model.draw(4096))))
    return free.mean(0), free.std(0)


def _measure(
    model: Model, policy: DesignPolicy, theta: Tensor, design: Tensor
) -> tuple[Distribution, Tensor, Tensor]:
    """Each sequence's outcome distribution, a draw from it, and the step as the network sees it."""
    outcome = outcomes_at(model, theta[:, None], design)
    seen = sample(outcome)
    return outcome, seen, policy.steps(rows(design), rows(seen).to(design))[:, None]


def _tamed(gradient: Tensor, unit: Tensor) -> Tensor:
    """Near a singularity, such as a source, one sequence could outweigh all the others."""
    sizes = (gradient * unit).norm(dim=1, keepdim=True)
    return gradient * (WILD * sizes.median() / sizes.clamp_min(1e-20)).clamp_max(1)
