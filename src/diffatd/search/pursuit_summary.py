"""What the pictures show of a search for one target."""

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.campaign import segments
from diffatd.campaign.pursuit import of_kind
from diffatd.campaign.rows import event_row
from diffatd.models.single import SingleTarget
from diffatd.models.single.replay import chances_at
from diffatd.search.access import Moment
from diffatd.views.summary import Pursuit

MOST_POINTS, MOST_MAPS = 2000, 6


def pursuit_of(now: Moment) -> Pursuit | None:
    if not now.settings.n_targets:
        return None
    ledger, target = now.ledger, SingleTarget(now.problem(), now.ledger.measurements)
    known, ranked = segments.segments_of(ledger), []
    if known and now.detection is not None:
        ranked = segments.ranking(ledger, target.chances(), now.detection, now.maps["cost"])
    return Pursuit(
        curve=target.curve if ledger.moves else [],
        sweeps=[
            (event_row(ledger.space, event), _thinned(event.arrays["outline"]))
            for event in of_kind(ledger, "swept")
        ],
        segments=[(row, _thinned(known[row["segment"]].patch.outline)) for row in ranked],
        clues=[event_row(ledger.space, event) for event in of_kind(ledger, "clued")],
    )


def maps_over_time(now: Moment) -> dict[float, Floats]:
    """Where the target was likely to be at a few times, after the search of each."""
    problem, maps = now.problem(), {}
    if not (times := [event.when or 0 for event in of_kind(now.ledger, "advanced")]):
        return {}
    some = np.unique(np.linspace(0, len(times), MOST_MAPS).round().astype(int))
    for time in ([0.0, *times][number] for number in some[:-1]):
        then = chances_at(problem, time)
        maps[time] = then.unseen.reshape(problem.space.map_shape) / (1 - then.success or 1)
    return maps | {times[-1]: SingleTarget(problem, now.ledger.measurements).chances()}


def _thinned(line: Floats) -> Floats:
    """The breaks stay, with the points on both sides of them."""
    breaks = np.isnan(line[:, 0])
    kept = breaks | np.roll(breaks, 1) | np.roll(breaks, -1)
    kept[:: len(line) // MOST_POINTS + 1] = True
    return line[kept]
