"""From a live search to the frozen record that `views` draws."""

from typing import Any, Protocol

import numpy as np

from diffatd.campaign import rows
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.paths import pending_paths
from diffatd.campaign.sweeps import swept_map
from diffatd.search.access import Recorded, reading
from diffatd.search.backdrops import backdrop
from diffatd.search.explanation import Explanation
from diffatd.search.pursuit_summary import pursuit_of
from diffatd.space.space import Spot
from diffatd.views.maps import ShownMap
from diffatd.views.style import team_colours
from diffatd.views.summary import Summary


class Explained(Recorded, Protocol):
    """As much of a `Search` as a summary needs."""

    def explain(self) -> Explanation: ...

    def status(self) -> dict[str, Any]: ...

    def settings(self) -> dict[str, Any]: ...


def summary_of(search: Explained, under: str | None = None) -> Summary:
    """`under` names the backdrop. By default it is the layer that matters most."""
    ground = (under, backdrop(search, under)) if under else None
    with reading(search) as now:
        why, status, ledger = search.explain(), search.status(), now.ledger.copy()
        layers, paths = now.problem().layers, pending_paths(now.costs, ledger)
        pursuit = pursuit_of(now)
    space = ledger.space
    free, excluded = ledger.free.reshape(space.map_shape), ledger.excluded.reshape(space.map_shape)
    unmeasured = free.copy()
    unmeasured.flat[list(ledger.pending)] = True
    # A measured cell has its outcome and no uncertainty, but its score means nothing.
    maps = {
        "expected": ShownMap.of("expected", why.expected, ~excluded),
        "uncertainty": ShownMap.of("uncertainty", why.uncertainty, ~excluded),
        "score": ShownMap.of("score", why.scores.total, unmeasured),
    }
    for name, values in why.scores.parts.items():
        if name not in maps:
            maps[name] = ShownMap.of(name, values, unmeasured)
    if pursuit and pursuit.sweeps:
        maps["swept"] = ShownMap.of("swept", swept_map(ledger).reshape(space.map_shape), ~excluded)
    chief = [name for name in why.layers if name in layers][:2]
    if chief and not ground:
        ground = chief[0], backdrop(search, chief[0])
    teams: dict[str | None, list[Spot]] = {}
    for index, asked in ledger.pending.items():
        teams.setdefault(asked.team, []).append(space.from_index(index))
    return Summary(
        space=space,
        status=status,
        settings=search.settings(),
        measurements=ledger.measurements,
        hits=hits_of(ledger),
        outcomes=ledger.outcomes(),
        pending=teams,
        colours=team_colours(ledger.known_teams()),
        starts=ledger.settings.starts,
        backdrop=ground,
        figures=why.scores.figures,
        excluded=excluded,
        barriers=ledger.barriers.reshape(space.map_shape) & space.has_ground,
        paths=paths,
        free=free,
        curve=rows.curve(ledger),
        best=rows.best_curve(ledger) if ledger.outcome.seeks_best else None,
        maps=maps,
        effects=why.layers,
        chief_layers={name: layers[name] for name in chief},
        unfound=why.unfound,
        unfound_interval=why.unfound_interval,
        basis=why.basis,
        detection=why.detection,
        pursuit=pursuit,
    )


def hits_of(ledger: Ledger) -> list[bool]:
    """For each measurement, whether it is drawn as a find. Replicates go by their mean."""
    kind, outcomes = ledger.outcome, ledger.outcomes()
    places = list(outcomes.values())
    if kind.seeks_best and places:
        kind = kind.aimed(None, np.quantile(places, 0.5 + 0.4 * kind.sign))
    return [
        kind.worth(told.outcome if kind.can_miss else outcomes[told.cell.index]) > 0
        for told in ledger.measurements
    ]
