"""A result with its standard error, and means that are built a block at a time."""

import math
import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from diffatd.base.errors import NumericalError

Bound = Literal["lower", "upper", "neither"]
Mean = tuple[float, float]
"""A value and its standard error."""


class EstimateWarning(UserWarning):
    """An estimate is probably further from the truth than its standard error says."""


def warn(message: str) -> None:
    """At the line of the user's own that led here."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("diffatd.", "torch.")):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, EstimateWarning, stacklevel=level)


@dataclass(frozen=True, eq=False)
class Estimate:
    """An amount of information, in nats, with its standard error."""

    value: Tensor
    stderr: Tensor
    """The sampling error alone. It does not cover a bound's gap, or an estimator's bias."""
    bound: Bound
    """Which side of the truth `value` is on, in expectation."""
    method: str


def mean_of(blocks: Iterable[Tensor], dependent: bool = False) -> Mean:
    """The mean of all the terms. No term is dropped: one that is infinite makes the mean so.

    Terms in a `dependent` block share some noise, which then shows between the blocks' means.
    """
    counts, means, squares = list[int](), list[float](), 0.0
    for block in blocks:
        terms = block.detach().cpu().double()
        counts.append(len(terms))
        means.append(float(terms.mean()))
        squares += float((terms - means[-1]).square().sum())
    total = sum(counts)
    mean = sum(count * each for count, each in zip(counts, means, strict=True)) / total
    if math.isnan(mean):
        raise NumericalError(
            "A term of the estimate is NaN; check that the likelihood, the prior and the guide "
            "give a finite log_prob to their own draws."
        )
    if math.isinf(mean) or total < 2:
        return mean, math.inf
    between = sum(count * (each - mean) ** 2 for count, each in zip(counts, means, strict=True))
    variance = (squares + between) / (total - 1)
    if dependent and len(counts) > 1:
        variance = max(variance, between / (len(counts) - 1))
    return mean, math.sqrt(variance / total)
