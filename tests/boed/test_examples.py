"""The design examples' numbers, against answers that are worked out here in NumPy and SciPy."""

import itertools
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special, stats
from scipy.spatial.distance import cdist

EXAMPLES = Path(__file__).parents[2] / "examples" / "design"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """run(name) gives the example's variables, and the numbers that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")

    def example(name):
        variables = runpy.run_path(str(EXAMPLES / f"{name}.py"))
        assert (tmp_path / f"{name}.png").stat().st_size > 10_000
        numbers = re.findall(r"-?\d+(?:\.\d+)?", capsys.readouterr().out)
        return SimpleNamespace(**variables), [float(number) for number in numbers]

    return example


def information(chances, weights):
    """Between the rows and the columns of `chances`, whose rows each sum to 1."""
    return stats.entropy(weights @ chances) - weights @ stats.entropy(chances, axis=1)


def test_the_ab_test(run):
    example, printed = run("ab_test")
    in_a = np.arange(11)
    truth = (np.log1p(in_a * 10**2) + np.log1p((10 - in_a) * 1.8**2)) / 2
    assert printed == [truth.argmax()]
    np.testing.assert_allclose(example.exact.value, truth, atol=1e-5)
    for bound in (example.lower, example.upper):
        np.testing.assert_allclose(bound.value, truth, atol=0.05)


def test_the_dose(run):
    example, (single, single_gain, *six, six_gain, _, mean, sd) = run("dose")
    z, weight = special.roots_hermitenorm(120)
    threshold, slope = np.repeat(1.5 * z, len(z)), np.tile(np.exp(0.5 + 0.4 * z), len(z))
    weights = np.outer(weight, weight).ravel() / weight.sum() ** 2

    def chances(doses, answers):
        yes = special.expit(slope[:, None, None] * (np.array(doses) - threshold[:, None, None]))
        return np.where(answers, yes, 1 - yes).prod(2)

    def gain(*doses):
        every = list(itertools.product([False, True], repeat=len(doses)))
        return information(chances(doses, every), weights)

    np.testing.assert_allclose(example.gain.value, [*map(gain, np.linspace(-5, 5, 41))], atol=1e-3)
    assert single == pytest.approx(0, abs=0.2)  # By symmetry.
    assert single_gain == pytest.approx(gain(single), abs=0.02)
    assert six_gain == pytest.approx(gain(*six), abs=0.03)
    assert gain(*six) > max(gain(*np.linspace(-w, w, 6)) for w in (0, 0.5, 1, 1.5, 2)) - 0.02
    after = weights * chances(six, [np.array(six) > 0.8])[:, 0]
    assert mean == pytest.approx(np.average(threshold, weights=after), abs=0.06)
    assert sd == pytest.approx(np.cov(threshold, aweights=after, ddof=0) ** 0.5, abs=0.06)


def test_the_outbreak(run, rng):
    example, (day, seen, rate) = run("simulator")
    rates = np.exp(-0.5 + 0.4 * special.ndtri((np.arange(50) + 0.5) / 50))
    well, ill, tables = np.full((50, 4000), 195), np.full((50, 4000), 5), {}
    for today in range(1, 25):
        caught = rng.binomial(well, -np.expm1(-rates[:, None] * ill / 200))
        well, ill = well - caught, ill + caught - rng.binomial(ill, 0.2)
        tables[today] = np.array([np.bincount(row, minlength=201) for row in ill]) / 4000
    truth = [information(tables[each], np.full(50, 1 / 50)) for each in example.days]
    assert day == example.days[np.argmax(truth)]
    for gain in example.gains:
        np.testing.assert_allclose(gain.value, truth, atol=0.08)
    near = tables[day][:, int(seen) - 1 : int(seen) + 2].sum(1)
    assert rate == pytest.approx(np.average(rates, weights=near), abs=0.02)


def test_the_two_sources(run, rng):
    example, printed = run("find_sources")

    def misses(sources, places):
        return np.sort([cdist(*pair).min(1) for pair in zip(sources, places, strict=True)])

    assert printed == pytest.approx(np.median(misses(example.sources, example.places), 0), abs=1e-3)
    chance = np.median(misses(rng.normal(size=(2000, 2, 2)), rng.normal(size=(2000, 30, 2))), 0)
    assert printed[0] < chance[0] / 4
    assert printed[1] < chance[1]


def test_the_digits(run):
    example, printed = run("label_digits")
    digits, truth = example.digits.numpy(), example.truth.numpy()
    assert printed[1::2] == [120] * 3
    for labeller, percent in zip(example.labellers.values(), printed[::2], strict=True):
        items = list(labeller.labels)
        assert list(labeller.labels.values()) == truth[items].tolist()
        guesses = labeller.classifier.eval()(example.digits[1000:]).argmax(1).numpy()
        assert percent == pytest.approx(100 * np.mean(guesses == truth[1000:]), abs=0.51)
        nearest = truth[items][cdist(digits[1000:], digits[items], "cosine").argmin(1)]
        # On so few labels, a small network does about as well as the nearest labelled digit.
        assert percent == pytest.approx(100 * np.mean(nearest == truth[1000:]), abs=8)
    # A rule that seeks disagreement takes digits that the first twenty would get wrong.
    hard = truth[cdist(digits, digits[:20], "cosine").argmin(1)] != truth
    share = {rule: hard[list(each.labels)[20:]].mean() for rule, each in example.labellers.items()}
    assert min(share["batch-bald"], share["bald"]) > hard[:1000].mean() + 0.05
