"""What a policy is, and how its scores become a choice."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from diffatd.errors import InputError, NumericalError
from diffatd.state import SearchState

Map = NDArray[np.floating[Any]]


@dataclass(frozen=True, eq=False)
class Scores:
    """Why a cell ranks where it does. Maps are (rows, cols)."""

    total: Map
    """The free cell with the highest total is chosen."""
    parts: dict[str, Map] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    """Single numbers behind the choice, such as kappa."""
    scene: Map | None = None
    """The belief's mean picture of the scene, in the user's units, if it has one."""


class Policy(Protocol):
    """Only `score` is required.

    `check(state)` may refuse a search when it is made, `needs_content` makes `tell` insist on
    pixels, and `batch(state, n, rng)` may give a batch's cells all at once.
    """

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        """The worth of measuring each cell next. Higher is better."""


def best_cell(total: Map, free: NDArray[np.bool_], rng: np.random.Generator) -> tuple[int, int]:
    """The free cell with the highest score. Ties are broken at random."""
    if np.shape(total) != free.shape:
        raise InputError(
            f"The policy gave scores of shape {np.shape(total)}; it must give one for each cell, "
            f"{free.shape}."
        )
    broken = free & ~np.isfinite(total)
    if broken.any():
        row, col = np.argwhere(broken)[0]
        raise NumericalError(
            f"The policy scored cell ({row}, {col}) as {total[row, col]}, so nothing was chosen; "
            "check its options, and that the content has the units of the prior's images."
        )
    masked = np.where(free, total, -np.inf)
    best = np.flatnonzero(masked == masked.max())
    return divmod(int(best[rng.integers(len(best))]), free.shape[1])
