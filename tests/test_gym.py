import numpy as np
import pytest

checker = pytest.importorskip("gymnasium.utils.env_checker")
SearchEnv = pytest.importorskip("diffatd.gym").SearchEnv


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_it_passes_gymnasiums_own_check(clouds, dtype):
    scenes = clouds(3, 9, 10, 2).astype(dtype)
    env = SearchEnv(scenes, scenes[..., 0] > 128, cell=4, budget=5)
    checker.check_env(env, skip_render_check=True)


def test_it_shows_only_what_was_measured(clouds):
    scenes = clouds(2, 8, 8)
    scenes[1, :4, :4] = scenes[0, :4, :4]
    env, runs = SearchEnv(scenes, scenes > 128, cell=4, budget=2), []
    for index in (0, 1):
        env.reset(options={"scene": index})
        runs.append(env.step(0))
    np.testing.assert_equal(*runs)
    seen, reward, over, _, info = runs[1]
    assert (reward, over, seen["left"]) == ((scenes[0, :4, :4] > 128).mean(), False, 0.5)
    assert np.count_nonzero(seen["content"]) == 16
    assert (info["action_mask"].tolist(), info["action_mask"].dtype) == ([0, 1, 1, 1], np.int8)
    assert env.step(0)[1:3] == (0, True)


def test_gymnasium_can_make_it(clouds):
    gymnasium, scenes = pytest.importorskip("gymnasium"), clouds(2, 8, 8)
    spec = gymnasium.envs.registration.EnvSpec("Search-v0", "diffatd.gym:SearchEnv")
    settings = {"scenes": scenes, "targets": scenes > 128, "budget": 2}
    env = gymnasium.make(spec, render_mode=None, **settings)
    env.reset(options={"scene": 1})
    assert env.step(3)[1] == (scenes[1, 0, 3] > 128)
    with pytest.raises(ValueError, match="render_mode"):
        SearchEnv(render_mode="human", **settings)
