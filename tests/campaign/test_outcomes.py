"""What every kind of outcome must do. A new one inherits this by joining `OUTCOMES`."""

import numpy as np
import pytest

from diffatd import InputError, Search
from diffatd.campaign.outcomes import OUTCOMES


@pytest.fixture(params=OUTCOMES)
def outcome(request):
    return OUTCOMES[request.param]


@pytest.fixture
def seen(outcome, rng):
    """Allowed outcomes, in rising order."""
    return np.sort(rng.uniform(max(outcome.least, -500), min(outcome.most, 500), 40))


@pytest.mark.parametrize("bad", [None, np.nan, np.inf, "1", [0, 1], np.zeros(2)])
def test_what_is_not_one_finite_number_is_refused_by_its_place(outcome, bad):
    with pytest.raises(InputError, match=r"cell \(3, 4\)"):
        outcome.check(bad, "cell (3, 4)")


def test_labels_keep_the_order_within_0_to_1(outcome, seen):
    outcome = outcome if outcome.adds_up else outcome.aimed("high", seen[20])
    labels = [*map(outcome.label, seen)]
    assert (np.diff(labels) >= 0).all()
    assert 0 <= labels[0] < labels[-1] <= 1


def test_found_and_its_curve_agree_on_repeated_visits(outcome, seen, tmp_path):
    seen = seen.round() if outcome.name == "detection" else seen
    search = Search(shape=(2, 2), budget=4, outcomes=outcome.name, path=tmp_path / "a.atd")
    for value in seen[[3, 20, 30]]:
        search.tell((0, 0), outcome=value, repeat=True)
    search, combined = Search.open(tmp_path / "a.atd"), outcome.combine(seen[[3, 20, 30]])
    assert seen[3] <= combined <= seen[30]
    assert search.explain().expected[0, 0] == pytest.approx(combined)
    assert search.curve()[-1] == pytest.approx(search.found)
