"""The models of reference.npz, whose exact information was found by independent quadrature."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.distributions import (
    Bernoulli,
    Binomial,
    Distribution,
    MultivariateNormal,
    Normal,
    Poisson,
    constraints,
)

from diffatd import boed


def f64(*values):
    return torch.tensor(values, dtype=torch.float64).squeeze()


class CutNormal(Distribution):
    """N(1, 1) above 0, as a user would write it."""

    support, whole = constraints.positive, Normal(f64(1.0), 1.0)

    def __init__(self):
        super().__init__(validate_args=False)

    def sample(self, shape=()):
        low = self.whole.cdf(f64(0.0))
        return self.whole.icdf(low + (1 - low) * torch.rand(shape, dtype=torch.float64))

    def log_prob(self, value):
        return self.whole.log_prob(value) - (1 - self.whole.cdf(f64(0.0))).log()


def groups(theta, design):
    in_a = torch.arange(int(design.sum())) < design[0]
    return Normal(torch.where(in_a, theta[..., :1], theta[..., 1:]), 1.0)


MODELS = {
    "linear": boed.Model(
        MultivariateNormal(f64(0, 0), f64([4, 0.6], [0.6, 1])), lambda t, x: Normal(t @ x.T, 1.0)
    ),
    "ab": boed.Model(Normal(f64(0, 0), f64(10, 1 / 0.55)), groups),
    "logistic": boed.Model(
        Normal(f64(0, 0.5), f64(1.5, 0.4)),
        lambda t, x: Bernoulli(logits=t[..., 1].exp() * (x - t[..., 0])),
    ),
    "poisson": boed.Model(
        Normal(f64(0.0), 0.5), lambda t, x: Poisson(20 * (-t.exp() * x).exp() + 0.5)
    ),
    "death": boed.Model(CutNormal(), lambda t, x: Binomial(50, -(-t * x).expm1())),
}


@pytest.fixture(scope="session")
def reference():
    arrays = np.load(Path(__file__).with_name("reference.npz"))
    return {name: torch.tensor(array) for name, array in arrays.items()}


@pytest.fixture(scope="session")
def case(reference):
    """case(name) gives a model, its designs and their exact information."""
    return lambda name: (MODELS[name], reference[f"{name}_designs"], reference[f"{name}_eig"])


@pytest.fixture(scope="session")
def cases():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("nuisance_cases.py"))))


@pytest.fixture(scope="session")
def line():
    """y = design x theta + unit noise, with theta ~ N(0, 2^2)."""
    return boed.Model(Normal(f64(0.0), 2.0), lambda theta, design: Normal(theta * design, 1.0))
