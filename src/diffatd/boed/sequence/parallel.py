"""A likelihood takes one design. Rollouts have many at once, so it is mapped over them."""

import copy
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.distributions import Distribution, MultivariateNormal

from diffatd.boed.distributions import Stack, checks_kept, log_prob
from diffatd.boed.model import Model
from diffatd.errors import InputError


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
    theta, outcome = model.draw(3), model.example(design)
    expected = model.log_likelihood(theta, design, outcome)
    try:
        found = log_prob(outcomes_at(model, theta, torch.stack([design] * 2), shared=True), outcome)
    except (InputError, RuntimeError, ValueError):
        return False
    return found.shape == (2, 3) and torch.allclose(found, expected, 1e-3, 1e-3)


def _parameters(distribution: Distribution) -> Iterator[Tensor]:
    if isinstance(distribution, MultivariateNormal):  # Its factor lacks the batch's dimensions.
        distribution._unbroadcasted_scale_tril = distribution.scale_tril
    for field in (
        distribution.parts if isinstance(distribution, Stack) else vars(distribution).values()
    ):
        if isinstance(field, Distribution):
            yield from _parameters(field)
        elif isinstance(field, Tensor):
            yield field


def _rebuilt(pattern: Distribution, stacked: Iterator[Tensor], count: int) -> Distribution:
    if isinstance(pattern, Stack):
        return Stack([_rebuilt(part, stacked, count) for part in pattern.parts])
    rebuilt = copy.copy(pattern)
    for name, field in vars(pattern).items():
        if isinstance(field, Distribution):
            setattr(rebuilt, name, _rebuilt(field, stacked, count))
        elif isinstance(field, Tensor):
            setattr(rebuilt, name, next(stacked))
    rebuilt._batch_shape = torch.Size((count, *pattern.batch_shape))
    return rebuilt
