import math

import numpy as np
import pytest
import torch
from devices import DEVICE, device_model
from scipy import stats
from torch.distributions import Beta, Binomial, Normal, kl_divergence

from diffatd import InputError, boed

COIN = device_model(Beta(2.0, 3.0), lambda p, n: Binomial(n, p))


def test_a_normal_posterior_and_its_information(line):
    found, right = boed.posterior(line, 1.0, 3.0), Normal(2.4, 0.8**0.5)
    assert (found.mean, found.std) == pytest.approx((2.4, 0.8**0.5), abs=0.015)
    assert found.gain.stderr < 0.01
    assert found.gain.value == pytest.approx(math.log(5) / 2, abs=4 * float(found.gain.stderr))
    divergence = kl_divergence(right, Normal(0.0, 2.0))
    assert found.divergence.value == pytest.approx(
        float(divergence), abs=4 * float(found.divergence.stderr)
    )


def test_intervals_and_covariance():
    ends = boed.posterior(COIN, 10, 9).interval(0.9)
    assert ends == pytest.approx(stats.beta(11, 4).interval(0.9), abs=0.004)
    pair = device_model(Normal(torch.zeros(2), 1.0), lambda t, x: Normal(t @ x, 1.0))
    after = boed.posterior(pair, [1.0, 2.0], 3.0)
    covariance = np.linalg.inv([[2, 2], [2, 5]])
    np.testing.assert_allclose(after.covariance, covariance, atol=0.02)
    right = stats.norm([0.5, 1], covariance.diagonal() ** 0.5).interval(0.95)
    np.testing.assert_allclose(torch.stack(after.interval()), right, atol=0.06)
    with pytest.raises(InputError, match="level must lie between 0 and 1"):
        after.interval(95)


def test_the_errors_are_the_spread_between_seeds():
    runs = [boed.information_gain(COIN, 10, 9, samples=3000, seed=n) for n in range(80)]
    values = torch.stack([run.value for run in runs])
    assert values.mean() == pytest.approx(
        float(Beta(2.0, 3.0).entropy() - Beta(11.0, 4.0).entropy()), abs=0.015
    )
    assert 0.75 < values.std() / torch.stack([run.stderr for run in runs]).mean() < 1.25


def test_abc_is_exact_for_a_discrete_outcome():
    draws = boed.abc(COIN, 10, 7, tolerance=0, keep=5000)
    assert len(draws) == 5000
    assert (draws.mean(), draws.std()) == pytest.approx(
        (0.6, float(Beta(9.0, 6.0).stddev)), abs=0.006
    )


def test_abc_keeps_the_nearest_by_a_summary():
    model = device_model(
        Normal(0.0, 1.0), simulator=lambda t, _: t[:, None] + torch.randn(len(t), 9, device=DEVICE)
    )
    draws = boed.abc(model, 0, torch.arange(9.0) / 4, summary=lambda y: y.mean(1))
    assert (draws.mean(), draws.std()) == pytest.approx((0.9, 0.1**0.5), abs=0.03)


def test_outcomes_that_do_not_fit(line):
    with pytest.raises(InputError, match="no probability"):
        boed.posterior(COIN, 10, 11)
    with pytest.raises(InputError, match=r"outcome must have shape \(\)"):
        boed.posterior(line, 1.0, [1.0, 2.0])
    with pytest.raises(InputError, match="the nearest was at"):
        boed.abc(line, 1.0, 50.0, tolerance=0.1)
    with pytest.warns(boed.EstimateWarning, match="raise samples"):
        boed.posterior(line, 1.0, 12.0, samples=1000)
