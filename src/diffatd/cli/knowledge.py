"""`set`: change what a search knows, or what it seeks."""

from typing import Annotated

from typer import Option

import diffatd
from diffatd.base.checks import UNCHANGED
from diffatd.base.errors import InputError
from diffatd.base.remarks import keeping_remarks
from diffatd.campaign.words import listed
from diffatd.cli import aims, spaces
from diffatd.cli import options as o
from diffatd.cli.status import summary


def set(
    file: o.File,
    layer: o.Layers = None,
    categorical: o.Categorical = None,
    remove_layer: Annotated[
        list[str] | None, Option(metavar="NAME", help="A layer to do without. Repeatable.")
    ] = None,
    hint: o.Hints = None,
    species: o.Species = None,
    remove_hint: Annotated[bool, Option("--remove-hint", help="Do without the hint.")] = False,
    barrier: o.Barriers = None,
    remove_barriers: Annotated[
        bool, Option("--remove-barriers", help="Lift all barriers but the gaps in a map of travel.")
    ] = False,
    cost: o.Costs = None,
    travel: o.Travel = None,
    start: o.Starts = None,
    start_lonlat: o.StartsOnMap = None,
    drift: o.Drift = None,
    spread: o.Spread = None,
    walker: o.Walker = None,
    since: o.Since = None,
    segments: o.Segments = None,
    nodata: o.Nodata = None,
    goal: o.Goal = None,
    threshold: o.Threshold = None,
    remove_threshold: Annotated[
        bool, Option("--remove-threshold", help="Seek the best values.")
    ] = False,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
) -> None:
    """Change layers, the hint, the goal, barriers, costs, starts, the motion or the segments.

    All measurements stay, and so does what is not given.

    A layer replaces one of the same name. The threshold stays, unless --goal is turned round.
    A barrier is added to those so far, unless --remove-barriers is given too.

    \b
    Examples:
      diffatd set bees.atd --layer flowers.tif
      diffatd set scan.atd --goal low --threshold 0.2
      diffatd set runs.atd --goal yield=high,impurity=low --threshold impurity=2
    """
    from diffatd.campaign.pursuit import motion_of
    from diffatd.cli.maps import Maps
    from diffatd.search.access import reading

    search = diffatd.Search.open(file)
    aimed = goal is not None or threshold is not None or remove_threshold
    costed, moving = cost or travel or start or start_lonlat, (drift, spread, walker, since)
    known = layer or remove_layer or hint or remove_hint or segments or {*moving} != {None}
    if not (known or aimed or costed or barrier or remove_barriers):
        raise InputError("Give something to set, such as a layer, a hint, a barrier or a goal.")
    if (hint and remove_hint) or (categorical and not layer):
        raise InputError("Give --categorical with its --layer, and --remove-hint without --hint.")
    if remove_threshold and threshold is not None:
        raise InputError("Give --threshold or --remove-threshold, not both.")
    bar = UNCHANGED if threshold is None and not remove_threshold else aims.threshold(threshold)
    maps = Maps(search.space, nodata, encoding=encoding)
    with reading(search) as now:
        classes = [name for name, old in (now.layers() if layer else {}).items() if old.categorical]
        motion = maps.motion(motion_of(now.ledger), *moving)
    layers, paletted = maps.layers(layer or [], [*(categorical or []), *classes])
    chances = maps.hint(hint or [], species or [], bool(search.settings()["n_targets"]))
    prices, unpriced = (None, False) if cost is None else maps.cost(cost)
    speeds = maps.travel(travel)
    blocked = maps.barriers(barrier or [], not remove_barriers and search.barriers)
    starts = spaces.starts(maps.space, start or [], start_lonlat or [])
    pending = search.pending

    def change(each: diffatd.Search) -> None:
        if aimed:
            each.set_goal(goal=aims.goal(goal), threshold=bar)
        if layer or remove_layer:
            changed = dict.fromkeys(remove_layer or []) | layers
            each.set_layers(changed, categorical=[*(categorical or []), *paletted])
        if hint or remove_hint:
            each.set_hint(chances)
        if remove_barriers and costed:  # A new start may lie on one.
            with keeping_remarks():
                each.set_barriers(None)
        if costed:
            each.set_travel(speeds, cost=prices, start=starts)
        if unpriced is not False:
            each.exclude(unpriced)
        if barrier or remove_barriers:
            each.set_barriers(blocked)
        if motion:
            each.set_motion(motion)
        if segments:
            each.set_segments(segments)

    with keeping_remarks():  # On a copy first, so that a refusal leaves no change made.
        change(search.snapshot())
    change(search)
    data, text = summary(search)
    still = frozenset(search.pending)
    if withdrawn := [spot for spot in pending if spot not in still]:
        text += f"\nCut off or now too far, and no longer pending: {listed(withdrawn)}."
    if (barrier or costed) and data["pending"]:
        text += "\nPending cells have new costs and paths; export them again (--what pending)."
    o.say(as_json, data, text)
