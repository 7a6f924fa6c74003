import numpy as np
import pytest
import torch

from diffatd import Search
from diffatd.beliefs.reward import Reward, reward_network


def test_the_network_has_the_layers_of_appendix_k():
    shapes = [tuple(p.shape) for p in reward_network(3, (4, 4)).parameters() if p.ndim > 1]
    assert shapes == [(1, 3, 3, 3), (4, 4), (32, 4), (16, 32), (8, 16), (2, 8)]


@pytest.mark.parametrize("cell", [1, 4])
def test_it_learns_a_separable_target(cell, grey_prior, rng):
    search = Search(shape=(8 * cell, 8 * cell), cell=cell, budget=64, prior=grey_prior)
    for number, place in enumerate(np.ndindex(8, 8)):
        content = rng.normal(190 if number % 2 else 70, 8, (cell, cell)).astype(np.uint8)
        search.tell(place, content=content, outcome=number % 2)
    fresh = grey_prior.scaling.to_model(np.array([[70], [190]]))
    dark, bright = search._record.state().belief(Reward)(
        torch.tensor(fresh).view(2, 1, 1, 1).expand(2, 1, cell, cell)
    )
    assert dark < 0.05
    assert bright > 0.95
