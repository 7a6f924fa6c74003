"""Estimators that fit a guide on one set of draws, and score it on another (Foster et al. 2019)."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from diffatd.boed.estimate import Mean, mean_of
from diffatd.boed.estimators.interest import interest_of
from diffatd.boed.guides.base import Guide
from diffatd.boed.guides.fit import GuideLike, fit_guide, new_guide
from diffatd.boed.model.checks import draw_size
from diffatd.boed.model.distributions import fixed_support
from diffatd.boed.model.model import Model
from diffatd.boed.tensors import BLOCK, sizes

MAX_TRAINING_VALUES, MAX_TRAINING = 2**22, 50_000
NETWORK_ROWS = 2**14  # Draws in one pass through a guide.


def posterior(model: Model, design: Tensor, samples: int, guide: GuideLike, steps: int) -> Mean:
    """Barber and Agakov's lower bound, E log q(phi | y) / p(phi), for the phi of interest."""
    q = _posterior_guide(model, design, samples, guide, steps)
    return score(model, design, samples, lambda theta, y: posterior_terms(model, q, theta, y))


def marginal(model: Model, design: Tensor, samples: int, guide: GuideLike, steps: int) -> Mean:
    """The upper bound E log p(y | theta) / q(y)."""
    q = _outcome_guide(model, design, *examples(model, design, samples), guide, steps, False)

    def terms(theta: Tensor, y: Tensor) -> Tensor:
        return model.log_likelihood(theta, design, y) - q.log_prob(y, _nothing(y))

    return score(model, design, samples, terms)


def marginal_likelihood(
    model: Model, design: Tensor, samples: int, guide: GuideLike, steps: int
) -> Mean:
    """E log q(y | phi) / q(y). It needs no likelihood, and is no bound."""
    drawn = examples(model, design, samples)
    given, alone = (_outcome_guide(model, design, *drawn, guide, steps, c) for c in (True, False))

    def terms(theta: Tensor, y: Tensor) -> Tensor:
        return given.log_prob(y, interest_of(model).of(theta)) - alone.log_prob(y, _nothing(y))

    return score(model, design, samples, terms)


def weighted(
    model: Model,
    design: Tensor,
    samples: int,
    inner: int,
    guide: GuideLike,
    steps: int,
    contrast: bool,
) -> Mean:
    """NMC with inner draws from q(theta | y), weighted by importance: VNMC, an upper bound.

    With `contrast` the outcome's own theta is among them: ACE, a lower bound.
    """
    q = _posterior_guide(model, design, samples, guide, steps)
    terms = partial(weighted_terms, model, design, q, inner=inner, contrast=contrast)
    return score(model, design, samples, terms)


def posterior_terms(model: Model, q: Guide, theta: Tensor, y: Tensor) -> Tensor:
    interest = interest_of(model)
    return q.log_prob(interest.of(theta), y) - interest.log_density(model, theta)


def weighted_terms(
    model: Model, design: Tensor, q: Guide, theta: Tensor, y: Tensor, inner: int, contrast: bool
) -> Tensor:
    found = evidence(model, design, q, theta, y, y, inner)
    return found.own - (found.contrasted if contrast else found.fresh)


class Evidence(NamedTuple):
    own: Tensor
    """log p(y | theta), at the theta that made y."""
    fresh: Tensor
    """The log of the mean of p(theta, y) / q(theta), over draws from q."""
    contrasted: Tensor
    """The same, with the outcome's own theta among the draws."""


def evidence(
    model: Model, design: Tensor, q: Guide, theta: Tensor, y: Tensor, given: Tensor, inner: int
) -> Evidence:
    own = model.log_likelihood(theta, design, y)
    others = torch.full_like(own, -math.inf, dtype=torch.float64)
    most = min(NETWORK_ROWS, BLOCK // (theta[0].numel() + y[0].numel()))
    for copies in sizes(inner, most // len(y)):
        repeated, fallback = (torch.cat([each] * copies) for each in (y, theta))
        draws, log_q = q.sample(torch.cat([given] * copies))
        log_prior = model.log_prior(draws)
        # A draw that the prior rules out has no weight, and the likelihood may not accept it.
        possible = log_prior > -math.inf
        draws = draws.where(possible.reshape(-1, *[1] * (draws.ndim - 1)), fallback)
        weights = model.log_likelihood(draws, design, repeated) + log_prior - log_q
        others = others.logaddexp(weights.view(copies, -1).logsumexp(0))
    both = others.logaddexp(own + model.log_prior(theta) - q.log_prob(theta, given))
    return Evidence(own, others - math.log(inner), both - math.log(inner + 1))


def examples(model: Model, design: Tensor, samples: int) -> tuple[Tensor, Tensor]:
    """Draws and their outcomes, to fit on."""
    theta = model.draw(
        max(20, min(samples, MAX_TRAINING, MAX_TRAINING_VALUES // draw_size(model, design)))
    )
    return theta, model.simulate(theta, design)


def score(
    model: Model, design: Tensor, samples: int, terms: Callable[[Tensor, Tensor], Tensor]
) -> Mean:
    """The mean of `terms(theta, y)` over fresh draws."""
    draws = map(model.draw, sizes(samples, min(NETWORK_ROWS, BLOCK // draw_size(model, design))))
    return mean_of(terms(theta, model.simulate(theta, design)) for theta in draws)


def _posterior_guide(
    model: Model, design: Tensor, samples: int, kind: GuideLike, steps: int
) -> Guide:
    interest, (theta, y) = interest_of(model), examples(model, design, samples)
    phi = interest.of(theta)
    return fit_guide(new_guide(kind, phi, y, interest.support, design), phi, y, steps)


def _outcome_guide(
    model: Model,
    design: Tensor,
    theta: Tensor,
    y: Tensor,
    kind: GuideLike,
    steps: int,
    conditional: bool,
) -> Guide:
    given = interest_of(model).of(theta) if conditional else _nothing(y)
    support = fixed_support(model.outcome(theta[:5], design)) if model.likelihood else None
    return fit_guide(new_guide(kind, y, given, support, design), y, given, steps)


def _nothing(y: Tensor) -> Tensor:
    return y.new_empty(len(y), 0)
