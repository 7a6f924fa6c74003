"""From what planners type, at the command line or on the page, to calls about one target."""

from pathlib import Path
from typing import Any

import numpy as np

from diffatd.base.errors import InputError, naming
from diffatd.campaign.motion import Motion
from diffatd.campaign.pursuit import When
from diffatd.campaign.words import chances_now
from diffatd.formats import motions
from diffatd.formats.images import is_image
from diffatd.formats.layers import read_map, sample_layers
from diffatd.formats.polygons import read_shapes
from diffatd.search import Search
from diffatd.space.sites import Sites
from diffatd.space.space import Space, grid_of


def time(given: str | float | None) -> When | None:
    return motions.time_in(given) if isinstance(given, str) else given


def length(name: str, given: str | float | None, space: Space) -> float | str | None:
    if not isinstance(given, str):
        return given
    with naming(name):
        return motions.length_in(given, grid_of(space))


def motion(
    space: Space,
    old: Motion | None,
    drift: str | Path | None,
    spread: str | None,
    walker: bool | None,
    since: str | None,
    nodata: float | None = None,
) -> Motion | None:
    """What is not given stays as it was, but a walker has no drift. None if nothing is given."""
    if drift is None and spread is None and walker is None and since is None:
        return None
    if not space.has_ground:
        raise InputError("Motion needs a grid, and the search has a list of sites.")
    grid, old = grid_of(space), old or Motion()
    if drift is None:
        speeds = np.zeros(2) if walker else old.drift
    elif isinstance(drift, Path):
        speeds = motions.read_currents(drift, grid, nodata)
    else:
        speeds = motions.drift_in(drift, grid)
    with naming("spread"):
        deviations = old.spread if spread is None else motions.spread_in(spread, grid)
    if walker is None:
        walker = old.walker and bool(deviations.any()) and not speeds.any()
    moment = None if since is None else motions.moment_in(since)
    return Motion(speeds, deviations, walker=walker, since=moment)


def clue_in(path: Path, space: Space, factor: float | None) -> Any:
    """A map of factors, or with a `factor`, an area."""
    if not is_image(path):
        return read_shapes(path)
    values: Any
    if isinstance(space, Sites):
        values = next(iter(sample_layers(path, space)[0].values()))
    else:
        values = read_map(path, grid_of(space))
    if factor is None and np.isin(values, (0, 1, 255)).all():
        raise InputError(
            f"{path} is a mask, and would rule out everywhere else; say how much likelier it makes "
            "its area, with `factor` (--factor)."
        )
    return values if factor is None else np.nan_to_num(values) > 0


def recorded(search: Search, what: str, new: bool) -> str:
    done = f"Recorded {what}." if new else f"{what[0].upper()}{what[1:]} was already recorded."
    return f"{done} {chances_now(search.status())}"
