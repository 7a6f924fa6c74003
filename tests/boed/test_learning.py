import itertools
import math
from pathlib import Path

import pytest
import torch
from devices import DEVICE, device_model, placed
from torch.distributions import Bernoulli, MultivariateNormal, Normal

from diffatd import FileError, InputError, NumericalError, boed
from diffatd.base.packing import unpack
from diffatd.boed.sequence import objectives
from diffatd.boed.sequence.parallel import outcomes_at
from diffatd.boed.tensors import seeded

pytestmark = pytest.mark.filterwarnings("ignore::diffatd.boed.EstimateWarning")
PROBE = device_model(Normal(0.0, 1.0), lambda theta, x: Bernoulli(logits=8 * (x - theta)))


def small_policy(model):
    policy = boed.train_design_policy(model, 2, 2.0, steps=1).requires_grad_()
    policy.network.emit[-1].weight.data *= 30  # So that the second design depends on the first.
    return policy


def test_the_reparameterised_gradient_matches_finite_differences():
    model = device_model(Normal(0.0, 1.0), lambda theta, x: Normal(2 * (theta - x).sin(), 0.5))
    policy = small_policy(model).double()
    weight = policy.network.encode[0].bias

    def bound():
        with seeded(0):
            return objectives.spce(model, policy, 64, 32)

    (slope,) = torch.autograd.grad(bound(), weight)
    direction, ends = slope / slope.norm(), []
    for step in (1e-6, -2e-6):
        weight.data += step * direction
        ends.append(bound().item())
    assert (ends[0] - ends[1]) / 2e-6 == pytest.approx(float(slope.norm()), rel=1e-3)


def test_the_score_function_gradient_matches_enumeration():
    model = device_model(Normal(0.0, 1.0), lambda theta, x: Bernoulli(logits=2 * (x - theta)))
    policy, theta = small_policy(model), torch.special.ndtri((torch.arange(2000) + 0.5) / 2000)
    weights, information = list(policy.network.emit[-1].parameters()), 0
    for answers in itertools.product([0.0, 1.0], repeat=2):
        designs, chance = torch.empty(1, 0), 1
        for step, answer in enumerate(answers):
            design = policy(designs, torch.tensor([answers[:step]]))
            chance = chance * model.likelihood(theta, design).log_prob(torch.tensor(answer)).exp()
            designs = torch.cat([designs, design[:, None]], 1)
        information = information + (chance * (chance / chance.mean()).log()).mean()
    exact = torch.cat([slope.flatten() for slope in torch.autograd.grad(information, weights)])
    with seeded(0):
        for _ in range(30):
            (objectives.spce(model, policy, 4000, 200) / 30).backward()
    sampled = torch.cat([weight.grad.flatten() for weight in weights])
    assert (sampled - exact).norm() < 0.1 * exact.norm()


@pytest.mark.parametrize(("objective", "steps"), [("spce", 150), ("greedy", 200)])
def test_a_learned_policy_beats_every_fixed_design(objective, steps):
    policy = boed.train_design_policy(PROBE, 3, 0.0, objective=objective, steps=steps, rate=0.01)
    fixed = boed.best_design(PROBE, torch.linspace(-1.2, 1.2, 13), "exact", size=3).gain.value
    assert boed.evaluate_policy(PROBE, policy, 3, samples=400, inner=500)[0].value > fixed + 0.08


@pytest.mark.parametrize("network", ["places", "chain"])
def test_the_posterior_bound_learns_to_close_in_on_a_source(network):
    model = device_model(
        Normal(0.0, 1.0),
        lambda theta, x: Normal((5 * (x - theta)).tanh(), 0.2, validate_args=False),
    )
    policy = boed.train_design_policy(
        model, 4, 0.0, objective="posterior", network=network, steps=200, samples=64
    )
    theta, designs, _ = boed.rollouts(model, policy, 4, 200)
    misses = (designs - theta[:, None]).abs().median(0).values
    assert misses[-1] < misses[0] / 2.5


def test_designs_stay_within_their_limits_and_survive_a_file(tmp_path):
    task = boed.problem("temporal-discounting")
    policy = boed.train_design_policy(task.model, 3, task.start, within=task.within, steps=3)
    policy.network.emit[-1].weight.data *= 1e4
    policy.save(tmp_path / "a.policy")
    designs = boed.rollouts(task.model, boed.load_design_policy(tmp_path / "a.policy"), 3, 20)[1]
    assert torch.equal(designs, boed.rollouts(task.model, policy, 3, 20)[1])
    assert (designs > 0).all()
    assert (designs[..., 0] < 100).all()
    (tmp_path / "b.policy").write_bytes((tmp_path / "a.policy").read_bytes()[:-9])
    with pytest.raises(FileError, match="truncated"):
        boed.load_design_policy(tmp_path / "b.policy")


@pytest.mark.parametrize("network", ["sum", "places", "chain"])
def test_a_file_has_the_newest_version(network, tmp_path):
    boed.train_design_policy(PROBE, 2, 0.0, network=network, steps=1).save(tmp_path / "a")
    assert unpack((tmp_path / "a").read_bytes(), "a", "")[0]["version"] == 3


def test_a_file_of_version_2_gives_the_same_design():
    policy = boed.load_design_policy(Path(__file__).parents[1] / "released" / "format-2.policy")
    assert policy([[1.0]], [[1.0]]).item() == pytest.approx(0.41249, abs=1e-4)


def test_a_nan_stops_training_and_the_checkpoint_resumes_it(tmp_path, monkeypatch):
    monkeypatch.setattr("diffatd.nets.loop.CHECKPOINT_SECONDS", 0)
    noise, seen = torch.tensor(1.0, device=DEVICE), []
    model = device_model(
        Normal(0.0, 1.0), lambda t, x: Normal(t * x.sin(), noise, validate_args=False)
    )

    def progress(report):
        seen.append(report.step)
        noise.fill_(math.nan if seen == [1, 2, 3] else 1)

    settings = {"steps": 6, "checkpoint": tmp_path / "run", "progress": progress}
    with pytest.raises(NumericalError, match=r"step 3; lower rate.*last good weights"):
        boed.train_design_policy(model, 2, 0.5, **settings)
    noise.fill_(1)
    resumed = boed.train_design_policy(model, 2, 0.5, **settings)
    assert seen == [1, 2, 3, 4, 5, 6]
    straight = boed.train_design_policy(model, 2, 0.5, steps=6)
    torch.testing.assert_close(resumed.state_dict(), straight.state_dict())


def test_a_likelihood_is_mapped_over_designs():
    model = device_model(
        Normal(torch.zeros(2), 1.0),
        lambda t, x: MultivariateNormal(t @ x, x @ x.T + placed(torch.eye(2))),
    )
    theta, designs, seen = placed([torch.randn(3, 4, 2), torch.randn(3, 2, 2), torch.randn(2)])
    looped = [model.likelihood(t, x).log_prob(seen) for t, x in zip(theta, designs, strict=True)]
    torch.testing.assert_close(
        outcomes_at(model, theta, designs).log_prob(seen), torch.stack(looped)
    )
    with pytest.raises(InputError, match="vmap"):
        boed.train_design_policy(
            device_model(PROBE.prior, lambda t, x: Normal(t * float(x), 1.0)), 2, 0.0
        )


def test_the_bundled_policy():
    policy, task = boed.load_design_policy("location-finding"), boed.problem("location-finding")
    assert policy(torch.empty(5, 0, 2), torch.empty(5, 0)).shape == (5, 2)
    sources, designs, outcomes = boed.rollouts(placed(task.model), policy.to(DEVICE), 30, 200)
    near, far = torch.cdist(sources, designs).amin(2).sort().values.T
    assert near.median() < 0.03
    assert (far > 0.3).float().mean() < 0.07
    order = torch.randperm(12)
    shuffled = policy(designs[:, order].double().cpu().numpy(), outcomes[:, order].double())
    torch.testing.assert_close(shuffled, designs[:, 12].double().cpu(), atol=1e-3, rtol=0)
    with pytest.raises(InputError, match=r"\(batch, t, 2\) and \(batch, t\)"):
        policy(designs[0], outcomes[0])
