import math

import numpy as np
import pytest

from diffatd import InputError, Search, simulate
from diffatd.search.simulation import evaluate


def test_both_success_rates_by_hand():
    target = np.array([[1, 1, 1, 0, 0, 1, 0, 0]])  # Outcomes 1, 0.5, 0.5 and 0.
    search = Search(shape=(1, 8), cell=2, budget=2)
    search.tell((0, 0), outcome=1)
    search.tell((0, 3), outcome=0)
    result = evaluate(search, target)
    rates = result.success_rate, result.paper_rate, result.random_rate
    assert rates == pytest.approx((1 / 1.5, 1 / 2, 1 / 1.5))
    assert math.isnan(evaluate(search, 0 * target).success_rate)


def test_the_counts_of_a_cells_pixels_add_up():
    search = Search(shape=(2, 4), cell=2, budget=1, outcomes="count", policy="raster")
    result = simulate(search, np.arange(8).reshape(2, 4))
    assert (result.found, result.attainable) == (10, 18)
    with pytest.raises(InputError, match=r"-1.0 for cell \(0, 1\) of target"):
        simulate(Search(shape=(1, 2), budget=1, outcomes="count"), [[0, -1]])


def test_hits_that_were_excluded_afterwards_are_still_attainable():
    target, search = np.zeros((4, 4), bool), Search(shape=(4, 4), budget=16)
    target[0, :3] = True
    for col in (0, 1):
        search.tell((0, col), outcome=1)
    search.exclude([(0, 0), (0, 1)])
    result = simulate(search, target)
    assert (result.found, result.attainable, result.success_rate) == (3, 3, 1)
