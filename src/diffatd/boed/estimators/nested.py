"""Nested Monte Carlo and prior contrastive estimation, which need no guide."""

import math

import torch
from torch import Tensor

from diffatd.boed.estimate import Mean, mean_of
from diffatd.boed.estimators.log_likelihoods import log_total
from diffatd.boed.model.checks import draw_size
from diffatd.boed.model.distributions import log_prob
from diffatd.boed.model.model import Model, no_nan, sample
from diffatd.boed.tensors import BLOCK, sizes

GROUPS = 4
"""Outcomes in a group share their inner draws. Several groups show how much that matters."""


def nmc(model: Model, design: Tensor, samples: int, inner: int) -> Mean:
    """E log p(y | theta) / mean_m p(y | theta_m), with fresh theta_m. An upper bound."""
    return _nested(model, design, samples, inner, contrast=False)


def pce(model: Model, design: Tensor, samples: int, inner: int) -> Mean:
    """The same, with the outcome's own theta among the theta_m. A lower bound."""
    return _nested(model, design, samples, inner, contrast=True)


def log_ratio(own: Tensor, others: Tensor, count: int, contrast: bool) -> Tensor:
    """`others` is the log of the sum of `count` likelihoods. With `contrast`, `own` joins them."""
    return own - (others.logaddexp(own) if contrast else others) + math.log(count + contrast)


def _nested(model: Model, design: Tensor, samples: int, inner: int, contrast: bool) -> Mean:
    most = BLOCK // draw_size(model, design)

    def terms(count: int) -> Tensor:
        outcome = model.outcome(model.draw(count), design)
        own = no_nan(log_prob(outcome, values := sample(outcome)))
        others = torch.full_like(own, -math.inf)
        for draws in sizes(inner, min(most, 4096)):
            others = others.logaddexp(log_total(model.outcome(model.draw(draws), design), values))
        return log_ratio(own, others, inner, contrast)

    return mean_of(map(terms, sizes(samples, min(most, -(-samples // GROUPS)))), dependent=True)
