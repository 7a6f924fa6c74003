"""One search of a known scene, through the same `ask` and `tell` as a real one."""

import warnings
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diffatd.base.arrays import Floats, Mask
from diffatd.base.errors import InputError
from diffatd.base.remarks import remark
from diffatd.campaign.detection import UNKNOWN
from diffatd.campaign.outcome import Outcome
from diffatd.campaign.several import Several
from diffatd.campaign.words import seeks_best
from diffatd.formats.scene import Pixels
from diffatd.formats.targets import AS_MASK, holds_values
from diffatd.search import Search
from diffatd.search.access import reading
from diffatd.space.space import Spot, named


def _kind(search: Search) -> Outcome:
    with reading(search) as now:
        if isinstance(now.ledger.outcome, Several):
            raise InputError(
                "A simulation takes one outcome, with no name; for several, write the loop of "
                "`ask` and `tell`."
            )
        return now.ledger.outcome


def outcomes_of(search: Search, target: NDArray[Any]) -> Floats:
    """The outcome of each cell. Pixels' counts are summed, and their other outcomes averaged."""
    return _kind(search).of_truth(target, search.space)


def episode(
    search: Search, scene: Pixels | None, target: NDArray[Any], batch: int = 1
) -> Iterator[Spot]:
    """Play the instrument until the search is done, yielding each cell once it is told."""
    outcomes = outcomes_of(search, target).ravel()
    with reading(search) as now:
        settings, detection = search.settings(), now.detection
    if settings["detection"] == UNKNOWN:
        raise InputError("To simulate visits that miss, the search needs a known detection.")
    rng = np.random.default_rng([settings["seed"], len(search.events), 1])
    plate: list[Spot] = []
    while not search.done:
        plate = plate or ([search.ask()] if batch == 1 else search.ask_batch(batch))
        cell = plate.pop(0)
        content = None if scene is None else scene[cell.window]
        seen = outcomes[cell.index]
        if detection is not None and settings["outcomes"] == "count":
            seen = rng.binomial(round(seen), detection.flat[cell.index])
        elif detection is not None and rng.random() >= detection.flat[cell.index]:
            seen = 0
        search.tell(cell, content=content, outcome=seen)
        yield cell


@dataclass(frozen=True)
class Result:
    """How a simulated search did.

    For values, the target is the cells that reach the threshold. With none, it is the best cells,
    as many as the budget.
    """

    found: float
    attainable: float
    """The most that any search with this budget could find."""
    success_rate: float
    """`found / attainable`. NaN if the scene has no target."""
    paper_rate: float
    """Eq. 10: `found / min(budget, cells with target)`, below 1 for even a perfect search."""
    random_rate: float
    """The exact expectation of `success_rate` for cells chosen at random."""


def worth_of(search: Search, target: NDArray[Any]) -> tuple[Floats, Mask]:
    """The target in each cell, and which are open or were measured before they were excluded."""
    outcomes, counted, kind = outcomes_of(search, target), ~search.excluded, _kind(search)
    counted.flat[[told.cell.index for told in search.measurements]] = True
    if kind.span:
        outcomes = 1.0 * ((outcomes >= kind.span[0]) & (outcomes <= kind.span[1]))
    elif kind.seeks_best:
        bar = np.sort(kind.sign * outcomes[counted])[-search.budget :].min(initial=np.inf)
        outcomes = 1.0 * (kind.sign * outcomes >= bar)
    return outcomes, counted


def found_curve(search: Search, target: NDArray[Any]) -> list[float]:
    """As `Search.curve`, which without a threshold cannot know which values are the best."""
    if not seeks_best(search.status()):
        return search.curve()
    worth, places = worth_of(search, target)[0].ravel(), [m.cell.index for m in search.measurements]
    first = np.isin(np.arange(len(places)), np.unique(places, return_index=True)[1])
    return [0.0, *np.cumsum(worth[places] * first).tolist()]


def evaluate(search: Search, target: NDArray[Any]) -> Result:
    worth, counted = worth_of(search, target)
    outcomes = worth[counted]
    found = search.found or found_curve(search, target)[-1]
    attainable = float(np.sort(outcomes)[::-1][: search.budget].sum())
    if not attainable:
        return Result(found, 0.0, np.nan, np.nan, np.nan)
    return Result(
        found=found,
        attainable=attainable,
        success_rate=found / attainable,
        paper_rate=found / min(search.budget, int(np.count_nonzero(outcomes))),
        random_rate=float(min(search.budget, outcomes.size) * outcomes.mean() / attainable),
    )


def simulate(search: Search, target: ArrayLike, scene: Pixels | None = None) -> Result:
    """Run a search to its end on a known `target`, with content from `scene` if given.

    The target is a mask, or a map of the counts or values, by pixel, cell or site. A search in
    memory records the outcomes. One that has a file is left as it is, and its `snapshot()` is run.
    With `detection`, a cell holds target if any of its pixels does, and visits miss it at random.
    """
    with reading(search) as now:
        if now.has_file:
            remark("The simulation runs on a copy in memory; the search's file is not changed.")
            search = search.snapshot()
    truth, space, kind = np.asarray(target), search.space, _kind(search)
    size = space.map_shape if search.sites and scene is None else search.grid.shape[:2]
    for name, shape in (
        ("target", size if truth.shape == space.map_shape else truth.shape),
        ("scene", size if scene is None else scene.shape[:2]),
    ):
        if shape != size:
            sides = "shape" if search.sites else "height and width"
            raise InputError(f"{name} has {sides} {shape}, but the search has {size}.")
    if kind.most == 1:
        if not (
            (search.sites or truth.shape != size) and truth.min() >= 0 and truth.max() <= 1
        ):  # Shares by cell.
            if holds_values(truth):
                warnings.warn(f"target {AS_MASK}", stacklevel=2)
            truth = truth > 0
    else:
        outcomes = outcomes_of(search, truth)
        wrong = ~((outcomes >= kind.least) & (outcomes <= kind.most)) & ~search.excluded
        for index in np.flatnonzero(wrong)[:1].tolist():
            kind.check(outcomes.flat[index], f"{named(space.from_index(index))} of target")
    deque(episode(search, scene, truth), 0)
    return evaluate(search, truth)
