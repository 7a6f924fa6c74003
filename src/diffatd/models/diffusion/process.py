"""The noising process and its reverse steps.

A scene `x` at time `t` in [0, 1] is `alpha(t) x + sigma(t) noise`, on the cosine schedule.
Scenes are (batch, channels, height, width), scaled to about [-1, 1].
"""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor


class Denoiser(ABC):
    """It may work in any orthonormal basis, as white noise is white in all of them."""

    @abstractmethod
    def __call__(self, noisy: Tensor, t: float) -> Tensor:
        """Tweedie's estimate E[x | noisy] (DiffATD, eq. 3), differentiable in `noisy`."""

    def pixels(self, scenes: Tensor) -> Tensor:
        """From the denoiser's basis to pixels."""
        return scenes


def level(t: float) -> tuple[float, float]:
    """alpha(t) and sigma(t), whose squares sum to 1."""
    return math.cos(t * math.pi / 2), math.sin(t * math.pi / 2)


def noise(shape: tuple[int, ...], rng: torch.Generator, device: torch.device) -> Tensor:
    """Drawn on the CPU, so that a seed means the same noise on every device."""
    pinned = device.type == "cuda"  # Which lets the copy go on while the GPU works.
    return torch.randn(shape, generator=rng, pin_memory=pinned).to(device, non_blocking=pinned)


def step_back(
    noisy: Tensor, clean: Tensor, t: float, s: float, eta: float, rng: torch.Generator
) -> Tensor:
    """Go from time `t` to the earlier `s`, given the estimate `clean` of the scene.

    `eta` = 1 is the ancestral DDPM step (algorithm 1, line 6), and 0 the deterministic DDIM step.
    """
    (alpha_t, sigma_t), (alpha_s, sigma_s) = level(t), level(s)
    fresh = eta * sigma_s * math.sqrt(1 - (alpha_t * sigma_s / (alpha_s * sigma_t)) ** 2)
    kept = math.sqrt(max(sigma_s**2 - fresh**2, 0)) / sigma_t
    result = (kept * noisy).add_(clean, alpha=alpha_s - kept * alpha_t)
    return result.add_(noise(noisy.shape, rng, noisy.device), alpha=fresh) if fresh else result


def renoise(noisy: Tensor, s: float, t: float, rng: torch.Generator) -> Tensor:
    """Go forward from time `s` to the later `t`."""
    kept = level(t)[0] / level(s)[0]
    return kept * noisy + math.sqrt(1 - kept**2) * noise(noisy.shape, rng, noisy.device)


@torch.no_grad()
def sample(denoiser: Denoiser, start: Tensor, steps: int, rng: torch.Generator) -> Tensor:
    """Scenes from the prior, by DDIM steps from the pure noise `start`."""
    noisy = start
    for step in range(steps, 0, -1):
        t, s = 0.99 * step / steps, 0.99 * (step - 1) / steps
        noisy = step_back(noisy, denoiser(noisy, t), t, s, 0.0, rng)
    return denoiser.pixels(noisy)
