"""Another reading of the paper's Greedy-Adaptive, for paper.py."""

from dataclasses import replace

from diffatd.policies import Greedy


class Doubting(Greedy):
    """The exploitation score, with a reward that is the same everywhere until target is seen."""

    def score(self, state, rng):
        scores = super().score(state, rng)
        seen = any(told.outcome for told in state.measurements)
        return scores if seen else replace(scores, total=scores.parts["likelihood"])
