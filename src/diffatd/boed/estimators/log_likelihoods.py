"""Tables of log p(outcome n | draw m). An exponential family's is a product of two matrices."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.distributions import (
    Bernoulli,
    Binomial,
    Distribution,
    MultivariateNormal,
    Normal,
    Poisson,
)
from torch.nn import functional as F

from diffatd.boed.model.distributions import Stack, bare, log_prob, support_of
from diffatd.boed.model.model import no_nan
from diffatd.boed.tensors import BLOCK, rows

Factors = tuple[Tensor, Tensor]
"""(outcomes, k) and (draws, k)."""
SINGLE, DOUBLE = 1e5, 1e13  # Terms up to these sizes cancel to within a hundredth of a nat.
IMPOSSIBLE = -700.0  # Stands for log 0, as 0 x infinity is NaN.


def table(outcome: Distribution, values: Tensor, *, exact: bool = False) -> Iterator[Tensor]:
    """Blocks of rows. Unless `exact`, they may be rounded to far below any sampling error."""
    draws = outcome.batch_shape[0]
    if not exact and (factors := _rounded_factors(outcome, values)):
        right = factors[1].T.contiguous()
        yield from (part @ right for part in factors[0].split(max(1, BLOCK // draws)))
        return
    for part in values.split(max(1, BLOCK // (draws * outcome.event_shape.numel()))):
        yield log_prob(outcome, part[:, None])


def grouped_table(outcome: Distribution, values: Tensor, groups: int) -> Tensor:
    """(groups, outcomes in each, draws in each). An outcome meets only its own group's draws."""
    if factors := _rounded_factors(outcome, values):
        left, right = (each.unflatten(0, (groups, -1)) for each in factors)
        return left @ right.mT
    draws = outcome.batch_shape[0] // groups
    turns = values.unflatten(0, (groups, -1)).unbind(1)
    each = [log_prob(outcome, turn.repeat_interleave(draws, 0)).view(groups, -1) for turn in turns]
    return torch.stack(each, 1)


def log_total(outcome: Distribution, values: Tensor) -> Tensor:
    """log sum_m p(values[n] | draw m), without gradients."""
    place: Tensor | slice = slice(None)
    if support_of(outcome).is_discrete:
        values, place = _distinct(values)
    return no_nan(torch.cat([log_sum_(block) for block in table(outcome, values)]))[place]


def log_sum_(block: Tensor) -> Tensor:
    """logsumexp over the last axis, in place. The floor avoids subnormals, which are very slow."""
    peak = block.amax(-1, keepdim=True)
    total = block.sub_(peak.nan_to_num()).clamp_min_(-60).exp_().sum(-1)
    return total.log_() + peak[..., 0]


def _distinct(values: Tensor) -> tuple[Tensor, Tensor | slice]:
    """Discrete outcomes repeat, and each needs only one row of the table."""
    digits = rows(values).double()
    digits = digits - digits.amin(0)
    places = (digits.amax(0) + 1).cumprod(0)
    if places[-1] > 2**52:
        return values, slice(None)
    codes, place = (digits @ F.pad(places[:-1], (1, 0), value=1)).long().unique(return_inverse=True)
    return values.new_empty(len(codes), *values.shape[1:]).index_put_((place,), values), place


def _rounded_factors(outcome: Distribution, values: Tensor) -> Factors | None:
    """In the least precision that is enough, if any is."""
    if not (factors := _factors(outcome, values)):
        return None
    left, right = factors
    largest = float(left.detach().abs().amax(0) @ right.detach().abs().amax(0))
    dtype = torch.float32 if largest < SINGLE else torch.float64
    return (left.to(dtype), right.to(dtype)) if largest < DOUBLE else None


def _factors(outcome: Distribution, values: Tensor) -> Factors | None:
    if isinstance(outcome, Stack):
        parts = list(map(_factors, outcome.parts, values.unbind(1)))
        if not all(parts):
            return None
        left, right = zip(*parts, strict=True)
        return torch.cat(left, 1), torch.cat(right, 1)
    family = bare(outcome)
    # By exact type, as a subclass may have another density.
    build = _FAMILIES.get(type(family))
    return build(family, rows(values).double()) if build else None


def _product(statistic: Tensor, natural: Tensor, of_outcome: Tensor, of_draw: Tensor) -> Factors:
    """statistic . natural + the sums of two terms, which each depend on only one side."""
    left = torch.cat([statistic, of_outcome.sum(1, keepdim=True)], 1)
    right = torch.cat([natural, torch.ones_like(natural[:, :1]), of_draw.sum(1, keepdim=True)], 1)
    return F.pad(left, (0, 1), value=1), right


def _normal(family: Normal, y: Tensor) -> Factors:
    mean, sd = rows(family.loc).double(), rows(family.scale).double()
    centre = mean.detach().mean(0)  # So that the squares are small, and cancel well.
    y, mean = y - centre, mean - centre
    of_draw = -(mean / sd).square() / 2 - sd.log() - math.log(2 * math.pi) / 2
    if not sd.requires_grad and (sd == sd[0]).all():
        return _product(y, mean / sd**2, (y / sd[0]).square() / -2, of_draw)
    precision = sd**-2
    natural = torch.cat([mean * precision, precision / -2], 1)
    return _product(torch.cat([y, y * y], 1), natural, y[:, :0], of_draw)


def _correlated(family: MultivariateNormal, y: Tensor) -> Factors | None:
    factor = family._unbroadcasted_scale_tril.double()
    if factor.ndim > 2 or family.loc.ndim > 2:
        return None
    whiten = torch.linalg.inv(factor).T
    unit = Normal(family.loc.double() @ whiten, 1, validate_args=False)
    left, right = _normal(unit, y @ whiten)
    return left, right - F.pad(factor.diagonal().log().sum()[None], (right.shape[1] - 1, 0))


def _trials(family: Bernoulli | Binomial, y: Tensor) -> Factors | None:
    count = rows(getattr(family, "total_count", y.new_ones(1, 1))).double()
    if (count != count[0]).any():
        return None
    count, logits = count[0], rows(family.logits).double().clamp(IMPOSSIBLE, -IMPOSSIBLE)
    ways = y[:, :0]
    if isinstance(family, Binomial):
        ways = (count + 1).lgamma() - (y + 1).lgamma() - (count - y + 1).lgamma()
    return _product(y, logits, ways, count * F.logsigmoid(-logits))


def _poisson(family: Poisson, y: Tensor) -> Factors:
    rate = rows(family.rate).double()
    return _product(y, rate.clamp_min(math.exp(IMPOSSIBLE)).log(), -(y + 1).lgamma(), -rate)


_FAMILIES: dict[type, Callable[[Any, Tensor], Factors | None]] = {
    Normal: _normal,
    MultivariateNormal: _correlated,
    Bernoulli: _trials,
    Binomial: _trials,
    Poisson: _poisson,
}
