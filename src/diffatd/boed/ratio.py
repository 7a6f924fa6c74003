"""LFIRE: the ratio p(y | theta) / p(y), by logistic regression (Thomas et al. 2022)."""

from torch import Tensor, nn
from torch.nn import functional as F

from diffatd.boed.estimate import Mean
from diffatd.boed.guides.base import Standard, train
from diffatd.boed.model import Model
from diffatd.boed.variational import examples, score

WIDTH, OTHERS = 32, 64


class _Classifier(nn.Module):
    """One classifier serves every theta: its features of y and their weights are both learned."""

    def __init__(self, theta: Tensor, y: Tensor) -> None:
        super().__init__()
        self.weights, self.features = _tower(theta), _tower(y)

    def forward(self, theta: Tensor, y: Tensor) -> Tensor:
        return (self.weights(theta) * self.features(y)).sum(1)


def lfire(model: Model, design: Tensor, samples: int, steps: int) -> Mean:
    """The mean logit of a classifier that tells theta's own outcomes from others'. No bound."""
    theta, y = examples(model, design, samples)
    net = _Classifier(theta, y).to(theta.device)

    def loss(some: Tensor) -> Tensor:
        weights, features = net.weights(theta[some]), net.features(y[some])
        # Other pairings within the batch are examples of the marginal, at little further cost.
        few = min(OTHERS, len(some) // 2)
        own, others = (weights * features).sum(1), weights[few:] @ features[:few].T
        return F.softplus(-own).mean() + F.softplus(others.clamp_min(-20)).mean()

    train(net, loss, len(theta), steps)
    return score(model, design, samples, net)


def _tower(sample: Tensor) -> nn.Sequential:
    layers = nn.Linear(sample[0].numel(), WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU()
    return nn.Sequential(Standard(sample), *layers, nn.Linear(WIDTH, WIDTH)).float()
