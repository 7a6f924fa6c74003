"""From a live search to the frozen records that `views` draws."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.errors import Exhausted, InputError
from diffatd.campaign.paths import pending_paths
from diffatd.campaign.words import seeks_best
from diffatd.formats.scene import Pixels
from diffatd.search.backdrops import backdrop
from diffatd.search.search import Search
from diffatd.search.simulation import found_curve, worth_of
from diffatd.space.space import Spot
from diffatd.views.maps import ShownMap
from diffatd.views.report import report
from diffatd.views.style import team_colours
from diffatd.views.summary import Summary
from diffatd.views.trace import Frame, Trace, frame_numbers

UPCOMING = 8


def summary_of(search: Search, under: str | None = None) -> Summary:
    """`under` names the backdrop. By default it is the layer that matters most."""
    ground = (under, backdrop(search, under)) if under else None
    why, excluded = search.explain(), search.excluded
    measurements, pending = search.measurements, search.pending
    free = search._record.ledger().free.reshape(excluded.shape).copy()
    unmeasured = free.copy()
    unmeasured.flat[[cell.index for cell in pending]] = True
    # A measured cell has its outcome and no uncertainty, but its score means nothing.
    maps = {
        "expected": ShownMap.of("expected", why.expected, ~excluded),
        "uncertainty": ShownMap.of("uncertainty", why.uncertainty, ~excluded),
        "score": ShownMap.of("score", why.scores.total, unmeasured),
    }
    for name, values in why.scores.parts.items():
        if name not in maps:
            maps[name] = ShownMap.of(name, values, unmeasured)
    status, layers, best = search.status(), search._record.problem().layers, None
    chief = [name for name in why.layers if name in layers][:2]
    if chief and not ground:
        ground = chief[0], backdrop(search, chief[0])
    ledger, teams = search._record.ledger(), dict[str | None, list[Spot]]()
    for index, asked in list(ledger.pending.items()):
        teams.setdefault(asked.team, []).append(search.space.from_index(index))
    if seeks_best(status):
        extreme = np.maximum if status["goal"] == "high" else np.minimum
        best = extreme.accumulate([told.outcome for told in measurements]).tolist()
    return Summary(
        space=search.space,
        status=status,
        settings=search.settings(),
        measurements=measurements,
        hits=hits_of(search),
        outcomes=ledger.outcomes(),
        pending=teams,
        colours=team_colours(ledger.teams()),
        backdrop=ground,
        figures=why.scores.figures,
        excluded=excluded,
        barriers=search.barriers if search.sites is None else np.zeros_like(excluded),
        paths=pending_paths(search._record.costs, ledger),
        free=free,
        curve=search.curve(),
        best=best,
        maps=maps,
        effects=why.layers,
        chief_layers={name: layers[name].values().reshape(excluded.shape) for name in chief},
        unfound=why.unfound,
        unfound_interval=why.unfound_interval,
        basis=why.basis,
        detection=why.detection,
    )


def hits_of(search: Search) -> list[bool]:
    """For each measurement, whether it is drawn as a find."""
    kind, outcomes = search._record.ledger().outcome, [told.outcome for told in search.measurements]
    if not kind.adds_up and kind.threshold is None and outcomes:
        kind = kind.aimed(None, np.quantile(outcomes, 0.9 if kind.goal == "high" else 0.1))
    scale = kind.scale(outcomes)
    return [scale.to_model(outcome) > 0 for outcome in outcomes]


def report_of(search: Search, name: str, under: str | None = None) -> str:
    """Records nothing."""
    search = trial = search.snapshot()  # So that all parts agree, whatever is told meanwhile.
    if not search.pending:
        trial = search.snapshot()
        for team in search.settings()["start"] or [None]:
            with suppress(Exhausted, InputError):  # The latter is a policy that was not given.
                trial.ask_batch(UPCOMING, team=team)
    upcoming = dict(zip(trial.pending, trial.table("pending"), strict=True))
    return report(
        name, summary_of(search, under), upcoming, search.table(), search.table("history")
    )


def trace_of(
    name: str, search: Search, steps: Iterable[Spot], scene: Pixels, target: NDArray[Any]
) -> Trace:
    """Runs `steps` to their end."""
    grid, excluded = search.grid, search.excluded
    worth, counted = worth_of(search, target)
    outcomes = worth[counted]
    length = min(search.budget, len(outcomes))
    kept, frames, figures = frame_numbers(length, grid), {}, []
    for number, _ in enumerate(steps):
        scores = search.scores
        assert scores is not None
        figures.append(scores.figures)
        if number in kept:
            frames[number] = Frame(scores.parts | {"total": scores.total}, scores.scene)
    found = np.array(found_curve(search, target))
    if target.dtype != bool:  # Counts and values are drawn as the cells that are target.
        tall, wide = grid.cell
        target = (worth > 0).repeat(tall, 0).repeat(wide, 1)[: grid.shape[0], : grid.shape[1]]
    return Trace(
        name,
        grid,
        scene,
        target,
        excluded,
        outcomes,
        length,
        search.measurements,
        found,
        frames,
        figures,
    )
