import numpy as np
import pytest
from scipy.spatial.distance import pdist

from diffatd import InputError, Scores, Search
from diffatd.policies import Raster


@pytest.mark.parametrize("policy", ["auto", "flood-fill", "space-filling"])
def test_first_batches_spread_out_and_count_pending_cells(policy):
    search = Search(shape=(32, 32), budget=100, policy=policy)
    cells = search.ask_batch(4, team="A") + search.ask_batch(4, team="B")
    assert pdist([tuple(cell) for cell in cells]).min() > 3


def test_a_batch_stays_together_where_the_target_is_sure():
    search = Search(shape=(32, 32), budget=100)
    for place in np.ndindex(4, 4):
        search.tell(np.multiply(place, 2) + 12, outcome=1)
    assert all(10 < cell.row < 20 and 10 < cell.col < 20 for cell in search.ask_batch(8))


class Diagonal:
    def score(self, state, rng):
        return Scores(np.zeros(state.free.shape))

    def batch(self, state, n, rng):
        return [(k, k) for k in range(n)]


def test_a_policy_may_give_its_own_batch_of_free_cells():
    search = Search(shape=(4, 4), budget=9, policy=Diagonal())
    assert [tuple(cell) for cell in search.ask_batch(3)] == [(0, 0), (1, 1), (2, 2)]
    with pytest.raises(InputError, match="free cells"):
        search.ask_batch(2)


def test_a_released_cell_waits_twice_as_long_each_time():
    search, offered = Search(shape=(1, 40), budget=40, policy="raster"), []
    while len(search.measurements) < 39:
        cell = search.ask()
        if cell.col:
            search.tell(cell, outcome=0)
        else:
            offered.append(len(search.measurements))
            search.release(cell)
    assert offered == [0, 8, 24]
    assert search.ask().col == 0  # No other is left.


def test_a_policys_own_batch_passes_over_released_cells():
    class FirstFree:
        score = Raster().score

        def batch(self, state, n, rng):
            return [tuple(cell) for cell in np.argwhere(state.free)[:n]]

    search = Search(shape=(1, 5), budget=5, policy=FirstFree())
    search.release(search.ask_batch(2))
    assert [cell.col for cell in search.ask_batch(2)] == [2, 3]
    assert sorted(cell.col for cell in search.ask_batch(3)) == [0, 1, 4]
