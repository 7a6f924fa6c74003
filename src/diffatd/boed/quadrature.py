"""Nodes and weights that stand for a prior of few parameters."""

import math

import torch
from torch import Tensor

from diffatd.boed.distributions import support_of, unconstraining
from diffatd.boed.model import Model
from diffatd.boed.tensors import rows

NODES = {1: 2048, 2: 256, 3: 64}
REACH = 5.0  # sinh(5) is 74 standard deviations, which covers exponential tails.
MAX_POINTS = 2**16


def box(low: Tensor, high: Tensor) -> Tensor:
    """Every vector of whole numbers from `low` to `high`, in their shape and dtype."""
    axes = [
        torch.arange(int(a), int(b) + 1) for a, b in zip(low.flatten(), high.flatten(), strict=True)
    ]
    return torch.cartesian_prod(*axes).to(low).reshape(-1, *low.shape)


def volume(low: Tensor, high: Tensor) -> float:
    return float((high.double() - low + 1).prod())


def quadrature(model: Model, coarse: bool = False) -> tuple[Tensor, Tensor] | None:
    """Draws and weights, or nothing if no rule recovers the prior's mass."""
    if (particles := getattr(model.prior, "as_rule", None)) is not None:
        return particles()
    draws, support = model.draw(4096), support_of(model.prior)
    if support.is_discrete:
        low, high = draws.amin(0), draws.amax(0)
        # The tails that were not drawn are added while there is room.
        for margin in (64, 8, 1, 0):
            if volume(low - margin, high + margin) <= MAX_POINTS:
                return _weighted(model, box(low - margin, high + margin), 0.0)
        return None
    transform = unconstraining(support)
    free = transform.inv(draws)
    shape, free = free.shape[1:], rows(free).double()
    if (dims := free.shape[1]) not in NODES:
        return None
    # The trapezoid rule in sinh-spaced, whitened, unconstrained coordinates converges
    # exponentially for a smooth integrand.
    tails = free.quantile(free.new_tensor([0.05, 0.95]), dim=0)
    free = free.clamp(tails[0], tails[1])
    factor = torch.linalg.cholesky(torch.atleast_2d(free.T.cov()))
    count = NODES[dims] * (3 if coarse else 4) // 4
    line = torch.linspace(-REACH, REACH, count, dtype=free.dtype, device=free.device)
    grid = torch.cartesian_prod(*[line] * dims).reshape(-1, dims)
    nodes = (free.mean(0) + grid.sinh() @ factor.T).to(draws).reshape(-1, *shape)
    theta = transform(nodes)
    stretch = grid.cosh().log().sum(1) + (factor.diagonal() * (line[1] - line[0])).log().sum()
    return _weighted(model, theta, stretch + transform.log_abs_det_jacobian(nodes, theta))


def _weighted(
    model: Model, theta: Tensor, log_width: Tensor | float
) -> tuple[Tensor, Tensor] | None:
    # Far in the tails a density may overflow. The check on the mass covers what that leaves out.
    weights = (model.log_prior(theta).double() + log_width).exp().nan_to_num(0, 0)
    if not math.isclose(weights.sum(), 1, abs_tol=1e-4):
        return None
    kept = weights > 1e-17
    return theta[kept], weights[kept] / weights[kept].sum()
