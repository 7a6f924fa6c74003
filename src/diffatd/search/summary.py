"""From a live search to the frozen record that `views` draws."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.campaign import rows
from diffatd.campaign.events import Measurement
from diffatd.campaign.front import front_of, ranked
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.outcome import Outcome
from diffatd.campaign.paths import pending_paths
from diffatd.campaign.several import Several
from diffatd.campaign.sweeps import swept_map
from diffatd.search.access import Recorded, reading
from diffatd.search.backdrops import backdrop
from diffatd.search.explanation import Explanation
from diffatd.search.pursuit_summary import pursuit_of
from diffatd.search.standings import shown
from diffatd.space.space import Spot
from diffatd.views.maps import ShownMap
from diffatd.views.style import team_colours
from diffatd.views.summary import Summary


class Explained(Recorded, Protocol):
    """As much of a `Search` as a summary needs."""

    def explain(self) -> Explanation: ...

    def _forecasts(self, names: Sequence[str]) -> Mapping[str, tuple[Floats, Floats]]: ...

    def status(self) -> dict[str, Any]: ...

    def settings(self) -> dict[str, Any]: ...


def summary_of(search: Explained, under: str | None = None) -> Summary:
    """`under` names the backdrop. By default it is the layer that matters most."""
    ground = (under, backdrop(search, under)) if under else None
    with reading(search) as now:
        why, status, ledger = search.explain(), search.status(), now.ledger.copy()
        layers, paths = now.problem().layers, pending_paths(now.costs, ledger)
        pursuit, forecasts = pursuit_of(now), search._forecasts(shown(ledger.outcome))
    space, results = ledger.space, ledger.outcomes()
    free, excluded = ledger.free.reshape(space.map_shape), ledger.excluded.reshape(space.map_shape)
    unmeasured = free.copy()
    unmeasured.flat[list(ledger.pending)] = True
    # A measured cell has its outcome and no uncertainty, but its score means nothing.
    maps = {
        "expected": ShownMap.of("expected", why.expected, ~excluded),
        "uncertainty": ShownMap.of("uncertainty", why.uncertainty, ~excluded),
        "score": ShownMap.of("score", why.scores.total, unmeasured),
    }
    if isinstance(kind := ledger.outcome, Several):
        maps["expected"] = replace(maps["expected"], about=f"The expected {kind.lead}.")
        for name in (name for name in forecasts if name != kind.lead):
            other = ShownMap.of(name, forecasts[name][0].reshape(space.map_shape), ~excluded)
            maps[f"expected {name}"] = replace(other, about=f"The expected {name}.")
    elif kind.name == "detection":
        what = "the target" if pursuit else "target"
        about = f"The chance that each {space.noun} holds {what}."
        maps["expected"] = replace(maps["expected"], about=about)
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
        measurements=_as_numbers(ledger),
        hits=hits_of(ledger),
        outcomes=numbers_of(ledger),
        kind=kind,
        results={index: results[index] for index in ranked(kind, results)},
        forecasts=forecasts,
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
        chief_layers={name: layers[name] for name in chief or list(layers)[:2]},
        unfound=why.unfound,
        unfound_interval=why.unfound_interval,
        basis=why.basis,
        detection=why.detection,
        pursuit=pursuit,
    )


def _number(kind: Outcome, outcome: Any) -> float:
    """The one that is drawn: of several, the lead, or for `"each"` how many kinds were seen."""
    if not isinstance(kind, Several):
        return outcome
    return outcome.get(kind.lead, np.nan) if kind.aims else kind.worth(outcome)


def numbers_of(ledger: Ledger) -> dict[int, float]:
    return {index: _number(ledger.outcome, one) for index, one in ledger.outcomes().items()}


def _as_numbers(ledger: Ledger) -> list[Measurement]:
    if not isinstance(kind := ledger.outcome, Several):
        return ledger.measurements
    return [replace(told, outcome=_number(kind, told.outcome)) for told in ledger.measurements]


def hits_of(ledger: Ledger) -> list[bool]:
    """For each measurement, whether it is drawn as a find. Replicates go by their mean."""
    kind, outcomes = ledger.outcome, ledger.outcomes()
    places = list(outcomes.values())
    if isinstance(kind, Several) and kind.seeks_best:
        front = set(front_of(kind, outcomes))
        return [told.cell.index in front for told in ledger.measurements]
    if kind.goal == "each":
        return (np.diff(rows.curve(ledger)) > 0).tolist()
    if kind.seeks_best and places:
        kind = kind.aimed(None, np.quantile(places, 0.5 + 0.4 * kind.sign))
    return [
        kind.worth(told.outcome if kind.can_miss else outcomes[told.cell.index]) > 0
        for told in ledger.measurements
    ]
