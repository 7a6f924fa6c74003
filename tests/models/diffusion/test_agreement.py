import numpy as np
import pytest
import torch
from devices import placed

from diffatd import Grid
from diffatd.models.diffusion import agreement
from diffatd.models.diffusion.reward import to_cells


def pairs(patches, sigma):
    return np.array([[((a - b) ** 2).mean() / (2 * sigma**2) for b in patches] for a in patches])


@pytest.mark.parametrize(
    ("score", "formula"),
    [
        (agreement.exploration, lambda d: d.mean()),
        (agreement.likelihood, lambda d: np.exp(-d).mean()),
        (agreement.entropy, lambda d: np.log(np.exp(d).mean(1)).mean()),
    ],
)
@pytest.mark.parametrize("cell", [1, (3, 2)])
def test_each_score_matches_a_double_loop(score, formula, cell, rng, monkeypatch):
    monkeypatch.setattr(agreement, "CHUNK", 4)
    grid, scenes = Grid((7, 5, 2), cell), rng.normal(size=(5, 2, 7, 5))
    patches = agreement.normalise(to_cells(placed(torch.tensor(scenes)), grid.cell), grid, 0.7)
    windows = [grid.at(place).window for place in np.ndindex(grid.rows, grid.cols)]
    expected = [formula(pairs(scenes[:, :, rows, cols], 0.7)) for rows, cols in windows]
    assert score(patches).cpu().numpy() == pytest.approx(expected, rel=1e-10)


def test_scene_entropy_matches_a_double_loop(rng):
    scenes = rng.normal(size=(5, 2, 7, 5))
    expected = np.log(np.exp(pairs(scenes, 0.7)).mean(1)).mean()
    assert agreement.scene_entropy(placed(torch.tensor(scenes)), 0.7) == pytest.approx(expected)
