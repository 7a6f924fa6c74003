"""Other readings and variants of the paper's policies, for paper.py."""

from dataclasses import replace
from unittest.mock import patch

from scipy.special import softmax

from diffatd.policies import DiffATD, Greedy
from diffatd.policies.paper import particles_of


class Doubting(Greedy):
    """The exploitation score, with a reward that is the same everywhere until target is seen."""

    def score(self, state, rng):
        scores = super().score(state, rng)
        seen = any(told.outcome for told in state.measurements)
        return scores if seen else replace(scores, total=scores.parts["likelihood"])


class Resampled(DiffATD):
    """Every eighth measurement, the particles are drawn again in proportion to their fit."""

    def score(self, state, rng):
        if len(state.measurements) % 8 == 7:
            particles = particles_of(self, state)
            particles.scenes()
            misses = (particles._denoised()[1].detach() - particles.seen).square() * particles.known
            logits = -misses.sum((1, 2, 3)).cpu().double().numpy() / (2 * self.sigma**2)
            kept = rng.choice(self.particles, self.particles, p=softmax(logits))
            particles.noisy, particles._clean = particles.noisy.detach()[kept], None
        return super().score(state, rng)


class Studious(DiffATD):
    """The reward network trains for twelve epochs after each measurement, in place of three."""

    def score(self, state, rng):
        with patch("diffatd.models.diffusion.reward.EPOCHS", 12):
            return super().score(state, rng)
