"""The parameters of interest, phi: their own density, and draws of the nuisance given them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.distributions import Distribution, MultivariateNormal
from torch.distributions.constraints import Constraint
from torch.special import ndtri

from diffatd.boed.estimators import even
from diffatd.boed.guides.fit import fitted_density
from diffatd.boed.model.distributions import Stack, bare, log_prob, support_of, unconstraining
from diffatd.boed.model.model import Model
from diffatd.boed.model.positions import each_support, positions_of, relaxed, together
from diffatd.boed.tensors import resampled, rows, seeded

POOL = 2**15  # Draws that stand for a prior whose conditionals are not known.
NEAR = 16  # At most one draw in this many of a pool counts as a neighbour.


class Interest:
    """All of theta. `Split` is the case with nuisance."""

    exact = True
    """Whether the density and the draws are the prior's own, so that bounds hold strictly."""

    def __init__(self, model: Model) -> None:
        self.prior, self.support = model.prior, support_of(model.prior)

    def of(self, theta: Tensor) -> Tensor:
        return theta

    def log_density(self, model: Model, theta: Tensor) -> Tensor:
        """log p(phi), for each draw of the whole theta."""
        return model.log_prior(theta)


class Split(Interest, ABC):
    def __init__(self, model: Model, kept: list[int]) -> None:
        super().__init__(model)
        self.shape, self.device = model.prior.event_shape, model.device
        self.size = self.shape.numel()
        self.kept, self.rest = kept, sorted({*range(self.size)} - {*kept})
        self.supports = each_support(self.support, self.shape) or []
        self.support = self.support_at(kept)
        self._order = torch.tensor(self.kept + self.rest).argsort().tolist()

    def support_at(self, positions: list[int]) -> Constraint:
        return together([self.supports[position] for position in positions])

    def of(self, theta: Tensor) -> Tensor:
        return rows(theta)[:, self.kept]

    def joined(self, phi: Tensor, nuisance: Tensor) -> Tensor:
        """Theta, from its two flat parts."""
        whole = torch.cat([phi.expand(*nuisance.shape[:-1], -1), nuisance.to(phi)], -1)
        return whole[..., self._order].reshape(*whole.shape[:-1], *self.shape)

    def drawn(self, points: Tensor) -> Tensor:
        """Draws of theta (sets x count, ...), for points (sets, count, positions) of a net."""
        return self._drawn(even.uniform(points, self.device)).reshape(-1, *self.shape)

    def redrawn(self, theta: Tensor, points: Tensor) -> Tensor:
        """(draws, count, ...): each draw's phi with other nuisance.

        `points` is (sets, draws in each, count, positions).
        """
        phi = self.of(theta)
        return self.joined(phi[:, None], self._nuisance(phi, even.uniform(points, self.device)))

    def with_others(self, theta: Tensor, count: int) -> Tensor:
        """As `redrawn`, with independent draws."""
        return self.redrawn(theta, torch.randint(2**even.BITS, (1, len(theta), count, self.size)))

    @abstractmethod
    def _drawn(self, levels: Tensor) -> Tensor: ...

    @abstractmethod
    def _nuisance(self, phi: Tensor, levels: Tensor) -> Tensor:
        """(draws, count, nuisance positions)."""


class Separate(Split):
    """The parameters are independent."""

    def log_density(self, model: Model, theta: Tensor) -> Tensor:
        if isinstance(self.prior, Stack):
            each = [log_prob(self.prior.parts[at], theta[:, at]) for at in self.kept]
            return torch.stack(each).sum(0)
        return self.of(log_prob(bare(self.prior), theta)).sum(1)

    def _drawn(self, levels: Tensor) -> Tensor:
        return even.parameters_at(self.prior, levels)

    def _nuisance(self, phi: Tensor, levels: Tensor) -> Tensor:
        return self._drawn(levels.flatten(1, 2)).reshape(len(phi), -1, self.size)[..., self.rest]


class Gaussian(Split):
    """With phi first, the Cholesky factor holds both its marginal and the conditional."""

    def __init__(self, model: Model, kept: list[int], normal: MultivariateNormal) -> None:
        super().__init__(model, kept)
        order, count = self.kept + self.rest, len(kept)
        factor = torch.linalg.cholesky(normal.covariance_matrix.double()[order][:, order])
        self.normal, self.spread = normal, factor[count:, count:].to(normal.loc)
        self.slopes = (factor[count:, :count] @ factor[:count, :count].inverse()).to(normal.loc)
        own = factor[:count, :count].to(normal.loc)
        self.marginal = MultivariateNormal(normal.loc[kept], scale_tril=own, validate_args=False)

    def log_density(self, model: Model, theta: Tensor) -> Tensor:
        return self.marginal.log_prob(self.of(theta))

    def _drawn(self, levels: Tensor) -> Tensor:
        z = ndtri(levels[..., self.kept]).flatten(0, 1).to(self.spread)
        phi = self.marginal.loc + z @ self.marginal.scale_tril.T
        return self.joined(phi, self._nuisance(phi, levels[:, :, None])[:, 0])

    def _nuisance(self, phi: Tensor, levels: Tensor) -> Tensor:
        mean = self.normal.loc[self.rest] + (phi - self.marginal.loc) @ self.slopes.T
        z = ndtri(levels[..., self.rest]).flatten(0, 1).to(mean)
        return mean[:, None] + z @ self.spread.T


class Pooled(Split):
    """Any other prior, such as the posterior of an `Experiment`, by way of a pool of its draws.

    The nuisance is that of the draws whose phi is nearest, moved along the regression on phi
    (Beaumont's adjustment). Whole numbers in phi are matched exactly.
    """

    exact = False

    @cached_property
    def pool(self) -> Tensor:
        """Flat draws, in the order of phi's first position."""
        with seeded(0):
            if (rule := getattr(self.prior, "as_rule", None)) is None:
                pool = rows(self.prior.sample(torch.Size([POOL])))
            else:
                draws, weights = rule()
                count = POOL if self.prior.listed else len(draws)  # type: ignore[attr-defined]
                pool = rows(draws[resampled(weights, count)])
        return pool[pool[:, self.kept[0]].argsort(stable=True)]

    @cached_property
    def _density(self) -> Callable[[Tensor], Tensor]:
        return fitted_density(self.of(self.pool), self.support)

    def log_density(self, model: Model, theta: Tensor) -> Tensor:
        return self._density(self.of(theta))

    def _drawn(self, levels: Tensor) -> Tensor:
        return self.pool[(levels[..., 0].double() * len(self.pool)).long()]

    def _nuisance(self, phi: Tensor, levels: Tensor) -> Tensor:
        whole = [n for n, at in enumerate(self.kept) if self.supports[at].is_discrete]
        found = self.pool.new_empty(len(phi), levels.shape[2], len(self.rest))
        kinds = phi[:, whole].unique(dim=0) if whole else phi[:1, :0]
        for kind in kinds:
            alike = self.pool[(self.of(self.pool)[:, whole] == kind).all(1)]
            asked = (phi[:, whole] == kind).all(1)
            # A value too rare for the pool has nothing better to go by than the whole of it.
            found[asked] = self._near(
                alike if len(alike) else self.pool, phi[asked], found.shape[1]
            )
        return found

    def _near(self, pool: Tensor, phi: Tensor, count: int) -> Tensor:
        from scipy.spatial import KDTree

        if all(self.supports[at].is_discrete for at in self.kept):
            return pool[:, self.rest][_shuffled(len(phi), len(pool), count).to(self.device)]
        own, other = (
            unconstraining(relaxed(self.support_at(part), torch.Size([len(part)])))
            for part in (self.kept, self.rest)
        )
        free = own.inv(self.of(pool).double())
        centre, sd = free.mean(0), free.std(0, correction=0).clamp_min(1e-300)
        x, at = (free - centre) / sd, (own.inv(phi.double()) - centre) / sd
        y = other.inv(pool[:, self.rest].double())
        moves = y.new_tensor([not self.supports[position].is_discrete for position in self.rest])
        slopes = torch.linalg.pinv(x) @ (y - y.mean(0)) * moves
        most = max(1, min(count, len(self.pool) // NEAR, len(pool)))
        near = torch.as_tensor(KDTree(x.cpu()).query(at.cpu(), most)[1]).reshape(len(at), most)
        near = near.gather(1, _shuffled(len(at), most, count)).to(self.device)
        return other((y - x @ slopes)[near] + (at @ slopes)[:, None]).to(pool)


def _shuffled(sets: int, size: int, count: int) -> Tensor:
    """(sets, count) numbers below `size`, which repeat only when they must."""
    return torch.randperm(size)[(torch.randint(size, (sets, 1)) + torch.arange(count)) % size]


_KNOWN: WeakKeyDictionary[Model, Interest] = WeakKeyDictionary()


def interest_of(model: Model) -> Interest:
    if model not in _KNOWN:
        _KNOWN[model] = _new(model)
    return _KNOWN[model]


def split_of(model: Model) -> Split | None:
    """Nothing if the model has no nuisance."""
    interest = interest_of(model)
    return interest if isinstance(interest, Split) else None


def _new(model: Model) -> Interest:
    prior: Distribution = model.prior
    family: Any = bare(prior)
    if model.interest is None:
        return Interest(model)
    if len(kept := positions_of(model.interest, prior.event_shape)) == prior.event_shape.numel():
        return Interest(model)
    if isinstance(prior, Stack) or not family.event_shape:
        return Separate(model, kept)
    if type(family) is MultivariateNormal and not family.batch_shape:
        return Gaussian(model, kept, family)
    return Pooled(model, kept)
