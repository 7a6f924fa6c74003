"""Where a continuous design may lie, as a map from unconstrained numbers."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Transform, constraints, transform_to
from torch.distributions.constraints import Constraint

from diffatd.base.errors import InputError

Ends = tuple[Any, Any]
"""The lowest and highest values, which may be infinite."""
Within = Constraint | Ends | None


class Box(Transform):
    """Each coordinate by a sigmoid between two ends, an exponential from one, or as it is."""

    domain, bijective = constraints.real, True

    def __init__(self, ends: Ends | None, like: Tensor) -> None:
        super().__init__()
        try:
            self.low, self.high = (
                torch.as_tensor(end, dtype=like.dtype, device=like.device).expand_as(like)
                for end in ends or (-math.inf, math.inf)
            )
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"within must be (low, high), each a number or of the design's shape, "
                f"{tuple(like.shape)}."
            ) from error
        if not (self.low < self.high).all():
            raise InputError("within must be (low, high), with each low below its high.")
        self.codomain = constraints.interval(self.low, self.high)
        floor, ceiling = self.low.isfinite(), self.high.isfinite()
        self.closed, self.half = floor & ceiling, floor ^ ceiling
        self.limited = bool((floor | ceiling).any())
        self.origin = self.low.where(floor, self.high.where(ceiling, 0))
        self.span = (self.high - self.low).where(self.closed, torch.where(floor, 1, -1))

    def _call(self, x: Tensor) -> Tensor:
        if not self.limited:
            return x
        # The clamps keep the result strictly inside, as a likelihood may need.
        share = x.clamp(-15, 15).sigmoid().where(self.closed, x.clamp(-30, 30).exp())
        return (self.origin + self.span * share).where(self.closed | self.half, x)

    def _inverse(self, y: Tensor) -> Tensor:
        if not self.limited:
            return y
        share = (y - self.origin) / self.span
        free = share.clamp(1e-7, 1 - 1e-7).logit().where(self.closed, share.clamp_min(1e-13).log())
        return free.where(self.closed | self.half, y)


def transform_of(within: Within, like: Tensor) -> Transform:
    return transform_to(within) if isinstance(within, Constraint) else Box(within, like)
