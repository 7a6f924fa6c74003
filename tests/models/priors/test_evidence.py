import numpy as np
import pytest

from diffatd.models.priors.evidence import cell_features, to_spots


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 7, 2), (8, 8, 12)])
def test_spots_keep_the_mean_of_any_cell(shape, rng):
    pixels = rng.random(shape)
    spots = to_spots(pixels)
    assert spots.shape == (min(shape[2], 6), 16)
    assert spots.mean() == pytest.approx(pixels.mean(), rel=1e-5)


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (5000, 300), (-1e-3, 0)])
def test_features_point_at_the_target_whatever_the_units(gain, offset):
    masks = np.zeros((12, 4, 4, 1))
    masks[:3], masks[3, :, 2:] = 1, 1  # The fourth cell is target in its right half.
    outcomes, known = masks.mean((1, 2, 3), dtype=np.float32), np.ones(12, bool)
    features = cell_features(outcomes, to_spots(gain * masks + offset), known)
    assert features == pytest.approx(cell_features(outcomes, to_spots(masks), known), abs=1e-3)
    assert features[3, 5:7] == pytest.approx([0, 16 / 9], abs=1e-5)
    assert features[3, -16:] / 2 == pytest.approx(masks[3].ravel(), abs=0.06)
