"""What runs on a GPU gives the CPU's answers, to within rounding or sampling error."""

import numpy as np
import pytest
import torch

import diffatd
from diffatd import boed
from diffatd.models.diffusion.denoisers import denoiser_of
from diffatd.policies import DiffATD
from diffatd.samples import digits
from diffatd.search.simulation import evaluate

GPU = "cuda"
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("t", [0.95, 0.5, 0.1])
def test_the_unet_and_its_gradient(t):
    prior, found = diffatd.load_prior("mnist"), []
    noisy, slope = torch.randn(2, 4, 1, 32, 32, generator=torch.Generator().manual_seed(0))
    for device in map(torch.device, ("cpu", GPU)):
        x = noisy.to(device).requires_grad_()
        clean = denoiser_of(prior, (32, 32), device)(x, t)
        found.append((clean.cpu(), torch.autograd.grad(clean, x, slope.to(device))[0].cpu()))
    for cpu, gpu in zip(*found, strict=True):
        assert (cpu - gpu).norm() < 0.1 * cpu.norm()


@pytest.mark.parametrize(("side", "cell", "part"), [(15, 4, "spectrum"), (4, 1, "components")])
def test_a_gaussian_prior_gives_the_same_scores(clouds, side, cell, part):
    scenes = clouds(40, side, side) // 4 + 128 * np.eye(side, dtype=np.uint8)
    prior, scores = diffatd.fit_prior(scenes, kind="gaussian"), []
    assert part in prior.parts
    for device in ("cpu", GPU):
        policy = DiffATD(steps=12)
        search = diffatd.Search(
            shape=(side, side), cell=cell, budget=6, prior=prior, policy=policy, device=device
        )
        for place, outcome in (((0, 0), 1), ((1, 3), 0), ((3, 3), 1)):
            content = scenes[0][search.grid.at(place).window]
            search.tell(place, content=content, outcome=outcome)
        search.ask()
        scores.append(search.scores.parts)
    for name, cpu in scores[0].items():
        assert scores[1][name] == pytest.approx(cpu, rel=0.02, abs=1e-4)


@pytest.mark.parametrize("policy", ["diffatd", "auto"])
def test_a_digit_is_found_and_its_search_goes_on_without_the_gpu(play, tmp_path, policy):
    scene, path = digits()[0], tmp_path / "digit.search"
    settings = {"budget": 100, "prior": diffatd.load_prior("mnist"), "policy": policy}
    search = play(scene, scene >= 128, device=GPU, path=path, **settings)
    assert evaluate(search, scene >= 128).success_rate > 0.75  # Chance is 0.1.
    again = diffatd.Search.open(path)
    again.extend(1)
    assert again.ask() not in [each.cell for each in again.measurements]


def test_a_unet_learns_and_resumes(clouds, tmp_path):
    def loss(steps):
        settings = {"steps": steps, "device": GPU, "checkpoint": tmp_path / "checkpoint"}
        prior = diffatd.fit_prior(clouds(40, 16, 16), kind="unet", progress=seen.append, **settings)
        return prior.parts["unet"].settings["validation_loss"]

    seen = []
    assert loss(1) > 2 * loss(60)
    assert [progress.step for progress in seen] == list(range(1, 61))


def test_the_predictor_trains_as_on_the_cpu(clouds):
    losses = {"cpu": [], GPU: []}
    for device, seen in losses.items():
        diffatd.fit_prior(clouds(20, 32, 32), steps=2, device=device, progress=seen.append)
    assert losses[GPU][0].loss == pytest.approx(losses["cpu"][0].loss, rel=0.02)


def test_the_bundled_design_policy_gives_the_same_designs():
    policy, task = boed.load_design_policy("location-finding"), boed.problem("location-finding")
    history = boed.rollouts(task.model, policy, 12, 20)[1:]
    cpu = policy(*history)
    gpu = policy.to(GPU)(*(each.to(GPU) for each in history))
    assert (gpu.cpu() - cpu).norm(dim=1).median() < 1e-3


def test_batch_bald_picks_the_same_items():
    logits = 3 * torch.randn(30, 20, 3, generator=torch.Generator().manual_seed(0))
    cpu, gpu = (boed.batch_bald(logits.softmax(2).to(device), 3) for device in ("cpu", GPU))
    assert gpu.indices.tolist() == cpu.indices.tolist()
