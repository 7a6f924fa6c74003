"""The models of reference.npz, whose exact information was found by independent quadrature."""

import runpy
import sys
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

    support = constraints.positive

    def __init__(self):
        self.whole = Normal(f64(1.0), 1.0)
        super().__init__(validate_args=False)

    def sample(self, shape=()):
        low = self.whole.cdf(f64(0.0))
        return self.whole.icdf(low + (1 - low) * low.new_empty(shape).uniform_())

    def log_prob(self, value):
        return self.whole.log_prob(value) - (1 - self.whole.cdf(f64(0.0))).log()


def groups(theta, design):
    in_a = torch.arange(int(design.sum()), device=design.device) < design[0]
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


@pytest.fixture(autouse=torch.cuda.is_available())
def assertions_read_the_gpu(monkeypatch):
    """`pytest.approx` and `np.testing` may take a GPU's tensor as an array. Nothing else may."""
    plain = torch.Tensor.__array__

    def array(tensor, *args, **options):
        asserting = sys._getframe(1).f_globals["__name__"].startswith(("_pytest", "numpy.testing"))
        return plain(tensor.cpu() if asserting else tensor, *args, **options)

    monkeypatch.setattr(torch.Tensor, "__array__", array)


@pytest.fixture(scope="session")
def placed():
    # Imported late, as benchmarks read this file's models without pytest's path.
    from devices import placed

    return placed


@pytest.fixture(scope="session")
def reference(placed):
    arrays = np.load(Path(__file__).with_name("reference.npz"))
    return {name: placed(torch.tensor(array)) for name, array in arrays.items()}


@pytest.fixture(scope="session")
def case(reference, placed):
    """case(name) gives a model, its designs and their exact information."""
    models = {name: placed(model) for name, model in MODELS.items()}
    return lambda name: (models[name], reference[f"{name}_designs"], reference[f"{name}_eig"])


@pytest.fixture(scope="session")
def cases(placed):
    found = runpy.run_path(str(Path(__file__).with_name("nuisance_cases.py")))
    cases = SimpleNamespace(**found)
    cases.DRUG, cases.MEMORY = placed([cases.DRUG, cases.MEMORY])
    cases.linear = lambda *args: placed(found["linear"](*args))
    return cases


@pytest.fixture(scope="session")
def line(placed):
    """y = design x theta + unit noise, with theta ~ N(0, 2^2)."""
    prior = placed(Normal(f64(0.0), 2.0))
    return boed.Model(prior, lambda theta, design: Normal(theta * design, 1.0))
