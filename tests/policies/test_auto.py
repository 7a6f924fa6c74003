import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.stats import sem

import diffatd
from diffatd.policies import Auto
from diffatd.samples import digits
from diffatd.search.simulation import evaluate


def discs(seed, side=128, count=25, radius=5):
    rng = np.random.default_rng(seed)
    down, across = np.ogrid[:side, :side]
    centres = rng.uniform(0, side, (count, 2))
    target = np.any([np.hypot(down - r, across - c) < radius for r, c in centres], axis=0)
    return gaussian_filter(target * 1.0, 1) + rng.normal(0, 0.03, target.shape), target


@pytest.fixture
def rate(play):
    def mean_rate(worlds, **settings):
        return np.mean([evaluate(play(x, y, **settings), y).success_rate for x, y in worlds])

    return mean_rate


def test_it_beats_flood_fill_on_small_objects_and_content_helps(rate):
    worlds, settings = [discs(seed) for seed in range(6)], {"cell": 4, "budget": 100}
    flood = rate(worlds, policy="flood-fill", **settings)
    blind = rate(worlds, content=False, **settings)
    assert blind > flood
    assert rate(worlds, **settings) > max(blind, flood + 0.1)


def test_it_beats_flood_fill_on_a_large_grid(rate):
    worlds, settings = [discs(0, 400, 150, 6)], {"cell": 4, "budget": 400}
    assert rate(worlds, **settings) > rate(worlds, policy="flood-fill", **settings) + 0.05


def test_the_digit_prior_helps(rate):
    worlds, prior = [(scene, scene >= 128) for scene in digits()[:12]], diffatd.load_prior("mnist")
    gains = [rate([one], budget=100, prior=prior) - rate([one], budget=100) for one in worlds]
    assert np.mean(gains) > max(0.02, 2 * sem(gains))


def test_a_hint_is_trusted_as_far_as_outcomes_bear_it_out(play):
    found = []
    for scene, target in map(discs, range(4)):  # On one scene, luck is worth a quarter either way.
        right = gaussian_filter(target * 1.0, 4)
        hints = None, right, right.T[::-1]
        plain, good, bad = (play(scene, target, cell=4, budget=150, hint=hint) for hint in hints)
        assert good.explain().weights["hint"] > 0.6 > 0.4 > bad.explain().weights["hint"]
        found.append([plain.found, good.found, bad.found])
    plain, good, bad = np.mean(found, axis=0)
    assert good > 1.4 * plain
    assert bad > 0.85 * plain


@pytest.mark.parametrize("value", [np.nan, 0, 7])
def test_a_hint_that_says_nothing_changes_no_forecast(value):
    hinted = diffatd.Search(shape=(9, 9), budget=1, hint=np.full((9, 9), value)).explain()
    plain = diffatd.Search(shape=(9, 9), budget=1).explain()
    assert hinted.expected == pytest.approx(plain.expected, abs=1e-5)


@pytest.mark.parametrize(
    ("hint", "cause"),
    [
        (np.ones((3, 3)), r"\(4, 4\), or for each pixel, \(8, 8\)"),
        (-np.eye(4), r"-1 at \(0, 0\)"),
        (np.full((4, 4), np.inf), "finite"),
        ("map.tif", "array of numbers"),
    ],
)
def test_a_bad_hint_is_refused(hint, cause):
    with pytest.raises(diffatd.InputError, match=cause):
        diffatd.Search(shape=(8, 8), cell=2, budget=1, hint=hint)


def test_counts_are_found_and_forecast_in_their_own_units(rng):
    counts = rng.poisson(200 * gaussian_filter(discs(2, 32, 3, 3)[1] * 1.0, 1))
    search = diffatd.Search(shape=(32, 32), budget=120, outcomes="count")
    said, told = [], []
    while not search.done:
        cell = search.ask()
        said.append(search.scores.parts["expected"][tuple(cell)])
        told.append(counts[tuple(cell)])
        search.tell(cell, outcome=told[-1])
    assert search.found > 0.6 * np.sort(counts, axis=None)[-120:].sum()
    assert 0.5 < sum(said[40:]) / sum(told[40:]) < 2


def test_noisy_measurements_still_beat_chance(rng):
    scene, target = discs(3)
    search, found = diffatd.Search(shape=scene.shape, cell=4, budget=150), 0
    while not search.done:
        cell = search.ask()
        share = target[cell.window].mean()
        content = scene[cell.window] + rng.normal(0, 0.3, (4, 4))
        search.tell(cell, content=content, outcome=np.clip(share + rng.normal(0, 0.1), 0, 1))
        found += share
    assert found > 2.5 * 150 * target.mean()


def test_explaining_changes_nothing_and_matches_the_next_choice(play):
    scene, target = discs(4)
    search = diffatd.Search(shape=scene.shape, cell=4, budget=30)
    while not search.done:
        why, cell = search.explain(), search.ask()
        assert np.array_equal(why.scores.total, search.scores.total)
        search.tell(cell, content=scene[cell.window], outcome=target[cell.window].mean())
    assert search.measurements == play(scene, target, cell=4, budget=30).measurements
    why = search.explain()
    assert why.unfound + search.found == pytest.approx(why.expected.sum(), rel=1e-4)


def test_each_scene_s_estimate_is_close_once_it_is_probed(play):
    inside = []
    for seed in range(10):
        scene, target = discs(seed, count=10 + 4 * seed)
        search = play(scene, target, cell=4, budget=200)
        why, left = search.explain(), target.sum() / 16 - search.found
        assert 1 / 4 < why.unfound / left < 4
        inside.append(why.unfound_interval[0] < left < why.unfound_interval[1])
    assert sum(inside) >= 8


def test_the_interval_follows_the_unfound_target(play):
    # What is left differs more than a hundredfold, so no one interval could hold it all.
    ends, left = [], []
    for seed, (side, count) in enumerate(
        [(64, 16), (128, 25), (128, 70), (256, 500), (512, 2500)] * 2
    ):
        scene, target = discs(seed, side, count)
        search = play(scene, target, cell=4, budget=min(side, 200))
        ends.append(search.explain().unfound_interval)
        left.append(target.sum() / 16 - search.found)
    low, high = np.transpose(ends)
    assert max(left) > 100 * min(left) > 0
    assert ((low < left) & (left < high)).sum() >= 8
    assert np.median(high / left) < 6
    assert np.median(low / left) > 0.05


def test_it_stops_exploring_at_the_last_measurement(play):
    scores = play(*discs(5), cell=4, budget=20).scores
    assert np.array_equal(scores.total, scores.parts["expected"])


def test_exploring_fades_as_the_cost_budget_runs_out(play):
    by_count = play(*discs(5), cell=4, budget=20)
    by_cost = play(*discs(5), cell=4, budget=900, cost=3, cost_budget=60)
    assert np.array_equal(by_cost.scores.total, by_cost.scores.parts["expected"])
    assert [m.cell for m in by_cost.measurements] == [m.cell for m in by_count.measurements]


def test_particles_join_when_the_prior_is_a_unet(play, clouds):
    prior, scene = diffatd.fit_prior(clouds(8, 8, 8), kind="unet", steps=1), clouds(1, 8, 8)[0]
    settings = {"budget": 3, "prior": prior}
    assert "particles" in play(scene, scene > 128, **settings).explain().weights
    without = play(scene, scene > 128, policy=Auto(particles=0), **settings)
    assert set(without.explain().weights) == {"process", "general"}


def test_fitting_adapts_the_predictor_reproducibly(clouds, play):
    scenes = clouds(5, 21, 18, 8)
    first, second = (diffatd.fit_prior(scenes, steps=2, cell=(2, 3)) for _ in range(2))
    weights = first.parts["predictor"].arrays
    assert all(np.array_equal(v, second.parts["predictor"].arrays[k]) for k, v in weights.items())
    search = play(scenes[0], scenes[0, ..., 0] > 128, cell=3, budget=3, prior=first)
    assert set(search.explain().weights) == {"process", "general", "adapted", "gaussian"}
