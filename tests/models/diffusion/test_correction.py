import numpy as np
import pytest
import torch

from diffatd import Grid, Measurement, Search
from diffatd.models.diffusion import correction, kriging
from diffatd.models.diffusion.correction import Correction
from diffatd.models.diffusion.particles import Particles
from diffatd.models.problem import Problem
from diffatd.nets.networks import find_device
from diffatd.policies import DiffATD

DEVICE = find_device("auto")


def tensor(array):
    return torch.tensor(array, dtype=torch.float32, device=DEVICE)


def dense(grid, parts):
    """The kernel among all parts of all cells, as (cells, parts, cells, parts)."""
    places = np.array(
        [
            (row + (a + 0.5) / parts[0], col + (b + 0.5) / parts[1])
            for row, col, a, b in np.ndindex(grid.rows, grid.cols, *parts)
        ]
    )
    squares = np.square(places[:, None] - places).sum(2)
    kernel = sum(np.exp(-squares / (2 * reach**2)) for reach in kriging.REACHES)
    return kernel.reshape(2 * (grid.rows * grid.cols, np.prod(parts)))


@pytest.mark.parametrize(("cell", "parts"), [(4, (2, 2)), ((1, 3), (1, 2))])
@pytest.mark.parametrize("level", range(len(kriging.NOISES)))
def test_kriging_is_the_dense_gaussian_process(cell, parts, level, rng, monkeypatch):
    monkeypatch.setattr(kriging, "ROOM", 8)
    grid, cells = Grid((14, 19), cell), [7, 0, 8, 19, 7, 13]  # One is measured twice.
    process, kernel = kriging.Kriging(grid, DEVICE), dense(grid, parts)
    values = rng.normal(size=(3, len(cells) * np.prod(parts)))
    for index in cells:
        process.add(index, tensor(np.zeros((1, np.prod(parts)))))
    among = kernel[cells][:, :, cells].reshape(values.shape[1], -1)
    weights = np.linalg.solve(among + kriging.NOISES[level] * np.eye(len(among)), values.T)
    expected = (kernel[:, :, cells].reshape(-1, len(weights)) @ weights).T
    found = process.means(tensor(values), level).cpu().numpy()
    found = found.reshape(3, grid.rows, parts[0], grid.cols, parts[1]).swapaxes(2, 3)
    assert found.reshape(3, -1) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("level", range(len(kriging.NOISES)))
def test_the_level_of_noise_is_recovered_at_any_scale(level, rng):
    grid = Grid((16, 16, 3), 2)
    kernel = dense(grid, (2, 2)).reshape(256, 256) + kriging.NOISES[level] * np.eye(256)
    values = 0.01 * rng.normal(size=(3, 256)) @ np.linalg.cholesky(kernel).T - 0.9
    process = kriging.Kriging(grid, DEVICE)
    for index, some in enumerate(tensor(values).split(4, 1)):
        process.add(index, some)
    assert process.likeliest() == level


def test_corrected_draws_of_the_prior_have_the_posterior_mean_and_variance(rng):
    grid, cells = Grid((10, 12), 2), [8, 9, 21]
    kernel = dense(grid, (2, 2)).reshape(120, 120)
    noisy = kernel + kriging.NOISES[0] * np.eye(120)
    draws = rng.normal(size=(4000, 120)) @ np.linalg.cholesky(noisy).T
    pixel_of = np.arange(120).reshape(5, 2, 6, 2).transpose(0, 2, 1, 3).ravel()
    corrector = Correction(grid, DEVICE)
    for index in cells:  # They differ by more than the draws do, so the contrast is kept.
        corrector.update(index, tensor(np.full((1, 2, 2), index - 12.0)))
    scenes = tensor(draws[:, pixel_of.argsort()].reshape(-1, 1, 10, 12))
    found = corrector(scenes).flatten(1).cpu().numpy()[:, pixel_of]

    seen = np.arange(120).reshape(30, 4)[cells].ravel()
    others = np.delete(np.arange(120), seen)
    across = noisy[others][:, seen]
    gain = across @ np.linalg.inv(noisy[seen][:, seen])
    variance = noisy.diagonal()[others] - (gain * across).sum(1)
    assert found.mean(0)[others] == pytest.approx(gain @ (np.repeat(cells, 4) - 12), abs=0.1)
    assert found.var(0)[others] == pytest.approx(variance, rel=0.1)
    assert found.var(0)[seen].max() < 0.02 * variance.max()


def test_parts_are_the_means_of_quarters_and_an_edge_repeats_its_rim(rng):
    scenes = rng.normal(size=(2, 3, 6, 8))
    parts = Correction(Grid((6, 8, 3), 4), DEVICE).parts_of(tensor(scenes)).cpu().numpy()
    assert pytest.approx(scenes[:, :, 2:4, 4:6].mean((2, 3)), abs=1e-5) == parts[:, :, 1, 2]
    assert pytest.approx(scenes[:, :, 5, 2:4].mean(2), abs=1e-5) == parts[:, :, 2, 3]


@pytest.mark.parametrize("contrast", [1, 0.05])
def test_particles_agree_with_a_measurement_at_once(contrast, clouds, grey_prior, monkeypatch):
    monkeypatch.setattr(correction, "MOST", 16)
    grid, scene = Grid((16, 16), 2), 100 + contrast * (clouds(1, 16, 16, seed=1)[0] - 128.0)
    problem = Problem(grid, prior=grey_prior, budgets=lambda: [40], device=DEVICE.type)
    particles = Particles(problem, 8, 3, 1.0, 1.0, correct=True)
    for index in range(0, 60, 3):
        cell = grid.from_index(index)
        particles.update(Measurement(cell, 0, scene[cell.window][..., None]))
    truth = grey_prior.scaling.to_model(scene[..., None]).reshape(8, 2, 8, 2).mean((1, 3)).ravel()
    colours = torch.nn.functional.avg_pool2d(particles.scenes(), 2).flatten(1).cpu().numpy()
    assert len(particles.correction.measured) == 12
    assert particles.step == 1
    assert np.abs(colours - truth)[:, 24:60:3].mean() < 0.1 * truth.std()


@pytest.mark.parametrize(("spread", "kept"), [(0, 0.5), (0.5, 0.5**0.5), (3, 1)])
def test_far_from_the_measurements_the_particles_take_on_their_contrast(spread, kept):
    """The particles' own, which is 1, counts as one of the four measurements."""
    corrector = Correction(Grid((2, 200), 2), DEVICE)
    for index, sign in enumerate([1, -1, 1, -1]):
        corrector.update(index, tensor(np.full((1, 2, 2), sign * spread)))
    scenes = tensor(np.ones((2, 1, 2, 200)) * np.reshape([1, -1], (2, 1, 1, 1)))
    assert corrector(scenes)[:, 0, 0, -1].tolist() == pytest.approx([kept, -kept], abs=1e-3)


@pytest.mark.parametrize(
    ("options", "cell", "corrected"),
    [({}, 2, True), ({"correct": False}, 2, False), ({"sums": True}, 2, False), ({}, 1, False)],
)
def test_when_the_correction_applies(options, cell, corrected, grey_prior, monkeypatch):
    calls, call = [], Correction.__call__
    monkeypatch.setattr(Correction, "__call__", lambda *given: calls.append(0) or call(*given))
    policy = DiffATD(steps=4, **options)
    Search(shape=(4, 4), cell=cell, budget=2, prior=grey_prior, policy=policy).ask()
    assert bool(calls) == corrected


def test_the_search_follows_an_object_that_it_has_touched(clouds, grey_prior, play):
    scene, target = clouds(1, 32, 32)[0] // 4 + 40, np.zeros((32, 32), bool)
    target[10:22, 6:18] = True
    scene[target] = 220
    settings = {"cell": 2, "budget": 50, "prior": grey_prior, "device": DEVICE.type}
    assert play(scene, target, policy="diffatd", **settings).found > 3 * 50 * target.mean()


def test_the_scores_are_the_papers_of_the_corrected_particles(clouds, grey_prior):
    scene, policy = clouds(1, 4, 6)[0], DiffATD(particles=3, steps=2)

    class Watched:
        def score(self, state, rng):
            self.scenes = grey_prior.scaling.to_model(policy.imagine(state))
            return policy.score(state, rng)

    search = Search(shape=(4, 6), cell=2, budget=3, prior=grey_prior, policy=(watched := Watched()))
    search.tell((0, 0), content=scene[:2, :2], outcome=1)
    search.ask()
    parts, x = search.scores.parts, watched.scenes[:, 2:, 4:].reshape(3, 4)
    d = np.square(x[:, None] - x).mean(2) / 2
    assert parts["exploration"][1, 2] == pytest.approx(d.mean(), rel=1e-3)
    assert parts["likelihood"][1, 2] == pytest.approx(np.exp(-d).mean(), rel=1e-4)


def test_a_reopened_search_gives_the_same_scores(clouds, grey_prior, tmp_path):
    scene, path = clouds(1, 9, 11)[0], tmp_path / "a.atd"
    settings = {"cell": 3, "budget": 6, "prior": grey_prior, "policy": DiffATD(steps=3)}
    search = Search(shape=scene.shape, path=path, **settings)
    for number in range(4):
        search.tell(cell := search.ask(), content=scene[cell.window], outcome=number % 2)
    again = Search.open(path).explain().scores
    assert np.array_equal(again.total, search.explain().scores.total)
    assert again.scene.shape[:2] == scene.shape
