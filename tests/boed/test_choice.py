import math

import pytest
import torch
from devices import DEVICE, device_model
from torch.distributions import Bernoulli, Normal, constraints

from diffatd import InputError, boed
from diffatd.boed.designs.ascent import lower_bound
from diffatd.boed.tensors import seeded

PLANE = device_model(
    Normal(torch.zeros(2), torch.tensor([3.0, 1.0])), lambda t, x: Normal(t @ x, 1.0)
)
BUMP = device_model(Normal(0.0, 1.0), lambda t, x: Normal(3 * t * (-((x - 1) ** 2)).exp(), 1.0))


def test_the_best_candidate(case):
    model, designs, truth = case("ab")
    choice = boed.best_design(model, designs, "closed-form")
    assert (choice.index, choice.design.tolist()) == (5, [5, 5])
    assert choice.gain.value == pytest.approx(float(truth[5]))


def test_a_static_batch_spreads_where_repeating_the_best_would_not():
    choice = boed.best_design(PLANE, torch.eye(2), "closed-form", size=2)
    assert choice.index == [0, 1]
    assert choice.gain.value == pytest.approx((math.log(10) + math.log(2)) / 2)


def test_a_batch_is_one_experiment_to_every_kind_of_method(case):
    model = case("logistic")[0]
    both = device_model(model.prior, lambda t, x: model.likelihood(t[..., None, :], x))
    truth = boed.eig(both, [[-1.0, 1.0]], "exact").value
    assert boed.eig(model.batched(), [[-1.0, 1.0]], "exact").value == pytest.approx(truth)
    for method in ("nmc", "marginal"):
        assert boed.eig(model.batched(), [[-1.0, 1.0]], method).value == pytest.approx(
            truth, abs=0.03
        )


@pytest.mark.parametrize("method", ["pce", "posterior", "ace"])
def test_gradients_climb_to_the_best_design(method):
    choice = boed.optimise_design(BUMP, 0.0, method, steps=150, samples=256)
    assert choice.design == pytest.approx(1, abs=0.1)
    assert choice.gain.value == pytest.approx(math.log(10) / 2, abs=0.05)


def test_a_differentiable_simulator():
    model = device_model(BUMP.prior, simulator=lambda t, x: BUMP.likelihood(t, x).rsample())
    assert boed.optimise_design(model, 0.0, "posterior", steps=150).design == pytest.approx(
        1, abs=0.1
    )
    opaque = device_model(BUMP.prior, simulator=lambda t, x: BUMP.likelihood(t, x).sample())
    with pytest.raises(InputError, match="No gradient reaches"):
        boed.optimise_design(opaque, 0.0, "posterior")


def test_a_design_stays_within_its_limits():
    assert 0.4 < boed.optimise_design(BUMP, 0.0, within=(-1, 0.5), steps=150).design <= 0.5
    start = torch.tensor([[0.6, 0.4], [0.4, 0.6]])
    batch = boed.optimise_design(PLANE.batched(), start, within=constraints.simplex, steps=150)
    torch.testing.assert_close(batch.design.sum(1).cpu(), torch.ones(2))
    assert batch.gain.value > boed.eig(PLANE.batched(), start[None], "exact").value + 0.2
    with pytest.raises(InputError, match="start must lie inside"):
        boed.optimise_design(BUMP, 2.0, within=(0, 1))


@pytest.mark.parametrize("family", [lambda x: Normal(x, 1.0), lambda x: Bernoulli(logits=x)])
def test_both_gradient_estimators_match_finite_differences_of_the_exact_gain(family):
    model = device_model(Normal(torch.tensor(0.0).double(), 1.0), lambda t, x: family(t * x))
    ends = boed.eig(model, [1.499, 1.501], "exact").value
    design = torch.tensor(1.5, dtype=torch.float64, device=DEVICE, requires_grad=True)
    with seeded(0):
        for _ in range(20):
            (lower_bound(model, design, 2000, 500, None) / 20).backward()
    assert design.grad == pytest.approx(float((ends[1] - ends[0]) / 0.002), rel=0.05)
