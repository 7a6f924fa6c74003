"""The positions of a flattened theta: which are of interest, and what values each may take."""

import copy
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.distributions import constraints
from torch.distributions.constraints import Constraint

from diffatd.base.errors import InputError


def positions_of(interest: Any, shape: torch.Size) -> list[int]:
    """Each entry of `interest` is an index into one draw. With none, all positions are meant."""
    numbers = torch.arange(shape.numel()).reshape(shape or (1,))
    if interest is None:
        return numbers.flatten().tolist()
    try:
        found = torch.cat([numbers[_index(entry)].flatten() for entry in interest]).tolist()
    except (TypeError, IndexError, RuntimeError, ValueError):
        raise InputError(
            f"interest must list one or more positions in theta, which has shape {tuple(shape)}, "
            f"such as [0]. It is {interest!r}."
        ) from None
    if len(set(found)) < len(found):
        raise InputError(f"interest names a position twice: {interest!r}.")
    return sorted(found)


def _index(entry: Any) -> tuple[int, ...]:
    parts = entry if isinstance(entry, tuple | list) else [entry]
    if any("bool" in str(getattr(part, "dtype", type(part))) for part in parts):
        raise TypeError("A mask would be read as positions 0 and 1.")
    return tuple(map(operator.index, parts))


def each_support(support: Constraint, shape: torch.Size) -> list[Constraint] | None:
    """That of each position, or nothing if they limit one another, as on a simplex."""
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    if isinstance(support, constraints.stack):
        return list(support.cseq) if len(shape) == 1 else None
    if support.event_dim or hasattr(support, "base_constraint"):
        return None
    bounds = {name: end for name, end in vars(support).items() if isinstance(end, Tensor)}
    each = [copy.copy(support) if bounds else support for _ in range(shape.numel())]
    for name, ends in bounds.items():
        for part, end in zip(each, ends.expand(shape).flatten(), strict=True):
            setattr(part, name, end)
    return each


def together(each: Sequence[Constraint]) -> Constraint:
    """The support of a vector, from those of its positions."""
    alike = all(part is each[0] for part in each)
    return constraints.independent(each[0] if alike else constraints.stack(each, -1), 1)


def discrete_positions(support: Constraint, shape: torch.Size) -> list[bool]:
    """torch calls a support discrete if any part of it is."""
    each = each_support(support, shape) if support.is_discrete else None
    return [part.is_discrete for part in each] if each else [support.is_discrete] * shape.numel()


def relaxed(support: Constraint, shape: torch.Size) -> Constraint:
    """With the real numbers for whole ones, so that an unconstraining map leaves those alone."""
    if not support.is_discrete:
        return support
    each = each_support(support, shape)
    if not each or all(part.is_discrete for part in each):
        return constraints.independent(constraints.real, len(shape))
    return together([constraints.real if part.is_discrete else part for part in each])
