import json
import math

import pytest
import torch
from devices import device_model
from torch.distributions import Bernoulli, Beta, Binomial, Categorical, Normal, Uniform

from diffatd import InputError, NumericalError, boed

STEPS = [(1.0, 3.0), (2.0, 5.5), (30.0, 81.0), (0.5, 1.0)]


def conjugate(steps):
    """The posterior of `line`."""
    precision = 1 / 4 + sum(x * x for x, _ in steps)
    return sum(x * y for x, y in steps) / precision, precision**-0.5


def test_the_posterior_and_the_gain_match_the_closed_form(line):
    after, (mean, sd) = boed.Experiment(line, [1.0], history=STEPS).posterior, conjugate(STEPS)
    assert after.mean == pytest.approx(mean, abs=0.1 * sd)
    assert after.std == pytest.approx(sd, rel=0.06)
    assert after.gain.value == pytest.approx(math.log(2 / sd), abs=0.12)
    assert len(after.draws.unique()) > 2000


def test_the_expected_gain_is_that_of_the_next_design(line):
    experiment = boed.Experiment(line, [0.5, 3.0])
    for told in range(3):
        expected = math.log1p((3 * conjugate(STEPS[:told])[1]) ** 2) / 2
        assert experiment.expected_gain.value == pytest.approx(expected, abs=0.04)
        assert experiment.ask() == 3
        experiment.tell(*STEPS[told])


def test_moves_respect_a_bounded_prior():
    coin = device_model(Beta(2.0, 3.0), lambda p, n: Binomial(n, p))
    after = boed.Experiment(coin, [1], history=[(200, 190), (300, 291)]).posterior
    assert after.mean == pytest.approx(483 / 505, abs=0.001)
    assert after.std == pytest.approx(float(Beta(483.0, 22.0).stddev), rel=0.08)


def test_both_modes_survive():
    model = device_model(Normal(0.0, 1.0), lambda theta, sd: Normal(theta.abs(), sd))
    after = boed.Experiment(model, [1.0], history=[(0.1, 1.0), (0.01, 1.0), (0.001, 1.0)]).posterior
    assert after.weights @ (after.draws > 0).float() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("method", ["posterior", "nmc", "ace", "marginal"])
def test_estimators_measure_the_gain_beyond_the_history(line, method):
    experiment = boed.Experiment(line, [1.0], history=STEPS[:2])
    expected = math.log1p((3 * conjugate(STEPS[:2])[1]) ** 2) / 2
    assert boed.eig(experiment.model, [3.0], method).value == pytest.approx(expected, abs=0.07)


def test_greedy_design_is_a_binary_search():
    model = device_model(Categorical(torch.ones(64)), lambda k, x: Bernoulli((k >= x).double()))
    experiment = boed.Experiment(model, range(0, 64), "exact", particles=2000)
    assert abs(experiment.ask() - 32) <= 2
    for _ in range(8):
        design = experiment.ask()
        experiment.tell(design, design <= 41)
    assert experiment.posterior.mean == pytest.approx(41, abs=0.01)
    assert experiment.posterior.gain.value == pytest.approx(math.log(64), abs=0.2)


def test_the_history_rebuilds_the_experiment(case):
    model, designs, _ = case("logistic")
    settings = {"particles": 500, "samples": 300, "inner": 300, "seed": 4}
    first = boed.Experiment(model, designs, **settings)
    for answer in (1, 0, 0, 1, 1, 1):
        first.tell(first.ask(), answer)
    again = boed.Experiment(
        model, designs, history=json.loads(json.dumps(first.history)), **settings
    )
    assert torch.equal(again.posterior.draws, first.posterior.draws)
    assert again.ask() == first.ask()


def test_a_simulator_gets_a_fitted_likelihood(line):
    model = device_model(line.prior, simulator=lambda t, x: t * x + torch.randn_like(t))
    experiment = boed.Experiment(model, [0.1, 2.0], history=STEPS[:2], samples=2000)
    assert (experiment.posterior.mean, experiment.posterior.std) == pytest.approx(
        conjugate(STEPS[:2]), abs=0.05
    )
    assert experiment.ask() == 2


def test_a_likelihood_that_branches_on_the_design(line):
    model = device_model(line.prior, lambda t, x: Normal(t * float(x), 1.0))
    assert boed.Experiment(model, [1.0], history=STEPS).posterior.mean == pytest.approx(
        conjugate(STEPS)[0], abs=0.01
    )


def test_an_impossible_outcome_or_a_collapse_keeps_the_history(line):
    model = device_model(Uniform(0.0, 1.0), lambda t, width: Uniform(t, t + width))
    experiment = boed.Experiment(model, [0.5], history=[(0.5, 0.75)])
    with pytest.raises(InputError, match="no probability"):
        experiment.tell(0.5, 0.125)
    assert experiment.history == [(0.5, 0.75)]
    experiment = boed.Experiment(line, [1.0], history=STEPS[:1], particles=200)
    with pytest.raises(NumericalError, match=r"collapsed.*more particles"):
        experiment.tell(1.0, 1e6)
    assert experiment.history == STEPS[:1]
