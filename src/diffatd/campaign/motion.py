"""How one target moves."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError

MOST_DRIFT, MOST_SPREAD = 20_000, 2000  # In cells, over a whole search.


@dataclass(frozen=True, init=False, eq=False)
class Motion:
    """How the one target moves as time passes. It never enters or leaves a barrier.

    Args:
        drift: In cells for each unit of time, as (rows, cols). For currents, give that for each
            cell, as an array of (rows, cols, 2), in which NaN is still.
        spread: The standard deviation of a random walk after one unit of time, in cells along each
            axis: one number, or (rows, cols).
        walker: Whether it keeps to the ground that the hint makes likely. It then has no drift.
        since: The date and time at which the hint held. The unit of time is then an hour, and a
            track counts at the times in its log. With no time zone, it is this machine's.
    """

    drift: Floats
    spread: Floats
    walker: bool
    since: datetime | None

    def __init__(
        self,
        drift: ArrayLike = (0, 0),
        spread: ArrayLike = 0,
        *,
        walker: bool = False,
        since: datetime | None = None,
    ) -> None:
        speeds, deviations = _numbers(drift), _numbers(spread)
        if speeds.ndim == 3:
            speeds[np.isnan(speeds)] = 0
        if speeds.ndim not in (1, 3) or speeds.shape[-1] != 2 or not np.isfinite(speeds).all():
            raise InputError(
                "drift must be two finite numbers, (rows, cols), or an array of (rows, cols, 2), "
                f"not {f'one of {speeds.shape}' if speeds.ndim > 1 else repr(drift):.60}."
            )
        if deviations.shape not in ((), (2,)) or not (deviations >= 0).all():
            raise InputError(f"spread must be a number of at least 0, or two, not {spread!r:.40}.")
        if walker and (speeds.any() or not deviations.any()):
            raise InputError("A walker keeps to the hint's ground; give it a spread, and no drift.")
        if not isinstance(since, datetime | None):
            raise InputError(f"since must be a datetime, not {since!r:.40}.")
        speeds.flags.writeable = False
        object.__setattr__(self, "drift", speeds)
        object.__setattr__(self, "spread", np.broadcast_to(deviations, 2))
        object.__setattr__(self, "walker", bool(walker))
        object.__setattr__(self, "since", since and since.astimezone(since.tzinfo))


def check_reach(motion: Motion, time: float) -> None:
    """A slip in a unit could otherwise take hours to work out."""
    drift, spread = abs(motion.drift).max() * time, motion.spread.max() * math.sqrt(time)
    if drift > MOST_DRIFT or spread > MOST_SPREAD:
        raise InputError(
            f"In a time of {time:g} the target would drift {drift:.3g} cells and spread by "
            f"{spread:.3g}, and the limits are {MOST_DRIFT:,} and {MOST_SPREAD:,}; check the units."
        )


def _numbers(given: Any) -> Floats:
    try:
        return np.array(np.ma.asarray(given, dtype=float).filled(np.nan))
    except (TypeError, ValueError):
        return np.array(np.nan)
