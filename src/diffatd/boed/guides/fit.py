"""Choose a guide for some draws, and fit it by maximum likelihood."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.distributions import Distribution, constraints
from torch.distributions.constraints import Constraint

from diffatd.base.checks import one_of
from diffatd.base.errors import InputError
from diffatd.boed.estimate import warn
from diffatd.boed.guides.base import Guide, train
from diffatd.boed.guides.continuous import Continuous
from diffatd.boed.guides.discrete import Discrete
from diffatd.boed.model.distributions import joined, log_prob
from diffatd.boed.model.model import sample
from diffatd.boed.model.positions import discrete_positions, each_support, together
from diffatd.boed.tensors import rows, seeded

GuideLike = str | Callable[[Tensor | None, Tensor], Distribution]


def new_guide(
    kind: GuideLike, values: Tensor, given: Tensor, support: Constraint | None, design: Tensor
) -> Guide:
    """Fitted as far as closed forms go. With no `support`, whole numbers are taken as discrete."""
    if callable(kind):
        return _Own(kind, design)
    one_of("guide", kind, ("auto", "gaussian", "flow"))
    if support is None:
        return _of_simulated(values, given, kind)
    if not support.is_discrete:
        return Continuous(values, given, support, kind)
    if all(whole := discrete_positions(support, values.shape[1:])):
        return Discrete(values, given)
    rest = [part for part in each_support(support, values.shape[1:]) or [] if not part.is_discrete]
    return _Mixed(values, given, kind, values.new_tensor(whole).bool(), together(rest))


def fit_guide(guide: Guide, values: Tensor, given: Tensor, steps: int) -> Guide:
    train(guide, lambda some: -guide.log_prob(values[some], given[some]).mean(), len(values), steps)
    return guide


@torch.no_grad()
def fitted_density(values: Tensor, support: Constraint) -> Callable[[Tensor], Tensor]:
    """The log density of what `values` were drawn from."""
    with seeded(0):
        values = values[torch.randperm(len(values))]  # Training holds out the first.
        nothing = values.new_empty(len(values), 0)
        guide = fit_guide(
            new_guide("auto", values, nothing, support, nothing), values, nothing, 300
        )
    guide.requires_grad_(False)
    return lambda at: guide.log_prob(at, at.new_empty(len(at), 0))


def _of_simulated(values: Tensor, given: Tensor, kind: str) -> Guide:
    values = rows(values).double()
    rest = values[:, ~(whole := (values % 1 == 0).all(0))]
    if rest.numel() and ((rest == rest.mode(0).values).double().mean(0) > 0.05).any():
        warn(
            "The simulator's outcome is continuous but often takes one value, as if censored. "
            "A fitted likelihood is then wrong; use 'posterior' or 'abc', or round it to bins."
        )
    return _Mixed(values, given, kind, whole, constraints.real_vector)


class _Mixed(Guide):
    """q(whole parts | given) q(other parts | given, whole parts). `support` is the others'."""

    def __init__(
        self, values: Tensor, given: Tensor, kind: str, whole: Tensor, support: Constraint
    ) -> None:
        super().__init__()
        self.whole, self.dtype = whole, values.dtype
        counts, rest, both = self._split(values, given)
        self.counts = Discrete(counts, given) if counts.numel() else None
        self.rest = Continuous(rest, both, support, kind) if rest.numel() else None

    def anchor(self, values: Tensor, given: Tensor, design: Tensor) -> None:
        if self.rest:
            self.rest.anchor(*self._split(values, given)[1:], design)

    def log_prob(self, values: Tensor, given: Tensor) -> Tensor:
        counts, rest, both = self._split(values, given)
        parts = (self.counts, counts, given), (self.rest, rest, both)
        return torch.stack([guide.log_prob(*data) for guide, *data in parts if guide]).sum(0)

    def sample(self, given: Tensor) -> tuple[Tensor, Tensor]:
        assert self.counts
        assert self.rest
        counts, first = self.counts.sample(given)
        rest, second = self.rest.sample(torch.cat([rows(given), counts], 1))
        values = rest.new_empty(len(given), len(self.whole))
        values[:, self.whole], values[:, ~self.whole] = counts, rest
        return values, first + second

    def _split(self, values: Tensor, given: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values = rows(values).to(self.dtype)
        counts = values[:, self.whole]
        return counts, values[:, ~self.whole], torch.cat([rows(given), counts], 1)


class _Own(Guide):
    """The user's `guide(given, design)`. A module is copied, so that theirs is not trained."""

    def __init__(
        self, guide: Callable[[Tensor | None, Tensor], Distribution], design: Tensor
    ) -> None:
        super().__init__()
        self.guide = copy.deepcopy(guide) if isinstance(guide, nn.Module) else guide
        self.design = design

    def anchor(self, values: Tensor, given: Tensor, design: Tensor) -> None:
        self.design = design

    def log_prob(self, values: Tensor, given: Tensor) -> Tensor:
        distribution = self._at(given)
        if distribution.event_shape != values.shape[1:]:
            raise InputError(
                f"guide must give a distribution over shape {tuple(values.shape[1:])}, not "
                f"{tuple(distribution.event_shape)}."
            )
        return log_prob(distribution, values)

    def sample(self, given: Tensor) -> tuple[Tensor, Tensor]:
        values = sample(distribution := self._at(given))
        return values, log_prob(distribution, values)

    def _at(self, given: Tensor) -> Distribution:
        conditional = bool(given.numel())
        distribution = self.guide(given if conditional else None, self.design)
        if not isinstance(distribution, Distribution) or (
            conditional and distribution.batch_shape[:1] != given.shape[:1]
        ):
            raise InputError("guide must return a distribution, batched over the rows it is given.")
        return joined(distribution, conditional)
