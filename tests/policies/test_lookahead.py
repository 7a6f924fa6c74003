"""The gain from a result, against conditioning on it in full."""

import numpy as np
import pytest

from diffatd import Grid
from diffatd.campaign.events import Measurement
from diffatd.campaign.outcomes import OUTCOMES
from diffatd.models.model import Model
from diffatd.models.problem import Problem
from diffatd.policies.lookahead import gains
from diffatd.policies.survey import most_telling

SIDE = 12


def model_after(outcomes, kind="count"):
    model = Model(problem := Problem(Grid((SIDE, SIDE)), OUTCOMES[kind]))
    for place, outcome in outcomes.items():
        model.update(Measurement(problem.space.from_index(place), outcome))
    return model


@pytest.mark.parametrize("kind", ["count", "value"])
@pytest.mark.parametrize("later", [1, 20])
def test_a_gain_is_what_the_best_others_rise_by_in_the_dense_posterior(rng, kind, later):
    told = rng.permutation(SIDE**2)[:12]
    model = model_after(dict(zip(told.tolist(), rng.poisson(1.5, 12).tolist(), strict=True)), kind)
    forecast, fit, free = model.predict(), model.fit, np.setdiff1d(np.arange(SIDE**2), told)
    prior = fit.kernel(points := fit.points(np.arange(SIDE**2)), points).astype(float)
    seen, across = prior[told][:, told] + np.diag(1 / fit.own(told)[1]), prior[told][:, free]
    covariance = prior[free][:, free] - across.T @ np.linalg.solve(seen, across)
    mean, sd = forecast.mean[free], forecast.sd[free]

    def best(mean, sd):
        return np.sort(fit.link.worth(mean, sd, True))[-later:].sum()

    def after(place, z):
        pull = covariance[place] * (np.arange(len(free)) != place) / sd[place]
        return best(mean + z * pull, np.sqrt(sd**2 - pull**2))

    # Results of 2 and -0.5 deviations, one time in five and four in five, have a spread of 1.
    exact = [0.2 * after(n, 2) + 0.8 * after(n, -0.5) - best(mean, sd) for n in range(0, 130, 9)]
    said = gains(model.shortlist.pool, forecast, fit.link, free[:130:9], free, later, 0.2)
    assert max(exact) > 0
    assert said == pytest.approx(np.maximum(exact, 0), abs=1e-4)


def test_open_ground_gains_more_than_a_corner_though_the_corner_is_as_unknown():
    model, middle = model_after({}), SIDE * (SIDE + 1) // 2
    pool, forecast, every = model.shortlist.pool, model.predict(), np.arange(SIDE**2)
    tried = np.array([0, middle])
    assert forecast.sd[0] == pytest.approx(forecast.sd[middle])
    corner, centre = gains(pool, forecast, model.fit.link, tried, every, 20, 0.3)
    assert centre > corner > 0
    assert most_telling(pool, forecast, tried, every) == middle


def test_a_survey_leaves_the_ground_that_is_known():
    model = model_after(dict.fromkeys(range(0, SIDE**2 // 2, 5), 0))
    every = np.arange(SIDE**2)
    assert most_telling(model.shortlist.pool, model.predict(), every, every) // SIDE > SIDE // 2
