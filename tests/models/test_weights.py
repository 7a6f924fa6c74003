import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from diffatd.models.tuning import TUNING
from diffatd.models.weights import StackWeights, initial_weights


def test_the_weights_reach_the_constrained_posterior_mode(rng):
    logits = rng.normal(size=(400, 3))
    outcomes = (rng.random(400) < expit(logits @ [1, 0.3, -0.5])).astype(float)
    start = np.full(3, 1 / 3)
    stacking = StackWeights(start, 0.1 * np.eye(3), np.zeros(3))
    for x, y in zip(logits, outcomes, strict=True):
        stacking.update(x, y)

    def cost(w):
        return (np.logaddexp(0, logits @ w) - outcomes * (logits @ w)).sum() + 5 * (
            (w - start) ** 2
        ).sum()

    mode = minimize(cost, start, bounds=[(0, None)] * 3).x
    assert mode[2] == 0
    assert stacking.weights == pytest.approx(mode, abs=0.01)


@pytest.mark.parametrize(("share", "trust"), [(0.25, 1.0), (0, 0.0)])
def test_rare_small_finds_keep_a_hint_that_none_would_lose(share, trust):
    learner = initial_weights([1.0], 1.0, True, TUNING)
    for count in range(300):
        learner.update(np.array([-4.0, 1, 1, 1]), share * (count % 10 == 0))
    assert expit(learner.log_odds) == pytest.approx(trust, abs=0.1)
