"""LFIRE: the ratio p(y | theta) / p(y), by logistic regression (Thomas et al. 2022)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from diffatd.boed.estimate import Mean
from diffatd.boed.estimators.interest import interest_of
from diffatd.boed.estimators.variational import examples, score
from diffatd.boed.guides.base import Standard, train, zero_output
from diffatd.boed.guides.continuous import Continuous
from diffatd.boed.model.model import Model

WIDTH, OTHERS = 32, 64


class _Classifier(nn.Module):
    """One classifier serves every theta: its logit is weights(theta) . features(y).

    Both are learned, on top of the ratio that a linear Gaussian fit gives.
    """

    def __init__(self, model: Model, theta: Tensor, y: Tensor) -> None:
        super().__init__()
        self.model, self.interest = model, interest_of(model)
        phi, support = self.interest.of(theta), self.interest.support
        self.left, self.right = _tower(phi), _tower(y)
        self.line = None if support.is_discrete else Continuous(phi, y, support, "gaussian")
        self.trust = nn.Parameter(torch.ones(()))
        zero_output(self.left)

    def sides(self, theta: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        phi = self.interest.of(theta)
        weights, features = self.left(phi), self.right(y)
        if self.line is None:
            return weights, features
        (point, stretch), mean = self.line.whitened(phi), self.line.expected(y)
        constant = point.shape[1] * math.log(2 * math.pi) / 2
        prior = self.interest.log_density(self.model, theta)
        alone = -point.square().sum(1) / 2 - constant - stretch - prior
        ones = torch.ones_like(alone)
        fitted = self.trust * torch.column_stack([point, alone, ones])
        return (
            torch.cat([weights, fitted], 1),
            torch.column_stack([features, mean, ones, -mean.square().sum(1) / 2]),
        )

    def forward(self, theta: Tensor, y: Tensor) -> Tensor:
        return torch.linalg.vecdot(*self.sides(theta, y))


def lfire(model: Model, design: Tensor, samples: int, steps: int) -> Mean:
    """The mean logit of a classifier that tells theta's own outcomes from others'. No bound."""
    theta, y = examples(model, design, samples)
    net = _Classifier(model, theta, y).to(theta.device)

    def loss(some: Tensor) -> Tensor:
        weights, features = net.sides(theta[some], y[some])
        # Other pairings within the batch are examples of the marginal, at little further cost.
        few = min(OTHERS, len(some) // 2)
        own, others = (weights * features).sum(1), weights[few:] @ features[:few].T
        return F.softplus(-own).mean() + F.softplus(others.clamp_min(-20)).mean()

    train(net, loss, len(theta), steps)
    return score(model, design, samples, net)


def _tower(sample: Tensor) -> nn.Sequential:
    layers = nn.Linear(sample[0].numel(), WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU()
    return nn.Sequential(Standard(sample), *layers, nn.Linear(WIDTH, WIDTH)).float()
