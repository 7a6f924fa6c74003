"""Earlier searches, checked against a new one, and boiled down to layers that it keeps."""

from collections.abc import Mapping

import numpy as np

from diffatd.base.errors import InputError, naming
from diffatd.campaign.layers import Layer
from diffatd.models.problem import Problem
from diffatd.models.transfer import Earlier, by_likeness, by_place
from diffatd.space.grid import Grid
from diffatd.space.sites import Sites


def earlier_layers(problem: Problem, searches: Mapping[str, Earlier]) -> dict[str, Layer]:
    """`searches` are by their names in messages."""
    for name, search in searches.items():
        with naming(name):
            _check(problem, search)
    maps = {}
    if problem.layers:
        maps["earlier, by likeness"] = by_likeness(problem, list(searches.values()))
    if here := [search for search in searches.values() if _same_ground(problem, search.problem)]:
        maps["earlier, by place"] = by_place(problem, here)
    return {name: Layer.of(values) for name, values in maps.items()}


def _check(new: Problem, search: Earlier) -> None:
    old = search.problem
    if old.outcome.name != new.outcome.name:
        raise InputError(
            f"Its outcomes are {old.outcome.name}s, and this search's are {new.outcome.name}s."
        )
    lacks, extra = (
        [name for name in a.layers if name not in b.layers] for a, b in ((new, old), (old, new))
    )
    if lacks or extra:
        parts = [
            f"{verb} {str(names)[:200]}"
            for verb, names in (("lacks", lacks), ("also has", extra))
            if names
        ]
        raise InputError(f"It must have the same layers or features, but {' and '.join(parts)}.")
    for name, layer in new.layers.items():
        if layer.categorical != old.layers[name].categorical:
            raise InputError(f"The layer {name!r} is categorical in only one of the two searches.")
    if not search.measurements:
        raise InputError("It has no measurements to learn from; leave it out.")
    if not (new.layers or _same_ground(new, old)):
        raise InputError(
            "It is of other ground, and with no layers or features nothing carries over; give "
            "both searches the same layers."
        )


def _same_ground(new: Problem, old: Problem) -> bool:
    here, there = new.space, old.space
    if isinstance(here, Grid) and isinstance(there, Grid):
        same, named = (
            (here.shape[:2], here.cell, here.place) == (there.shape[:2], there.cell, there.place),
            here.on_earth,
        )
    elif isinstance(here, Sites) and isinstance(there, Sites):
        same = (here.size, here.ids) == (there.size, there.ids) and np.array_equal(
            np.asarray(here.positions), np.asarray(there.positions)
        )
        named = here.positions is not None
    else:
        return False
    # Two pictures of one size show the same ground only if their layers agree.
    pairs = ((one.codes, old.layers[name].codes) for name, one in new.layers.items())
    return bool(same and (named or not new.layers or any(np.array_equal(*pair) for pair in pairs)))
