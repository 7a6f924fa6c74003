"""A likelihood takes one design. Rollouts have many at once, so it is mapped over them."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Distribution, MultivariateNormal, Transform
from torch.distributions.transforms import _InverseTransform

from diffatd.base.errors import InputError
from diffatd.boed.model.checks import example
from diffatd.boed.model.distributions import checks_kept, log_prob
from diffatd.boed.model.model import Model


def outcomes_at(
    model: Model, theta: Tensor, designs: Tensor, *, shared: bool = False
) -> Distribution:
    """A distribution of batch shape (designs, draws).

    `theta` is (designs, draws, ...), or if all designs have the `shared` draws, (draws, ...).
    vmap carries only tensors, so the distribution is taken apart inside it and rebuilt outside.
    """
    pattern: list[Distribution] = []

    def parameters(theta: Tensor, design: Tensor) -> list[Tensor]:
        pattern.append(model.outcome(theta, design))
        return list(_parameters(pattern[0]))

    with checks_kept(during=False):  # Some checks branch on values, which vmap cannot do.
        stacked = torch.vmap(parameters, (None if shared else 0, 0))(theta, designs)
    return _rebuilt(pattern[0], iter(stacked), len(designs))


def is_parallel(model: Model, design: Tensor) -> bool:
    """Whether the likelihood can be mapped, found by trying it against a plain call."""
    theta, outcome = model.draw(3), example(model, design)
    expected = model.log_likelihood(theta, design, outcome)
    try:
        found = log_prob(outcomes_at(model, theta, torch.stack([design] * 2), shared=True), outcome)
    except (InputError, RuntimeError, ValueError):
        return False
    return found.shape == (2, 3) and torch.allclose(found, expected, 1e-3, 1e-3)


def _fields(part: Distribution | Transform) -> dict[str, Any]:
    """Without a transform's cached inverse, which points back to it."""
    cached = isinstance(part, Transform) and not isinstance(part, _InverseTransform)
    return vars(part) | ({"_inv": None} if cached else {})


def _parameters(part: Any) -> Iterator[Tensor]:
    if isinstance(part, MultivariateNormal):  # Its factor lacks the batch's dimensions.
        part._unbroadcasted_scale_tril = part.scale_tril
    if isinstance(part, Tensor):
        yield part
    elif isinstance(part, Distribution | Transform | list):
        for field in part if isinstance(part, list) else _fields(part).values():
            yield from _parameters(field)


def _rebuilt(pattern: Any, stacked: Iterator[Tensor], count: int, dims: int = 0) -> Any:
    """`dims` are those of a draw from the distribution that holds this part."""
    if isinstance(pattern, Tensor):
        value = next(stacked)  # A transform's constant has to be lined up with the designs.
        return value.reshape(count, *[1] * (dims - pattern.ndim), *pattern.shape)
    if isinstance(pattern, list):
        return [_rebuilt(part, stacked, count, dims) for part in pattern]
    if not isinstance(pattern, Distribution | Transform):
        return pattern
    rebuilt = object.__new__(type(pattern))
    for name, field in _fields(pattern).items():
        if isinstance(pattern, Distribution):
            dims = len(pattern.batch_shape + pattern.event_shape) * (name == "transforms")
        setattr(rebuilt, name, _rebuilt(field, stacked, count, dims))
    if isinstance(pattern, Distribution):
        vars(rebuilt)["_batch_shape"] = torch.Size((count, *pattern.batch_shape))
    return rebuilt
