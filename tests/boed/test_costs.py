"""Costs, budgets and constraints, against closed forms and a search of every batch."""

import itertools
import math

import numpy as np
import pytest
import torch
from devices import device_model
from torch.distributions import Normal

from diffatd import Exhausted, InputError, boed

PEAK = device_model(Normal(0.0, 1.0), lambda t, x: Normal(t * (-((x - 5) ** 2) / 8).exp(), 1.0))
TIMES = torch.arange(11.0)


def apart(times):
    return times.sort().values.diff() - 2


def test_choice_is_by_gain_for_its_cost(line):
    designs = np.linspace(0.25, 4, 16)
    best = np.argmax(np.log1p(4 * designs**2) / (1 + designs))
    assert 0 < best < 15
    for cost in (1 + designs, lambda x: 1 + x):
        assert boed.best_design(line, designs, "closed-form", cost=cost).index == best
    assert boed.Experiment(line, [0.1, 1.5, 9.0], cost=lambda x: 1 + x).ask() == 1.5


def test_gradients_climb_the_gain_for_its_cost(line):
    designs = np.linspace(0.25, 4, 1000)
    best = designs[np.argmax(np.log1p(4 * designs**2) / (1 + designs**2))]
    found = boed.optimise_design(line, 2.0, cost=lambda x: 1 + x**2, steps=150)
    assert found.design == pytest.approx(best, abs=0.05)


@pytest.mark.parametrize("budget", [2, 5, 6, 7])
def test_a_budget_buys_the_best_batch(budget):
    model = device_model(Normal(torch.zeros(2), 1.0), lambda t, x: Normal(t @ x, 1.0))
    designs, costs = np.array([[2.0, 0], [0, 30]]), np.array([1, 5])
    counts = [n for n in itertools.product(range(8), repeat=2) if costs @ n <= budget]
    best = max(counts, key=lambda n: np.log1p(np.array([4, 900]) * n).sum())
    found = boed.best_design(model, designs, "closed-form", cost=costs, budget=budget)
    assert (found.index.count(0), found.index.count(1)) == best


@pytest.mark.parametrize("constraint", [apart, lambda times: times.diff() >= 2])
def test_a_least_gap_between_times(constraint):
    assert boed.best_design(PEAK, TIMES, "closed-form", size=3).index == [5, 5, 5]
    found = boed.best_design(PEAK, TIMES, "closed-form", size=3, constraint=constraint)
    assert found.index == [3, 5, 7]
    assert found.gain.value == pytest.approx(math.log(2 + 2 / math.e) / 2)
    assert boed.best_design(PEAK, TIMES, "closed-form", constraint=lambda t: t > 7).index == 8


def test_a_batch_is_found_though_the_best_single_design_leaves_no_room_for_it():
    found = boed.best_design(PEAK, TIMES, "closed-form", size=6, constraint=apart)
    assert found.index == [0, 2, 4, 6, 8, 10]


@pytest.mark.parametrize(("start", "within"), [([4.0, 4.0, 4.0], None), ([6.0, 8.5, 9.5], (0, 10))])
def test_gradients_keep_to_a_least_gap(start, within):
    found = boed.optimise_design(
        PEAK.batched(), start, within=within, constraint=apart, steps=200, rate=0.1
    )
    assert (apart(found.design) >= 0).all()
    assert sorted(found.design.tolist()) == pytest.approx([3, 5, 7], abs=0.2)


def test_an_experiment_keeps_to_its_constraint_until_nothing_is_left():
    experiment = boed.Experiment(PEAK, [1.0, 5, 6, 7, 9], constraint=lambda t: t.diff() >= 2)
    for expected in (5, 7, 9):
        assert experiment.ask() == expected
        experiment.tell(expected, 0.0)
    with pytest.raises(Exhausted, match="after these 3 designs"):
        experiment.ask()


def test_bad_costs_and_constraints():
    def choose(**options):
        return lambda: boed.best_design(PEAK, TIMES, "closed-form", **options)

    def climb(**options):
        return lambda: boed.optimise_design(PEAK.batched(), [1.0, 2.0], **options)

    for call, message in [
        (choose(cost=[1, 2]), "each of the 11 candidates"),
        (choose(cost=lambda t: t), "positive number, but gave 0.0"),
        (choose(cost=TIMES + 2, budget=1), "allow none"),
        (choose(budget=1e6), "give size"),
        (choose(constraint=lambda t: t > 10), "allows none"),
        (choose(size=7, constraint=apart), "no candidate after 6 of the 7"),
        (choose(size=2, constraint=lambda t: t.diff().min()), r"constraint failed on \[0.0\]"),
        (choose(constraint=2), "must be a function"),
        (climb(constraint=lambda t: t.diff() >= 2), "and not `gaps >= 1`"),
        (climb(constraint=apart, within=(0.5, 2.1)), "no design near start"),
        (climb(cost=lambda t: 2.0), "No gradient comes from cost"),
        (lambda: boed.Experiment(PEAK, TIMES, cost=[1]), "each of the 11"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
