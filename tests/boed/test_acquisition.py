import math

import numpy as np
import pytest
import torch
from devices import DEVICE, placed

from diffatd import InputError, boed
from diffatd.boed.kriging import Kriging, matern


def test_the_reference(reference):
    mean, std, best = (reference[f"acq_{name}"] for name in ("mean", "std", "best"))
    logs = {"rtol": 1e-9, "atol": 1e-9}
    for name, rule, tolerance in [
        ("log_ei", boed.log_expected_improvement, logs),
        ("log_pi", boed.log_probability_of_improvement, logs),
        ("ei", boed.expected_improvement, {"rtol": 1e-8, "atol": 0}),
        ("pi", boed.probability_of_improvement, {"rtol": 1e-8, "atol": 0}),
    ]:
        for source in ("acq", "botorch"):
            torch.testing.assert_close(
                rule(mean, std, float(best)), reference[f"{source}_{name}"], **tolerance
            )
    bounds = boed.upper_confidence_bound(mean, std, reference["acq_ucb_levels"][:, None])
    torch.testing.assert_close(bounds, reference["acq_ucb"], **logs)


def test_log_ei_has_the_right_gradient_far_into_the_tail():
    mean = torch.tensor([-1e3, -100, -30, -1, 0, 5], dtype=torch.float64, device=DEVICE)
    mean.requires_grad_()
    log_ei = boed.log_expected_improvement(mean, 1.0, 0.0)
    (slope,) = torch.autograd.grad(log_ei.sum(), mean)
    torch.testing.assert_close(slope, (torch.special.log_ndtr(mean) - log_ei).exp())


def test_a_known_value():
    assert boed.expected_improvement([3.0, 1.0, 0.0], 0, 1).tolist() == [2, 0, 0]
    assert boed.probability_of_improvement([3.0, 1.0, 0.0], 0, 1).tolist() == [1, 0, 0]


def test_thompson_picks_each_place_as_often_as_it_is_best():
    draws = torch.tensor([[1.0, 0], [1, 0], [1, 0], [0, 1]], device=DEVICE)
    picks = [int(boed.thompson(draws, seed=seed).argmax()) for seed in range(400)]
    assert np.mean(picks) == pytest.approx(0.25, abs=0.07)


def test_entropy_search_values_what_reveals_the_place_and_not_mere_spread():
    torch.manual_seed(0)
    a, b = placed(torch.randn(2, 20_000))
    draws = torch.stack([a, torch.zeros_like(a), 5 * b - 100, a - 100], 1)
    scores = boed.maximum_entropy_search(draws)
    assert scores.tolist() == pytest.approx([math.log(2), 0, 0, math.log(2)], abs=0.03)
    # With noise, it is the information between the sign of a and a + noise.
    y = torch.linspace(-9, 9, 2001)
    sure = torch.special.ndtr(y / 2**0.5).clamp(1e-6, 1 - 1e-6)
    left = torch.distributions.Bernoulli(sure).entropy() @ (-y * y / 4).softmax(0)
    noisy = boed.maximum_entropy_search(draws, noise=1.0, bins=32)[0]
    assert noisy == pytest.approx(float(math.log(2) - left), abs=0.01)


def test_kriged_draws_have_the_posterior_covariance(rng):
    prior, seen = matern(abs(np.subtract.outer(*[np.arange(6.0)] * 2)) / 2), [1, 4, 1]
    field = Kriging(np.ones(6), 0.2, 1)
    for site in seen:
        field.observe(site, prior[site], np.zeros(1))
    errors = field.errors(rng.multivariate_normal(np.zeros(6), prior, 100_000), rng)
    gain = np.linalg.solve(prior[seen][:, seen] + 0.2 * np.eye(3), prior[seen])
    np.testing.assert_allclose(np.cov(errors.T), prior - prior[:, seen] @ gain, atol=0.01)


def test_bad_arguments():
    for call, message in [
        (lambda: boed.expected_improvement([0.0, 1], [1.0, 1, 1], 0), "must broadcast"),
        (lambda: boed.expected_improvement(0, -1, 0), "std"),
        (lambda: boed.upper_confidence_bound(0, 1, 2.0), "level"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
