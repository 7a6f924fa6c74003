"""Information without sampling outcomes: a closed form, or a sum over all of them."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.distributions import Distribution, MultivariateNormal, Normal

from diffatd.base.errors import InputError
from diffatd.boed.estimate import Mean, mean_of, warn
from diffatd.boed.estimators.even import power_of_two
from diffatd.boed.estimators.interest import split_of
from diffatd.boed.estimators.log_likelihoods import table
from diffatd.boed.estimators.nuisance import SETS, SHARED, grouped
from diffatd.boed.estimators.quadrature import (
    MAX_POINTS,
    Lattice,
    Rule,
    box,
    lattice_of,
    particle_rule,
    volume,
)
from diffatd.boed.model.checks import draw_size
from diffatd.boed.model.distributions import Stack, bare, support_of
from diffatd.boed.model.model import Model, no_nan
from diffatd.boed.tensors import BLOCK, rows

MAX_DRAWN = 2**22  # Values held when the prior is sampled.
MAX_WORK = 2**25  # Likelihoods in one rule of quadrature, past which it is refined no further.
NUISANCE = 256  # Draws of it for each phi, when the prior is sampled.
SETTLED = 1e-5  # Nats by which a finer rule may differ.


def closed_form(model: Model, design: Tensor) -> Mean:
    """log det(I + W'W) / 2, where W maps the whitened parameters to the whitened outcome.

    By the chain rule, what would be learnt of the nuisance if phi were known is taken off.
    """
    split = split_of(model)
    slopes = _whitened_slopes(model, design, split.kept + split.rest if split else slice(None))
    if slopes is None:
        raise InputError(
            "A closed form needs a normal prior, and a normal outcome whose mean is linear in "
            "theta and whose spread is fixed. Use a sampling method, such as 'nmc'."
        )
    parts = slopes, slopes[:, len(split.kept) :] if split else slopes[:, :0]
    whole, rest = (float(torch.linalg.svdvals(part).square().log1p().sum()) / 2 for part in parts)
    return max(whole - rest, 0.0), 0.0


def exact(model: Model, design: Tensor, samples: int) -> Mean:
    """E KL[p(y | phi), p(y)], summed over y.

    The prior is integrated by quadrature, which is refined until it settles. With more than three
    continuous parameters it is sampled.
    """
    if not support_of(model.outcome(model.draw(5), design)).is_discrete:
        return closed_form(model, design)
    if (rule := particle_rule(model)) is not None:
        divergences, weights, _ = _divergences(model, design, rule)
        value = float(divergences @ weights)
        if rule.groups is not None:  # Each is an average over many particles.
            return value, value * float(rule.weights.norm())
        return value, float((weights * (divergences - value)).norm())
    lattice = lattice_of(model)
    if lattice and (rule := lattice.rule(lattice.counts)):
        return _refined(model, design, lattice, rule)
    return _sampled(model, design, samples)


def _refined(model: Model, design: Tensor, lattice: Lattice, rule: Rule) -> Mean:
    """Nodes are added along each axis in turn, for as long as that changes the value."""
    divergences, weights, outcomes = _divergences(model, design, rule)
    value, counts = float(divergences @ weights), list(lattice.counts)

    def value_with(counts: list[int]) -> float | None:
        if (other := lattice.rule(counts)) is None:
            return None
        divergences, weights, _ = _divergences(model, design, other)
        return float(divergences @ weights)

    coarse = value_with([count * 3 // 4 for count in counts]) if counts else value
    if coarse is not None and abs(value - coarse) < SETTLED:
        return value, abs(value - coarse)
    values, changes = [value if coarse is None else coarse, value], [math.inf] * len(counts)
    most = min(MAX_WORK // outcomes, MAX_DRAWN) // len(lattice.levels)
    while max(changes) > SETTLED:
        axis = changes.index(max(changes))
        finer = [2 * count + 1 if n == axis else count for n, count in enumerate(counts)]
        if math.prod(finer) > most or (found := value_with(finer)) is None:
            # Two rules that have not settled can agree by chance, so several are compared.
            error = 2 * max(abs(each - value) for each in values[-2 - len(counts) :])
            if error > 0.01:
                warn(f"'exact' did not settle, and may be out by {error:.2f} nats. Try 'nmc'.")
            return value, error
        values.append(found)
        changes[axis] = abs(found - value)
        if changes[axis] > SETTLED:
            value, counts = found, finer
    return value, sum(changes)


def _sampled(model: Model, design: Tensor, samples: int) -> Mean:
    most, groups = MAX_DRAWN // model.prior.event_shape.numel(), None
    if split := split_of(model):
        count = power_of_two(min(samples / SHARED, most / NUISANCE) / SETS)
        theta = grouped(split, SETS, count, NUISANCE)[1].flatten(0, 1)
        groups = torch.arange(len(theta), device=theta.device) // NUISANCE
    else:
        theta = model.draw(min(samples, most))
    weights = torch.full((len(theta),), 1 / len(theta), dtype=torch.float64, device=theta.device)
    divergences = _divergences(model, design, Rule(theta, weights, groups))[0]
    value, stderr = mean_of([divergences.view(SETS, -1).mean(1) if split else divergences])
    if value > math.log(len(divergences)) - 3:
        warn(
            f"'exact' had to sample the prior, so it cannot exceed log({len(divergences):,}), and "
            f"its {value:.2f} nats are probably too low. Raise samples, or use boed.bracket."
        )
    return value, stderr


def _divergences(model: Model, design: Tensor, rule: Rule) -> tuple[Tensor, Tensor, int]:
    """KL[p(y | phi), p(y)] and the weight of each phi, and the number of outcomes.

    The outcomes widen until they hold all the mass.
    """
    theta, weights, groups = rule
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
    marginal.clamp_min_(1e-300)
    if groups is None:
        divergences = torch.zeros_like(weights)
        for some, draws, block in chances(outcomes):
            divergences[draws] += block.xlogy(block / marginal[some, None]).sum(0)
        return divergences, weights, len(outcomes)
    totals = groups.bincount(weights)
    divergences, step = torch.zeros_like(totals), max(1, MAX_DRAWN // len(totals))
    for part, overall in zip(outcomes.split(step), marginal.split(step), strict=True):
        given = totals.new_zeros(len(totals), len(part))
        for some, draws, block in chances(part):
            given[:, some].index_add_(0, groups[draws], (block * weights[draws]).T)
        given /= totals[:, None].clamp_min(1e-300)
        divergences += given.xlogy(given / overall).sum(1)
    return divergences, totals, len(outcomes)


def _whitened_slopes(model: Model, design: Tensor, order: list[int] | slice) -> Tensor | None:
    """Found by probing the likelihood, and then confirmed on draws from the prior.

    Each column moves only the parameters from its own place in `order` onwards.
    """
    normal = type(bare(model.prior)) in (Normal, MultivariateNormal)
    if (prior := _moments(model.prior.expand((1,))) if normal else None) is None:
        return None
    centre, spread = prior[0][0], prior[1].clone()
    dims = len(centre)
    spread[order] = torch.linalg.qr(spread[order].T).R.T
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
