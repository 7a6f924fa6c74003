"""Approximate Bayesian computation: keep the draws whose simulated outcomes come closest."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from diffatd.boed.distributions import support_of, unconstraining
from diffatd.boed.estimate import Mean
from diffatd.boed.model import Model, checked_model
from diffatd.boed.tensors import BLOCK, rows, seeded, sizes, tensor
from diffatd.boed.variational import examples, score
from diffatd.errors import InputError, amount, whole_number

Summary = Callable[[Tensor], Tensor]


@torch.no_grad()
def abc(
    model: Model,
    design: Any,
    outcome: Any,
    *,
    keep: int = 1000,
    samples: int = 100_000,
    tolerance: float | None = None,
    summary: Summary | None = None,
    seed: int = 0,
) -> Tensor:
    """Up to `keep` draws from the approximate posterior, out of `samples` simulations.

    With a `tolerance`, a draw is accepted if its outcome is within that Euclidean distance, which
    is exact for discrete outcomes at 0. Otherwise the nearest are, with each part of the outcome
    scaled by its spread. `summary` maps outcomes (n, ...) to the statistics that are compared.
    """
    design = checked_model(model).checked("design", design)
    summary = summary or rows
    target = rows(summary(model.checked_outcome(design, outcome)[None])).double()
    most = min(BLOCK // model.size(design), 2**14)
    kept, ranks, scale, nearest = model.draw(0), target.new_empty(0), None, math.inf
    whole_number("keep", keep)
    with seeded(seed):
        for theta in map(model.draw, sizes(whole_number("samples", samples), most)):
            seen = rows(tensor("summary", summary(model.simulate(theta, design)))).double()
            if scale is None:
                scale = _spread(seen) if tolerance is None else 1
            distances = ((seen - target) / scale).norm(dim=1)
            nearest = min(nearest, float(distances.min()))
            if tolerance is not None:  # All within it are equally good.
                theta = theta[distances <= amount("tolerance", tolerance)]
                distances = distances.new_zeros(len(theta))
            ranks, order = torch.cat([ranks, distances]).sort(stable=True)
            kept, ranks = torch.cat([kept, theta])[order[:keep]], ranks[:keep]
    if not len(kept):
        raise InputError(
            f"No simulation came within tolerance {tolerance:g} of the outcome; the nearest was at "
            f"{nearest:.3g}. Raise tolerance or samples, or give a summary."
        )
    return kept


def abc_gain(model: Model, design: Tensor, samples: int) -> Mean:
    """E log q(theta | y) / p(theta), with q a kernel density over the draws that ABC accepts.

    That is Barber and Agakov's bound, so it is low by what the tolerance blurs.
    """
    from scipy.spatial import KDTree

    bank, outcomes = examples(model, design, samples)
    keep, scale = min(round(2 * len(bank) ** 0.5), len(bank)), _spread(rows(outcomes).double())

    def points(y: Tensor) -> Any:
        scaled = rows(y).double() / scale  # The jitter breaks ties among discrete outcomes.
        return (scaled + 1e-9 * torch.randn_like(scaled)).cpu().numpy()

    tree = KDTree(points(outcomes))

    def terms(theta: Tensor, y: Tensor) -> Tensor:
        accepted = bank[torch.as_tensor(tree.query(points(y), keep)[1])]
        ratio = _log_density(model, accepted, theta) - model.log_prior(theta)
        # A share of the prior keeps a theta that no draw came near from costing without limit.
        return ratio.logaddexp(ratio.new_tensor(-math.log(keep))) - math.log1p(1 / keep)

    step = max(1, BLOCK // (keep * bank[0].numel()))
    return score(
        model,
        design,
        samples,
        lambda t, y: torch.cat(list(map(terms, t.split(step), y.split(step)))),
    )


def _log_density(model: Model, accepted: Tensor, theta: Tensor) -> Tensor:
    """At each theta, of its row of `accepted` (n, keep, ...)."""
    support, keep = support_of(model.prior), accepted.shape[1]
    if support.is_discrete:
        return (
            (accepted == theta[:, None]).reshape(len(theta), keep, -1).all(2).double().mean(1).log()
        )
    transform = unconstraining(support)
    free = transform.inv(theta)
    stretch = transform.log_abs_det_jacobian(free, theta)
    centres = transform.inv(accepted).reshape(len(theta), keep, -1).double()
    mean, dims = centres.mean(1, keepdim=True), centres.shape[2]
    centres, at = centres - mean, rows(free)[:, None] - mean
    ridge = 1e-9 * torch.diag_embed(centres.square().mean(1))
    factor = torch.linalg.cholesky(centres.mT @ centres / keep + ridge)
    # Scott's width, with the centres drawn in so that the smoothing adds no variance.
    width = keep ** (-1 / (dims + 4))
    offsets = (at - centres * (1 - width**2) ** 0.5) @ torch.linalg.inv(factor).mT / width
    volume = (factor.diagonal(dim1=1, dim2=2) * width * (2 * math.pi) ** 0.5).log().sum(1)
    return (offsets.square().sum(2) / -2).logsumexp(1) - math.log(keep) - volume - stretch


def _spread(values: Tensor) -> Tensor:
    spread = values.std(0, correction=0)
    return spread.where(spread > 0, 1)
