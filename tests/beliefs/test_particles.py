import numpy as np
import pytest
import torch

import diffatd
from diffatd.beliefs.particles import Particles
from diffatd.priors.denoisers import denoiser_of


def test_guided_particles_follow_the_exact_gaussian_posterior(clouds, grey_prior):
    scene = clouds(1, 8, 8, seed=3)[0]
    search = diffatd.Search(shape=(8, 8), budget=40, prior=grey_prior)
    seen = np.zeros((8, 8), bool)
    seen[1:4:2, 1:4:2] = True
    for row, col in np.argwhere(seen):
        search.tell((row, col), content=scene[row, col], outcome=0)
    belief = search._record.state().belief(Particles, 1000, 400, 0.15, 1.0)
    belief.told = 40  # Run the diffusion to its end on these four pixels.
    particles = belief.scenes().flatten(1).numpy()

    spectrum = denoiser_of(grey_prior, (8, 8), torch.device("cpu"))
    waves = spectrum.pixels(torch.eye(64).view(64, 1, 8, 8)).flatten(1).numpy()
    covariance = waves.T @ np.diag(spectrum.power.flatten().numpy()) @ waves
    prior_mean, seen = grey_prior.parts["spectrum"].arrays["mean"], seen.ravel()
    values = grey_prior.scaling.to_model(scene[..., None]).ravel()[seen]
    gain = covariance[:, seen] @ np.linalg.inv(covariance[seen][:, seen])
    mean = prior_mean + gain @ (values - prior_mean)
    sd = np.sqrt(np.diag(covariance - gain @ covariance[seen]).clip(0))

    def size(x):
        return np.sqrt(np.mean(x**2))

    # Guidance is an approximation, so judge it against how far the posterior is from the prior.
    assert size(particles.mean(0) - mean) < 0.2 * size(mean - prior_mean)
    assert size(particles.std(0) - sd) < 0.25 * size(np.sqrt(np.diag(covariance)) - sd)


@pytest.mark.parametrize(("steps", "expected"), [(20, [5, 10, 15, 20]), (2, [1, 2, 3, 4])])
def test_measurements_are_evenly_spaced_and_the_diffusion_waits(steps, expected, grey_prior):
    search, reached = diffatd.Search(shape=(4, 4), budget=4, prior=grey_prior), []
    for col in range(4):
        belief = search._record.state().belief(Particles, 2, steps, 1.0, 1.0)
        assert torch.equal(belief.scenes(), belief.scenes())
        reached.append(belief.step)
        search.tell((0, col), content=100, outcome=0)
    assert reached == expected


@pytest.mark.parametrize(("schedule", "step"), [("even", 20), ("front", 10), ("back", 30)])
def test_halfway_through_the_budget_each_schedule_is_at_its_step(grey_prior, schedule, step):
    search = diffatd.Search(shape=(8, 8), budget=4, prior=grey_prior)
    search.tell((0, 0), outcome=0)
    particles = search._record.state().belief(Particles, 2, 40, 1.0, 1.0, schedule)
    particles.scenes()
    assert particles.step == step
