import numpy as np
import pytest

from diffatd import Search


def test_flood_fill_matches_its_definition(rng):
    search = Search(shape=(9, 12), budget=41, policy="flood-fill")
    for _ in range(40):
        search.tell(search.ask(), outcome=rng.random() * (rng.random() < 0.3))
    search.ask()
    for place in np.ndindex(9, 12):
        gaps = [(np.hypot(*np.subtract(place, tuple(m.cell))), m) for m in search.measurements]
        near = [(0.9 if gap == 1 else 0.4, m.outcome) for gap, m in gaps if 0 < gap < 1.5]
        mean = (0.05 + sum(w * y for w, y in near)) / (0.5 + sum(w for w, _ in near))
        expected = mean + 0.001 * min(gap for gap, _ in gaps)
        assert search.scores.total[place] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("raster", [(0, 1), (0, 2)]), ("centre-out", [(1, 2)]), ("space-filling", [(2, 4)])],
)
def test_fixed_orders(policy, expected):
    search = Search(shape=(3, 5), budget=5, policy=policy)
    search.tell((0, 0), outcome=1)
    for place in expected:
        assert tuple(search.ask()) == place
        search.tell(place, outcome=0)
