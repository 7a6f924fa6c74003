"""The baseline for a hinted search: cells in the order of the hint, whatever is found."""

from diffatd import Scores


class Order:
    def score(self, state, rng):
        return Scores(state.hint)
