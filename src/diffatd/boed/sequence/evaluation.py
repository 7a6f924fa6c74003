"""How much a design policy teaches over a whole sequence, between two bounds."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from diffatd.base.checks import whole_number
from diffatd.base.errors import InputError
from diffatd.boed.estimate import Bound, Estimate, mean_of
from diffatd.boed.estimators.gain import checked_designs, doubted
from diffatd.boed.estimators.interest import interest_of, split_of
from diffatd.boed.estimators.log_likelihoods import log_sum_
from diffatd.boed.estimators.nested import log_ratio
from diffatd.boed.estimators.nuisance import nested_terms
from diffatd.boed.model.checks import check_not_random, checked, checked_model, need_likelihood
from diffatd.boed.model.model import Model
from diffatd.boed.sequence.experiment import Experiment, reseeded
from diffatd.boed.tensors import BLOCK, seeded, sizes, subseed

Rollout = tuple[Tensor, Tensor, Tensor]
"""The true theta, and the designs and outcomes in order."""
ROLLOUTS = 256  # Run side by side.


@torch.no_grad()
def rollouts(
    model: Model,
    policy: Any,
    horizon: int,
    count: int = 1,
    *,
    design_shape: tuple[int, ...] | None = None,
    seed: int = 0,
) -> Rollout:
    """Simulate `count` sequences: theta (count, ...), designs and outcomes (count, horizon, ...).

    `policy` is one of:
    - `policy(designs, outcomes)`, from histories (batch, t, ...) to next designs (batch, ...);
    - fixed designs, (horizon, ...);
    - an `Experiment` with no history, which is copied for each sequence.

    `design_shape` is needed for a function of your own whose designs are not scalars.
    """
    whole_number("horizon", horizon)
    checked_model(model, double=False)
    with seeded(seed):
        theta = model.draw(whole_number("count", count))
        choose = _chooser(model, policy, horizon, count)
        shape = getattr(policy, "design_shape", design_shape or ())
        designs = torch.empty(count, 0, *shape, dtype=model.dtype, device=model.device)
        outcomes = designs.new_empty(count, 0)
        for step in range(horizon):
            chosen = checked(model, "The policy's design", choose(designs, outcomes))
            if chosen.shape[:1] != (count,) or (step and chosen.shape[1:] != designs.shape[2:]):
                raise InputError(
                    f"policy must give one design for each of the {count} histories, always of one "
                    f"shape, but gave {tuple(chosen.shape)}."
                )
            seen = torch.stack(
                [model.simulate(t[None], x) for t, x in zip(theta, chosen, strict=True)]
            )
            designs = torch.cat([designs, chosen[:, None]], 1) if step else chosen[:, None]
            outcomes = torch.cat([outcomes, seen], 1) if step else seen
    return theta, designs, outcomes


@torch.no_grad()
def evaluate_policy(
    model: Model,
    policy: Any,
    horizon: int,
    *,
    samples: int = 500,
    inner: int = 10_000,
    design_shape: tuple[int, ...] | None = None,
    seed: int = 0,
) -> tuple[Estimate, Estimate]:
    """sPCE and sNMC, a lower and an upper bound on the total information (Foster et al. 2021).

    Each of `samples` rollouts is compared with `inner` (L) fresh draws of theta. sPCE cannot exceed
    log(L + 1), so state L beside it. `policy` is as for `rollouts`. With nuisance, it is about the
    parameters of interest, and each rollout is also compared with L draws of the nuisance.
    """
    need_likelihood(checked_model(model), "evaluate_policy", "use eig on model.batched()")
    whole_number("inner", inner)
    pairs = []
    for number, count in enumerate(sizes(whole_number("samples", samples, least=2), ROLLOUTS)):
        run = rollouts(
            model, policy, horizon, count, design_shape=design_shape, seed=subseed(seed, number, 0)
        )
        check_not_random(model, run[1][0])
        with seeded(seed, number, 1):
            pairs += [_contrast(model, *each, inner) for each in zip(*run, strict=True)]
    own, others, *given = torch.tensor(pairs, dtype=torch.float64).T
    estimates = []
    bounds: dict[str, Bound] = {"spce": "lower", "snmc": "upper"}
    for name, bound in bounds.items():
        lower = bound == "lower"
        if given:
            total = given[0] if lower else given[0].logaddexp(own)
            terms = nested_terms(own, total, inner + (not lower), others, inner, lower)[0]
        else:
            terms = log_ratio(own, others, inner, contrast=lower)
        value, stderr = torch.tensor(mean_of([terms]), dtype=model.dtype)
        side = bound if interest_of(model).exact else "neither"
        estimates.append(doubted(Estimate(value, stderr, side, name), inner))
    return estimates[0], estimates[1]


def _contrast(
    model: Model, theta: Tensor, designs: Tensor, outcomes: Tensor, inner: int
) -> list[float]:
    """The history's log-likelihood under its own theta, and the log of its sum over the others.

    With nuisance, also that of its sum over others with the same phi.
    """

    def log_likelihood(draws: Tensor) -> Tensor:
        steps = zip(designs, outcomes, strict=True)
        total = model.log_likelihood(draws, *next(steps)).double()
        for step in steps:
            total += model.log_likelihood(draws, *step)
        return total

    def log_total(draw: Callable[[int], Tensor]) -> float:
        total = torch.tensor(-math.inf, dtype=torch.float64)
        for count in sizes(inner, BLOCK // (theta.numel() + outcomes[0].numel())):
            # Each parameter contiguous in memory, which lets torch vectorise the likelihood.
            draws = draw(count).movedim(0, -1).contiguous().movedim(-1, 0)
            total = total.logaddexp(log_sum_(log_likelihood(draws)).cpu())
        return float(total)

    figures = [float(log_likelihood(theta[None])), log_total(model.draw)]
    if split := split_of(model):
        figures.append(log_total(lambda count: split.with_others(theta[None], count)[0]))
    return figures


def _chooser(
    model: Model, policy: Any, horizon: int, count: int
) -> Callable[[Tensor, Tensor], Any]:
    if isinstance(policy, Experiment):
        if policy.history:
            raise InputError("An Experiment given as policy must have no history yet.")
        copies = [reseeded(policy, int(seed)) for seed in torch.randint(2**31, (count,))]

        def greedy(designs: Tensor, outcomes: Tensor) -> Tensor:
            for experiment, x, y in zip(copies, designs, outcomes, strict=True):
                if len(x):
                    experiment.tell(x[-1], y[-1])
            return torch.stack([experiment.ask() for experiment in copies])

        return greedy
    if callable(policy):
        return policy
    fixed = checked_designs(model, "policy", policy)
    if len(fixed) != horizon:
        raise InputError(f"policy lists {len(fixed)} fixed designs, but horizon is {horizon}.")
    return lambda designs, _: fixed[designs.shape[1]].expand(count, *fixed.shape[1:])
