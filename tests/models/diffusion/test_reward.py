import copy

import numpy as np
import pytest
import torch
from devices import DEVICE, placed

from diffatd import Grid, Measurement
from diffatd.models.diffusion.reward import Reward, reward_network
from diffatd.models.problem import Problem


def test_the_network_has_the_layers_of_appendix_k():
    shapes = [tuple(p.shape) for p in reward_network(3, (4, 4)).parameters() if p.ndim > 1]
    assert shapes == [(1, 3, 3, 3), (4, 4), (32, 4), (16, 32), (8, 16), (2, 8)]


@pytest.mark.parametrize(("cell", "levels"), [(1, (70, 190)), (4, (70, 190)), (4, (20, 24))])
def test_it_learns_a_separable_target(cell, levels, grey_prior, rng):
    grid = Grid((8 * cell, 8 * cell), cell)
    reward = Reward(Problem(grid, prior=grey_prior, device=DEVICE.type))
    for number, place in enumerate(np.ndindex(8, 8)):
        content = rng.normal(levels[number % 2], levels[1] / 25, (cell, cell, 1)).astype(np.uint8)
        reward.update(Measurement(grid.at(place), number % 2, content))
    fresh = grey_prior.scaling.to_model(np.array(levels)[:, None])
    dark, bright = reward(placed(torch.tensor(fresh)).view(2, 1, 1, 1).expand(2, 1, cell, cell))
    assert dark < 0.05
    assert bright > 0.95


@pytest.mark.parametrize("cell", [(1, 1), (4, 4), (3, 5)])
@pytest.mark.usefixtures("full_precision")
def test_it_trains_and_scores_as_the_plain_network_does_under_adam(cell, grey_prior, rng):
    grid = Grid((15, 20), cell)
    reward = Reward(Problem(grid, prior=grey_prior, device=DEVICE.type))
    net = copy.deepcopy(reward.net)
    optimiser = torch.optim.Adam(net.parameters(), 0.01)
    for col in range(4):
        if col == 2:  # As when a search is opened again.
            saved, told = reward.save(), (reward.patches, reward.labels)
            reward = Reward(Problem(grid, prior=grey_prior, device=DEVICE.type))
            reward.load(saved)
            reward.patches, reward.labels = told
        reward.update(Measurement(grid.at((0, col)), col / 3, rng.integers(256, size=(*cell, 1))))
        mean, sd = reward.patches.mean(), np.hypot(reward.patches.cpu().numpy().std(), 0.05)
        mean, sd = (0, 1) if cell == (1, 1) else (mean, sd)
        for _ in range(3):
            optimiser.zero_grad()
            logits = net((reward.patches - mean) / sd)
            torch.nn.functional.cross_entropy(logits, reward.labels).backward()
            optimiser.step()
    patches = torch.tensor(rng.normal(0, 3, (50, 1, *cell)), device=DEVICE).float()
    expected = net((patches - mean) / sd).softmax(1)[:, 1]
    torch.testing.assert_close(reward(patches), expected, atol=1e-4, rtol=1e-3)
