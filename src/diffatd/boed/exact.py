"""Information without sampling outcomes: a closed form, or a sum over all of them."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.distributions import Distribution, MultivariateNormal, Normal

from diffatd.boed.checks import draw_size
from diffatd.boed.distributions import Stack, bare, support_of
from diffatd.boed.estimate import Mean, mean_of, warn
from diffatd.boed.model import Model, no_nan
from diffatd.boed.quadrature import MAX_POINTS, box, quadrature, volume
from diffatd.boed.tables import table
from diffatd.boed.tensors import BLOCK, rows
from diffatd.errors import InputError

MAX_DRAWN = 2**22  # Values held when the prior is sampled.


def closed_form(model: Model, design: Tensor) -> Mean:
    """log det(I + W'W) / 2, where W maps the whitened parameters to the whitened outcome."""
    slopes = _whitened_slopes(model, design)
    if slopes is None:
        raise InputError(
            "A closed form needs a normal prior, and a normal outcome whose mean is linear in "
            "theta and whose spread is fixed. Use a sampling method, such as 'nmc'."
        )
    return float(torch.linalg.svdvals(slopes).square().log1p().sum()) / 2, 0.0


def exact(model: Model, design: Tensor, samples: int) -> Mean:
    """E KL[p(y | theta), p(y)], summed over y.

    The prior is integrated by quadrature, whose error is judged from a coarser rule. With more
    than three parameters it is sampled.
    """
    if not support_of(model.outcome(model.draw(5), design)).is_discrete:
        return closed_form(model, design)
    fine = quadrature(model)
    if fine is None:
        theta = model.draw(min(samples, MAX_DRAWN // model.prior.event_shape.numel()))
        weights = torch.full(
            (len(theta),), 1 / len(theta), dtype=torch.float64, device=theta.device
        )
        value, stderr = mean_of([_divergences(model, design, theta, weights)])
        if value > math.log(len(theta)) - 3:
            warn(
                f"'exact' had to sample the prior, so it cannot exceed log(samples), and its "
                f"{value:.2f} nats are probably too low. Raise samples, or use boed.bracket."
            )
        return value, stderr
    divergences = _divergences(model, design, *fine)
    value, coarse = float(divergences @ fine[1]), quadrature(model, coarse=True)
    if coarse is None or coarse[0] is fine[0]:  # Particles, which are a weighted sample.
        return value, float((fine[1] * (divergences - value)).norm())
    return value, abs(value - float(_divergences(model, design, *coarse) @ coarse[1]))


def _divergences(model: Model, design: Tensor, theta: Tensor, weights: Tensor) -> Tensor:
    """KL[p(y | theta), p(y)] for each theta. The outcomes widen until they hold all the mass."""
    most = max(1, min(BLOCK // draw_size(model, design), 4096))

    def chances(outcomes: Tensor) -> Iterator[tuple[slice, slice, Tensor]]:
        for first in range(0, len(theta), most):
            draws, row = slice(first, first + most), 0
            for block in table(model.outcome(theta[draws], design), outcomes, exact=True):
                yield slice(row, row := row + len(block)), draws, no_nan(block).double().exp()

    seen = model.simulate(model.draw(most), design)
    low, high = seen.amin(0), seen.amax(0)
    tolerance = 1e-11 if seen.dtype == torch.float64 else 1e-5
    covered = 0.0
    while True:
        if volume(low, high) > MAX_POINTS:
            raise InputError(
                f"'exact' sums over at most {MAX_POINTS:,} outcomes, and this design has more. "
                "Use a sampling method, such as 'nmc'."
            )
        outcomes = box(low, high)
        marginal = weights.new_zeros(len(outcomes))
        for some, draws, block in chances(outcomes):
            marginal[some] += block @ weights[draws]
        # Once widening adds nothing, what is still missing is only the likelihood's rounding.
        mass = float(marginal.sum())
        if mass > 1.01:
            raise InputError(
                f"The likelihood's probabilities add up to {mass:.3g}; state its `support`."
            )
        if min(1 - mass, mass - covered) < tolerance:
            break
        margin = (high - low) // 2 + 1
        low, high, covered = (low - margin).maximum(low.clamp_max(0)), high + margin, mass
    divergences = torch.zeros_like(weights)
    for some, draws, block in chances(outcomes):
        divergences[draws] += block.xlogy(block / marginal[some, None].clamp_min(1e-300)).sum(0)
    return divergences


def _whitened_slopes(model: Model, design: Tensor) -> Tensor | None:
    """Found by probing the likelihood, and then confirmed on draws from the prior."""
    normal = type(bare(model.prior)) in (Normal, MultivariateNormal)
    if (prior := _moments(model.prior.expand((1,))) if normal else None) is None:
        return None
    centre, spread = prior[0][0], prior[1]
    dims = len(centre)
    steps = torch.cat([torch.zeros(1, dims), torch.eye(dims), 2 * torch.randn(16, dims)]).to(centre)
    theta = (centre + steps @ spread.T).to(model.dtype).reshape(-1, *model.prior.event_shape)
    if (moments := _moments(model.outcome(theta, design))) is None:
        return None
    means, factor = moments
    slopes = means[1 : dims + 1] - means[0]
    slack = 20 * dims**0.5 * torch.finfo(model.dtype).eps * float(means.abs().max())
    if not torch.allclose(means, means[0] + steps @ slopes, rtol=0, atol=slack):
        return None
    return torch.linalg.solve_triangular(factor, slopes.T, upper=False)


def _moments(normal: Distribution) -> tuple[Tensor, Tensor] | None:
    """Means (draws, size) and the Cholesky factor, if it is normal and all draws share that."""
    if isinstance(normal, Stack):
        parts = [moments for part in normal.parts if (moments := _moments(part))]
        if len(parts) < len(normal.parts):
            return None
        means, factors = zip(*parts, strict=True)
        return torch.cat(means, 1), torch.block_diag(*factors)
    family = bare(normal)
    if type(family) is Normal:
        scales = rows(family.scale)[..., None, None]
    elif type(family) is MultivariateNormal:
        scales = family.scale_tril.reshape(len(family.loc), -1, *family.scale_tril.shape[-2:])
    else:
        return None
    if (scales != scales[0]).any():
        return None
    return rows(family.loc).double(), torch.block_diag(*scales[0]).double()
