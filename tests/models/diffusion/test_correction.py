import numpy as np
import pytest
import torch

from diffatd import Grid, Measurement, Search
from diffatd.models.diffusion import correction, kriging
from diffatd.models.diffusion.correction import Correction
from diffatd.models.diffusion.particles import CorrectedParticles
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
    expected = kernel[:, :, cells].mean(1).reshape(len(kernel), -1) @ weights
    assert process.means(tensor(values), level).cpu().numpy() == pytest.approx(expected.T, abs=1e-4)


@pytest.mark.parametrize("level", range(len(kriging.NOISES)))
def test_the_level_of_noise_is_recovered_at_any_scale(level, rng):
    grid = Grid((16, 16, 3), 2)
    kernel = dense(grid, (2, 2)).reshape(256, 256) + kriging.NOISES[level] * np.eye(256)
    values = 0.01 * rng.normal(size=(3, 256)) @ np.linalg.cholesky(kernel).T - 0.9
    process = kriging.Kriging(grid, DEVICE)
    for index, some in enumerate(tensor(values).split(4, 1)):
        process.add(index, some)
    assert process.likeliest() == level


def test_the_residues_of_prior_draws_have_the_posterior_variance(rng):
    grid, cells = Grid((10, 12), 2), [8, 9, 21]
    kernel = dense(grid, (2, 2))
    noisy = kernel.reshape(120, 120) + kriging.NOISES[0] * np.eye(120)
    draws = (rng.normal(size=(4000, 120)) @ np.linalg.cholesky(noisy).T).reshape(-1, 30, 4)
    corrector = Correction(grid, DEVICE)
    for index in cells:
        corrector.update(index, tensor(np.full((1, 2, 2), float(index))))
    found = corrector(tensor(draws).mT[None]).residues[0].var(0).cpu().numpy()

    noisy = noisy.reshape(kernel.shape)
    across = noisy[:, :, cells].mean(1).reshape(30, 12)
    explained = across * np.linalg.solve(noisy[cells][:, :, cells].reshape(12, 12), across.T).T
    expected = noisy.mean((1, 3)).diagonal() - explained.sum(1)
    assert np.delete(found, cells) == pytest.approx(np.delete(expected, cells), rel=0.1)
    assert found[cells].max() < 0.02 * found.max()


def test_parts_are_the_means_of_quarters_and_an_edge_repeats_its_rim(rng):
    scenes = rng.normal(size=(2, 3, 6, 8))
    parts = Correction(Grid((6, 8, 3), 4), DEVICE).parts_of(tensor(scenes)).cpu().numpy()
    assert pytest.approx(scenes[:, :, 2:4, 4:6].mean((2, 3)), abs=1e-5) == parts[:, :, 2, 1].T
    assert pytest.approx(scenes[:, :, 5, 2:4].mean(2), abs=1e-5) == parts[:, :, 3, 2].T


@pytest.mark.parametrize("contrast", [1, 0.05])
def test_particles_agree_with_a_measurement_at_once_and_take_on_its_contrast(
    contrast, clouds, grey_prior, monkeypatch
):
    monkeypatch.setattr(correction, "MOST", 16)
    grid, scene = Grid((16, 16), 2), 100 + contrast * (clouds(1, 16, 16, seed=1)[0] - 128.0)
    problem = Problem(grid, prior=grey_prior, budgets=lambda: [40], device=DEVICE.type)
    particles = CorrectedParticles(problem, 8, 3, 1.0, 1.0, "even")
    for index in range(0, 60, 3):
        cell = grid.from_index(index)
        particles.update(Measurement(cell, 0, scene[cell.window][..., None]))
    truth = grey_prior.scaling.to_model(scene[..., None]).reshape(8, 2, 8, 2).mean((1, 3)).ravel()
    colours = particles.corrected()[0].colours[0].cpu().numpy()
    assert len(particles.correction.measured) == 12
    assert particles.step == 1
    assert np.abs(colours - truth)[:, 24:60:3].mean() < 0.1 * truth.std()
    assert colours[:, 24:].std(0).max() < truth.std()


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
    assert play(scene, target, policy="diffatd", **settings).found >= 30  # Of 36. Chance is 7.


def test_a_reopened_search_gives_the_same_scores(clouds, grey_prior, tmp_path):
    scene, path = clouds(1, 9, 11)[0], tmp_path / "a.atd"
    settings = {"cell": 3, "budget": 6, "prior": grey_prior, "policy": DiffATD(steps=3)}
    search = Search(shape=scene.shape, path=path, **settings)
    for number in range(4):
        search.tell(cell := search.ask(), content=scene[cell.window], outcome=number % 2)
    again = Search.open(path).explain().scores
    assert np.array_equal(again.total, search.explain().scores.total)
    assert again.scene.shape[:2] == scene.shape
