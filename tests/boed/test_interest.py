"""Information about some parameters alone, against closed forms and nested quadrature."""

import itertools
import math

import numpy as np
import pytest
import torch
from devices import DEVICE, device_model
from scipy import special, stats
from torch import distributions as d

from diffatd import InputError, boed
from diffatd.boed.estimators import even
from diffatd.boed.estimators.gain import METHODS

pytestmark = pytest.mark.filterwarnings("error::diffatd.boed.EstimateWarning")
LINE = [[1.0, 0], [1, 1], [1, 2]]
PRIORS = {"separate": np.diag([2, 1]), "correlated": np.array([[2, -0.9], [-0.9, 1]])}
# The first parameter is seen best at 0, and the second, which tells far more, at 1.
DIAL = device_model(
    d.Normal(torch.zeros(2), torch.tensor([1.0, 4])),
    lambda t, x: d.Normal(2 * (1 - x) * t[..., 0] + x * t[..., 1], 1.0, validate_args=False),
    interest=[0],
)


def dial_gain(x):
    return math.log1p(4 * (1 - x) ** 2 / (1 + 16 * x**2)) / 2


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"marginal"}))
def test_each_method_on_a_linear_gaussian_model(cases, prior, method):
    gain = boed.eig(cases.linear(PRIORS[prior], [1]), [LINE], method)
    tolerance = {"closed-form": 1e-5, "exact": 1e-5, "abc": 0.05, "lfire": 0.05}.get(method, 0.03)
    assert gain.value == pytest.approx(cases.linear_gain(PRIORS[prior], [1], LINE), abs=tolerance)
    assert gain.bound == METHODS[method].bound


def test_vague_nuisance_is_bracketed_with_a_warning_and_the_default_is_still_right(cases, rng):
    covariance, designs = 3 * np.eye(5) + 1, rng.normal(size=(2, 8, 5)).tolist()
    model = cases.linear(covariance, [3, 1])
    truth = torch.tensor([cases.linear_gain(covariance, [1, 3], x) for x in designs])
    with pytest.warns(boed.EstimateWarning, match="Few of the inner draws"):
        low, high = boed.bracket(model, designs, methods=("pce", "nmc"), samples=1000)
    assert (low.value.cpu() + 0.1 < truth).all()
    assert (high.value.cpu() - 0.1 > truth).all()
    gain = boed.eig(model, designs)
    assert gain.method == "vnmc"
    np.testing.assert_allclose(gain.value, truth, atol=0.01)


def test_the_elimination_rate_of_a_drug(cases):
    designs = [[24.0] * 5, [1, 3, 8, 20, 24]]
    truth = [cases.drug_gain(times) for times in designs]
    for method in (None, "pce"):
        np.testing.assert_allclose(boed.eig(cases.DRUG, designs, method).value, truth, atol=0.03)


@pytest.mark.parametrize("method", ["exact", None, "pce", "posterior", "abc", "ace"])
def test_a_choice_between_two_models(cases, method):
    options = {"guide": "gaussian", "steps": 100, "inner": 60} if method == "ace" else {}
    gain = boed.eig(cases.MEMORY, [[3.0, 30.0]], method, **options)
    tolerance = 1e-4 if method == "exact" else 0.03
    assert gain.value == pytest.approx(cases.memory_gain([3, 30]), abs=tolerance)


@pytest.mark.parametrize("trials", [1, 20, 64])
def test_even_binomial_outcomes_are_its_quantiles(trials, rng):
    chances, levels = np.r_[0, 1, rng.random(500)], rng.random(502)
    outcome = d.Binomial(trials, torch.tensor(chances, device=DEVICE))
    found = even.outcomes_at_levels(outcome, torch.tensor(levels, device=DEVICE)[:, None])
    np.testing.assert_array_equal(found, stats.binom.ppf(levels, trials, chances))


@pytest.mark.parametrize("interest", [None, [1]])
def test_a_mixed_prior_as_a_whole_or_for_its_continuous_part(cases, interest):
    model = device_model(cases.MEMORY.prior, cases.MEMORY.likelihood, interest=interest)
    joint = cases.memory_joint([20])[1]
    truth = cases.mutual_information(joint.sum(0) if interest else joint.reshape(-1, 21))
    assert boed.eig(model, [[20.0]], "exact").value == pytest.approx(truth, abs=1e-3)
    for method in ("nmc", "posterior"):
        assert boed.eig(model, [[20.0]], method).value == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("method", ["exact", "nmc", "abc"])
def test_discrete_nuisance(method):
    prior = [d.Categorical(torch.ones(3)), d.Categorical(torch.ones(4))]
    model = device_model(prior, lambda t, x: d.Poisson(1 + t[:, 0] * x + t[:, 1]), interest=[0])
    rates = 1 + 2 * np.c_[0:3] + np.r_[0:4]
    chances = stats.poisson.pmf(range(60), rates[..., None]).mean(1)
    truth = stats.entropy(chances.mean(0)) - stats.entropy(chances, axis=1).mean()
    tolerance = 1e-4 if method == "exact" else 0.025
    assert boed.eig(model, [2.0], method).value == pytest.approx(truth, abs=tolerance)


def test_an_outcome_that_no_inner_draw_allows_leaves_the_lower_bound_finite():
    def likelihood(theta, x):
        return d.Uniform(mean := theta.sum(1), mean + x)

    model = device_model(d.Normal(torch.zeros(2), 1.0), likelihood, interest=[0])
    # The noise is so slight that the outcome is nearly the sum.
    assert boed.eig(model, [0.3], "pce").value == pytest.approx(math.log(2) / 2, abs=0.03)


@pytest.mark.parametrize("parameters", [2, 5])
def test_exact_integrates_or_samples_correlated_nuisance(parameters):
    covariance = (torch.eye(parameters) + 1) / 2
    prior = d.MultivariateNormal(torch.zeros(parameters), covariance)
    model = device_model(
        prior, lambda t, x: d.Bernoulli(d.Normal(0, 1).cdf(t.sum(1))), interest=[-1]
    )
    slope, (z, weights) = float(covariance[0].sum()), special.roots_hermitenorm(80)
    yes = special.ndtr(slope * z / (1 + float(covariance.sum()) - slope**2) ** 0.5)
    truth = math.log(2) - np.average(stats.bernoulli.entropy(yes), weights=weights)
    gain = boed.eig(model, [0.0], "exact")
    assert gain.value == pytest.approx(truth, abs=1e-5 if parameters == 2 else 0.005)


def test_a_dependent_prior_of_ones_own_and_a_likelihood_with_no_fast_path(cases):
    class Prior(d.MultivariateNormal):
        pass

    class Noise(d.Normal):
        pass

    prior = Prior(torch.zeros(2), torch.tensor(PRIORS["correlated"]).float())
    model = device_model(prior, lambda t, x: Noise(t @ x.T, 1.0), interest=[1])
    for method in ("nmc", "posterior"):
        gain = boed.eig(model, [LINE], method, **({"inner": 1000} if method == "nmc" else {}))
        assert gain.value == pytest.approx(
            cases.linear_gain(PRIORS["correlated"], [1], LINE), abs=0.04
        )
        assert gain.bound == "neither"


@pytest.mark.parametrize("method", ["nmc", "vnmc"])
def test_the_standard_error_is_the_spread_between_seeds(cases, method):
    options = {"inner": 500} if method == "nmc" else {"inner": 4, "guide": "gaussian", "steps": 0}
    model = device_model(d.Gamma(torch.full((2,), 9.0), 3.0), DIAL.likelihood, interest=[0])
    runs = [boed.eig(model, [0.3], method, samples=1000, seed=n, **options) for n in range(50)]
    spread = torch.cat([run.value for run in runs]).std()
    assert 0.7 < spread / torch.cat([run.stderr for run in runs]).mean() < 1.4


def test_a_batch_shares_its_nuisance_and_is_the_best_there_is(cases):
    covariance, places = np.diag([100, 1]), [-0.5, 0.0, 0.3, 1.0]
    model = device_model(
        d.Normal(0.0, torch.tensor([10, 1.0])),
        lambda t, x: d.Normal(t[:, 0] + x * t[:, 1], 1.0),
        interest=[1],
    )
    batches = itertools.combinations_with_replacement(places, 4)
    best = max(cases.linear_gain(covariance, [1], [[1, x] for x in batch]) for batch in batches)
    found = boed.best_design(model, places, "closed-form", size=4)
    assert sorted(found.design.tolist()) == [-0.5, -0.5, 1, 1]
    assert found.gain.value == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("method", ["pce", "posterior"])
def test_gradients_seek_the_parameter_of_interest(method):
    found = boed.optimise_design(DIAL, 0.7, method, within=(-0.5, 1), steps=120, samples=256)
    best = max(np.linspace(-0.5, 1, 301), key=dial_gain)
    assert found.design == pytest.approx(best, abs=0.05)
    assert found.gain.value == pytest.approx(dial_gain(best), abs=0.04)


def test_an_experiment_remembers_what_it_learnt_of_the_nuisance(cases):
    prior, history = np.diag([4, 1]), [([[1.0, 0]], [1.0]), ([[3.0, 2]], [2.0])]
    designs, told = [[[1.0, 0]], [[0.0, 0.4]], [[3.0, 2]]], [x[0] for x, _ in history]
    experiment = boed.Experiment(cases.linear(prior, [1]), designs, history=history)
    truth = [cases.linear_gain(cases.linear_posterior(prior, told), [1], x) for x in designs]
    for method in (None, "pce", "posterior", "vnmc"):
        gain = boed.eig(experiment.model, designs, method)
        np.testing.assert_allclose(gain.value, truth, atol=0.03)
    assert experiment.ask().tolist() == designs[np.argmax(truth)]
    assert experiment.expected_gain.value == pytest.approx(max(truth), abs=0.03)
    so_far = cases.linear_gain(prior, [1], told)
    assert experiment.posterior.gain.value == pytest.approx(so_far, abs=0.05)


def test_an_experiment_chooses_between_two_models(cases):
    lags, counts = [1, 30, 10], [13, 1, 3]
    history = [([float(lag)], [count]) for lag, count in zip(lags, counts, strict=True)]
    experiment = boed.Experiment(cases.MEMORY, [[0.0], [40.0]], "exact", history=history[:2])
    earlier = experiment.posterior.gain.value
    experiment.tell(*history[2])
    assert experiment.posterior.gain.value != earlier
    start, before = cases.memory_joint([])
    for lag, count in zip(lags, counts, strict=True):
        before = before * stats.binom.pmf(count, 20, cases.recall(np, np.c_[0:2], start, lag))
    after, law = experiment.posterior, before.sum(1) / before.sum()
    assert 0.1 < law[1] < 0.9
    mean = law[1], np.average(start, weights=before.sum(0))
    assert after.mean.tolist() == pytest.approx(mean, abs=0.03)
    assert after.gain.value == pytest.approx(math.log(2) - stats.entropy(law), abs=0.03)
    chances = stats.binom.pmf(range(21), 20, cases.recall(np, np.c_[0:2], start, 40)[..., None])
    truth = cases.mutual_information((before[..., None] * chances).sum(1))
    assert experiment.ask() == 40
    assert experiment.expected_gain.value == pytest.approx(truth, abs=0.03)
    assert boed.eig(experiment.model, [[40.0]]).value == pytest.approx(truth, abs=0.03)


def test_what_one_outcome_taught_about_the_parameter_of_interest():
    after, variance = boed.posterior(DIAL, 0.25, 2.0), 1 - 1.5**2 / 4.25
    assert after.gain.value == pytest.approx(dial_gain(0.25), abs=0.02)
    divergence = (variance + (3 / 4.25) ** 2 - 1 - math.log(variance)) / 2
    assert after.divergence.value == pytest.approx(divergence, abs=0.02)


def test_a_sequence_is_scored_on_the_parameter_of_interest(cases):
    model, truth = cases.linear(np.diag([4, 1]), [1]), cases.linear_gain(np.diag([4, 1]), [1], LINE)
    low, high = boed.evaluate_policy(model, [[x] for x in LINE], 3, samples=600, inner=1000)
    assert low.value <= high.value < low.value + 0.05
    assert low.value == pytest.approx(truth, abs=0.1)


@pytest.mark.parametrize("objective", ["spce", "posterior", "greedy"])
def test_a_learned_policy_seeks_the_parameter_of_interest(objective):
    def answer(theta, x):
        return d.Bernoulli(logits=DIAL.likelihood(theta, x).loc)

    likelihood, designs = answer if objective == "greedy" else DIAL.likelihood, []
    # In so few steps, `posterior` gets there for only some streams of random numbers.
    build = boed.Model if objective == "posterior" else device_model
    for interest in ([0], None):
        model = build(d.Normal(0.0, torch.tensor([1.0, 4])), likelihood, interest=interest)
        options = {"objective": objective, "steps": 50, "rate": 0.01, "samples": 64}
        policy = boed.train_design_policy(model, 1, 0.4, within=(0, 1), **options)
        designs.append(policy(torch.empty(1, 0), torch.empty(1, 0)))
    assert designs[0] < 0.15
    assert designs[1] > 0.7


def test_positions_index_a_draw():
    def gain(interest):
        prior = d.Normal(0.0, torch.tensor([[1.0, 2], [3, 4]]))
        model = device_model(prior, lambda t, x: d.Normal(t, x), interest=interest)
        return math.exp(2 * boed.eig(model, [1.0], "closed-form").value)

    found = [gain(each) for each in ([0], [(1, 0)], [(0, -1), 1], np.arange(2))]
    assert found == pytest.approx([2 * 5, 10, 5 * 10 * 17, 2 * 5 * 10 * 17], rel=1e-4)


def test_what_cannot_be_done_is_refused_by_name(cases):
    def model(interest, prior=DIAL.prior):
        return lambda: boed.Model(prior, DIAL.likelihood, interest=interest)

    mixed = boed.Model(cases.MEMORY.prior, cases.MEMORY.likelihood)
    indexed = boed.Model(mixed.prior, lambda t, x: d.Normal(x[t[:, 0]], 1.0))
    for call, message in [
        *((model(bad), "interest must list") for bad in ([], [2], 0, ["a"], [True, False], [0.5])),
        (model([0, -2]), "twice"),
        (model([0], d.Dirichlet(torch.ones(3))), "range of its own"),
        (lambda: boed.eig(DIAL, [0.5], "marginal"), "'marginal' does not support interest"),
        (lambda: boed.eig(DIAL, [0.5], "ace", guide=print), "fit two guides"),
        (lambda: boed.optimise_design(DIAL, 0.5, "ace"), "no 'ace' with interest"),
        (lambda: boed.eig(indexed, [[1.0, 2.0]]), r"\.long\(\)"),
        (lambda: boed.eig(mixed, [[1.0]], "abc"), "'abc' needs the parameters of interest"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
