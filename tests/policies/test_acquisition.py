import numpy as np
import pytest
import torch

import diffatd
from diffatd import boed
from diffatd.policies import BALD, UCB, BatchBALD
from diffatd.policies.posteriors import LatentBelief
from diffatd.samples import digits

DOWN, ACROSS = np.ogrid[:20, :20]
DISC = np.hypot(DOWN - 12, ACROSS - 7) < 4.5


@pytest.mark.parametrize("policy", ["pi", "ei", "ucb", "thompson"])
def test_the_optimisation_rules_find_far_more_than_chance(play, policy):
    search = play(DISC * 1.0, DISC, budget=70, policy=policy)
    assert search.found > 2.5 * 70 * DISC.mean()


@pytest.mark.parametrize("policy", ["pi", "ei", "ucb", "thompson"])
def test_a_prior_improves_the_optimisation_rules_forecast(policy):
    """Its images have no labels, so it helps only once results show that ink is the target."""

    def error(scene, prior):
        search = diffatd.Search(shape=scene.shape, budget=101, prior=prior, policy=policy)
        for at in np.random.default_rng(0).permutation(scene.size)[:100].tolist():
            cell = search.space.from_index(at)
            search.tell(cell, content=scene[cell.window], outcome=scene.flat[at] >= 128)
        search.ask()
        return np.mean((search.scores.parts["expected"] - (scene >= 128)) ** 2)

    prior = diffatd.load_prior("mnist")
    assert all(error(scene, prior) < error(scene, None) for scene in digits()[:3])


def test_a_score_is_the_toolboxs_rule_on_the_belief(play):
    search = play(DISC * 1.0, DISC, budget=12, policy=UCB(level=0.8))
    search.extend(1)
    search.ask()
    belief = LatentBelief(search._record.state())
    expected = boed.upper_confidence_bound(belief.mean, belief.sd, 0.8).view(20, 20)
    torch.testing.assert_close(torch.tensor(search.scores.total).float(), expected)


@pytest.mark.parametrize("policy", ["ei", "thompson", "bald"])
@pytest.mark.parametrize("on_sites", [False, True])
def test_the_rules_forecast_in_the_user_s_units(policy, on_sites, rng):
    values = 500 + 20 * (ACROSS + 0 * DOWN).ravel() + rng.normal(size=400)
    positions = np.indices((20, 20)).reshape(2, -1).T
    space = {"sites": diffatd.Sites(coordinates=positions)} if on_sites else {"shape": (20, 20)}
    search = diffatd.Search(**space, budget=41, outcomes="value", policy=policy)
    for place in rng.permutation(400)[:40].tolist():
        search.tell(search.space.from_index(place), outcome=values[place])
    search.ask()
    assert np.median(abs(search.scores.parts["expected"].ravel() - values)) < 20


def test_batch_bald_spreads_a_batch():
    cells = diffatd.Search(shape=(20, 20), budget=9, policy=BatchBALD(draws=256)).ask_batch(4)
    assert min(np.hypot(a.row - b.row, a.col - b.col) for a in cells for b in cells if a != b) > 2


def test_the_rules_also_read_the_papers_particles(play, clouds, grey_prior):
    scene, policy = clouds(1, 16, 16)[0], BALD(belief="particles", draws=4)
    search = play(scene, scene > 140, cell=2, budget=6, prior=grey_prior, policy=policy)
    assert search.scores.total.max() > 0
    with pytest.raises(diffatd.InputError, match="prior"):
        diffatd.Search(shape=(8, 8), budget=4, policy=policy)
    with pytest.raises(diffatd.InputError, match="4,096 cells"):
        diffatd.Search(shape=(80, 80), budget=4, policy="thompson")
