import math

import pytest
import torch
from devices import placed

from diffatd.models.diffusion.process import level, noise, renoise, step_back
from diffatd.nets.networks import generator

T, S = 0.6, 0.4


def test_the_ancestral_step_is_line_6_of_algorithm_1():
    noisy, clean = placed(torch.randn(2, 9, generator=generator(0)))
    now, before = level(T)[0] ** 2, level(S)[0] ** 2
    alpha = now / before
    expected = (
        math.sqrt(alpha) * (1 - before) / (1 - now) * noisy
        + math.sqrt(before) * (1 - alpha) / (1 - now) * clean
        + math.sqrt((1 - before) / (1 - now) * (1 - alpha))
        * noise((9,), generator(1), noisy.device)
    )
    torch.testing.assert_close(step_back(noisy, clean, T, S, 1.0, generator(1)), expected)


def test_the_ddim_step_keeps_the_same_noise():
    clean, eps = placed(torch.randn(2, 9, generator=generator(0)))
    at_t, at_s = (alpha * clean + sigma * eps for alpha, sigma in (level(T), level(S)))
    torch.testing.assert_close(step_back(at_t, clean, T, S, 0.0, generator(1)), at_s)


def test_renoising_reaches_the_later_marginal():
    at_s = 2 * level(S)[0] + level(S)[1] * torch.randn(200_000, generator=generator(0))
    at_t = renoise(placed(at_s), S, T, generator(1)).cpu()
    assert [at_t.mean() / 2, at_t.std()] == pytest.approx(level(T), abs=0.005)
