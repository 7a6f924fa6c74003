"""What runs on a GPU gives the CPU's answers, to within rounding or sampling error."""

import math

import numpy as np
import pytest
import torch
from torch.distributions import Bernoulli, Normal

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


def line():
    """A slope with a standard normal prior, read with unit noise: the gain is log(1 + x²) / 2."""
    zero = torch.zeros((), device=GPU)
    return boed.Model(Normal(zero, 1 + zero), lambda slope, x: Normal(slope * x, 1.0))


@pytest.mark.parametrize(
    "method", ["nmc", "pce", "vnmc", "ace", "posterior", "marginal", "exact", "abc", "lfire"]
)
def test_each_estimator_gives_the_closed_form(method):
    gain = boed.eig(line(), [2.0], method).value
    assert gain.device.type == GPU
    assert gain.item() == pytest.approx(math.log(5) / 2, abs=0.06)


def test_a_nuisance_is_integrated_out():
    zeros = torch.zeros(2, device=GPU)
    model = boed.Model(
        Normal(zeros, 1 + zeros),
        lambda theta, x: Normal(theta[..., 0] * x + theta[..., 1], 1.0),
        interest=[0],
    )
    assert boed.eig(model, [2.0]).value.item() == pytest.approx(math.log(3) / 2, abs=0.05)


def test_the_best_design_and_the_posterior():
    assert boed.best_design(line(), [0.5, -2.0, 1.0]).index == 1
    tuned = boed.optimise_design(line(), 0.5, within=(-2, 2), steps=150)
    assert tuned.design.item() > 1.5
    after = boed.posterior(line(), 2.0, outcome=1.0)
    assert (after.mean.item(), after.std.item()) == pytest.approx((0.4, 0.2**0.5), abs=0.03)


def test_a_sequence_finds_a_threshold():
    zero = torch.zeros((), device=GPU)
    model = boed.Model(Normal(zero, 1 + zero), lambda at, x: Bernoulli(logits=6 * (x - at)))
    experiment = boed.Experiment(model, torch.linspace(-3, 3, 25), method="exact")
    for _ in range(8):
        experiment.tell(level := experiment.ask(), outcome=level > 0.7)
    assert experiment.posterior.mean.item() == pytest.approx(0.65, abs=0.15)


def test_a_design_policy_learns_to_ask_far_from_zero():
    policy = boed.train_design_policy(line(), horizon=2, start=0.5, within=(-2, 2), steps=150)
    past = torch.ones(1, 1, device=GPU)
    assert policy(past, past).abs().item() > 1.2


def test_the_bundled_design_policy_gives_the_same_designs():
    policy, task = boed.load_design_policy("location-finding"), boed.problem("location-finding")
    history = boed.rollouts(task.model, policy, 12, 20)[1:]
    cpu = policy(*history)
    gpu = policy.to(GPU)(*(each.to(GPU) for each in history))
    assert (gpu.cpu() - cpu).norm(dim=1).median() < 1e-3


def test_dropout_draws_share_their_masks():
    net = torch.nn.Sequential(torch.nn.Linear(2, 32), torch.nn.Dropout(), torch.nn.Linear(32, 3))
    probs = boed.class_probabilities(net.to(GPU), torch.ones(5, 2), draws=8, batch=2)
    torch.testing.assert_close(probs[0], probs[4])
    assert probs[0].std(0).min() > 0


def test_batch_bald_picks_the_same_items():
    logits = 3 * torch.randn(30, 20, 3, generator=torch.Generator().manual_seed(0))
    cpu, gpu = (boed.batch_bald(logits.softmax(2).to(device), 3) for device in ("cpu", GPU))
    assert gpu.indices.tolist() == cpu.indices.tolist()
