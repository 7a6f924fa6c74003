"""`unfound` with no audit."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.stats import gamma

from diffatd import Search, Sites, simulate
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


def nests(rng, side=40):
    """Counts in patches, and a layer that shows them a little."""
    field = gaussian_filter(rng.normal(size=(side, side)), 2)
    field /= field.std()
    return rng.poisson(np.exp(1.2 * field - 1.5)), field + 2 * rng.normal(size=field.shape)


@pytest.mark.parametrize("kind", ["count", "presence"])
def test_intervals_hold_where_the_policy_chose_the_places(kind, rng):
    inside, ratios = [], []
    for seed in range(24):
        counts, layer = nests(rng)
        truth, settings = counts, {"shape": counts.shape, "layers": layer, "outcomes": "count"}
        if kind == "presence":
            positions = np.indices(counts.shape).reshape(2, -1).T
            truth = 1 * (counts.ravel() > 0)
            settings = {"sites": Sites(features=layer.reshape(-1, 1), coordinates=positions)}
        simulate(search := Search(budget=60, seed=seed, **settings), truth)
        why, left = search.explain(), truth.sum() - search.found
        inside.append(why.unfound_interval[0] < left < why.unfound_interval[1])
        ratios.append(why.unfound / left)
    assert sum(inside) >= 20
    assert 1 / 2 < np.median(ratios) < 2


def test_old_sightings_say_where_target_is_but_not_how_much(rng):
    counts, _ = nests(rng, 60)
    search = Search(shape=counts.shape, budget=100, outcomes="count")
    richest = np.argsort(counts, axis=None)[-20:].tolist()
    search.tell_many({"cell": divmod(n, 60), "outcome": counts.flat[n]} for n in richest)
    why = search.explain()
    assert (why.basis, why.unfound_interval[0]) == ("guess", 0)
    assert np.isnan(why.unfound)
    assert "not known" in what_remains(search.status(), why.unfound, why.unfound_interval, "guess")
    assert min(np.hypot(*np.subtract(np.divmod(richest, 60), np.c_[[*search.ask()]]))) < 9
    search.release(search.pending[0])
    while not search.done:
        search.tell(cell := search.ask(), outcome=counts[tuple(cell)])
    why, left = search.explain(), counts.sum() - search.found
    assert why.unfound_interval[0] < left < why.unfound_interval[1]
    assert 1 / 3 < why.unfound / left < 3


def test_values_are_not_forecast_before_the_first_one(rng):
    layer = gaussian_filter(rng.normal(size=(20, 20)), 2)
    settings = {"shape": (20, 20), "budget": 30, "layers": layer, "outcomes": "value"}
    simulate(first := Search(**settings), 35 + layer)
    why = Search(**settings, earlier=[first]).explain()
    assert np.isnan(why.expected).all()
    assert (why.uncertainty == np.inf).all()
    assert layer.flat[why.scores.total.argmax()] > np.quantile(layer, 0.9)


def test_an_area_as_the_hint_promises_no_great_counts():
    hint = np.zeros((60, 60))
    hint[10:14, 10:14] = 1
    expected = Search(shape=hint.shape, budget=9, hint=hint, outcomes="count").explain().expected
    assert expected[hint == 0].max() < expected[hint == 1].min() < expected.max() < 10


def test_one_blank_content_barely_moves_the_estimate(rng):
    counts, layer = nests(rng)
    estimates = []
    for content in (None, np.zeros((1, 1))):
        search = told(counts, list(range(0, 1600, 37)), outcomes="count", layers=layer)
        search.amend((0, 0), content=content, note="checked")
        estimates.append(search.explain().unfound)
    assert estimates[0] == estimates[1]
