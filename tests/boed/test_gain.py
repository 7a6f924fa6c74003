import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from devices import DEVICE, device_model, placed
from scipy import stats
from scipy.special import entr
from torch import nn
from torch.distributions import (
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Dirichlet,
    Exponential,
    Gamma,
    LogNormal,
    Normal,
    Poisson,
    Uniform,
)

from diffatd import InputError, NumericalError, boed

pytestmark = pytest.mark.filterwarnings("error::diffatd.boed.EstimateWarning")
HALF_LOG_5 = math.log(5) / 2  # The information in `line` at design 1.


@pytest.mark.parametrize("name", ["linear", "ab", "logistic", "poisson", "death"])
def test_exact_matches_the_reference(case, name):
    model, designs, truth = case(name)
    gain = boed.eig(model, designs, "closed-form" if name in ("linear", "ab") else "exact")
    torch.testing.assert_close(gain.value, truth, rtol=0, atol=1e-8)
    assert gain.stderr.max() < 1e-8
    assert gain.bound == "neither"


@pytest.mark.parametrize("name", ["logistic", "poisson"])
@pytest.mark.parametrize(
    ("method", "bound"),
    [
        ("nmc", "upper"),
        ("pce", "lower"),
        ("posterior", "lower"),
        ("marginal", "upper"),
        ("vnmc", "upper"),
        ("ace", "lower"),
    ],
)
def test_defaults_are_near_the_truth_and_on_their_side(case, name, method, bound):
    model, designs, truth = case(name)
    some = slice(None) if method in ("nmc", "pce", "marginal") else slice(4, 5)
    gain = boed.eig(model, designs[some], method)
    error = gain.value - truth[some]
    assert (gain.bound, gain.value.dtype) == (bound, torch.float64)
    assert error.abs().max() < 0.05
    assert ((error if bound == "lower" else -error) <= 4 * gain.stderr + 1e-6).all()


@pytest.mark.parametrize("method", ["abc", "lfire", "marginal-likelihood", "posterior"])
def test_a_simulator_is_enough_to_rank_designs(case, method):
    model, designs, truth = case("poisson")
    simulated = device_model(model.prior, simulator=lambda t, x: model.likelihood(t, x).sample())
    gain = boed.eig(simulated, designs[[2, 5]], method)
    torch.testing.assert_close(gain.value, truth[[2, 5]], rtol=0, atol=0.05)


@pytest.mark.parametrize("method", ["abc", "lfire"])
def test_an_outcome_of_many_parts_and_a_large_gain(case, method):
    model, designs, truth = case("ab")
    assert boed.eig(model, designs[5:6], method, samples=4000).value == pytest.approx(
        float(truth[5]), abs=0.25
    )


def test_a_simulator_may_mix_counts_and_measurements(line):
    def simulator(theta, design):
        noise = torch.poisson(torch.full_like(theta, 3))
        return torch.stack([noise, theta * design + torch.randn_like(theta)], 1).cpu().numpy()

    gain = boed.eig(device_model(line.prior, simulator=simulator), [1.0], "marginal-likelihood")
    assert gain.value == pytest.approx(HALF_LOG_5, abs=0.04)


@pytest.mark.parametrize("method", ["nmc", "posterior"])
def test_the_standard_error_is_the_spread_between_seeds(line, method):
    options = {"inner": 200} if method == "nmc" else {"guide": "gaussian"}
    runs = [boed.eig(line, [1.0], method, samples=1000, seed=n, **options) for n in range(60)]
    spread = torch.cat([run.value for run in runs]).std()
    assert 0.7 < spread / torch.cat([run.stderr for run in runs]).mean() < 1.3


def test_few_inner_draws_bias_nmc_up_and_pce_down_with_a_warning(case):
    model, designs, truth = case("ab")
    with pytest.warns(boed.EstimateWarning, match=r"log\(inner \+ 1\) = 3.04"):
        low, high = boed.bracket(model, designs[5:6], methods=("pce", "nmc"), inner=20)
    assert low.value <= math.log(21) < truth[5] < high.value - 1


def test_guides_bracket_a_large_gain_tightly(case):
    model, designs, truth = case("ab")
    low, high = boed.bracket(model, designs[5:6], samples=4000, inner=5)
    assert low.value - 4 * low.stderr < truth[5] < high.value + 4 * high.stderr
    assert high.value - low.value < 0.02


@pytest.mark.parametrize(
    ("prior", "likelihood"),
    [
        (Beta(2.0, 3.0), lambda p, n: Binomial(n, p)),
        (Gamma(2.0, 1.0), lambda rate, time: Poisson(rate * time)),
        (Dirichlet(torch.ones(3)), lambda p, _: Categorical(p)),
        (Categorical(torch.ones(4)), lambda k, n: Binomial(n, (k + 0.5) / 4)),
        (Bernoulli(torch.tensor([0.3, 0.5])), lambda on, n: Poisson(n * on.sum(-1))),
    ],
    ids=["interval", "positive", "simplex", "discrete", "discrete vector"],
)
def test_guides_respect_the_support(prior, likelihood):
    model = device_model(prior, likelihood)
    truth = boed.eig(model, [5.0], "exact").value
    for method in ("posterior", "ace"):
        gain = boed.eig(model, [5.0], method, samples=4000, steps=100)
        assert truth - 0.07 < gain.value < truth + 4 * gain.stderr


def test_exact_on_a_coin_that_tells_all_or_nothing():
    model = device_model(
        Bernoulli(0.5), lambda t, x: Categorical(torch.stack([1 - t * x, t * x], -1))
    )
    expected = torch.tensor([0, math.log(2)], device=DEVICE)
    torch.testing.assert_close(
        boed.eig(model, [0.0, 1.0], "exact").value, expected, atol=1e-5, rtol=0
    )


def test_exact_samples_a_prior_of_many_parameters():
    many = device_model(Normal(torch.zeros(9), 1.0), lambda t, x: Bernoulli(logits=x * t.sum(-1)))
    one = device_model(Normal(0.0, 3.0), lambda t, x: Bernoulli(logits=x * t))
    gain = boed.eig(many, [1.0], "exact")
    assert 0 < gain.stderr < 0.005
    assert gain.value == pytest.approx(
        boed.eig(one, [1.0], "exact").value, abs=4 * float(gain.stderr)
    )


def ramsey_gain(time):
    """By the midpoint rule, with 200 nodes to a period."""
    rate, decay = np.linspace(1, 60, 30_001)[1::2, None], np.linspace(5, 20, 201)[1::2]
    yes = 0.5 + 0.5 * np.exp(-time / decay) * np.cos(rate * time)
    return float(stats.bernoulli.entropy(yes.mean()) - (entr(yes) + entr(1 - yes)).mean())


@pytest.mark.parametrize(("time", "seed"), [(3.47, 0), (3.47, 1), (8.0, 2)])
def test_exact_refines_its_rule_for_a_likelihood_that_oscillates(time, seed):
    model = device_model(
        [Uniform(1.0, 60.0), Uniform(5.0, 20.0)],
        lambda t, x: Bernoulli(0.5 + 0.5 * (-x / t[:, 1]).exp() * (t[:, 0] * x).cos()),
    )
    gain = boed.eig(model, [time], "exact", seed=seed)
    assert gain.value == pytest.approx(ramsey_gain(time), abs=3e-5)
    assert gain.stderr < 3e-5


def test_the_error_of_a_rule_that_cannot_settle_covers_the_truth(monkeypatch):
    monkeypatch.setattr("diffatd.boed.estimators.exact.MAX_WORK", 2**15)
    model = device_model(Uniform(0.0, 1.0), lambda t, x: Bernoulli((x * t).cos() ** 2))
    with pytest.warns(boed.EstimateWarning, match="did not settle"):
        gains = [boed.eig(model, [3000 * math.pi], "exact", seed=seed) for seed in range(5)]
    for gain in gains:
        assert 0 < abs(gain.value - (1 - math.log(2))) < gain.stderr < 0.2


def test_a_likelihood_that_is_itself_random_is_refused():
    model = boed.Model(Normal(0.0, 1.0), lambda t, x: Normal(0 * t + x * torch.randn_like(t), 1.0))
    for call in [
        lambda: boed.eig(model, [0.0, 3.0]),
        lambda: boed.optimise_design(model, 3.0),
        lambda: boed.posterior(model, 3.0, 1.0),
        lambda: boed.Experiment(model, [3.0], history=[(3.0, 1.0)]),
        lambda: boed.evaluate_policy(model, [3.0], 1),
        lambda: boed.train_design_policy(model, 1, 3.0),
    ]:
        with pytest.raises(InputError, match=r"itself random.*interest="):
            call()
    # A method that only draws outcomes is right as it is.
    assert boed.eig(model, [3.0], "posterior").value == pytest.approx(0, abs=0.01)


def test_a_flow_follows_two_modes_where_a_gaussian_cannot():
    model = device_model(Normal(0.0, 1.0), lambda theta, sd: Normal(theta.abs(), sd))
    truth = boed.eig(model, [0.1], "nmc").value
    assert boed.eig(model, [0.1], "posterior", guide="gaussian").value < 0.05
    assert truth - 0.3 < boed.eig(model, [0.1], "posterior").value < truth + 0.05


def test_a_marginal_guide_on_positive_outcomes():
    model = device_model(Normal(0.0, 2.0), lambda theta, design: LogNormal(theta * design, 1.0))
    assert boed.eig(model, [1.0], "marginal").value == pytest.approx(HALF_LOG_5, abs=0.04)


def test_ones_own_guide(line):
    def right(y, design):
        return Normal(0.8 * y, 0.8**0.5)

    class Learned(nn.Module):
        def __init__(self):
            super().__init__()
            self.weights = nn.Parameter(torch.zeros(2, device=DEVICE))

        def forward(self, y, design):
            return Normal(self.weights[0] * y, self.weights[1].exp())

    def wide(nothing, design):
        return placed(Normal(0.0, 20**0.5))

    learned = Learned()
    for guide in (right, learned):
        gain = boed.eig(line, [1.0], "posterior", guide=guide)
        assert gain.value == pytest.approx(HALF_LOG_5, abs=0.04)
    assert not learned.weights.any()
    gap = (math.log(4) + 1 / 4 - 1) / 2  # KL from N(0, 5) to N(0, 20).
    assert boed.eig(line, [1.0], "marginal", guide=wide).value == pytest.approx(
        HALF_LOG_5 + gap, abs=0.04
    )


def test_zero_probabilities_are_valid_and_never_dropped():
    model = device_model(Uniform(0.0, 1.0), lambda theta, width: Uniform(theta, theta + width))
    # The outcome is a trapezoid, whose entropy is width / 2.
    assert boed.eig(model, [0.5], "pce").value == pytest.approx(0.25 + math.log(2), abs=0.03)
    with pytest.warns(boed.EstimateWarning, match="infinite"):
        assert boed.eig(model, [0.001], "nmc", inner=5).value == math.inf


def test_a_seed_fixes_the_result_and_global_state_is_untouched(line):
    before = torch.get_rng_state()
    first = boed.eig(line, [0.5, 1.0], samples=500, seed=3).value
    assert torch.equal(before, torch.get_rng_state())
    assert boed.eig(line, [1.0], samples=500, seed=3).value == first[1]
    assert boed.eig(line, [1.0], samples=500, seed=4).value != first[1]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
def test_memory_does_not_grow_with_the_draws():
    script = """
import resource, torch
from torch.distributions import Laplace, Normal
from diffatd import boed
def run(samples, inner):
    for family in (Normal, Laplace):
        model = boed.Model(Normal(torch.zeros(10), 0.1), lambda t, x: family(t * x, 1.0))
        boed.eig(model, [1.0], samples=samples, inner=inner)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
small = run(10, 10)
print(max(run(500_000, 4), run(4, 500_000), run(1500, 1500)) - small)
"""
    grown = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert float(grown) < 60


VECTOR = Normal(torch.zeros(2), 1.0)


@pytest.mark.parametrize(
    ("likelihood", "message"),
    [
        (lambda t, x: Normal(t + torch.zeros(3), 1.0), r"likelihood failed on theta of shape"),
        (lambda t, x: Normal(t[0] * x, 1.0), r"theta\[\.\.\., i\]"),
        (lambda t, x: Normal(t[:, 0] + t[:, 1:], 1.0), "keep the draws on its first axis"),
        (lambda t, x: Bernoulli(t * 9), "logits for probs"),
        (lambda t, x: Normal((t - 9).log(), 1.0), "NaN"),
        (lambda t, x: t * x, "simulator="),
    ],
)
def test_a_faulty_likelihood_is_named(likelihood, message):
    with pytest.raises(InputError, match=message):
        boed.eig(boed.Model(VECTOR, likelihood), [1.0])


def test_nan_in_the_tail_is_not_dropped():
    model = boed.Model(VECTOR, lambda t, x: Normal((t + 3).log(), 1.0, validate_args=False))
    with pytest.raises(NumericalError, match="likelihood gave NaN"):
        boed.eig(model, [1.0])


def test_bad_arguments(line):
    simulated = boed.Model(line.prior, simulator=lambda t, x: t)
    curved = boed.Model(line.prior, lambda t, x: Normal(t + t**3 / 100, 1.0))
    waiting = boed.Model(Gamma(2.0, 1.0), lambda t, x: Exponential(t))
    for call, message in [
        (lambda: boed.eig(simulated, [1.0], "nmc"), "needs a likelihood.*abc, lfire"),
        (lambda: boed.eig(line, [1.0], "vmc"), "Unknown method"),
        (lambda: boed.eig(line, []), "designs must list"),
        (lambda: boed.eig(line, [1.0, math.nan]), r"designs must be finite, but has nan at \[1\]"),
        (lambda: boed.eig(line, [[1.0], [1.0, 2.0]]), "designs must be a rectangular"),
        (lambda: boed.eig(line, [1.0], "nmc", guide="flow"), "no use for guide"),
        (lambda: boed.eig(line, [1.0], samples=0), "samples must be"),
        (lambda: boed.eig(curved, [1.0], "closed-form"), "linear in theta"),
        (lambda: boed.eig(waiting, [1.0], "exact"), "normal prior"),
        (lambda: boed.bracket(line, [1.0], methods=("nmc", "pce")), "a lower and then"),
        (lambda: boed.Model(line.prior), "either likelihood or simulator"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
