import math
from pathlib import Path

import pytest
import torch
from devices import DEVICE
from torch.distributions import Normal

from diffatd import InputError, boed
from diffatd.boed.sequence.fields import BLUR, KNOTS, SPREAD, Field, log_chance


def test_a_field_is_the_posterior_of_its_readings_terms():
    """With terms of y log(distance² + 0.01), which are straight between the knots."""
    field, knots = Field(2, 1), torch.linspace(-3, 3, KNOTS, device=DEVICE)
    field.emit = torch.nn.Identity()
    places = torch.tensor([[[0.5, 0.0], [-0.3, 0.8]]], device=DEVICE)
    readings = torch.tensor([[[-1.0], [0.4]]], device=DEVICE)
    found = field.to(DEVICE)(places, readings * knots)[0]
    points = field.points
    logs = ((points - places[0, :, None]).square().sum(2) + 0.01).log().clamp(-3, 3)
    weights = (Normal(0, 1).log_prob(points) - Normal(0, SPREAD).log_prob(points)).sum(1)
    expected = ((readings[0] * logs).sum(0) + weights).log_softmax(0)
    torch.testing.assert_close(found, expected, atol=2e-3, rtol=0)


def test_a_place_between_two_points_has_the_mean_of_their_chances():
    points, chances = torch.tensor([[0], [2 * BLUR], [9]]), torch.tensor([[0.1, 0.3, 0.6]])
    found = log_chance(points, chances.log(), torch.tensor([[[BLUR], [9]]]))
    assert found[0].tolist() == pytest.approx([math.log(0.2), math.log(0.6)], abs=1e-5)


def train(network, **settings):
    zeros = torch.zeros(3, 1, device=DEVICE)
    model = boed.Model(
        Normal(zeros, 1 + zeros),
        lambda theta, x: Normal((-(theta - x).square()).exp().sum((-2, -1)), 0.1, False),
    )
    settings = {"objective": "posterior", "samples": 8, "steps": 2} | settings
    return boed.train_design_policy(model, 4, [0.0], network=network, **settings)


def test_a_scout_starts_from_a_chain_and_trains_every_field():
    chain = train("chain", seed=1)
    still, moved = (train("scout", initial=chain, rate=rate) for rate in (0, 0.01))
    torch.testing.assert_close(still.network.links.state_dict(), chain.network.links.state_dict())
    assert torch.equal(still.scale, chain.scale)
    assert len(moved.network.fields) == 3
    for before, after in zip(still.network.fields, moved.network.fields, strict=True):
        assert not torch.equal(before.emit[0].bias, after.emit[0].bias)


@pytest.mark.parametrize("initial", ["a.policy", boed.load_design_policy("location-finding")])
def test_an_initial_policy_that_does_not_fit_is_refused(initial):
    with pytest.raises(InputError, match="initial"):
        train("scout", initial=initial)


def test_a_file_of_version_3_gives_the_same_design():
    policy = boed.load_design_policy(Path(__file__).parents[1] / "released" / "format-3.policy")
    design = policy([[[0.5, 0.5]] * 4 + [[-1.0, 0.0]]], [[8.0] * 4 + [-0.5]])
    assert design[0].tolist() == pytest.approx([0.9073, 0.2438], abs=1e-3)
