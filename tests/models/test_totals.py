"""`unfound` with no audit."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.stats import gamma

from diffatd import Search, Sites
from diffatd.campaign.words import what_remains
from diffatd.models.totals import DRAWS, total_of


def told(truth, places, **settings):
    search = Search(
        budget=len(places), **({"shape": truth.shape} if truth.ndim == 2 else {}), **settings
    )
    search.tell_many({"cell": search.space.from_index(n), "outcome": truth.flat[n]} for n in places)
    return search


def test_a_known_mean_leaves_the_interval_of_chance_alone():
    total = total_of(50, np.full(DRAWS, 50.0), np.full(DRAWS, 100.0), 1)
    assert total[1:] == pytest.approx(gamma.ppf([0.05, 0.95], 25, scale=2), rel=0.01)


@pytest.mark.parametrize("kind", ["count", "share", "presence", "value"])
def test_the_interval_holds_the_truth_and_narrows_with_evidence(kind, rng):
    field = gaussian_filter(rng.normal(size=(40, 40)), 1)
    field /= field.std()
    truth, settings = {
        "count": (rng.poisson(np.exp(0.8 * field)), {"outcomes": "count"}),
        "share": ((field - 0.5).clip(0, 1), {}),
        "presence": (1 * (field.ravel() > 0.7), {"sites": Sites(features=rng.random((1600, 2)))}),
        "value": (field, {"outcomes": "value", "threshold": 0.7}),
    }[kind]
    target, order, widths = field > 0.7 if kind == "value" else truth, rng.permutation(1600), []
    for count in (12, 400):
        why = told(truth, order[:count].tolist(), **settings).explain()
        (low, high), left = why.unfound_interval, target.flat[order[count:]].sum()
        assert low < left < high
        widths.append(high / low)
    assert why.unfound == pytest.approx(left, rel=0.25)
    assert widths[1] < min(widths[0] / 1.3, 2.7)
    errors = (truth - why.expected).flat[order[400:]]
    assert 0.7 < np.linalg.norm(errors) / np.linalg.norm(why.uncertainty.flat[order[400:]]) < 1.2


@pytest.mark.parametrize(
    "settings",
    [{}, {"outcomes": "count"}, {"outcomes": "value"}, {"detection": "unknown"}, {"audit": True}],
)
def test_with_no_data_it_is_a_finite_guess(settings):
    search = Search(shape=(9, 9), budget=5, **settings)
    why = search.explain()
    assert 0 <= why.unfound_interval[0] <= why.unfound <= why.unfound_interval[1] < np.inf
    assert "a guess" in what_remains(search.status(), why.unfound, why.unfound_interval, why.basis)
