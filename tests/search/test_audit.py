"""The policy here is fixed and misled, so that only the probes can be right."""

import math

import numpy as np
import pytest

from diffatd import InputError, Scores, Search, Sites
from diffatd.campaign.audit import Audit, _evidence
from diffatd.campaign.words import whether_to_stop


def run(truth, budget, seed, batch=1, until=lambda search: False, **settings):
    search = Search(
        shape=truth.shape, budget=budget, policy="raster", seed=seed, **{"audit": True} | settings
    )
    rng = np.random.default_rng([1, seed])
    while not (search.done or until(search)):
        for cell in search.ask_batch(batch):
            seen = rng.random() < settings.get("detection", 1)
            search.tell(cell, outcome=truth[tuple(cell)] * seen)
    return search


def probes(search):
    return [event for event in search.events if event.chance]


def test_probes_get_their_share_mostly_late_with_their_chances_recorded(tmp_path):
    search = run(np.ones((20, 20)), 100, 0, path=tmp_path / "a.atd")
    drawn = probes(Search.open(tmp_path / "a.atd"))
    assert len(drawn) == search.status()["probes"] == 30
    assert sum(event.number < 100 for event in drawn) == 4
    assert [event.chance for event in drawn] == [1 / (400 - event.number // 2) for event in drawn]


def test_a_probe_is_drawn_evenly_whatever_the_costs(caplog):
    settings = {"shape": (1, 4), "budget": 1, "audit": 1.0, "travel": 1, "start": (0, 0)}
    cols = [Search(**settings, seed=seed).ask().col for seed in range(400)]
    assert np.bincount(cols) == pytest.approx([100] * 4, abs=30)
    assert (search := Search(**settings, cost_budget=2)).ask().col < 2
    assert not probes(search)  # The far cells would have had no chance.
    assert "probe is left out" in caplog.text


def test_the_bets_are_fair(rng):
    expected = rng.uniform(0.05, 0.6, 8)
    outcomes = (np.arange(256)[:, None] >> np.arange(8)) & 1
    chances = np.where(outcomes, expected, 1 - expected).prod(1)
    assert chances @ [np.exp(_evidence(hits, expected)[-1]) for hits in outcomes] == pytest.approx(
        1
    )


@pytest.mark.parametrize(("batch", "detection"), [(1, 1), (5, 1), (4, 0.7)])
def test_stopping_is_too_soon_no_more_often_than_is_stated(batch, detection):
    truth, early = np.zeros((4, 12)), []
    truth.flat[:8] = truth.flat[-1] = 1  # 8 of 9 is just short of 90%.
    settings = {} if detection == 1 else {"detection": detection}

    def until(search):
        return search.found == 9 or search.share_found(0.6) >= 0.9

    for seed in range(150):
        early.append(
            run(truth, 48 + 200 * bool(settings), seed, batch, until, **settings).found < 9
        )
    assert 0.15 < np.mean(early) < 0.48  # A bound that never bound anything would have none.


def test_blank_probes_show_nearly_what_the_hypergeometric_test_does():
    truth = np.zeros((30, 30))
    truth.flat[:90] = 1
    search = run(truth, 900, 0, until=lambda search: len(search.measurements) == 150)
    status = search.status()
    assert not status["can_stop"]
    assert f"{status['probes_needed']} more probes" in whether_to_stop(status)
    for _ in range(status["probes_needed"]):
        assert search.share_found() < 0.9
        search.tell(search.ask(), outcome=0)
    assert whether_to_stop(search.status()).startswith(
        "You can stop: with 95% confidence, at least 9"
    )
    count, left = search.status()["probes"], 900 - len(search.measurements)
    assert 0.03 < math.comb(left, 11) / math.comb(left + count, 11) < 0.05


@pytest.mark.parametrize("batch", [1, 25])
def test_the_total_holds_though_the_policy_sees_none_of_it(batch, rng):
    truth = rng.negative_binomial(0.5, 0.3, (40, 40)).astype(float)
    truth[:4] = 0
    ratios = []
    for seed in range(30):
        search = run(truth, 150, seed, batch, outcomes="count")
        ratios.append(
            np.divide(Audit(search._record.ledger(), None).unfound(), truth.sum() - search.found)
        )
    estimate, low, high = np.transpose(ratios)
    assert estimate.mean() == pytest.approx(1, abs=0.15)
    assert np.mean((low < 1) & (high > 1)) >= 0.85
    assert np.median(high / low) < 3.2
    why = search.explain()
    assert (why.basis, why.unfound) == (
        "audit",
        pytest.approx(estimate[-1] * (truth.sum() - search.found)),
    )


def test_probes_say_nothing_of_an_area_that_is_opened_later():
    truth, closed = np.zeros((20, 20)), np.arange(400).reshape(20, 20) >= 300
    truth.flat[:60] = 1
    search = run(truth, 400, 0, until=lambda search: search.share_found() >= 0.9, exclude=closed)
    assert search.status()["free"] > 80
    search.include(closed)
    assert 60 / (60 + 100 + 7) <= search.share_found() <= 60 / (60 + 100)
    search.undo()
    assert search.share_found() >= 0.9


def test_a_barrier_keeps_the_probes_and_is_owned_up_to():
    search = run(np.eye(8), 30, 0, travel=0, start=(0, 0))
    search.set_barriers(np.indices((8, 8))[0] == 6)
    assert search.status()["probes"] == 9
    # The team was last in row 7, so that row stays within reach.
    assert "8 places that cannot be reached" in whether_to_stop(search.status())
    search.set_barriers(None)
    assert search.status()["probes"] == 9


def test_a_probe_that_is_still_out_holds_back_those_after_it():
    search = Search(sites=Sites(features=np.eye(50)), budget=50, audit=1.0, policy="raster")
    first = search.ask(team="slow")
    for site in search.ask_batch(20):
        search.tell(site, outcome=0)
    assert search.status()["probes"] == 0
    search.release(first)
    assert search.status()["probes"] == 20


def test_the_bound_is_0_at_first_and_1_at_last_and_needs_no_model():
    class Broken:
        def score(self, state, rng):
            return Scores(np.full(state.free.shape, np.nan))

    search = Search(shape=(2, 2), budget=4, audit=1.0, policy=Broken())
    assert search.share_found() == 0
    assert "cannot stop yet" in whether_to_stop(search.status())
    while not search.done:
        search.tell(search.ask(), outcome=0.5)
    assert search.share_found(0.999) == 1
    for confidence in (0, 1, 95):
        with pytest.raises(InputError, match="confidence"):
            search.share_found(confidence)


def test_one_more_cell_costs_the_bound_no_more_than_it_could_hold():
    truth = 1.0 * (np.arange(400).reshape(20, 20) < 60)
    search = run(truth, 399, 0, until=lambda search: search.share_found() >= 0.84, exclude=(19, 19))
    left = search.found / search.share_found() - search.found
    search.include((19, 19))
    assert search.share_found() == pytest.approx(search.found / (search.found + left + 1), abs=0.01)


def test_the_bound_holds_if_what_is_opened_late_is_full_of_target():
    truth, late = np.zeros((12, 12)), np.arange(144).reshape(12, 12) >= 134
    truth.flat[:20], truth[late], wrong = 1, 1, 0
    for seed in range(20):
        search = run(truth, 134, seed, until=lambda s: len(s.measurements) == 100, exclude=late)
        search.include(late)
        for _ in range(20):
            search.tell(cell := search.ask(), outcome=truth[tuple(cell)])
        wrong += search.share_found(0.9) > search.found / truth.sum() + 1e-9
    assert wrong <= 2


@pytest.mark.parametrize("seed", range(6))
def test_the_advice_gives_the_share_whenever_there_is_one(seed):
    truth = np.random.default_rng(seed).random((10, 10)) < 0.15
    status = run(truth, 200, seed, detection=0.4).status()
    assert f"at least {int(100 * status['share_found'] + 1e-9)}%" in whether_to_stop(status)
    assert "at least" in whether_to_stop(status | {"probes_needed": None, "can_stop": False})
