import math

import numpy as np
import pytest

from diffatd import InputError, Search, simulate
from diffatd.episode import judge


def test_both_success_rates_by_hand():
    target = np.array([[1, 1, 1, 0, 0, 1, 0, 0]])  # Outcomes 1, 0.5, 0.5 and 0.
    search = Search(shape=(1, 8), cell=2, budget=2)
    search.tell((0, 0), outcome=1)
    search.tell((0, 3), outcome=0)
    result = judge(search, target)
    rates = result.success_rate, result.paper_rate, result.random_rate
    assert rates == pytest.approx((1 / 1.5, 1 / 2, 1 / 1.5))
    assert math.isnan(judge(search, 0 * target).success_rate)


def test_counts_are_not_simulated_from_a_mask():
    with pytest.raises(InputError, match="not counts"):
        simulate(Search(shape=(2, 2), budget=4, outcomes="count"), np.full((2, 2), 50))
