"""Nodes and weights that stand for a prior of few parameters."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.distributions import Transform
from torch.nn import functional as F

from diffatd.boed.estimators.interest import Split, split_of
from diffatd.boed.model.distributions import support_of, unconstraining
from diffatd.boed.model.model import Model
from diffatd.boed.model.positions import discrete_positions, relaxed
from diffatd.boed.tensors import rows

NODES = {0: 1, 1: 2048, 2: 256, 3: 64}
REACH = 5.0  # sinh(5) is 74 standard deviations, which covers exponential tails.
MAX_POINTS, MAX_MIXED = 2**16, 2**21


def box(low: Tensor, high: Tensor) -> Tensor:
    """Every vector of whole numbers from `low` to `high`, in their shape and dtype."""
    axes = [
        torch.arange(int(a), int(b) + 1) for a, b in zip(low.flatten(), high.flatten(), strict=True)
    ]
    return torch.cartesian_prod(*axes).to(low).reshape(-1, *low.shape)


def volume(low: Tensor, high: Tensor) -> float:
    return float((high.double() - low + 1).prod())


class Rule(NamedTuple):
    theta: Tensor
    weights: Tensor
    groups: Tensor | None = None
    """With nuisance, a number for each node, which is shared by those with the same phi."""


def particle_rule(model: Model) -> Rule | None:
    """Particles are their own rule, unless phi is continuous, so that no two share it."""
    if (particles := getattr(model.prior, "as_rule", None)) is None:
        return None
    if (split := split_of(model)) is None:
        return Rule(*particles())
    if not all(split.supports[position].is_discrete for position in split.kept):
        return None
    theta, weights = particles()
    return Rule(theta, weights, split.of(theta).unique(dim=0, return_inverse=True)[1])


def lattice_of(model: Model) -> "Lattice | None":
    """Nothing if the prior has too many parameters or values."""
    if hasattr(model.prior, "as_rule"):
        return None
    draws = model.draw(4096)
    whole = draws.new_tensor(discrete_positions(support_of(model.prior), draws.shape[1:])).bool()
    transform = unconstraining(relaxed(support_of(model.prior), draws.shape[1:]))
    dims = transform.inverse_shape(draws.shape)[1:].numel() - int(whole.sum())
    if dims not in NODES:
        return None
    if not whole.any():
        return Lattice(model, draws, transform, draws.new_empty(1, 0), [])
    low, high = rows(draws)[:, whole].amin(0), rows(draws)[:, whole].amax(0)
    # The tails that were not drawn are added while there is room.
    for margin in (64, 8, 1, 0):
        if volume(low - margin, high + margin) <= MAX_POINTS:
            levels = box(low - margin, high + margin)
            if dims:
                trial = draws[:1].repeat(len(levels), 1)
                trial[:, whole] = levels
                levels = levels[model.log_prior(trial) > model.log_prior(draws[:1]) - 40]
            if len(levels) * NODES[dims] ** dims > MAX_MIXED:
                return None
            return Lattice(model, draws, transform, levels, whole.nonzero()[:, 0].tolist())
    return None


class Lattice:
    """Every combination of the discrete parameters' `levels` and a grid over the continuous ones.

    The grid is the trapezoid rule in sinh-spaced, whitened, unconstrained coordinates, which
    converges exponentially for a smooth integrand.
    """

    def __init__(
        self, model: Model, draws: Tensor, transform: Transform, levels: Tensor, whole: list[int]
    ) -> None:
        self.model, self.transform, self.levels, self.whole = model, transform, levels, whole
        free, self.split = transform.inv(draws), split_of(model)
        self.shape = free.shape[1:]
        # With phi first, the triangular factor lets only the first axes move it.
        order = self.split.kept + self.split.rest if self.split else range(self.shape.numel())
        self.axes = [position for position in order if position not in whole]
        self.counts = [NODES[len(self.axes)]] * len(self.axes)
        """The nodes along each axis to begin with."""
        if self.axes:
            free = rows(free)[:, self.axes].double()
            free = free.clamp(*free.quantile(free.new_tensor([0.05, 0.95]), dim=0))
            self.centre, spread = free.mean(0), torch.atleast_2d(free.T.cov())
            # A chance correlation would tilt the grid, so that no one axis could be refined.
            alone = spread.diag().diag()
            tilted = (
                (spread - alone).abs() > 0.1 * spread.diag().outer(spread.diag()).sqrt()
            ).any()
            self.factor = torch.linalg.cholesky(spread if tilted else alone)

    def rule(self, counts: list[int]) -> Rule | None:
        """Nothing if it does not recover the prior's mass."""
        nodes = self.levels.new_empty(len(self.levels), math.prod(counts), self.shape.numel())
        nodes[..., self.whole] = self.levels[:, None]
        width = nodes.new_zeros(nodes.shape[:2], dtype=torch.float64)
        if counts:
            lines = [
                torch.linspace(-REACH, REACH, count, dtype=width.dtype).to(width)
                for count in counts
            ]
            grid = torch.cartesian_prod(*lines).reshape(-1, len(counts))
            nodes[..., self.axes] = (self.centre + grid.sinh() @ self.factor.T).to(nodes)
            steps = 2 * REACH / (width.new_tensor(counts) - 1)
            width += grid.cosh().log().sum(1) + (self.factor.diagonal() * steps).log().sum()
        theta = self.transform(nodes := nodes.reshape(-1, *self.shape))
        width = width.flatten() + self.transform.log_abs_det_jacobian(nodes, theta)
        # Far in the tails a density may overflow. The check on the mass covers what is lost.
        weights = (self.model.log_prior(theta).double() + width).exp().nan_to_num(0, 0)
        if not math.isclose(weights.sum(), 1, abs_tol=1e-4):
            return None
        kept = weights > 1e-17
        groups = self._groups(self.split, counts)[kept] if self.split else None
        return Rule(theta[kept], weights[kept] / weights[kept].sum(), groups)

    def _groups(self, split: Split, counts: list[int]) -> Tensor:
        own = sum(position in split.kept for position in self.axes)
        nodes = torch.arange(math.prod(counts), device=self.levels.device) // math.prod(
            counts[own:]
        )
        named = self.levels[:, [n for n, at in enumerate(self.whole) if at in split.kept]]
        kinds = F.pad(named, (0, 1)).unique(dim=0, return_inverse=True)[1]
        return (kinds[:, None] * math.prod(counts[:own]) + nodes).flatten()
