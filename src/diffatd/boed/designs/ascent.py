"""Continuous designs, by stochastic gradients on a lower bound (Foster et al. 2020)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Distribution

from diffatd.base.checks import amount, one_of, whole_number
from diffatd.base.errors import InputError, NumericalError
from diffatd.boed.designs.choice import Choice, judged
from diffatd.boed.designs.costs import Constraint, cost_of, nearest_allowed
from diffatd.boed.designs.limits import Box, Within, transform_of
from diffatd.boed.estimators import nuisance, variational
from diffatd.boed.estimators.interest import interest_of, split_of
from diffatd.boed.estimators.log_likelihoods import table
from diffatd.boed.estimators.nested import log_ratio
from diffatd.boed.guides.base import RATE, Guide
from diffatd.boed.guides.fit import GuideLike, new_guide
from diffatd.boed.model.checks import check_not_random, checked_model, example, need_likelihood
from diffatd.boed.model.distributions import log_prob, support_of
from diffatd.boed.model.model import Model, sample
from diffatd.boed.tensors import real, seeded

INNER = {"pce": 512, "ace": 10, "posterior": 0}
FLAT = (
    "No gradient reaches the design. The likelihood or simulator must be smooth, and in torch "
    "operations (rsample, not sample). Or try another start, or best_design over candidates."
)


def optimise_design(
    model: Model,
    start: Any,
    method: str = "pce",
    *,
    within: Within = None,
    cost: Callable[[Tensor], Any] | None = None,
    constraint: Constraint | None = None,
    steps: int = 500,
    rate: float = 0.05,
    samples: int = 512,
    inner: int | None = None,
    guide: GuideLike | None = None,
    seed: int = 0,
) -> Choice:
    """Climb from `start` to a local best. For a static batch, pass `model.batched()`.

    Args:
        method: `pce`, `ace` or `posterior`. Only the last works on a simulator, which must then be
            differentiable in the design.
        within: `(low, high)`, or a torch constraint such as `positive` or `simplex`.
        cost: A smooth function of the whole design. The gain over the cost is then climbed.
        constraint: A smooth function of it, giving numbers that must all be at least 0. A step that
            breaks it is moved back to the nearest design that does not, as is `start`.
        rate: Adam's first step size: in the design's units, or with `within`, in its logit or log.
        samples, inner: Draws in each step.
    """
    one_of("method", method, INNER)
    if method != "posterior":
        need_likelihood(checked_model(model), f"The method {method!r}", "use 'posterior'")
    if (guide and method == "pce") or (inner and method == "posterior"):
        raise InputError(f"The method {method!r} has no use for {'guide' if guide else 'inner'}.")
    if method == "ace" and support_of(model.prior).is_discrete:
        raise InputError("'ace' has no gradient for discrete parameters; use 'pce' or 'posterior'.")
    if method == "ace" and split_of(model):
        raise InputError("optimise_design has no 'ace' with interest; use 'pce' or 'posterior'.")
    start = real("start", start, checked_model(model).dtype).detach().to(model.device)
    transform = transform_of(within, start)
    free = transform.inv(start).clone().requires_grad_()
    if not transform.codomain.check(start).all() or not free.isfinite().all():
        raise InputError(f"start must lie inside within, but is {start.tolist()}.")
    if isinstance(transform, Box):  # On the very edge there would be no gradient.
        free.data = free.data.clamp(-4, 4).where(transform.closed, free.data)
    count = INNER[method] if inner is None else whole_number("inner", inner)
    samples, rate = whole_number("samples", samples, least=2), amount("rate", rate)
    example(model, start)
    if method != "posterior":
        check_not_random(model, [start])
    with seeded(seed), torch.enable_grad():
        if constraint is not None:
            allowed = nearest_allowed(constraint, transform, free, torch.ones_like(free))
            if allowed is None:
                raise InputError("constraint allows no design near start; give one that meets it.")
            free.data = allowed
        q, groups = None, [{"params": [free], "lr": rate}]
        if method != "pce":
            with torch.no_grad():
                interest, (theta, y) = interest_of(model), variational.examples(model, start, 4096)
                q = new_guide(guide or "auto", interest.of(theta), y, interest.support, start)
            groups.append({"params": list(q.parameters()), "lr": RATE / 2})
        optimiser = torch.optim.Adam(groups)
        whole_number("steps", steps)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: min(1, 2 - 2 * n / steps))
        flat = True
        for step in range(steps):
            optimiser.zero_grad()
            bound = lower_bound(model, transform(free), samples, count, q)
            if cost is not None:
                bound = bound / _smooth_cost(cost, transform(free))
            (-bound if bound.requires_grad else free.sum() * 0).backward()
            _check_gradient(free.grad, step)
            flat = flat and (free.grad is None or not free.grad.any())
            if flat and step == min(steps - 1, 10):
                raise InputError(FLAT)
            before = free.data.clone()
            optimiser.step()
            if constraint is not None and free.grad is not None:
                allowed = nearest_allowed(constraint, transform, free, _ease(optimiser, free))
                free.data = before if allowed is None else allowed
            schedule.step()
    options = {"guide": guide} | ({"inner": max(count, 2000)} if method == "pce" else {})
    return judged(model, transform(free).detach(), None, method, seed, options)


def lower_bound(model: Model, design: Tensor, samples: int, inner: int, q: Guide | None) -> Tensor:
    """One estimate, with an unbiased gradient: PCE with no guide, else ACE or the posterior."""
    if q is None and (split := split_of(model)):
        return _expected(*nuisance.climbed_terms(model, split, design, samples, inner))
    theta = model.draw(samples)
    outcome = model.outcome(theta, design) if model.likelihood else None
    y = sample(outcome) if outcome else model.simulate(theta, design)
    if q is None:
        assert outcome
        blocks = table(model.outcome(model.draw(inner), design), y)
        others = torch.cat([block.logsumexp(1) for block in blocks])
        terms = log_ratio(log_prob(outcome, y), others, inner, contrast=True)
    else:
        with torch.no_grad():
            drawn, seen = variational.examples(model, design, samples)
            q.anchor(interest_of(model).of(drawn), seen, design)
        if inner:
            terms = variational.weighted_terms(model, design, q, theta, y, inner, contrast=True)
        else:
            terms = variational.posterior_terms(model, q, theta, y)
    return _expected(terms, outcome, y)


def _expected(terms: Tensor, outcome: Distribution | None, y: Tensor) -> Tensor:
    if outcome and not outcome.has_rsample:
        return with_score(terms, log_prob(outcome, y))
    return terms.mean()


def with_score(terms: Tensor, log_chance: Tensor) -> Tensor:
    """The mean of `terms`, with the gradient that comes from how likely each sample was.

    Each sample's baseline is the mean of the others, which keeps the gradient unbiased.
    """
    advantage = (terms - terms.mean()).detach() * len(terms) / (len(terms) - 1)
    return (terms + advantage * (log_chance - log_chance.detach())).mean()


def _smooth_cost(cost: Callable[[Tensor], Any], design: Tensor) -> Tensor:
    value = cost_of(cost, design)
    if not value.requires_grad:
        raise InputError("No gradient comes from cost; it must use torch operations on the design.")
    return value


def _ease(optimiser: torch.optim.Adam, free: Tensor) -> Tensor:
    """Adam scales each coordinate. Stepping back in other units would stop short of the best."""
    square = optimiser.state[free]["exp_avg_sq"]
    return (square / square.max().clamp_min(1e-30)).clamp_min(1e-8) ** -0.25


def _check_gradient(gradient: Tensor | None, step: int) -> None:
    if gradient is not None and not gradient.isfinite().all():
        raise NumericalError(
            f"The design's gradient was not finite at step {step}. Use within to keep it where the "
            "likelihood is smooth, or lower rate."
        )
