"""Counts and raw values, whose unit must not matter."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from diffatd import Search, simulate
from diffatd.search.summary import summary_of


@pytest.fixture(scope="module")
def signal():
    values = gaussian_filter(np.random.default_rng(1).normal(size=(30, 30)), 3)
    return values / values.std()


def run(truth, outcomes="value", budget=50, **settings):
    search = Search(shape=truth.shape, budget=budget, outcomes=outcomes, **settings)
    simulate(search, truth)
    return search


def cells(search):
    return [told.cell.index for told in search.measurements]


def test_a_change_of_unit_offset_or_sign_changes_nothing(signal):
    plain = cells(run(signal))
    assert cells(run(1e-9 * signal - 3e-7)) == plain
    assert cells(run(1e6 - 300 * signal, goal="low")) == plain
    assert cells(run(3 * signal + 1, threshold=4)) == cells(run(signal, threshold=1))


def test_the_best_value_is_found_in_spite_of_wild_ones(signal, rng):
    wild = np.where(rng.random(signal.shape) < 0.05, -1e9, signal)
    status = run(wild, budget=90).status()
    assert status["best"] == wild[status["best_at"]["row"], status["best_at"]["col"]]
    assert status["best"] > np.quantile(signal, 0.995)


def test_a_new_goal_keeps_the_measurements_and_counts_them_anew(signal, tmp_path):
    run(signal).backup(tmp_path / "a.atd")
    search = Search.open(tmp_path / "a.atd")
    told = np.array([one.outcome for one in search.measurements])
    search.set_goal(goal="low", threshold=-1)
    search = Search.open(tmp_path / "a.atd")
    assert (search.found, search.status()["best"]) == ((told <= -1).sum(), told.min())
    search.extend(40)
    assert simulate(search, signal).found - (told <= -1).sum() > 25


@pytest.mark.parametrize("factor", [0.001, 1000])
def test_counts_do_not_depend_on_their_unit(signal, rng, factor):
    counts = rng.poisson(np.exp(2 * signal - 1))
    plain, scaled = run(counts, "count"), run(factor * counts, "count")
    assert cells(scaled) == cells(plain)
    assert scaled.explain().unfound == pytest.approx(factor * plain.explain().unfound, rel=1e-3)


@pytest.mark.parametrize("count", [0.25, 0.5, 3])
def test_an_even_count_is_expected_everywhere_in_any_unit(count):
    search = Search(shape=(6, 6), budget=8, outcomes="count")
    simulate(search, np.full((6, 6), count))
    assert search.explain().unfound == pytest.approx(28 * count, rel=0.15)


def test_one_more_in_a_count_moves_the_estimate_little():
    estimates = []
    for count in (255, 256):
        search = Search(shape=(20, 20), budget=9, outcomes="count")
        search.tell((3, 3), outcome=count)
        estimates.append(search.explain().unfound)
    assert estimates[1] / estimates[0] == pytest.approx(256 / 255, rel=1e-3)


@pytest.mark.parametrize("outcomes", ["share", "count"])
def test_a_faint_background_is_no_find(signal, outcomes):
    truth = 1.0 * (signal > 1.2)
    found = []
    for floor in (0, 1e-6):
        search = Search(shape=truth.shape, budget=80, outcomes=outcomes)
        while not search.done:
            cell = search.ask()
            search.tell(cell, outcome=max(truth[tuple(cell)], floor))
        found.append(search.found)
    assert found[1] > 0.8 * found[0] > 25


def test_one_spectrum_may_stand_for_a_whole_cell():
    search = Search(shape=(8, 8, 5), cell=4, budget=2, outcomes="value")
    search.tell(search.ask(), outcome=-2.5, content=np.arange(5.0))
    assert search.measurements[0].content[3, 2].tolist() == [0, 1, 2, 3, 4]
    assert search.ask() != search.measurements[0].cell


def test_a_share_search_says_that_it_reads_values_as_a_mask(signal):
    search = Search(shape=signal.shape, budget=900, policy="raster")
    with pytest.warns(UserWarning, match="read as a mask"):
        assert simulate(search, signal).found == (signal > 0).sum()


def test_the_threshold_stays_until_it_is_removed_or_the_goal_is_turned(tmp_path, caplog, cli):
    path = tmp_path / "a.atd"
    search = Search(shape=(3, 3), budget=5, outcomes="value", threshold=2, path=path)
    search.set_goal(goal="high")
    cli("set", path, "--goal", "high")
    assert (search.status()["threshold"], search.events) == (2, [])
    for change in (
        lambda: search.set_goal(threshold=None),
        lambda: cli("set", path, "--remove-threshold"),
        lambda: search.set_goal(goal="low"),
    ):
        change()
        assert search.status()["threshold"] is None
        search.undo()
    assert caplog.text.count("The threshold of 2 is removed") == 1


def test_the_best_curve_ends_at_the_headline_with_replicates():
    search = Search(shape=(3, 3), budget=5, outcomes="value", goal="low")
    for cell, outcome in [((0, 0), -11), ((1, 1), -10.5), ((0, 0), -9), ((1, 1), -11.1)]:
        search.tell(cell, outcome=outcome, repeat=True)
    assert summary_of(search).best == pytest.approx([-11, -11, -10.5, -10.8])
    assert search.status()["best"] == pytest.approx(-10.8)
