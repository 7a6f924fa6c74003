import math

import numpy as np
import pytest
import torch
from devices import DEVICE
from scipy.optimize import approx_fprime
from scipy.spatial.distance import pdist
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from diffatd import Exhausted, InputError, boed
from diffatd.boed.maximising.gaussian_process import GaussianProcess, surprise
from diffatd.boed.maximising.maximiser import RULES


def branin(x):
    """Its minimum is 5 / (4 pi)."""
    a, b = x.unbind(-1)
    bowl = (b - 5.1 / (4 * math.pi**2) * a**2 + 5 / math.pi * a - 6) ** 2
    return bowl + 10 * (1 - 1 / (8 * math.pi)) * a.cos() + 10


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("box", [False, True])
def test_the_loop_finds_the_higher_of_two_peaks(rule, box):
    grid = torch.linspace(0, 1, 201, device=DEVICE)
    maximiser = boed.Maximiser.over_box(0, grid[-1], rule) if box else boed.Maximiser(grid, rule)
    for _ in range(12 if box else 18):
        x = maximiser.ask()
        maximiser.tell(x, -((6 * x - 2) ** 2) * (12 * x - 4).sin())  # Forrester's function.
    place, value = maximiser.best
    assert place == pytest.approx(0.757, abs=0.011)
    assert maximiser.predict(grid if box else None)[0].max() == pytest.approx(value, abs=0.2)


def test_batches_over_a_box_reach_the_known_optimum():
    low, high = torch.tensor([-5.0, 0]), torch.tensor([10.0, 15])
    maximiser = boed.Maximiser.over_box(low, high)
    for _ in range(12):
        batch = maximiser.ask(4)
        assert ((low <= batch) & (batch <= high)).all()
        assert pdist(batch).min() > 0
        maximiser.tell(batch, -branin(batch))
    assert -maximiser.best[1] == pytest.approx(5 / (4 * math.pi), abs=0.01)


def test_a_batch_is_what_asking_around_pending_points_gives():
    maximiser = boed.Maximiser.over_box([-5, 0], [10, 15])
    maximiser.tell(start := maximiser.ask(8), -branin(start))
    before, batch = maximiser.predict(start + 1), maximiser.ask(3)
    assert pdist(batch).min() > 0.5
    assert torch.equal(maximiser.ask(), batch[0])
    assert torch.equal(maximiser.ask(pending=batch[:2]), batch[2])
    torch.testing.assert_close(maximiser.predict(start + 1), before)


def test_a_point_between_candidates_is_recorded_as_it_is():
    maximiser = boed.Maximiser([[1e-5, 1e4], [1e-3, 1e4]])
    maximiser.tell([0.05, 1e4], 1.0)
    assert maximiser.best[0].tolist() == pytest.approx([0.05, 1e4])
    assert len(maximiser.ask(2).unique(dim=0)) == 2
    maximiser.tell(np.array([1e-3, 1e4]) * (1 + 1e-7), 0.0)  # A candidate, but for rounding.
    assert torch.equal(maximiser.ask(), maximiser.candidates[0])
    with pytest.raises(Exhausted):
        maximiser.ask(2)


def test_a_point_between_close_candidates_is_not_taken_for_rounding():
    maximiser = boed.Maximiser(torch.logspace(-8, 0, 9))
    maximiser.tell(5e-6, 1.0)
    assert maximiser.best[0].item() == pytest.approx(5e-6)


def test_the_process_predicts_as_scikit_learns_does(rng):
    points, at = rng.random((30, 3)), rng.random((6, 3))
    values = np.sin(6 * points[:, 0]) + points[:, 1] + 0.05 * rng.normal(size=30)
    ours = GaussianProcess(points, values)
    assert ours.lengths[0] < ours.lengths[1] < ours.lengths[2]
    level, kernel = ours.offset + ours.unit * ours.level, kernels.Matern(ours.lengths, nu=2.5)
    theirs = GaussianProcessRegressor(kernel, alpha=ours.noise, optimizer=None)
    mean, covariance = theirs.fit(points, values - level).predict(at, return_cov=True)
    expected = mean + level, ours.scale * covariance.diagonal() ** 0.5
    np.testing.assert_allclose(ours.predict(at), expected, atol=1e-6)
    drawn = np.cov(ours.draws(at, 50_000, rng).T) / ours.scale**2
    np.testing.assert_allclose(drawn, covariance, atol=0.03 * covariance.max())
    settings, given = rng.normal(size=4) - 1, (points, values, np.zeros(4))
    numeric = approx_fprime(settings, lambda each: surprise(each, *given)[0])
    np.testing.assert_allclose(surprise(settings, *given)[1], numeric, atol=1e-3)


def test_bad_arguments():
    listed, box = boed.Maximiser([0.0, 1.0]), boed.Maximiser.over_box([0, 0], 1)
    box.tell([0.5, 0.5], 1)
    for call, message in [
        (lambda: listed.tell(0, math.nan), "finite"),
        (lambda: listed.tell([0, 1], 1), "2 points and 1 values"),
        (listed.predict, "No value"),
        (lambda: box.tell([1, 2, 3], 1), r"shape of a point, \(2,\)"),
        (box.predict, "give the points"),
        (lambda: box.ask(1001), "at most 1,000"),
        (lambda: boed.Maximiser.over_box([0, 1], 1), "low below high"),
        (lambda: boed.Maximiser.over_box([0, 0], [1, 1, 1]), "one shape"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
