import numpy as np
import pytest
from scipy.linalg import expm

from diffatd import Motion
from diffatd.models.single.movement import Movement


def moved(motion, time, chances, barriers=None, ground=None):
    ground = chances if ground is None else ground
    return Movement(motion, time, barriers, ground, chances).forwards(chances)


def point(shape, at):
    chances = np.zeros(shape)
    chances[at] = 1
    return chances


def moments(chances):
    places = np.indices(chances.shape).reshape(2, -1)
    mean = np.average(places, 1, chances.ravel())
    return mean, np.average(np.square(places.T - mean), 0, chances.ravel())


@pytest.mark.parametrize("kind", ["open", "barrier", "currents"])
@pytest.mark.parametrize(("spread", "time"), [(1, 1), ((0.8, 2), 2.5), (3, 7.3)])
def test_the_mean_and_the_variance_are_those_of_the_motion(kind, spread, time):
    drift, shape = np.array([-1.3, 4.45]), (121, 161)
    motion = Motion(np.broadcast_to(drift, (*shape, 2)) if kind == "currents" else drift, spread)
    barriers = point(shape, (0, 0)) > 0 if kind == "barrier" else None
    chances = moved(motion, time, point(shape, (65, 60)), barriers)
    mean, variance = moments(chances)
    assert (chances.sum(), chances.min()) == pytest.approx((1, 0), abs=1e-7)
    assert mean == pytest.approx([65, 60] + drift * time, abs=1e-3)
    assert variance == pytest.approx(np.square(motion.spread) * time, rel=1e-3)


def test_a_long_walk_is_normal():
    chances = moved(
        Motion(spread=10), 1, point((101, 101), (50, 50)), point((101, 101), (0, 0)) > 0
    )
    normal = np.exp(-np.square(np.indices((101, 101)) - 50).sum(0) / 200) / (200 * np.pi)
    assert abs(chances - normal).sum() < 0.002


def test_an_eddy_carries_it_round_a_circle():
    rows, cols = np.indices((81, 81)) - 40
    motion = Motion(np.dstack([cols, -rows]) * np.pi / 2)  # A quarter turn in a unit of time.
    for time, end in ((1, (65, 40)), (4, (40, 65))):
        mean, variance = moments(moved(motion, time, point((81, 81), (40, 65))))
        assert mean == pytest.approx(end, abs=0.3)
        assert variance.max() <= 0.25


@pytest.mark.parametrize(
    "motion", [Motion(spread=9), Motion((0.7, 6.5), 0.3), Motion(spread=4, walker=True)]
)
def test_nothing_crosses_a_barrier_even_at_a_corner(motion):
    rows, cols = np.indices((30, 30))
    first = (cols < rows) / 435
    chances = moved(motion, 3, first, rows == cols, np.ones((30, 30)))
    inner = (cols >= rows) & (rows > 0) & (cols < 29)
    assert (chances[inner].sum(), chances.sum() > 0.1) == (0, True)


def test_a_drift_runs_aground_and_slides_along_the_shore():
    shore = np.indices((20, 20))[1] >= 10
    assert moved(Motion((1, 4)), 6, point((20, 20), (2, 2)), shore)[8, 9] == pytest.approx(1)


def test_a_walker_follows_the_chain_whose_resting_map_is_the_ground(rng):
    ground = rng.gamma(0.5, size=(7, 9)) * (rng.random((7, 9)) > 0.1)
    ground /= ground.sum()
    places, flat = np.indices((7, 9)).reshape(2, -1).T, ground.ravel()
    beside = abs(places[:, None] - places).sum(2) == 1
    rates = beside * 2.0**2 / 2 * np.minimum(flat[:, None], flat) / np.maximum(flat, 1e-300)
    chain = expm((rates - np.diag(rates.sum(0))) * 20)
    walker, left = Motion(spread=2, walker=True), ground * (rng.random((7, 9)) < 0.5)
    assert moved(walker, 20, ground) == pytest.approx(ground, abs=1e-9)
    assert moved(walker, 20, left, None, ground).ravel() == pytest.approx(
        chain @ left.ravel(), abs=2e-5
    )


@pytest.mark.parametrize("kind", ["open", "currents", "walker"])
def test_backwards_is_the_transpose_of_forwards(kind, rng):
    chances, values, ground = rng.random((3, 12, 15))
    motion = {
        "open": Motion((1.2, -2.5), 5),
        "currents": Motion(rng.normal(0, 3, (12, 15, 2)), 1),
        "walker": Motion(spread=5, walker=True),
    }[kind]
    movement = Movement(motion, 1.5, None if kind == "open" else ground < 0.1, ground, chances)
    assert (movement.forwards(chances) * values).sum() == pytest.approx(
        (chances * movement.backwards(values)).sum()
    )
