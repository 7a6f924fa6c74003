"""Draws that are spread evenly, by randomly shifted Sobol points. Each alone is an exact draw."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.distributions import Bernoulli, Binomial, Categorical, Distribution, MultivariateNormal
from torch.quasirandom import SobolEngine
from torch.special import ndtri

from diffatd.boed.model.distributions import Stack, bare
from diffatd.boed.model.model import sample

BITS = 22  # So that no point rounds to 0 or 1 on its way through an icdf in single precision.
POOL = 2048
TRIALS = 64  # Of a binomial, beyond which a table of its chances costs more than it saves.


def power_of_two(count: float) -> int:
    """The nearest. Sobol points are balanced only in such numbers."""
    return 1 << max(0, int(count * 2**0.5).bit_length() - 1)


@lru_cache(maxsize=16)
def net(count: int, dims: int) -> Tensor:
    """Sobol points (count, dims) as whole numbers, which exclusive or shifts and keeps balanced."""
    drawn = SobolEngine(min(dims, SobolEngine.MAXDIM)).draw(count, dtype=torch.float64)
    return (drawn * 2**BITS).int()[:, torch.arange(dims) % SobolEngine.MAXDIM]


def shifted(sets: int, count: int, dims: int, skip: int = 0) -> Tensor:
    """Independent copies of a net, (sets, count, dims), without its first `skip` dimensions."""
    shifts = torch.randint(2**BITS, (sets, 1, dims), dtype=torch.int32)
    return net(count, skip + dims)[:, skip:] ^ shifts


def uniform(points: Tensor, device: torch.device) -> Tensor:
    return points.to(device, torch.float32).add_(0.5).div_(2**BITS)


def parameters_at(prior: Distribution, levels: Tensor) -> Tensor:
    """Independent parameters at the quantiles `levels`, both (sets, count, positions)."""
    if isinstance(prior, Stack):
        pairs = zip(prior.parts, levels.split(1, -1), strict=True)
        return torch.cat([parameters_at(*pair) for pair in pairs], -1)
    sets, count, size = levels.shape
    values = _quantiles(bare(prior), levels.reshape(sets, count, *prior.event_shape))
    if values is not None:
        return values.reshape(levels.shape)
    # Sorted draws stand in for an icdf. Each set has its own, so that their noise shows.
    pool = min(16 * count, POOL)
    ranked = prior.sample(torch.Size([sets, pool])).reshape(sets, pool, size).sort(1).values
    return ranked.gather(1, (levels * pool).long())


def outcomes_at_levels(outcome: Distribution, levels: Tensor) -> Tensor:
    """An outcome for each row of `levels`, or one at random where the family has no quantiles."""
    if isinstance(outcome, Stack):
        pairs = zip(outcome.parts, levels.chunk(len(outcome.parts), 1), strict=True)
        return torch.stack([outcomes_at_levels(*pair) for pair in pairs], 1)
    values = _quantiles(bare(outcome), levels.reshape(len(levels), *outcome.event_shape))
    return sample(outcome) if values is None else values


def _quantiles(family: Distribution, levels: Tensor) -> Tensor | None:
    if type(family) is Bernoulli:
        return (levels < family.probs).to(family.probs.dtype)
    if type(family) is Categorical:
        return _class_at(family.probs, levels)
    if type(family) is Binomial:
        return _successes_at(family, levels)
    if type(family) is MultivariateNormal:
        return family.loc + (family.scale_tril @ ndtri(levels).to(family.loc)[..., None])[..., 0]
    if not _is_torchs(family):
        return None
    try:
        return family.icdf(levels.to(_precision(family)))
    except NotImplementedError:
        return None


def _class_at(probs: Tensor, levels: Tensor) -> Tensor:
    return (levels[..., None] > probs.cumsum(-1)[..., :-1]).sum(-1)


def _successes_at(family: Binomial, levels: Tensor) -> Tensor | None:
    trials, logits = int(family.total_count.max()), family.logits.detach()
    if trials > TRIALS or (family.total_count != trials).any():
        return None
    counts = torch.arange(trials + 1).to(logits)
    ways = -(counts + 1).lgamma() - (trials - counts + 1).lgamma()
    return _class_at((ways + counts * logits.clamp(-50, 50)[..., None]).softmax(-1), levels).to(
        logits
    )


def _is_torchs(family: Distribution) -> bool:
    """A user's subclass may draw otherwise than the icdf that it inherits."""
    inner = getattr(family, "base_dist", None)
    return type(family).__module__.startswith("torch.") and (inner is None or _is_torchs(inner))


def _precision(family: Distribution) -> torch.dtype:
    if (inner := getattr(family, "base_dist", None)) is not None:
        return _precision(inner)
    double = any(getattr(part, "dtype", None) == torch.float64 for part in vars(family).values())
    return torch.float64 if double else torch.float32
