import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from diffatd import InputError, Search, simulate


def ground(seed):
    """Two layers, and the target, which is where the first is middling and the second low."""
    layers = gaussian_filter(np.random.default_rng(seed).normal(size=(30, 30, 2)), (1, 1, 0))
    layers /= layers.std()
    return layers, (abs(layers[..., 0]) < 0.5) & (layers[..., 1] < -0.8)


def searched(layers, target, budget, **settings):
    search = Search(shape=(30, 30), budget=budget, layers=layers, **settings)
    simulate(search, target)
    return search


@pytest.fixture(scope="module")
def earlier():
    return [searched(*ground(seed), 70) for seed in range(2)]


def test_other_ground_teaches_what_target_looks_like(earlier):
    found = [
        sum(searched(*ground(seed), 15, earlier=given).found for seed in (5, 6, 7))
        for given in ([], earlier)
    ]
    assert found[1] > max(36, found[0] + 10)


def test_a_lesson_that_is_the_wrong_way_round_is_unlearnt(earlier):
    worlds = [(-layers, target) for layers, target in map(ground, range(5, 17))]
    found = [sum(searched(*w, 70, earlier=given).found for w in worlds) for given in ([], earlier)]
    assert found[1] > 0.85 * found[0]


def test_the_same_ground_teaches_where_it_was_and_the_new_file_stands_alone(tmp_path):
    target = np.hypot(*(np.indices((30, 30)) - 6)) < 3
    old = searched(None, target, 200)
    assert old.found > 20
    old.backup(tmp_path / "old.atd")
    Search(shape=(30, 30), budget=12, earlier=[tmp_path / "old.atd"], path=tmp_path / "new.atd")
    (tmp_path / "old.atd").unlink()
    assert simulate(Search.open(tmp_path / "new.atd"), target).found >= 11


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"layers": {"soil": np.eye(30)}}, "lacks soil and also has layer0, layer1"),
        ({"layers": ground(3)[0], "outcomes": "count"}, "are shares, and this search's are counts"),
    ],
)
def test_a_search_that_does_not_match_is_refused_by_its_difference(earlier, settings, cause):
    with pytest.raises(InputError, match=f"Earlier search 1: .*{cause}"):
        Search(shape=(30, 30), budget=9, earlier=earlier, **settings)
