import numpy as np
import pytest

import diffatd
from diffatd.episode import judge
from diffatd.policies import DiffATD, Greedy, MaxEnt
from diffatd.samples import digits


@pytest.mark.parametrize(
    ("alpha", "told", "kappa"), [(1, 0, 1), (1, 50, 1 / 3), (0.2, 30, 0), (5, 100, 2 / 3)]
)
def test_kappa_follows_table_4(alpha, told, kappa):
    assert DiffATD(alpha=alpha).kappa(told, 100) == pytest.approx(kappa)


@pytest.mark.parametrize(("build", "kappa"), [(DiffATD, 1 / 9), (MaxEnt, 1), (Greedy, 0)])
def test_the_total_is_the_weighted_sum_of_its_parts(build, kappa, play, clouds, grey_prior):
    scene = clouds(1, 16, 16)[0]
    policy = build(steps=10, sampler="ddim", exploration="entropy")
    scores = play(scene, scene > 140, cell=2, budget=5, prior=grey_prior, policy=policy).scores
    part = scores.parts
    expected = kappa * part["exploration"] + (1 - kappa) * part["likelihood"] * part["reward"]
    assert scores.total == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("options", [{"alpha": 0}, {"particles": 1}, {"sampler": "euler"}])
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(diffatd.InputError, match=next(iter(options))):
        DiffATD(**options)


def test_a_scene_too_large_for_particles_is_refused_at_once(grey_prior):
    with pytest.raises(diffatd.InputError, match="limit"):
        diffatd.Search(shape=(4000, 4000), cell=8, budget=5, prior=grey_prior, policy="diffatd")


def test_the_digit_search_beats_random_by_a_wide_margin(play):
    prior, results = diffatd.load_prior("mnist"), []
    for scene in digits()[:3]:
        search = play(scene, scene >= 128, budget=100, prior=prior, policy="diffatd")
        results.append(judge(search, scene >= 128))
    assert np.mean([result.success_rate for result in results]) > 0.75
    assert np.mean([result.random_rate for result in results]) < 0.2
