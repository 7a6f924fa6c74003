"""One search of a known scene, through the same `ask` and `tell` as a real one."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diffatd.errors import InputError
from diffatd.formats.scene import Pixels
from diffatd.grid import Cell
from diffatd.search import Search


def episode(search: Search, scene: Pixels | None, target: NDArray[Any]) -> Iterator[Cell]:
    """Play the instrument until the search is done, yielding each cell once it is told."""
    while not search.done:
        cell = search.ask()
        content = None if scene is None else scene[cell.window]
        search.tell(cell, content=content, outcome=target[cell.window].mean())
        yield cell


@dataclass(frozen=True)
class Result:
    """How a simulated search did."""

    found: float
    attainable: float
    """The most that any search with this budget could find."""
    success_rate: float
    """`found / attainable`. NaN if the scene has no target."""
    paper_rate: float
    """Eq. 10: `found / min(budget, cells with target)`, below 1 for even a perfect search."""
    random_rate: float
    """The exact expectation of `success_rate` for cells chosen at random."""


def judge(search: Search, target: NDArray[Any]) -> Result:
    outcomes = search.grid.means(target)[~search.excluded]
    attainable = float(np.sort(outcomes)[::-1][: search.budget].sum())
    if not attainable:
        return Result(search.found, 0.0, np.nan, np.nan, np.nan)
    return Result(
        found=search.found,
        attainable=attainable,
        success_rate=search.found / attainable,
        paper_rate=search.found / min(search.budget, int(np.count_nonzero(outcomes))),
        random_rate=float(min(search.budget, outcomes.size) * outcomes.mean() / attainable),
    )


def simulate(search: Search, target: ArrayLike, scene: Pixels | None = None) -> Result:
    """Run a search to its end on a known `target` mask, with content from `scene` if given.

    The outcomes are recorded like any others, so give the `snapshot()` of a real search.
    """
    if search.status()["outcomes"] == "count":
        raise InputError("A mask gives shares, not counts; make the search without `outcomes`.")
    mask, size = np.asarray(target) > 0, search.grid.shape[:2]
    for name, shape in (
        ("target", mask.shape),
        ("scene", size if scene is None else scene.shape[:2]),
    ):
        if shape != size:
            raise InputError(f"{name} has height and width {shape}, but the search has {size}.")
    deque(episode(search, scene, mask), 0)
    return judge(search, mask)
