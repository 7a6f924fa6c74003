"""What a policy is, and how its scores become a choice."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats, to_numpy
from diffatd.base.errors import InputError, NumericalError
from diffatd.policies.state import SearchState
from diffatd.space.space import named

Map = Floats


@dataclass(frozen=True, eq=False)
class Scores:
    """Why a cell ranks where it does. Maps are (rows, cols), or (sites,)."""

    total: Map
    """The free cell with the highest total is chosen. Minus infinity puts a cell last."""
    parts: dict[str, Map] = field(default_factory=dict)
    """Named maps behind the total. The page shows each as a layer."""
    figures: dict[str, float] = field(default_factory=dict)
    """Single numbers behind the choice, such as kappa."""
    scene: Map | None = None
    """The belief's mean picture of the scene, in the user's units, if it has one."""


class Policy(Protocol):
    """Scores cells. Only `score` is required.

    `check(state)` may refuse a search when it is made, `needs_content` makes `tell` insist on
    pixels, and `batch(state, n, rng)` may give a batch's cells all at once.
    """

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        """The worth of measuring each cell next. Higher is better."""


def scores_of(policy: Policy, state: SearchState, rng: np.random.Generator) -> Scores:
    """The policy's scores, checked, and with arrays for any tensors."""
    scores = policy.score(state, rng)
    if not isinstance(scores, Scores):
        raise InputError(f"The policy's score gave {type(scores).__name__}; give Scores(total).")
    total, parts = to_numpy(scores.total), {k: to_numpy(v) for k, v in scores.parts.items()}
    for name, values in ({"total": total} | parts).items():
        if values.shape != state.free.shape:
            raise InputError(
                f"The policy's {name} has shape {values.shape}; it must give one score for each "
                f"{state.space.noun}, {state.free.shape}."
            )
    if (broken := state.free & ~(total < np.inf)).any():
        index = int(broken.argmax())
        raise NumericalError(
            f"The policy scored {named(state.space.from_index(index))} as {total.flat[index]}, so "
            "nothing was chosen; check its options, and that the content has the units of the "
            "prior's images."
        )
    return replace(scores, total=total, parts=parts)


def best_place(total: Map, allowed: NDArray[np.bool_], rng: np.random.Generator) -> int:
    """The allowed place with the highest score, in flat arrays. Ties are broken at random."""
    masked = np.where(allowed, total, -np.inf)
    top = masked.max()
    best = np.flatnonzero(masked == top if top > -np.inf else allowed)
    return int(best[rng.integers(len(best))])
