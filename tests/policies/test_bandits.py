import numpy as np
import pytest

from diffatd.policies import BanditUCB, EpsilonGreedy

CORNER = np.pad(np.ones((4, 4)), (0, 4))


def test_ucb_plays_each_arm_once_and_then_follows_its_formula(play):
    search = play(CORNER, CORNER, budget=5, policy=BanditUCB())
    assert len({(m.cell.row // 4, m.cell.col // 4) for m in search.measurements[:4]}) == 4
    assert search.scores.total == pytest.approx(CORNER + np.sqrt(2 * np.log(4)))


def test_epsilon_is_how_often_it_leaves_the_best_arm(play):
    target = np.pad(np.ones((20, 20)), (0, 20))
    search = play(target, target, budget=300, policy=EpsilonGreedy(block=20, epsilon=0.4))
    assert search.found / 300 == pytest.approx(0.6 + 0.4 * 0.17, abs=0.08)
