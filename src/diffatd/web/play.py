"""A simulated search that a newcomer can step through, or play against the default policy."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from diffatd.search import Search, inputs
from diffatd.search.simulation import simulate
from diffatd.web.handles import Handles
from diffatd.web.reading import status


class Play:
    """Stands for the instrument. The scene stays on this side, and only measured cells leave it."""

    def __init__(self, scene: NDArray[Any], target: NDArray[Any], rival: Search) -> None:
        simulate(rival, target, scene)
        self.scene, self.target, self.rival = scene, target, rival.curve()
        self.routes: list[Callable[..., Any]] = [self.measure]

    def measure(
        self, handles: Handles, *, row: int | None = None, col: int | None = None
    ) -> dict[str, Any]:
        """The given cell, or else the one that the policy asks for."""
        search = handles.slow
        cell = inputs.place_if_named(search.grid, row, col, None, None) or search.ask()
        search.tell(cell, content=self.scene[cell.window], outcome=self.target[cell.window].mean())
        return status(handles) | {"row": cell.row, "col": cell.col}
