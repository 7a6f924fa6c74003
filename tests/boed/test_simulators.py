"""Simulators as people write them."""

# ruff: noqa: NPY002
import math

import numpy as np
import pytest
import torch
from devices import device_model
from torch.distributions import Normal

from diffatd import InputError, boed

UNIT = Normal(0.0, 1.0)
YES_OR_NO = device_model(UNIT, simulator=lambda theta, x: torch.randn_like(theta) < x - theta)


def in_place(theta, x):
    total = np.random.randn(len(theta))
    total += x * theta
    return total


@pytest.mark.parametrize(
    "simulator",
    [
        lambda t, x: np.random.randn(len(t)) + x * t,
        lambda t, x: x * t + np.random.randn(len(t)),
        lambda t, x: np.random.randn(len(t)) - np.ones(len(t)) * x * t.exp().log(),
        lambda t, x: np.sum(np.stack([x * t, np.random.randn(len(t))]), axis=0),
        lambda t, x: x * t.astype(float) + np.random.randn(len(t)),
        in_place,
    ],
)
def test_numpy_and_torch_mix_in_any_order(simulator):
    model = device_model(UNIT, simulator=simulator)
    first, again = (boed.eig(model, [2.0]).value for _ in range(2))
    assert first == again == pytest.approx(math.log(5) / 2, abs=0.03)


def test_gradients_pass_through_noise_from_numpy():
    model = device_model(
        UNIT, simulator=lambda t, x: np.random.randn(len(t)) + 3 * t * (-((x - 1) ** 2)).exp()
    )
    found = boed.optimise_design(model, 0.0, "posterior", steps=100, guide="gaussian")
    assert found.design == pytest.approx(1, abs=0.1)


def test_a_faulty_simulator_is_named_by_its_first_error():
    with pytest.raises(InputError, match=r"simulator failed.*size of tensor a"):
        boed.eig(boed.Model(UNIT, simulator=lambda t, x: t + torch.zeros(3)), [1.0])


@pytest.mark.parametrize("method", [None, "abc", "lfire", "marginal-likelihood"])
def test_an_outcome_of_yes_or_no(method):
    # The chance of yes is uniform under the prior, so its mean entropy is 1/2.
    gain = boed.eig(YES_OR_NO, [0.0], method, samples=5000)
    assert gain.value == pytest.approx(math.log(2) - 0.5, abs=0.025)


def test_an_experiment_on_yes_or_no():
    experiment = boed.Experiment(YES_OR_NO, [-3.0, 0.0], "abc", samples=1000)
    assert experiment.ask() == 0
    experiment.tell(0.0, True)
    assert experiment.posterior.mean == pytest.approx(-(math.pi**-0.5), abs=0.05)  # A skew normal.
    assert boed.abc(YES_OR_NO, 0.0, True).mean() == pytest.approx(-(math.pi**-0.5), abs=0.08)
