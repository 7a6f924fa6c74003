"""What a policy is, and how its scores become a choice."""

import copy
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import NOWHERE, Floats, Ints, to_numpy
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
    pixels, and `batch(state, n, rng)` may give a batch's cells all at once. `shortlist(state, rng)`
    may give the flat indices of a few places and their totals. In a search without costs the best
    free one is then chosen, and `score` runs only if its maps are read or none of them is free.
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
        raise _not_finite(state, int(broken.argmax()), total.flat[broken.argmax()])
    return replace(scores, total=total, parts=parts)


def has_shortlist(policy: Policy) -> bool:
    """A subclass that changes only `score` has none, or its scores would never be used."""
    for owner in (policy, *type(policy).__mro__):
        if names := {"score", "shortlist"} & getattr(owner, "__dict__", {}).keys():
            return "shortlist" in names and callable(policy.shortlist)  # type: ignore[attr-defined]
    return False


def shortlist_from(
    policy: Policy, state: SearchState, rng: np.random.Generator, nearby: Ints = NOWHERE
) -> tuple[Ints, Floats] | None:
    """Its free places and their totals, checked. With costs, a shortlist serves only if it can
    take in the places `nearby`, which a policy shows by having `shortlist_with`."""
    name, more = ("shortlist_with", [nearby]) if state.costs else ("shortlist", [])
    if not (has_shortlist(policy) and hasattr(policy, name)):
        return None
    index, totals = map(to_numpy, getattr(policy, name)(state, rng, *more))
    listed = index.ndim == 1 and index.shape == totals.shape
    if listed and not len(index):
        return None
    if not (
        listed and index.dtype.kind in "iu" and 0 <= index.min() <= index.max() < state.free.size
    ):
        raise InputError(
            f"The policy's shortlist must give whole numbers from 0 to {state.free.size - 1}, and "
            "one total for each."
        )
    free = state.free.ravel()[index]
    index, totals = index[free], totals[free]
    if not (finite := totals < np.inf).all():
        raise _not_finite(state, int(index[finite.argmin()]), totals[finite.argmin()])
    return (index, totals) if len(index) else None


def scores_behind(policy: Policy, state: SearchState, rng: np.random.Generator) -> Scores:
    """The maps behind a choice. A place that is not shortlisted is held below the best that is."""
    listed = None if state.costs else shortlist_from(policy, state, copy.deepcopy(rng))
    scores = scores_of(policy, state, rng)
    if listed is None:
        return scores
    (index, totals), total = listed, scores.total.astype(np.result_type(scores.total, np.float32))
    totals = totals.astype(total.dtype)
    np.minimum(total, np.nextafter(totals.max(), -np.inf), out=total, where=state.free)
    total.flat[index] = totals
    return replace(scores, total=total)


def _not_finite(state: SearchState, index: int, total: float) -> NumericalError:
    return NumericalError(
        f"The policy scored {named(state.space.from_index(index))} as {total}, so nothing was "
        "chosen; check its options, and that the content has the units of the prior's images."
    )


def best_place(total: Map, allowed: NDArray[np.bool_], rng: np.random.Generator) -> int:
    """The allowed place with the highest score, in flat arrays. Ties are broken at random."""
    masked = np.where(allowed, total, -np.inf)
    top = masked.max()
    best = np.flatnonzero(masked == top if top > -np.inf else allowed)
    return int(best[rng.integers(len(best))])
