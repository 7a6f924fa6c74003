from itertools import product

import numpy as np
import pytest

from diffatd import Exhausted, InputError, Search, Sites

CHANCES, DETECTION = np.array([[0.3, 0.05], [0.2, 0.15]]), np.array([[0.2, 0.9], [0.5, 0.7]])


def test_its_chances_are_those_of_counting_every_history():
    search = Search(shape=(2, 2), budget=9, n_targets=1, hint=CHANCES, detection=DETECTION)
    visits = [(0, 0.2), (2, 0.5), (0, 0.6), (3, 0.7)]
    for index, detection in visits:
        search.tell(divmod(index, 2), outcome=0, repeat=True, detection=detection)
    unseen = np.zeros(5)  # The last is outside.
    for place, lucks in product(range(5), product((False, True), repeat=len(visits))):
        pairs = list(zip(visits, lucks, strict=True))
        if not any(lucky and index == place for (index, _), lucky in pairs):
            luck = np.prod([chance if lucky else 1 - chance for (_, chance), lucky in pairs])
            unseen[place] += [*CHANCES.flat, 0.3][place] * luck
    why, after = search.explain(), unseen / unseen.sum()
    assert why.expected.ravel() == pytest.approx(after[:4])
    assert (why.outside, why.success) == pytest.approx((after[4], 1 - unseen.sum()))
    assert why.unfound == pytest.approx(1 - after[4])
    assert search.status()["success"] == pytest.approx(why.success)


def test_no_order_of_visits_has_a_better_chance():
    search = Search(shape=(2, 2), budget=7, n_targets=1, hint=CHANCES, detection=DETECTION)
    while not search.done:
        search.tell(search.ask(), outcome=0)
    plans = (np.bincount(plan, minlength=4) for plan in product(range(4), repeat=7))
    best = max(CHANCES.ravel() @ (1 - (1 - DETECTION.ravel()) ** counts) for counts in plans)
    assert search.explain().success == pytest.approx(best)


def test_the_find_ends_the_search_until_it_is_undone():
    search = Search(sites=Sites(features=np.eye(3)), budget=9, n_targets=1, detection=0.5)
    first, second = search.ask_batch(2)
    search.tell(first, outcome=1)
    why = search.explain()
    assert (search.done, search.share_found(), search.status()["can_stop"]) == (True, 1, True)
    assert (why.unfound, why.unfound_interval, why.expected[first.index]) == (0, (0, 0), 1)
    with pytest.raises(Exhausted, match="is found"):
        search.ask()
    with pytest.raises(InputError, match="already found"):
        search.tell(second, outcome=1)
    search.undo()
    assert (search.done, search.share_found()) == (False, 0)


@pytest.mark.parametrize(
    ("hint", "chances"),
    [
        (None, [0.5, 0.5]),
        ([[30, 10]], [0.75, 0.25]),
        ([[0.1, np.nan]], [0.1, 0.1]),
        ([[0.1, 0.1, 0.05, 0], [0.1, 0.1, 0, 0]], [0.4, 0.05]),
    ],
)
def test_the_hint_is_a_probability_by_cell_or_by_pixel(hint, chances):
    why = Search(shape=(2, 4), cell=2, budget=2, n_targets=1, hint=hint).explain()
    assert [*why.expected.flat, why.outside] == pytest.approx([*chances, 1 - sum(chances)])


def test_it_is_outside_once_sure_visits_have_ruled_out_every_place():
    search = Search(shape=(1, 3), budget=5, n_targets=1)
    while not search.done:
        search.tell(search.ask(), outcome=0)
    why = search.explain()
    assert (len(search.measurements), why.outside, why.unfound) == (3, 1, 0)


def test_an_area_is_no_map_of_chances(tmp_path, cli):
    path, clue = tmp_path / "a.atd", tmp_path / "clue.geojson"
    search = Search(shape=(2, 2), budget=9, n_targets=1, hint=CHANCES, path=path)
    clue.write_text('{"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 0]]]}')
    (records := tmp_path / "seen.csv").write_text("species,lon,lat\nCanis,1,1\n")
    for file in (clue, records):
        assert "no map of chances" in cli("set", path, "--hint", file, fails=True)
    for mask in (np.eye(2), np.eye(2, dtype=bool)):
        with pytest.raises(InputError, match="no map of chances"):
            search.set_hint(mask)
    assert search.status()["outside"] == pytest.approx(0.3)


def test_a_gap_in_the_map_is_searched_unless_it_lies_beyond_the_area():
    hint = np.array([[0.25, 0.75, np.nan, np.nan]])
    search = Search(shape=(1, 4), budget=9, n_targets=1, hint=hint, exclude=(0, 3))
    assert search.explain().expected[0] == pytest.approx(np.array([0.25, 0.75, 1 / 3, 0]) * 0.75)
