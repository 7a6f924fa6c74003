import numpy as np
import pytest
import scipy.fft
import torch
from devices import DEVICE, placed

from diffatd.models.diffusion.gaussian import Components, Spectrum
from diffatd.models.diffusion.process import level
from diffatd.models.priors.resampling import resize_spectrum
from diffatd.training.gaussian import fit_components, fit_spectrum


@pytest.fixture
def scenes(clouds):
    return (clouds(400, 4, 5, 2).transpose(0, 3, 1, 2) / 100).astype(np.float32)


def posterior_mean(noisy, mean, covariance, t):
    alpha, sigma = level(t)
    spread = alpha**2 * covariance + sigma**2 * np.eye(len(mean))
    return mean + alpha * covariance @ np.linalg.solve(spread, noisy - alpha * mean)


@pytest.mark.parametrize("t", [0.05, 0.5, 0.98])
def test_all_components_give_the_posterior_of_the_sample_covariance(scenes, t, rng):
    flat, noisy = scenes.reshape(400, -1), rng.normal(size=(1, 2, 4, 5)).astype(np.float32)
    expected = posterior_mean(noisy.ravel(), flat.mean(0), np.cov(flat.T, bias=True), t)
    estimate = Components(fit_components(scenes, 40, 0), DEVICE)(placed(torch.tensor(noisy)), t)
    assert estimate.flatten().cpu().numpy() == pytest.approx(expected, abs=2e-3)


def test_few_components_keep_the_total_variance(scenes):
    fit = fit_components(scenes, 3, 0)
    assert fit["variance"].sum() + 37 * fit["rest"] == pytest.approx(scenes.var(0).sum(), rel=1e-4)


@pytest.mark.parametrize("t", [0.05, 0.5, 0.98])
def test_the_spectrum_gives_its_exact_posterior(scenes, t, rng):
    fit = fit_spectrum(scenes)
    rows, cols = (scipy.fft.dct(np.eye(n), norm="ortho", axis=0) for n in (4, 5))
    basis = np.kron(fit["colours"], np.kron(rows, cols))
    mean = np.repeat(fit["mean"], 20)
    power = (((scenes.reshape(400, -1) - mean) @ basis.T) ** 2).mean(0)
    noisy = rng.normal(size=40)
    expected = posterior_mean(noisy, mean, basis.T @ np.diag(power) @ basis, t)
    spectrum = Spectrum(fit, (4, 5), DEVICE)
    estimate = spectrum(torch.tensor(basis @ noisy, device=DEVICE).float().view(1, 2, 4, 5), t)
    assert spectrum.pixels(estimate).flatten().cpu().numpy() == pytest.approx(expected, abs=2e-3)


def test_a_resized_spectrum_keeps_the_power_at_each_frequency(rng):
    power = rng.uniform(1, 2, (1, 4, 6))
    assert resize_spectrum(power, (8, 3))[:, ::2] == pytest.approx(power[:, :, ::2])
