"""The acquisition rules of `boed` as policies. One adapter hands each what it needs of a belief."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from diffatd import boed
from diffatd.base.checks import one_of, whole_number
from diffatd.base.errors import InputError
from diffatd.models.problem import EXACT_CELLS
from diffatd.policies.base import Scores
from diffatd.policies.distances import overlap
from diffatd.policies.paper import DiffATD
from diffatd.policies.state import SearchState

if TYPE_CHECKING:
    from diffatd.policies.posteriors import OutcomeBelief

MAX_DRAWS = 1024


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Scores cells by one rule of `boed`.

    The classification rules see a cell as an item whose chance of being target is its outcome. The
    optimisation rules see the outcome as a function to maximise.

    Args:
        belief: `"gaussian"` for the default policy's model, or `"particles"` for the paper's,
            which needs a prior.
        draws: Joint draws of the outcomes, or particles.
    """

    belief: str = "gaussian"
    draws: int = 32

    _spreads: ClassVar[bool] = False
    """Whether the rule spreads a batch out by itself."""
    _joint: ClassVar[bool] = True
    """Whether it needs joint draws, and not only each outcome's mean and spread."""
    _networks: ClassVar[bool] = True
    """Whether the model has its networks and the prior."""

    def __post_init__(self) -> None:
        one_of("belief", self.belief, ("gaussian", "particles"))
        if whole_number("draws", self.draws, least=2) > MAX_DRAWS:
            raise InputError(f"draws must be at most {MAX_DRAWS:,}, not {self.draws}.")

    @property
    def needs_content(self) -> bool:
        return self.belief == "particles"

    def check(self, state: SearchState) -> None:
        if self.belief == "particles":
            DiffATD(particles=self.draws).check(state)
        elif self._joint and state.space.size > EXACT_CELLS:
            raise InputError(
                f"{type(self).__name__} draws the outcomes of at most {EXACT_CELLS:,} "
                f"{state.space.noun}s at once; use pi, ei, ucb or auto."
            )

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        belief, shape = self._belief(state), state.free.shape
        total = np.asarray(self._rate(state, belief, rng), float).reshape(shape)
        if state.pending and state.free.any() and not self._spreads:
            # These rules know nothing of pending cells, and would fill a batch with neighbours.
            worst = total[state.free].min()
            total = worst + (total - worst) * (1 - overlap(state, 2))
        parts = dict(zip(("expected", "uncertainty"), belief.outcome(), strict=True))
        return Scores(total, {name: part.reshape(shape) for name, part in parts.items()})

    def _rate(self, state: SearchState, belief: "OutcomeBelief", rng: np.random.Generator) -> Any:
        raise NotImplementedError

    def _belief(self, state: SearchState) -> "OutcomeBelief":
        from diffatd.policies.posteriors import LatentBelief, ParticleBelief

        if self.belief == "gaussian":
            return LatentBelief(state, self._networks)
        return ParticleBelief(state, self.draws)


class Informing(Rule):
    """It seeks the model's doubt, which a network's forecast would hide in the noise."""

    _networks = False

    def _probs(self, belief: "OutcomeBelief", rng: np.random.Generator) -> Any:
        shares = belief.chances(belief.draws(self.draws, rng)).T
        return np.stack([1 - shares, shares], 2)


class BALD(Informing):
    """The information that a cell's outcome gives about the scene."""

    def _rate(self, state: SearchState, belief: "OutcomeBelief", rng: np.random.Generator) -> Any:
        return boed.bald(self._probs(belief, rng))


class BatchBALD(Informing):
    """BALD, given the outcomes of the pending cells."""

    _spreads = True

    def _rate(self, state: SearchState, belief: "OutcomeBelief", rng: np.random.Generator) -> Any:
        pending = [cell.index for cell in state.pending]
        return boed.bald(self._probs(belief, rng), given=pending, seed=int(rng.integers(2**31)))


class Entropy(Informing):
    """The entropy of the mean prediction."""

    def _rate(self, state: SearchState, belief: "OutcomeBelief", rng: np.random.Generator) -> Any:
        return boed.predictive_entropy(self._probs(belief, rng))


class MeanSTD(Informing):
    """The spread of the predictions over draws."""

    def _rate(self, state: SearchState, belief: "OutcomeBelief", rng: np.random.Generator) -> Any:
        return boed.mean_std(self._probs(belief, rng))


class PI(Rule):
    """The probability of beating the best outcome so far."""

    _joint = False

    def _rate(self, state: SearchState, belief: "OutcomeBelief", rng: np.random.Generator) -> Any:
        return boed.log_probability_of_improvement(belief.mean, belief.sd, belief.best)


class EI(Rule):
    """The expected improvement on the best outcome so far."""

    _joint = False

    def _rate(self, state: SearchState, belief: "OutcomeBelief", rng: np.random.Generator) -> Any:
        return boed.log_expected_improvement(belief.mean, belief.sd, belief.best)


@dataclass(frozen=True, kw_only=True)
class UCB(Rule):
    """The `level` quantile of each outcome."""

    level: float = 0.95

    _joint = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.level, float) or not 0 < self.level < 1:
            raise InputError(f"level must be a probability between 0 and 1, not {self.level!r}.")

    def _rate(self, state: SearchState, belief: "OutcomeBelief", rng: np.random.Generator) -> Any:
        return boed.upper_confidence_bound(belief.mean, belief.sd, self.level)


class Thompson(Rule):
    """One draw of every outcome."""

    _spreads = True

    def _rate(self, state: SearchState, belief: "OutcomeBelief", rng: np.random.Generator) -> Any:
        return boed.thompson(belief.draws(1, rng), seed=int(rng.integers(2**31)))


RULES: dict[str, type[Rule]] = {
    "bald": BALD,
    "batch-bald": BatchBALD,
    "entropy": Entropy,
    "mean-std": MeanSTD,
    "pi": PI,
    "ei": EI,
    "ucb": UCB,
    "thompson": Thompson,
}
