"""The report on a search, and the trace of a simulated one."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.errors import Exhausted, InputError
from diffatd.campaign.history import changes, sentence
from diffatd.formats.scene import Pixels
from diffatd.search.access import reading
from diffatd.search.pursuit_summary import maps_over_time
from diffatd.search.search import Search
from diffatd.search.simulation import found_curve, worth_of
from diffatd.search.summary import summary_of
from diffatd.space.space import Spot
from diffatd.views.looks import Looks
from diffatd.views.report import report
from diffatd.views.trace import Frame, Trace, frame_numbers

UPCOMING = 8


def report_of(
    search: Search, name: str, under: str | None = None, looks: Looks | None = None
) -> str:
    """Records nothing."""
    search = trial = search.snapshot()  # So that all parts agree, whatever is told meanwhile.
    if not search.pending:
        trial = search.snapshot()
        for team in search.settings()["start"] or [None]:
            with suppress(Exhausted, InputError):  # The latter is a policy that was not given.
                trial.ask_batch(UPCOMING, team=team)
    upcoming = dict(zip(trial.pending, trial.table("pending"), strict=True))
    with reading(search) as now:
        maps, ledger = maps_over_time(now), now.ledger
        changed = {call[0].number: sentence(ledger, call) for call in changes(ledger)}
    finds = {
        search.space.at(row["id"] if "id" in row else (row["row"], row["col"])): row
        for row in search.table("finds")
    }
    tables = search.table(), search.table("history"), changed
    return report(name, summary_of(search, under), upcoming, *tables, maps, looks, finds)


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
