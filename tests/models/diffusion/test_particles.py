import numpy as np
import pytest
import torch
from devices import DEVICE

from diffatd import Grid, Measurement
from diffatd.models.diffusion.denoisers import denoiser_of
from diffatd.models.diffusion.particles import Particles
from diffatd.models.problem import Problem


def problem_of(side, budget, prior):
    return Problem(Grid((side, side)), prior=prior, budgets=lambda: [budget], device=DEVICE.type)


def test_guided_particles_follow_the_exact_gaussian_posterior(clouds, grey_prior):
    scene = clouds(1, 8, 8, seed=3)[0]
    belief = Particles(problem_of(8, 40, grey_prior), 1000, 400, 0.15, 1.0)
    seen = np.zeros((8, 8), bool)
    seen[1:4:2, 1:4:2] = True
    for row, col in np.argwhere(seen):
        cell = Grid((8, 8)).at((row, col))
        belief.update(Measurement(cell, 0, scene[cell.window][..., None]))
    belief.n_measurements = 40  # Run the diffusion to its end on these four pixels.
    particles = belief.scenes().flatten(1).cpu().numpy()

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
    belief, reached = Particles(problem_of(4, 4, grey_prior), 2, steps, 1.0, 1.0), []
    for col in range(4):
        assert torch.equal(belief.scenes(), belief.scenes())
        reached.append(belief.step)
        belief.update(Measurement(Grid((4, 4)).at((0, col)), 0, np.full((1, 1, 1), 100)))
    assert reached == expected


@pytest.mark.parametrize(("schedule", "step"), [("even", 20), ("front", 10), ("back", 30)])
def test_halfway_through_the_budget_each_schedule_is_at_its_step(grey_prior, schedule, step):
    particles = Particles(problem_of(8, 4, grey_prior), 2, 40, 1.0, 1.0, schedule)
    particles.update(Measurement(Grid((8, 8)).at((0, 0)), 0))
    particles.scenes()
    assert particles.step == step
