"""How much to trust each model, from how well it has predicted this search's outcomes."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag
from scipy.linalg.lapack import dposv
from scipy.special import expit, logit

from diffatd.base.arrays import Floats
from diffatd.models.tuning import TUNING, Tuning


class StackWeights:
    """Bayesian logistic regression of each outcome on what the models said just before it.

    `weights` has a normal prior, and is kept above `floor`.
    """

    def __init__(
        self, mean: Floats, covariance: Floats, floor: Floats, tuning: Tuning = TUNING
    ) -> None:
        self.mean, self.precision, self.floor = mean, np.linalg.inv(covariance), floor
        self.weights, self.tuning = mean, tuning
        self._logits, self._outcomes = np.zeros((0, len(mean))), np.zeros(0)

    def update(self, logits: Floats, outcome: float) -> None:
        """One Newton step from the last weights, which one more outcome barely moves."""
        tuning = self.tuning
        x = self._logits = np.concatenate([self._logits[1 - tuning.memory :], logits[None]])
        y = self._outcomes = np.concatenate([self._outcomes[1 - tuning.memory :], [outcome]])
        p = expit(x @ self.weights)
        spread, error = p * (1 - p), y - p
        # Shares scatter less than yes-or-no outcomes do, and so each tells more.
        dispersion = (error @ error + 0.5) / (spread.sum() + 0.5)
        dispersion = min(max(dispersion, tuning.least_dispersion), 1)
        # The floor on the curvature keeps a confident miss from overshooting.
        curvature = np.maximum(spread, tuning.least_curvature)
        hessian = (x.T * curvature) @ x / dispersion + self.precision
        slope = error @ x / dispersion - self.precision @ (self.weights - self.mean)
        above = self.weights - self.floor
        if (free := above + dposv(hessian, slope)[1]).min() < 0:
            from scipy.optimize import nnls  # It takes long to load, and is often not needed.

            root = np.linalg.cholesky(hessian)
            free = nnls(root.T, root.T @ above + np.linalg.solve(root, slope))[0]
        self.weights = self.floor + free


class HintedWeights:
    """The weights under a sound hint and under none, each counted by its odds.

    One normal prior cannot give a hint up: its level explains away any run of misses.
    """

    def __init__(self, sound: StackWeights, without: StackWeights) -> None:
        self.sound, self.without, self.tuning = sound, without, sound.tuning
        self.log_odds, self.least_yield = self.tuning.hint_log_odds, self.tuning.hint_least_yield

    @property
    def weights(self) -> Floats:
        trust, without = expit(self.log_odds), np.insert(self.without.weights, -1, [0, 0])
        return trust * self.sound.weights + (1 - trust) * without

    def update(self, logits: Floats, outcome: float) -> None:
        """`logits` ends with the hint's two terms and the level's 1."""
        others = np.delete(logits, [-3, -2])
        said = np.array([logits @ self.sound.weights, others @ self.without.weights])
        if logits[-3] > 0:  # A hint whose favourites give next to nothing is not sound.
            said[0] = max(said[0], logit(self.least_yield))
            self.least_yield *= self.tuning.hint_relief if outcome else 1
        fits = outcome * said - np.logaddexp(0, said)
        self.log_odds += float(fits[0] - fits[1])
        self.sound.update(logits, outcome)
        self.without.update(others, outcome)


def initial_weights(
    shares: Sequence[float], total: float, hinted: bool, tuning: Tuning
) -> StackWeights | HintedWeights:
    """The prior on the weights of the models, of the hint's terms if any, and of the level."""

    def learner(mean: Floats, covariance: Floats) -> StackWeights:
        return StackWeights(mean, covariance, np.append(np.zeros(len(mean) - 1), -20), tuning)

    split, count = np.divide(shares, np.sum(shares)) * total, len(shares)
    # Weight moves more freely between the models than into or out of them all.
    models = tuning.share_doubt**2 * (np.eye(count) - 1 / count)
    models += tuning.total_doubt**2 * np.outer(split, split)
    without = learner(np.append(split, 0), block_diag(models, tuning.level_doubt**2))
    if not hinted:
        return without
    # The chief doubt is along the line from no hint to a sound one, so that what a failing hint
    # loses goes back to the models.
    mean = np.array([*tuning.beside_hint * split, *tuning.hint_weights, tuning.hint_level])
    line = mean - np.concatenate([split, [0, 0, 0]])
    terms = tuning.hint_term_doubt**2 * np.eye(2)
    covariance = block_diag(models / 2, terms, tuning.hint_level_doubt**2)
    covariance += tuning.hint_doubt**2 * np.outer(line, line)
    return HintedWeights(learner(mean, covariance), without)
