"""Approximate Bayesian computation: keep the draws whose simulated outcomes come closest."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from diffatd.base.checks import amount, whole_number
from diffatd.base.errors import InputError
from diffatd.boed.estimate import Mean
from diffatd.boed.estimators.interest import interest_of
from diffatd.boed.estimators.variational import examples, score
from diffatd.boed.guides.base import Standard
from diffatd.boed.guides.continuous import Continuous
from diffatd.boed.model.checks import checked, checked_model, checked_outcome, draw_size
from diffatd.boed.model.model import Model
from diffatd.boed.model.positions import discrete_positions
from diffatd.boed.tensors import BLOCK, rows, seeded, sizes, tensor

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
    design = checked(checked_model(model), "design", design)
    summary = summary or rows
    target = rows(summary(checked_outcome(model, design, outcome)[None])).double()
    most = min(BLOCK // draw_size(model, design), 2**14)
    ranks, nearest = target.new_empty(0), math.inf
    scale: Tensor | int | None = None
    whole_number("keep", keep)
    with seeded(0):
        kept = model.draw(1)[:0]  # Not every distribution can give no draws.
    with seeded(seed):
        for theta in map(model.draw, sizes(whole_number("samples", samples), most)):
            seen = rows(tensor("summary", summary(model.simulate(theta, design)))).double()
            if scale is None:
                scale = Standard(seen).sd if tolerance is None else 1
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

    That is Barber and Agakov's bound, so it is low by what the tolerance blurs. Outcomes are
    compared as they are, or by linear regression if that does better on a few trial draws.
    """
    support, phi = interest_of(model).support, interest_of(model).of(model.draw(1))
    if len(set(discrete_positions(support, phi.shape[1:]))) > 1:
        raise InputError(
            "The method 'abc' needs the parameters of interest to be all continuous or all "
            "discrete. Narrow interest, or use 'posterior'."
        )
    bank = examples(model, design, samples)
    ways = [
        _Accepted(model, *bank, regress) for regress in (False, True)[: 2 - support.is_discrete]
    ]
    trial = examples(model, design, 500)
    return score(model, design, samples, max(ways, key=lambda terms: float(terms(*trial).mean())))


class _Accepted:
    """With `regress`, the summary of an outcome is the theta that it predicts (Fearnhead and
    Prangle), and each accepted draw is moved by the gap between the summaries (Beaumont)."""

    def __init__(self, model: Model, bank: Tensor, outcomes: Tensor, regress: bool) -> None:
        from scipy.spatial import KDTree

        self.interest = interest_of(model)
        support, bank = self.interest.support, self.interest.of(bank)
        self.model, self.regress, self.scale = model, regress, Standard(outcomes).sd
        self.keep = min(round(2 * len(bank) ** 0.5), len(bank))
        self.line = None if support.is_discrete else Continuous(bank, outcomes, support, "gaussian")
        self.bank = self._placed(bank, outcomes)[0]
        self.tree = KDTree(self._summary(outcomes))

    def __call__(self, theta: Tensor, y: Tensor) -> Tensor:
        step = max(1, BLOCK // (self.keep * self.bank.shape[1]))
        return torch.cat(list(map(self._terms, theta.split(step), y.split(step))))

    def _terms(self, theta: Tensor, y: Tensor) -> Tensor:
        accepted = self.bank[torch.as_tensor(self.tree.query(self._summary(y), self.keep)[1])]
        point, stretch = self._placed(self.interest.of(theta), y)
        if self.line is None:
            density = (accepted == point[:, None]).all(2).double().mean(1).log()
        else:
            density = _log_density(accepted, point) - stretch
        ratio = density - self.interest.log_density(self.model, theta)
        # A share of the prior keeps a theta that no draw came near from costing without limit.
        return ratio.logaddexp(ratio.new_tensor(-math.log(self.keep))) - math.log1p(1 / self.keep)

    def _placed(self, theta: Tensor, y: Tensor) -> tuple[Tensor, Tensor | float]:
        if self.line is None:
            return rows(theta), 0.0
        point, stretch = self.line.whitened(theta)
        return point - self.regress * self.line.expected(y), stretch

    def _summary(self, y: Tensor) -> Any:
        summary = (
            self.line.expected(y) if self.line and self.regress else rows(y).double() / self.scale
        )
        # The jitter breaks ties among discrete outcomes.
        return (summary + 1e-9 * torch.randn_like(summary)).cpu().numpy()


def _log_density(centres: Tensor, point: Tensor) -> Tensor:
    """At each point (n, dims), of its row of `centres` (n, keep, dims)."""
    mean, (_, keep, dims) = centres.mean(1, keepdim=True), centres.shape
    centres, at = centres - mean, point[:, None] - mean
    ridge = 1e-9 * torch.diag_embed(centres.square().mean(1))
    factor = torch.linalg.cholesky(centres.mT @ centres / keep + ridge)
    # Scott's width, with the centres drawn in so that the smoothing adds no variance.
    width = keep ** (-1 / (dims + 4))
    offsets = (at - centres * (1 - width**2) ** 0.5) @ torch.linalg.inv(factor).mT / width
    volume = (factor.diagonal(dim1=1, dim2=2) * width * (2 * math.pi) ** 0.5).log().sum(1)
    return (offsets.square().sum(2) / -2).logsumexp(1) - math.log(keep) - volume
