import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from diffatd.campaign.scales import Scale
from diffatd.campaign.values import Value


@pytest.mark.parametrize(("mean", "sd"), [(-1, 0.3), (-0.2, 0.5), (0, 1), (0.4, 0.1), (1.1, 0.4)])
def test_the_expected_share_is_that_of_a_normal_cut_at_0_and_1(mean, sd):
    within = norm.expect(loc=mean, scale=sd, lb=0, ub=1)
    said = expit(Scale().logit(np.array(mean, float), np.array(sd, float)))
    assert said == pytest.approx(within + norm.sf(1, mean, sd), rel=1e-3)


@pytest.mark.parametrize("goal", ["high", "low"])
def test_values_come_back_from_their_hidden_ones(goal, rng):
    values = 1e6 + rng.gamma(2, 3, 50)
    scale = Value(goal).scale(values)
    assert scale.from_hidden(scale.to_hidden(values)) == pytest.approx(values, abs=0.01)
