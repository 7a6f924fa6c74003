"""Where to evaluate an unknown function next, to find its maximum. Higher scores are better.

Most rules take a normal prediction, `mean` and `std`, and `best`, the value to beat. A `std` of 0
is a known value.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.special import erfcx, log_ndtr, ndtr, ndtri

from diffatd.base.checks import whole_number
from diffatd.base.errors import InputError
from diffatd.boed.tensors import BLOCK, real, subseed

LOG_ROOT_2PI = math.log(2 * math.pi) / 2


def log_probability_of_improvement(mean: Any, std: Any, best: Any) -> Tensor:
    """log P(f > best), which is still finite where the probability underflows."""
    lead, std, safe = _lead(mean, std, best)
    return log_ndtr(lead / safe).where(std > 0, (lead > 0).to(lead).log())


def probability_of_improvement(mean: Any, std: Any, best: Any) -> Tensor:
    """P(f > best)."""
    return log_probability_of_improvement(mean, std, best).exp()


def log_expected_improvement(mean: Any, std: Any, best: Any) -> Tensor:
    """log E max(f - best, 0), with a useful value and gradient however far below `best`."""
    lead, std, safe = _lead(mean, std, best)
    known = lead.where(lead > 0, 1).log().where(lead > 0, -math.inf)
    return (_log_unit_improvement((lead / safe).double()).to(lead) + safe.log()).where(
        std > 0, known
    )


def expected_improvement(mean: Any, std: Any, best: Any) -> Tensor:
    """E max(f - best, 0)."""
    return log_expected_improvement(mean, std, best).exp()


def upper_confidence_bound(mean: Any, std: Any, level: Any = 0.95) -> Tensor:
    """The `level` quantile of f. BoTorch's beta is the square of that quantile of N(0, 1)."""
    mean, std, level = _checked(mean, std, "level", level)
    if ((level <= 0) | (level >= 1)).any():
        raise InputError("level must be a probability between 0 and 1, such as 0.95.")
    return mean + ndtri(level) * std


def thompson(draws: Any, *, seed: int = 0) -> Tensor:
    """One of the joint posterior `draws` (draws, points) of f, at random."""
    draws, rng = _checked_draws(draws), torch.Generator().manual_seed(subseed(seed))
    return draws[int(torch.randint(len(draws), (), generator=rng))]


def maximum_entropy_search(draws: Any, noise: float = 0.0, *, bins: int = 8) -> Tensor:
    """The information that observing each point gives about where the maximum lies.

    Each of the joint `draws` (draws, points) has a place of its maximum, and at each point the
    chance of an observation, with noise of standard deviation `noise`, in each of `bins` equally
    likely ranges. This is the mutual information of the two, less what chance alone would show.
    Use many more draws than there are likely places.
    """
    draws, bins = _checked_draws(draws), whole_number("bins", bins, least=2)
    if not 0 <= noise < math.inf:
        raise InputError(f"noise must be a standard deviation of at least 0, not {noise!r}.")
    _, place, counts = draws.argmax(1).unique(return_inverse=True, return_counts=True)
    # The same places, dealt out without regard to the draws, measure the estimator's own bias.
    shuffled = place[torch.randperm(len(place), generator=torch.Generator().manual_seed(0))]
    levels = ndtri(torch.arange(bins + 1).to(draws) / bins)
    scores = []
    for values in draws.split(max(1, 4 * BLOCK // (len(draws) * bins)), dim=1):
        spread = (values.var(0, correction=0) + noise**2).sqrt()
        edges = values.mean(0)[:, None] + spread.clamp_min(1e-30)[:, None] * levels
        chances = ndtr((edges - values[..., None]) / max(noise, 1e-30)).diff(dim=2)
        entropies = []
        for groups in (shuffled, place):
            joint = chances.new_zeros(len(counts), *chances.shape[1:]).index_add_(
                0, groups, chances
            )
            entropies.append(-joint.xlogy(joint / counts[:, None, None]).sum((0, 2)) / len(draws))
        scores.append(entropies[0] - entropies[1])
    return torch.cat(scores)


def _log_unit_improvement(z: Tensor) -> Tensor:
    """log(phi(z) + z Phi(z)). Each branch sees only inputs that keep its gradient finite."""
    high, low, far = z.clamp_min(-1), -z.clamp(-100, -1), z.clamp_max(-100)
    plain = ((-high * high / 2 - LOG_ROOT_2PI).exp() + high * ndtr(high)).log()
    # Below -1 the two terms cancel, so take phi(z) out: Mills' ratio, and then its series.
    mills = (-low * math.sqrt(math.pi / 2) * erfcx(low / math.sqrt(2))).log1p()
    inverse = far**-2
    series = (inverse * (1 - inverse * (3 - inverse * (15 - 105 * inverse)))).log()
    return plain.where(z > -1, mills.where(z > -100, series) - z * z / 2 - LOG_ROOT_2PI)


def _lead(mean: Any, std: Any, best: Any) -> tuple[Tensor, Tensor, Tensor]:
    mean, std, best = _checked(mean, std, "best", best)
    return mean - best, std, std.where(std > 0, 1)


def _checked(mean: Any, std: Any, name: str, other: Any) -> tuple[Tensor, ...]:
    mean = real("mean", mean)
    std, other = (
        real(*given, mean.dtype).to(mean.device) for given in (("std", std), (name, other))
    )
    if (std < 0).any():
        raise InputError("std must be a standard deviation, which is never negative.")
    try:
        return tuple(torch.broadcast_tensors(mean, std, other.to(torch.result_type(mean, other))))
    except RuntimeError as error:
        shapes = ", ".join(str(tuple(each.shape)) for each in (mean, std, other))
        raise InputError(
            f"mean, std and {name} must broadcast, but have shapes {shapes}."
        ) from error


def _checked_draws(draws: Any) -> Tensor:
    draws = real("draws", draws)
    if draws.ndim != 2 or not draws.numel():
        raise InputError(f"draws must be (draws, points), and not empty, not {tuple(draws.shape)}.")
    return draws
