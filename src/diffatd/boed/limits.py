"""Where a continuous design may lie."""

from typing import Any

import torch
from torch import Tensor
from torch.distributions import constraints
from torch.distributions.constraints import Constraint

from diffatd.boed.tensors import real
from diffatd.errors import InputError

Within = Constraint | tuple[Any, Any] | None
"""A torch constraint, the lowest and highest values, or no limit."""


def constraint_of(within: Within, like: Tensor) -> Constraint:
    if within is None or isinstance(within, Constraint):
        return within or constraints.real
    if not isinstance(within, tuple | list) or len(within) != 2:
        raise InputError("within must be (low, high), or one of torch.distributions.constraints.")
    try:
        low, high = (real("within", end, like.dtype).to(like).expand_as(like) for end in within)
    except RuntimeError as error:
        raise InputError(
            f"The ends of within must fit a design of shape {tuple(like.shape)}."
        ) from error
    if not torch.all(low < high):
        raise InputError("within must be (low, high), with each low below its high.")
    return constraints.interval(low, high)
