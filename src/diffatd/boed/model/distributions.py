"""What the toolbox needs of torch.distributions, and they lack."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.distributions import (
    Distribution,
    Independent,
    MixtureSameFamily,
    Multinomial,
    Transform,
    TransformedDistribution,
    Uniform,
    VonMises,
    biject_to,
    constraints,
)
from torch.distributions.constraints import Constraint

from diffatd.base.errors import InputError


class Stack(Distribution):
    """Independent outcomes of several designs, along the first axis of the event."""

    def __init__(self, parts: Sequence[Distribution]) -> None:
        self.parts, first = parts, parts[0]
        self.has_rsample, self.axis = first.has_rsample, -1 - len(first.event_shape)
        event = torch.Size((len(parts), *first.event_shape))
        super().__init__(first.batch_shape, event, validate_args=False)

    @property
    def support(self) -> Constraint:
        return constraints.independent(fixed_support(self.parts[0]), 1)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        return torch.stack([part.sample(sample_shape) for part in self.parts], self.axis)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return torch.stack([part.rsample(sample_shape) for part in self.parts], self.axis)

    def log_prob(self, value: Tensor) -> Tensor:
        pairs = zip(self.parts, value.unbind(self.axis), strict=True)
        return torch.stack([log_prob(part, each) for part, each in pairs]).sum(0)


class Several(Stack):
    """Independent parameters, each of its own family and support."""

    @property
    def support(self) -> Constraint:
        each = [support_of(part) for part in self.parts]
        return constraints.independent(constraints.stack(each, -1), 1)


def joined(distribution: Distribution, batch_dims: int) -> Distribution:
    """Make all but the first `batch_dims` part of the event, and switch off checks on values.

    Those checks are slow, and raise where a value merely has no probability.
    """
    extra = len(distribution.batch_shape) - batch_dims
    unchecked = _unchecked(distribution)
    return Independent(unchecked, extra, validate_args=False) if extra else unchecked


def _unchecked(distribution: Distribution) -> Distribution:
    distribution = copy.copy(distribution)
    distribution._validate_args = False
    for name, part in vars(distribution).items():
        if isinstance(part, Distribution):
            setattr(distribution, name, _unchecked(part))
    return distribution


@contextmanager
def checks_kept(during: bool | None = None) -> Iterator[None]:
    """Put back torch's global switch for checking distributions, after setting it to `during`."""
    checking = Distribution._validate_args
    try:
        Distribution.set_default_validate_args(checking if during is None else during)
        yield
    finally:
        Distribution.set_default_validate_args(checking)


def bare(distribution: Distribution) -> Distribution:
    while isinstance(distribution, Independent):
        distribution = distribution.base_dist
    return distribution


def log_prob(distribution: Distribution, values: Tensor) -> Tensor:
    """Minus infinity outside the support, where torch would raise or give nonsense."""
    inside, family = support_of(distribution).check(values), bare(distribution)
    if isinstance(family, Multinomial):  # Its support lets the counts fall short of their total.
        short = values.sum(-1) != family.total_count
        inside = inside & ~short.reshape(*values.shape[: -len(distribution.event_shape)], -1).any(
            -1
        )
    if type(family) is Uniform:  # A draw can round up to the end that torch leaves open.
        return (-distribution.entropy()).where(inside, -math.inf)
    if inside.all() or values.isnan().any():
        return distribution.log_prob(values)
    mask = inside.reshape(*inside.shape, *[1] * len(distribution.event_shape))
    harmless = torch.where(mask, values, distribution.sample())
    return distribution.log_prob(harmless).where(inside, -math.inf)


def support_of(distribution: Distribution) -> Constraint:
    """One that is not stated is taken to be the real numbers."""
    family = bare(distribution)
    try:
        support = family.support or constraints.real
    except NotImplementedError:
        support = constraints.real
    if type(family) is TransformedDistribution:
        support = _carried(family) or support
    elif isinstance(family, MixtureSameFamily):
        support = _mixed(family, support)
    elif isinstance(family, VonMises) and not distribution.batch_shape:  # A prior has one turn.
        support = constraints.interval(-math.pi, math.pi)
    extra = len(distribution.event_shape) - support.event_dim
    return constraints.independent(support, extra) if extra > 0 else support


def _carried(family: TransformedDistribution) -> Constraint | None:
    """torch states only the last transform's range, and forgets the ends of the base's support."""
    base = _elementwise(support_of(family.base_dist))
    if not hasattr(base, "lower_bound") or any(t.codomain.event_dim for t in family.transforms):
        return None
    stated = base.lower_bound, getattr(base, "upper_bound", math.inf)
    ends = [torch.as_tensor(end, device=_device_of(family)) for end in stated]
    for transform in family.transforms:
        ends = [transform(end) for end in ends]
    low, high = torch.minimum(*ends).detach(), torch.maximum(*ends).detach()
    if low.isfinite().all():
        return (
            constraints.interval(low, high)
            if high.isfinite().all()
            else constraints.greater_than_eq(low)
        )
    return constraints.less_than(high) if high.isfinite().all() else None


def _device_of(part: Any) -> torch.device | None:
    """That of a distribution's first tensor, if it holds any."""
    if isinstance(part, Distribution):
        return next(filter(None, map(_device_of, vars(part).values())), None)
    return part.device if isinstance(part, Tensor) else None


def _mixed(family: MixtureSameFamily, stated: Constraint) -> Constraint:
    """The components' own support, if they share one."""
    shared = support_of(family.component_distribution)
    return stated if _moves(shared) else shared


def _elementwise(support: Constraint) -> Any:
    while hasattr(support, "base_constraint"):
        support = support.base_constraint
    return support


def _moves(support: Constraint) -> bool:
    return any(isinstance(bound, Tensor) for bound in vars(_elementwise(support)).values())


def unconstraining(support: Constraint) -> Transform:
    """From the real numbers onto `support`."""
    try:
        return biject_to(support)
    except NotImplementedError:
        raise InputError(
            f"This method needs a smooth map onto the support {support}, and torch has none. Use "
            "'nmc' or 'pce', or state the model in other parameters, such as a Cholesky factor."
        ) from None


def fixed_support(outcome: Distribution) -> Constraint:
    """The outcome's support, widened where its bounds may move with the parameters."""
    support = support_of(outcome)
    if not _moves(support):
        return support
    wide = constraints.nonnegative_integer if support.is_discrete else constraints.real
    return constraints.independent(wide, support.event_dim)
