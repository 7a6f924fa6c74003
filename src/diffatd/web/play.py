"""A simulated search that a newcomer can step through, or play against the default policy."""

import base64
import io
import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from diffatd.base.errors import FileError, InputError
from diffatd.search import Search, inputs
from diffatd.search.simulation import simulate
from diffatd.views.style import as_rgb
from diffatd.web.handles import Handles
from diffatd.web.reading import status

MISSED = np.array([0, 200, 255], np.uint8)  # As in the page's legend.
NEXT_GAME = 1000  # Added to the seed. Each game turns the scene, and its seed says how far.


class Play:
    """Stands for the instrument. The scene stays on this side, and only measured cells leave it."""

    def __init__(self, scene: NDArray[Any], target: NDArray[Any], path: Path, seed: int) -> None:
        """The scene is square. An unfinished game at `path` is carried on."""
        self._world, self._path = (scene, target), path
        self._new = partial(Search, shape=scene.shape, cell=4, budget=150)
        if path.exists():
            old = Search.open(path)
            game = self._new(seed=old.settings()["seed"])
            if (old.space, old.settings()) != (game.space, game.settings()):
                raise FileError(f"{path} is a search of your own; give another --out.")
            if old.done:
                path.unlink()
        self._begin(Search.open(path) if path.exists() else self._new(seed=seed, path=path))
        self.routes: list[Callable[..., Any]] = [self.measure, self.result, self.again]

    def measure(
        self, handles: Handles, *, row: int | None = None, col: int | None = None
    ) -> dict[str, Any]:
        """The given cell, or else the one that the policy asks for."""
        search = handles.slow
        cell = inputs.place_if_named(search.grid, row, col, None, None) or search.ask()
        search.tell(cell, content=self.scene[cell.window], outcome=self.target[cell.window].mean())
        return status(handles) | {"row": cell.row, "col": cell.col}

    def result(self, handles: Handles) -> dict[str, str]:
        """Both are judged on the first budget, whatever was added to it."""
        search = handles.quick
        if not search.done:
            raise InputError("The game is not over, so the scene stays hidden.")
        own, rival = round(search.curve()[len(self.rival) - 1], 1), round(self.rival[-1], 1)
        total = search.grid.means(self.target).sum()
        return {
            "winner": "You won" if own > rival else "The policy won" if own < rival else "A draw",
            "message": f"In {len(self.rival) - 1} measurements you found {own:g} cells' worth of "
            f"galaxy, and the policy alone found {rival:g}. There was {total:.1f} in all, so you "
            f"missed {total - search.found:.1f}.",
            "missed": base64.b64encode(self._missed(search)).decode(),
        }

    def _missed(self, search: Search) -> bytes:
        """The whole scene as a PNG, with the target that was not measured in colour."""
        missed, picture, data = self.target > 0, as_rgb(np.atleast_3d(self.scene)), io.BytesIO()
        for told in search.measurements:
            missed[told.cell.window] = False
        Image.fromarray(np.where(missed[..., None], MISSED, picture)).save(data, "png")
        return data.getvalue()

    def again(self, handles: Handles) -> dict[str, Any]:
        spare = self._path.with_suffix(f".{secrets.token_hex(4)}.next")
        self._begin(self._new(seed=handles.quick.settings()["seed"] + NEXT_GAME, path=spare))
        handles.replace(spare)
        return status(handles)

    def _begin(self, search: Search) -> None:
        seed = search.settings()["seed"]
        self.scene, self.target = (np.rot90(each, seed // NEXT_GAME) for each in self._world)
        simulate(rival := self._new(seed=seed), self.target, self.scene)
        self.rival = rival.curve()
