"""What a design costs, and whether a constraint allows it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from diffatd.base.errors import DiffATDError, InputError
from diffatd.boed.tensors import real, tensor

Cost = Any | Callable[[Tensor], Any]
"""A number for each candidate, or a function of one design."""
Constraint = Callable[[Tensor], Any]
"""Gives booleans that must all be true, or numbers that must all be at least 0."""
TRIES = 50  # Steps towards the designs that are allowed.


def cost_of(cost: Callable[[Tensor], Any], design: Tensor) -> Tensor:
    value = real("cost", _call("cost", cost, design))
    if value.numel() != 1 or value <= 0:
        raise InputError(
            f"cost must give one positive number, but gave {value.tolist()} for {design.tolist()}."
        )
    return value.reshape(())


def costs_of(cost: Cost, designs: Tensor) -> Tensor:
    """All 1, if there is no `cost`."""
    if callable(cost):
        return torch.stack([cost_of(cost, design) for design in designs]).detach().double().cpu()
    values = real("cost", [1] * len(designs) if cost is None else cost, torch.float64)
    if values.shape != designs.shape[:1] or (values <= 0).any():
        raise InputError(
            f"cost must be a function of a design, or a positive number for each of the "
            f"{len(designs)} candidates."
        )
    return values.detach().double().cpu()


def allows(constraint: Constraint | None, design: Tensor) -> bool:
    if constraint is None:
        return True
    room = _room(constraint, design)
    return bool((room if room.dtype == torch.bool else room >= 0).all())


def nearest_allowed(
    constraint: Constraint, design_at: Callable[[Tensor], Tensor], free: Tensor, ease: Tensor
) -> Tensor | None:
    """Move `free` as little as will meet the constraint, with each coordinate in units of `ease`.

    Each step solves the linearised problem by least distance programming (Lawson and Hanson).
    """
    from scipy.optimize import nnls

    def room(free: Tensor) -> Tensor:
        values = _room(constraint, design_at(free)).flatten()
        if torch.is_grad_enabled() and not values.requires_grad:
            raise InputError(
                "To be followed by gradients, constraint must use torch operations, and give "
                "numbers that are at least 0 where it is met: `gaps - 1`, and not `gaps >= 1`."
            )
        return values

    free = free.detach()
    for _ in range(TRIES):
        values = room(free.clone().requires_grad_()).detach()
        if (values >= 0).all():
            return free
        slopes = torch.autograd.functional.jacobian(room, free).reshape(len(values), -1)
        reach = 1 + float(free.abs().max())
        # Aim just inside, or rounding would leave it just outside.
        short = 1e-5 * reach * slopes.norm(dim=1) - values
        system = torch.column_stack([slopes * ease.flatten(), short]).T.double().cpu().numpy()
        if not np.isfinite(system).all():
            return None
        target = np.eye(len(system))[-1]
        residual = system @ nnls(system, target)[0] - target
        if abs(residual[-1]) < 1e-14:
            return None
        step = free.new_tensor(-residual[:-1] / residual[-1]).view_as(free) * ease
        free = free + step * (reach / step.abs().max()).clamp_max(1)
    return None


def _room(constraint: Constraint, design: Tensor) -> Tensor:
    return tensor("What constraint gives", _call("constraint", constraint, design))


def _call(name: str, function: Callable[[Tensor], Any], design: Tensor) -> Any:
    if not callable(function):
        raise InputError(f"{name} must be a function of the design, not {function!r:.40}.")
    try:
        return function(design)
    except DiffATDError:
        raise
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{name} failed on {design.tolist()}: {cause}.") from error
