from dataclasses import replace

import numpy as np
import pytest

import diffatd
from diffatd.policies import DiffATD, Greedy, MaxEnt
from diffatd.samples import digits
from diffatd.search.simulation import evaluate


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


@pytest.mark.parametrize(
    "options", [{"alpha": 0}, {"particles": 1}, {"sampler": "euler"}, {"sums": "no"}]
)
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
        results.append(evaluate(search, scene >= 128))
    assert np.mean([result.success_rate for result in results]) > 0.75
    assert np.mean([result.random_rate for result in results]) < 0.2


def test_kappa_falls_as_the_cost_budget_runs_out(play, clouds, grey_prior):
    scene, policy = clouds(1, 8, 8)[0], DiffATD(particles=2, steps=4)
    search = play(scene, scene > 128, budget=60, cost_budget=5, prior=grey_prior, policy=policy)
    assert search.scores.figures["kappa"] == pytest.approx((5 - 4) / (5 + 4))


@pytest.mark.parametrize("exploration", ["variance", "entropy"])
def test_sums_give_the_scores_as_printed(exploration, grey_prior):
    policy = DiffATD(
        particles=3, steps=4, sigma=0.8, sums=True, exploration=exploration, correct=False
    )

    class Watched:
        def score(self, state, rng):
            self.scenes = grey_prior.scaling.to_model(policy.imagine(state))
            self.means = replace(policy, sums=False).score(state, rng).parts
            return policy.score(state, rng)

    watched = Watched()
    search = diffatd.Search(shape=(4, 6), cell=2, budget=2, prior=grey_prior, policy=watched)
    search.ask()
    parts, x = search.scores.parts, watched.scenes[:, 2:, 4:].reshape(3, 4)
    d = np.array([[np.square(a - b).sum() / (2 * 0.8**2) for b in x] for a in x])
    explore = d.sum() if exploration == "variance" else np.log(np.exp(d).sum(1)).sum()
    assert parts["exploration"][1, 2] == pytest.approx(explore, rel=1e-4)
    assert parts["likelihood"][1, 2] == pytest.approx(np.exp(-d).sum(), rel=1e-4)
    assert parts["reward"] == pytest.approx(3 * watched.means["reward"])


@pytest.mark.parametrize("sums", [False, True])
def test_a_file_keeps_the_sums(sums, tmp_path, grey_prior):
    path, policy = tmp_path / "a.atd", DiffATD(sums=sums)
    diffatd.Search(shape=(4, 4), budget=2, prior=grey_prior, policy=policy, path=path)
    assert diffatd.Search.open(path).policy == policy
