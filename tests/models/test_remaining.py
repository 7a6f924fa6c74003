from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from diffatd.models.remaining import total
from diffatd.models.tuning import TUNING


@pytest.mark.parametrize("scene_doubt", [0, 0.3])
def test_the_interval_holds_nine_in_ten_simulated_totals(scene_doubt, rng):
    # White noise blurred by s is correlated as a Gaussian of width s sqrt(2).
    errors = gaussian_filter(
        rng.normal(size=(4000, 32, 32)), (0, *[TUNING.error_reach / 2**0.5] * 2), mode="wrap"
    )
    errors = errors[:, :20, :20] / errors.std()
    expected, sd = rng.uniform(0.5, 1.5, (2, 20, 20))
    level = np.exp(scene_doubt * rng.normal(size=(4000, 1, 1)) - scene_doubt**2 / 2)
    totals = (level * expected + sd * errors).sum((1, 2))
    _, low, high = total(expected, sd, 1, replace(TUNING, scene_doubt=scene_doubt))
    assert (totals < low).mean() == pytest.approx(0.05, abs=0.02)
    assert (totals > high).mean() == pytest.approx(0.05, abs=0.02)
