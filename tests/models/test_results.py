"""Likelihoods and links, against quadrature and simulation."""

import numpy as np
import pytest
from scipy.stats import norm

from diffatd.campaign.outcomes import OUTCOMES
from diffatd.campaign.values import Value
from diffatd.models.results.likelihood import Intervals, stand_ins
from diffatd.models.results.links import link_for


@pytest.mark.parametrize("mean", [-1.0, 0.2, 3.0])
@pytest.mark.parametrize(
    ("low", "high", "missed"),
    [(-np.inf, 0, 0), (0.5, np.inf, 0), (0.2, 0.9, 0), (-np.inf, 0, 0.4)],
)
def test_a_stand_in_gives_the_moments_of_the_exact_posterior(low, high, missed, mean):
    latent = np.linspace(-8, 10, 900_001)
    weights = norm.pdf(latent, mean, 0.8) * np.where(latent > high, missed, latent > low)
    after = np.average(latent, weights=weights)
    spread = np.average((latent - after) ** 2, weights=weights)
    results = Intervals(*np.array([[low], [high], [missed]]))
    (value,), (noise,), (surplus,) = stand_ins(results, np.array([mean]), np.array([0.64]))
    gain = 0.64 / (0.64 + noise)
    assert mean + gain * (value - mean) == pytest.approx(after, abs=1e-3)
    assert 0.64 * (1 - gain + 0.64 * surplus) == pytest.approx(spread, abs=1e-3)


@pytest.mark.parametrize(("mean", "sd"), [(-1, 0.5), (-0.2, 0.5), (0, 1), (0.4, 0.1), (1.1, 0.4)])
def test_the_expected_share_is_that_of_a_normal_cut_at_both_ends(mean, sd, rng):
    link = link_for(OUTCOMES["share"], np.array([0, 0.3, 0.6, 1]))
    shares = (rng.normal(mean, sd, 10**6) / link.width).clip(0, 1)
    said = link.outcome(np.array(mean, float), np.array(sd, float))
    assert said == pytest.approx((shares.mean(), shares.var()), abs=2e-3)


@pytest.mark.parametrize(("mean", "sd"), [(-1, 0.8), (0.3, 0.5), (1.5, 1)])
def test_the_expected_count_is_the_sum_over_every_count_s_interval(mean, sd):
    link, counts = link_for(OUTCOMES["count"], np.array([0, 1, 4, 9, 20.0])), np.arange(5000.0)
    low, high = link.interval(counts)
    chances = norm.cdf(high, mean, sd) - norm.cdf(low, mean, sd)
    assert chances.sum() == pytest.approx(1)
    expected, variance = link.outcome(np.array(mean, float), np.array(sd, float))
    assert expected == pytest.approx(chances @ counts, rel=0.02)
    assert variance == pytest.approx(chances @ (counts - expected) ** 2, rel=0.03)


def test_counts_with_no_zero_have_no_background():
    link = link_for(OUTCOMES["count"], counts := np.array([20.0, 21, 25, 31, 40]))
    assert (link.finds(counts) > 0).all()
    middle = np.mean(link.interval(counts), axis=0)
    assert link.outcome(middle, np.full(5, 1e-3))[0] == pytest.approx(counts, rel=0.01)


@pytest.mark.parametrize("goal", ["high", "low"])
def test_values_come_back_from_their_latent_ones(goal, rng):
    link = link_for(Value(goal), values := 1e6 + rng.gamma(2, 3, 50))
    assert link.outcome(link.latent(values), np.zeros(50))[0] == pytest.approx(values, abs=0.01)


@pytest.mark.parametrize("kind", OUTCOMES.values(), ids=list(OUTCOMES))
def test_a_higher_outcome_has_a_higher_latent_value(kind, rng):
    seen = np.sort(rng.uniform(max(kind.least, -500), min(kind.most, 500), 40))
    link = link_for(kind, seen)
    assert (np.diff(link.latent(seen)) > 0).all()
    assert (np.diff(finds := link.finds(seen)) >= 0).all()
    assert 0 <= finds[0] < finds[-1] <= 1
