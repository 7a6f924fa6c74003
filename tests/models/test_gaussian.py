import numpy as np
import pytest
from scipy.stats import multivariate_normal

import diffatd
from diffatd import Grid, Measurement
from diffatd.boed.kriging import Kriging
from diffatd.models import gaussian
from diffatd.models.colour import ColourField
from diffatd.models.tuning import TUNING


def covariances(grid):
    places = np.indices((grid.rows, grid.cols)).reshape(2, -1).T
    return gaussian.kernel(np.linalg.norm(places[:, None] - places, axis=2), TUNING) + TUNING.offset


def test_rank_one_updates_match_one_solve(rng):
    root = rng.normal(size=(50, 50))
    prior, sites, values = root @ root.T, rng.integers(50, size=40), rng.normal(size=(40, 2))
    kriging = Kriging(np.diag(prior), 0.3, 2)
    for site, value in zip(sites, values, strict=True):
        kriging.observe(site, prior[site], value)
    seen = prior[np.ix_(sites, sites)] + 0.3 * np.eye(40)
    gain = np.linalg.solve(seen, prior[sites])
    assert kriging.mean == pytest.approx(values.T @ gain)
    assert kriging.variance == pytest.approx(np.diag(prior - prior[:, sites] @ gain))
    log_density = -(kriging.gram[0, 0] + kriging.log_det + 40 * np.log(2 * np.pi)) / 2
    assert log_density == pytest.approx(multivariate_normal(cov=seen).logpdf(values[:, 0]))


def test_the_clipped_mean_matches_sampling(rng):
    mean, sd = np.array([-0.2, 0.3, 1.1]), np.array([0.3, 1.0, 0.2])
    share = (mean + sd * rng.normal(size=(400_000, 3))).clip(0, 1).mean(0)
    assert 1 / (1 + np.exp(-gaussian.share_logit(mean, sd**2))) == pytest.approx(share, abs=0.003)


def test_the_belief_is_the_joint_posterior_of_weights_and_field(clouds, grey_prior, rng):
    grid, scene = Grid((16, 16), 2), clouds(1, 16, 16, 1, seed=4)[0]
    belief, sites = gaussian.ExactGaussian(grid, grey_prior), rng.permutation(64)[:25]
    cells = [grid.at(divmod(site, 8)) for site in sites]
    outcomes = np.array([(scene[cell.window] > 128).mean() for cell in cells])
    for cell, outcome in zip(cells, outcomes, strict=True):
        belief.update(Measurement(cell, outcome, scene[cell.window]))

    # Integrating out the weights adds a linear kernel in the colour.
    colour = np.array([belief.content.colour(scene[cell.window])[0] for cell in cells])
    means, evidence, y = [], [], outcomes - TUNING.prior_mean
    for field in covariances(grid):
        seen = field[np.ix_(sites, sites)] + TUNING.noise * np.eye(25)
        seen += np.outer(colour, colour) / TUNING.ridge
        cross = field[:, sites] + np.outer(belief.content.mean[0], colour) / TUNING.ridge
        means.append(TUNING.prior_mean + cross @ np.linalg.solve(seen, y))
        square = y @ np.linalg.solve(seen, y) + TUNING.strength * TUNING.strength_count
        evidence.append(np.linalg.det(seen) ** -0.5 * square ** (-(25 + TUNING.strength_count) / 2))
    chances = np.array(evidence) / sum(evidence)
    assert belief.moments()[0] == pytest.approx(chances, abs=1e-3)
    assert belief.moments()[1] == pytest.approx(chances @ means, abs=1e-3)


@pytest.mark.parametrize("length", range(3))
def test_the_length_scale_is_learnt(length, rng):
    grid = Grid((16, 16))
    field = rng.multivariate_normal(np.zeros(256), covariances(grid)[length] + 0.04 * np.eye(256))
    belief = gaussian.ExactGaussian(grid, None)
    for site in range(256):
        belief.update(Measurement(grid.at(divmod(site, 16)), field[site]))
    assert belief.moments()[0][length] > 0.9


@pytest.mark.parametrize("ramp", [0, 6])
def test_the_content_prior_has_the_moments_of_the_cells_it_was_fitted_on(clouds, ramp):
    scenes = clouds(600, 16, 16) // 2 + np.arange(16, dtype=np.uint8) * ramp
    prior, grid = diffatd.fit_prior(scenes, kind="gaussian"), Grid((16, 16), 2)
    cells = grid.means(prior.scaling.to_model(scenes.transpose(1, 2, 0)[..., None])).reshape(64, -1)
    content = ColourField(prior, grid)
    assert content.mean[0] == pytest.approx(cells.mean(1), abs=0.04)
    assert content.variance.mean() == pytest.approx(cells.var(1).mean(), rel=0.05)
