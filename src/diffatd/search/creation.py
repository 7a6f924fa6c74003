"""From what a user gives a new search to its first record."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from diffatd.base.checks import amount, whole_number
from diffatd.base.errors import InputError
from diffatd.base.files import PathLike
from diffatd.base.remarks import remark
from diffatd.campaign import actions, pursuit
from diffatd.campaign.costs import ground_of, travel_prices
from diffatd.campaign.detection import audit_share, detection_setting
from diffatd.campaign.layers import Layer
from diffatd.campaign.motion import Motion
from diffatd.campaign.outcomes import Detection, Share
from diffatd.campaign.settings import Settings, check_budget, start_points
from diffatd.campaign.several import Several, outcome_of
from diffatd.models.priors.prior import Prior, check_scene
from diffatd.models.problem import Problem
from diffatd.policies import Policy
from diffatd.policies.registry import describe
from diffatd.search.access import Recorded, reading
from diffatd.search.layers import Categorical, Layers, layers_from
from diffatd.search.maps import Area, area_mask, barrier_mask, search_maps, unpriced
from diffatd.search.record import Record
from diffatd.space.described import Encoded
from diffatd.space.grid import Grid, check_channels_last
from diffatd.space.ground import Network
from diffatd.space.sites import Sites
from diffatd.space.space import Space, Where, grid_of
from diffatd.store.layers import UNKNOWN_GAPS, layer_parts
from diffatd.store.memory import Memory


class Known(NamedTuple):
    """What is known beforehand. The fields of these three are described at `Search`."""

    prior: Prior | None
    hint: ArrayLike | None
    layers: Layers | None
    categorical: Categorical
    earlier: Mapping[str, Recorded]


class Sought(NamedTuple):
    outcomes: str | Mapping[str, str]
    goal: Any
    threshold: Any
    detection: ArrayLike | str | None
    n_targets: int | None
    audit: bool | float
    motion: Motion | None


class Logistics(NamedTuple):
    cost: ArrayLike | None
    travel: ArrayLike | None
    barriers: Area | None
    cost_budget: float | None
    start: Where | Mapping[str, Where] | None


def space_from(
    shape: Sequence[int] | None,
    cell: int | Sequence[int] | None,
    grid: Grid | None,
    sites: Sites | None,
) -> Space:
    if grid is None and sites is None and shape is not None:
        grid = Grid(shape, 1 if cell is None else cell)
        check_channels_last("shape", grid.shape, "if not, give it as grid=Grid(shape, cell)")
        return grid
    if shape is None and cell is None:
        if isinstance(grid, Grid) and sites is None:
            return grid
        if isinstance(sites, Sites) and grid is None:
            return sites
    raise InputError("Give either `shape` and `cell`, or a Grid as `grid`, or Sites as `sites`.")


def earlier_searches(earlier: Any, opened: Callable[[PathLike], Recorded]) -> dict[str, Recorded]:
    """By their names in messages."""
    searches = {}
    for number, given in enumerate(earlier if isinstance(earlier, list | tuple) else [earlier], 1):
        if isinstance(given, str | os.PathLike):
            searches[f"Earlier search {given}"] = opened(given)
        elif isinstance(given, Recorded):
            searches[f"Earlier search {number}"] = given
        else:
            raise InputError(f"earlier takes searches or their files, not {given!r:.60}.")
    return searches


def new_record(
    space: Space,
    policy: Policy,
    known: Known,
    sought: Sought,
    logistics: Logistics,
    *,
    budget: int,
    exclude: Area | None,
    seed: int,
    device: str,
) -> Record:
    """In memory, with the events that give the first exclusions, barriers and motion."""
    _check_known(known, space, bool(sought.n_targets))
    closed = None if exclude is None else area_mask(exclude, space)
    encoded = space.encoded if isinstance(space, Sites) else Encoded()
    if encoded.unreadable:
        unreadable = np.isin(np.arange(space.size), encoded.unreadable)
        closed = unreadable if closed is None else closed | unreadable
    sight = detection_setting(sought.detection, sought.n_targets, sought.outcomes)
    kinds = dict(sought.outcomes) if isinstance(sought.outcomes, Mapping) else sought.outcomes
    kinds = Detection.name if sight is not None and kinds == Share.name else kinds
    kind = outcome_of(kinds, sight is not None)
    outcome = kind.aimed(sought.goal, sought.threshold)
    if (
        isinstance(kind, Several)
        and len(kind.kinds) > 1
        and outcome == kind
        and sought.goal == "high"
    ):
        remark(f"The goal names no outcome, so it is the first one's: {kind.sought}.")
    budget = check_budget(budget, space, outcome)
    cost_terms = _cost_terms(logistics, space)
    sources = [space.own_features(), known.layers, encoded.features]
    given = layers_from(sources, known.categorical, space)
    layers = {name: layer for name, layer in given.items() if layer}
    homes, parts = layer_parts(layers)
    learnt, more = layer_parts(_learnt(Problem(space, outcome, layers=layers), known.earlier))
    settings = Settings(
        space=space,
        budget=budget,
        seed=whole_number("seed", seed, least=0),
        outcomes=kinds,
        dtype=known.prior.dtype if known.prior else None,
        policy=describe(policy),
        needs_content=bool(getattr(policy, "needs_content", False)),
        goal=outcome.goal,
        threshold=outcome.threshold,
        layers=homes,
        earlier=learnt,
        detection=sight,
        n_targets=1 if sought.n_targets else None,
        audit=audit_share(sought.audit, outcome, sight, sought.n_targets),
        **cost_terms,
    )
    cost = 1 if logistics.cost is None else logistics.cost
    maps = search_maps(settings, known.hint, cost, sought.detection, logistics.travel)
    blocked = None if logistics.barriers is None else barrier_mask(logistics.barriers, space)
    if settings.ground == "table":
        blocked = Network(maps["travel"]).cut_off(settings.starts.values())
    elif (gaps := unpriced(maps, space)).any():
        blocked = gaps if blocked is None else blocked | gaps
    count = sum(area is not None and bool(area.any()) for area in (closed, blocked))
    count += (motion := sought.motion) is not None
    record = Record(replace(settings, initial_events=count), Memory(), device)
    record.prior, record.parts = known.prior, parts | more | {"maps": (UNKNOWN_GAPS, maps)}
    if closed is not None:
        record.add(lambda ledger: actions.close(ledger, closed, True))
    if blocked is not None:
        record.add(lambda ledger: actions.block(ledger, blocked))
    if motion is not None:
        record.add(lambda ledger: pursuit.move(ledger, motion))
    return record


def _check_known(known: Known, space: Space, one_target: bool) -> None:
    if (prior := known.prior) is not None:
        if not isinstance(prior, Prior):
            raise InputError(f"prior must come from fit_prior or load_prior, not {prior!r}.")
        check_scene(prior, grid_of(space).shape)
    if one_target and known.earlier:
        raise InputError("One target is sought by its probability map alone; give no `earlier`.")
    layers = known.layers
    if one_target and not (layers is None or (isinstance(layers, Mapping) and not layers)):
        remark("One target is sought by its probability map alone, so layers are only shown.")


def _cost_terms(logistics: Logistics, space: Space) -> dict[str, Any]:
    """The fields of `Settings` that are about costs."""
    travel, limit = logistics.travel, logistics.cost_budget
    price, axes = travel_prices(travel, logistics.start is not None, space)
    return {
        "travel": price if any(given is not None for given in logistics) else None,
        "axes": axes,
        "ground": ground_of(travel, space),
        "cost_budget": None if limit is None else amount("cost_budget", limit),
        "starts": start_points(logistics.start, space),
    }


def _learnt(problem: Problem, earlier: Mapping[str, Recorded]) -> dict[str, Layer]:
    if not earlier:
        return {}
    from diffatd.models.transfer import Earlier
    from diffatd.search.earlier import earlier_layers

    searches = {}
    for name, search in earlier.items():
        with reading(search) as now:
            searches[name] = Earlier(now.problem(), list(now.ledger.measurements))
    return earlier_layers(problem, searches)
