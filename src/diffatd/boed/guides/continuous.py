"""A Gaussian fitted by least squares, and a flow that bends its residuals where that is needed."""

import math

import torch
from torch import Tensor
from torch.distributions.constraints import Constraint

from diffatd.boed.guides.base import HIDDEN, Guide, Standard, zero_output, zuko
from diffatd.boed.model.distributions import unconstraining
from diffatd.boed.tensors import rows

MISFIT = 0.005  # Nats that a flow must promise to be worth its training.


class Continuous(Guide):
    """Works in the unconstrained coordinates of `support`, so it never leaves it."""

    def __init__(self, values: Tensor, given: Tensor, support: Constraint, kind: str) -> None:
        super().__init__()
        self.transform, self.dtype = unconstraining(support), values.dtype
        self.shape = self.transform.inverse_shape(values.shape)[1:]
        self._regress(values, given)
        self.flow = None
        if kind == "flow" or (kind == "auto" and self._misfits(values, given)):
            self.standard = Standard(self._context(given))
            self.flow = _flow(self.shape.numel(), len(self.standard.mean)).to(values.device)

    def anchor(self, values: Tensor, given: Tensor, design: Tensor) -> None:
        self._regress(values, given)

    def _regress(self, values: Tensor, given: Tensor) -> None:
        free, given = self._free(values)[0], rows(given).double()
        self.mean, self.centre = free.mean(0), given.mean(0)
        free, given = free - self.mean, given - self.centre
        self.slopes = torch.linalg.solve(_regular(given.T @ given), given.T @ free)
        residuals = free - given @ self.slopes
        degrees = max(len(free) - given.shape[1] - 1, 1)
        self.factor = torch.linalg.cholesky(_regular(residuals.T @ residuals) / degrees)
        self.whiten = torch.linalg.inv(self.factor).T

    def log_prob(self, values: Tensor, given: Tensor) -> Tensor:
        (point, stretch), predicted = self.whitened(values), self.expected(given)
        residuals = point - predicted
        if self.flow is None:
            density = _unit_normal(residuals)
        else:
            density = self.flow(self._features(given)).log_prob(residuals.float())
        return density - stretch

    def sample(self, given: Tensor) -> tuple[Tensor, Tensor]:
        if self.flow is None:
            residuals = torch.randn(len(given), len(self.mean), device=given.device).double()
            density = _unit_normal(residuals)
        else:
            residuals, density = self.flow(self._features(given)).rsample_and_log_prob()
        free = self._predicted(given) + residuals.double() @ self.factor.T
        free = free.to(self.dtype).reshape(-1, *self.shape)
        values = self.transform(free)
        stretch = rows(self.transform.log_abs_det_jacobian(free, values)).sum(1)
        return values, density - self.factor.diagonal().log().sum() - stretch

    def whitened(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """In coordinates where the Gaussian's residuals are N(0, I), and a unit's log volume."""
        free, stretch = self._free(values)
        return (free - self.mean) @ self.whiten, stretch + self.factor.diagonal().log().sum()

    def expected(self, given: Tensor) -> Tensor:
        """The Gaussian's mean, in those coordinates."""
        return (self._predicted(given) - self.mean) @ self.whiten

    def _free(self, values: Tensor) -> tuple[Tensor, Tensor]:
        free = self.transform.inv(values)
        stretch = rows(self.transform.log_abs_det_jacobian(free, values)).sum(1)
        return rows(free).double(), stretch

    def _predicted(self, given: Tensor) -> Tensor:
        return self.mean + (rows(given).double() - self.centre) @ self.slopes

    def _context(self, given: Tensor) -> Tensor:
        return torch.cat([rows(given), self._predicted(given)], 1) if given.numel() else given

    def _features(self, given: Tensor) -> Tensor | None:
        return self.standard(self._context(given)) if given.numel() else None

    def _misfits(self, values: Tensor, given: Tensor) -> bool:
        """Whether the residuals are skewed, heavy-tailed, or depend on each other or on `given`."""
        values, given = values[:4096], given[:4096]
        z = (self.whitened(values)[0] - self.expected(given)).float()
        u = Standard(given)(given)
        square = z * z
        powers = torch.cat([z, square, u, u * u], 1)
        powers = powers - powers.mean(0)
        powers = powers / powers.square().sum(0).sqrt().clamp_min(1e-12)
        links = (powers[:, : 2 * z.shape[1]].T @ powers).triu(1).square()
        tails = (square * (square - 6) + 3).mean(0).square() / 24
        # Half of a squared correlation is the information in it. Chance gives each 1 / count.
        terms = int(links.count_nonzero()) + len(tails)
        chance = (terms + 8 * math.sqrt(terms)) / len(z)
        return float(links.sum() + tails.sum() - chance) / 2 > MISFIT


def _flow(features: int, context: int) -> torch.nn.Module:
    """An affine layer and a spline. They act on whitened residuals, within the spline's [-5, 5]."""
    flows = zuko().flows
    options = {"hidden_features": HIDDEN, "activation": torch.nn.SiLU}
    flow = flows.NSF(features, context, bins=10, transforms=1, **options)
    layers = flow.transform.transforms
    layers.insert(0, flows.MaskedAutoregressiveTransform(features, context, **options))
    for layer in layers:
        if hasattr(layer, "hyper"):
            zero_output(layer.hyper)
        else:
            for weight in layer.parameters():
                torch.nn.init.zeros_(weight)
    return flow.float()


def _unit_normal(z: Tensor) -> Tensor:
    return -(z.square().sum(1) + z.shape[1] * math.log(2 * math.pi)) / 2


def _regular(gram: Tensor) -> Tensor:
    """Constant or repeated columns would make it singular."""
    diagonal = gram.diagonal()
    return gram + torch.diag(diagonal.where(diagonal > 0, 1) * 1e-9)
