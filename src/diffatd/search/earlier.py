"""Earlier searches, checked against a new one, and boiled down to layers that it keeps."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from diffatd.base.errors import InputError, naming
from diffatd.base.remarks import remark
from diffatd.campaign.layers import Layer
from diffatd.campaign.several import Several
from diffatd.campaign.words import listed
from diffatd.models.goals.models import alone
from diffatd.models.problem import Problem
from diffatd.models.transfer import Earlier, by_likeness, by_place
from diffatd.search.layers import check_names
from diffatd.space.grid import Grid
from diffatd.space.sites import Sites

ALIKE, MOST_PAIRED = 0.5, 256


def earlier_layers(problem: Problem, searches: Mapping[str, Earlier]) -> dict[str, Layer]:
    """`searches` are by their names in messages."""
    lead = problem.outcome.lead if isinstance(problem.outcome, Several) else None
    problem, searches = alone(problem), dict(searches)
    for name, search in searches.items():
        with naming(name):
            search = _with_layers_of(problem, _with_outcome_of(problem, lead, search), name)
            _check(problem, search)
        searches[name] = search
    maps = {}
    if problem.layers:
        maps["earlier, by likeness"] = by_likeness(problem, list(searches.values()))
    if here := [search for search in searches.values() if _same_ground(problem, search.problem)]:
        maps["earlier, by place"] = by_place(problem, here)
    return {name: Layer.of(values) for name, values in maps.items()}


def _with_outcome_of(new: Problem, lead: str | None, search: Earlier) -> Earlier:
    """The one outcome that is sought. Any amount can say where there was some target."""
    old, told = search.problem, search.measurements
    if isinstance(kind := old.outcome, Several):
        name = kind.lead if lead is None else kind.named(lead)
        old, told = alone(old, name), kind.part(told, name)
    if old.outcome.name == new.outcome.name:
        return Earlier(old, told)
    if not (old.outcome.adds_up and new.outcome.most == 1):
        raise InputError(
            f"Its outcomes are {old.outcome.name}s, and this search's are {new.outcome.name}s."
        )
    seen = (float(old.outcome.worth(one.outcome) > 0) for one in told)
    return Earlier(old, [replace(one, outcome=n) for one, n in zip(told, seen, strict=True)])


def _with_layers_of(new: Problem, search: Earlier, name: str) -> Earlier:
    """Files are often named by their day or sample, so layers whose names differ are paired by
    their values, if every one has a clear partner."""
    old = search.problem
    mine, theirs = ([n for n in a.layers if n not in b.layers] for a, b in ((new, old), (old, new)))
    if not 0 < len(mine) == len(theirs) <= MOST_PAIRED:
        return search
    apart = np.array([[_apart(new.layers[a], old.layers[b]) for b in theirs] for a in mine])
    # Of layers that are equally alike, as bands may be, the order decides.
    order = np.arange(len(mine))
    rows, cols = linear_sum_assignment(apart + ALIKE / 2 * (order[:, None] != order))
    if apart[rows, cols].max() > ALIKE:
        return search
    names = {theirs[col]: mine[row] for row, col in zip(rows, cols, strict=True)}
    pairs = listed([f"{was} as {now}" for was, now in names.items()])
    remark(f"{name}: by their values, its layers are taken as this search's: {pairs}.")
    layers = {names.get(one, one): layer for one, layer in old.layers.items()}
    return Earlier(replace(old, layers=layers), search.measurements)


def _apart(a: Layer, b: Layer) -> float:
    """From 0 to 1, the greatest difference between their distributions."""
    if (a.categorical, bool(a.labels)) != (b.categorical, bool(b.labels)):
        return 1
    if a.labels:
        return 1 - len({*a.labels} & {*b.labels}) / min(len(a.labels), len(b.labels))
    steps = np.union1d(a.levels, b.levels)
    shares = [
        np.append(0, np.cumsum(one.counts()))[np.searchsorted(one.levels, steps, "right")]
        / one.counts().sum()
        for one in (a, b)
    ]
    return float(abs(shares[0] - shares[1]).max())


def _check(new: Problem, search: Earlier) -> None:
    old = search.problem
    check_names(old.layers, new.layers, "It")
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
