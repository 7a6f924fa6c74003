"""Priors and likelihoods as people write them."""

import math

import numpy as np
import pytest
import torch
from devices import DEVICE, device_model, placed
from torch import distributions as d

from diffatd import InputError, boed
from diffatd.boed.sequence.parallel import outcomes_at

UNIT = d.Normal(0.0, 1.0)
SMALL = {"samples": 3000, "guide": "gaussian"}


def noisy(theta, design):
    return d.Normal(theta * design, 1.0)


class Half(d.Distribution):
    """States no support."""

    def __init__(self):
        super().__init__(validate_args=False)

    def sample(self, shape=()):
        return torch.randn(shape, device=DEVICE).abs()

    def log_prob(self, value):
        return UNIT.log_prob(value) + math.log(2)


@pytest.mark.parametrize(
    ("prior", "likelihood"),
    [
        (d.TransformedDistribution(d.Exponential(1.0), d.AffineTransform(1.0, -1.0)), noisy),
        (d.TransformedDistribution(d.Beta(2.0, 2.0), d.AffineTransform(0.0, 10.0)), noisy),
        (d.VonMises(0.0, 0.5), lambda t, x: d.Normal((t - x).cos(), 0.5)),
        (
            d.MixtureSameFamily(
                d.Categorical(torch.ones(2)), d.Normal(torch.tensor([-1.0, 1]), 1.0)
            ),
            noisy,
        ),
        ([UNIT, d.Gamma(5.0, 5.0)], lambda t, x: d.Normal(t[..., 0] * x, t[..., 1])),
    ],
    ids=["shifted", "scaled", "circular", "mixture", "list"],
)
def test_weighted_bounds_agree_with_nested_sampling(prior, likelihood):
    model = device_model(prior, likelihood)
    truth, (lower, upper) = boed.eig(model, [1.0]).value, boed.bracket(model, [1.0], **SMALL)
    assert abs(lower.value - truth) < 0.06
    assert abs(upper.value - truth) < 0.06


def test_a_shifted_likelihood_rules_out_what_lies_below_it():
    def delay(theta, design):
        return d.TransformedDistribution(
            d.Exponential(1 + 0 * theta), d.AffineTransform(theta, 1.0)
        )

    after = boed.posterior(device_model(UNIT, delay), 1.0, 0.0)
    assert after.mean == pytest.approx(-0.525, abs=0.02)  # N(1, 1), cut off above 0.


def test_multinomial_counts_are_the_separate_draws():
    def logits(theta):
        return torch.stack([theta, -theta, 0 * theta], -1)

    counts = device_model(UNIT, lambda t, _: d.Multinomial(5, logits=logits(t)))
    draws = device_model(
        UNIT, lambda t, _: d.Categorical(logits=logits(t)[:, None].expand(-1, 5, -1))
    )
    torch.testing.assert_close(
        *(boed.eig(model, [1.0], "exact").value for model in (counts, draws))
    )


def test_a_missing_support_is_noticed():
    with pytest.warns(boed.EstimateWarning, match="below 0") as caught:
        boed.eig(device_model(Half(), noisy), [0.3], "vnmc", **SMALL)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("family", [d.Gumbel, d.Weibull, d.LogNormal])
def test_transformed_likelihoods_are_mapped_over_designs(family):
    model = device_model(d.Gamma(2.0, 1.0), lambda t, x: family(t * x, 2.0))
    theta, designs = placed([torch.rand(3, 4) + 0.5, torch.rand(3) + 0.5])
    looped = [
        family(t * x, 2.0).log_prob(torch.ones(())) for t, x in zip(theta, designs, strict=True)
    ]
    torch.testing.assert_close(
        outcomes_at(model, theta, designs).log_prob(torch.ones(())), torch.stack(looped)
    )


def test_designs_of_another_dtype_meet_the_likelihoods_constants():
    model = device_model(
        d.Normal(torch.zeros(2), 1.0),
        lambda t, x: d.Normal(t @ (torch.eye(2, device=DEVICE) @ x), 1.0),
    )
    for designs in ([[1, 0]], np.array([[1.0, 0]])):
        assert boed.eig(model, designs, "closed-form").value == pytest.approx(
            math.log(2) / 2, abs=1e-5
        )


def test_simulators_in_numpy_are_seeded_and_their_outcomes_keep_their_kind():
    model = boed.Model(UNIT, simulator=lambda t, x: np.random.rand(len(t)) < t.sigmoid().numpy())  # noqa: NPY002
    assert torch.equal(*(boed.abc(model, 0.0, 1, samples=500, keep=9) for _ in range(2)))
    with pytest.raises(InputError, match="bool"):
        boed.abc(model, 0.0, -1)
    censored = boed.Model(UNIT, simulator=lambda t, x: (t + torch.randn_like(t)).clamp_min(0))
    with pytest.warns(boed.EstimateWarning, match="censored"):
        boed.eig(censored, [1.0], "marginal-likelihood", **SMALL)


def test_a_rare_state_is_not_missed():
    model = device_model(d.Bernoulli(1e-4), lambda ill, _: d.Bernoulli(0.01 + 0.98 * ill))
    odds = 1e-4 / (1 - 1e-4) * 99**2
    after = boed.Experiment(model, [0], history=[(0, 1)] * 2).posterior
    assert after.mean == pytest.approx(odds / (1 + odds), abs=1e-4)


def test_the_evidences_error_holds_after_many_resamplings():
    history = [(1.0, 3.0), (3.0, 8.0), (5.0, 14.0), (9.0, 25.0)]
    x, y = torch.tensor(history).T
    truth = d.MultivariateNormal(0 * x, x.outer(x) + torch.eye(4)).log_prob(y).item()
    settings, scores = {"history": history, "particles": 1000}, []
    for seed in range(40):
        after = boed.Experiment(boed.Model(UNIT, noisy), [1.0], seed=seed, **settings).model.prior
        scores.append((after.log_evidence - truth) / after.density_error)
    assert 0.7 < torch.tensor(scores).square().mean().sqrt() < 1.3


def test_the_evidences_error_is_in_the_sequential_bounds_error():
    history, scores = [(1.0, 3.0), (3.0, 8.0), (5.0, 14.0), (9.0, 25.0)], []
    for seed in range(12):
        later = boed.Experiment(
            boed.Model(UNIT, noisy), [1.0], history=history, particles=1000, seed=seed
        )
        gain = boed.eig(later.model, [1.0], "posterior", **SMALL)
        scores.append((gain.value - math.log1p(1 / 117) / 2) / gain.stderr)
    assert 0.4 < torch.cat(scores).square().mean().sqrt() < 1.8
