"""The search as a Gymnasium environment."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diffatd.base.arrays import to_numpy
from diffatd.base.errors import InputError
from diffatd.base.extras import need
from diffatd.search import Search
from diffatd.search.simulation import evaluate

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = need("gymnasium")

__all__ = ["SearchEnv"]

Observation = dict[str, Any]


class SearchEnv(gymnasium.Env[Observation, np.int64]):
    """Each episode is one of the scenes, at random or by `options={"scene": index}`.

    An action is a cell, numbered row by row, and its reward is that cell's outcome. Measuring a
    cell again gives nothing, and uses a turn. `info["action_mask"]` marks the cells that are left.

    An observation has the `content` revealed so far (0 elsewhere), the `outcomes`, which cells are
    `measured`, and the share of the budget `left`.

    Args:
        scenes: (n, height, width[, channels]).
        targets: (n, height, width), true on the target.
        render_mode: Only None, which `gymnasium.make` may pass on.
    """

    def __init__(
        self,
        scenes: ArrayLike,
        targets: ArrayLike,
        *,
        cell: int | Sequence[int] = 1,
        budget: int,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise InputError(f"render_mode must be None, as it draws nothing, not {render_mode!r}.")
        self._scenes, self._targets = np.asarray(scenes), np.asarray(targets) > 0
        if (
            self._targets.ndim != 3
            or self._scenes.shape[:3] != self._targets.shape
            or not self._scenes.size
        ):
            raise InputError(
                "scenes must be (n, height, width[, channels]) and targets (n, height, width), not "
                f"{self._scenes.shape} and {self._targets.shape}."
            )
        self.grid = Search(shape=self._scenes.shape[1:], cell=cell, budget=budget).grid
        self._budget, cells, spaces = budget, (self.grid.rows, self.grid.cols), gymnasium.spaces
        # The type's limits, as the scenes' own would tell something about them.
        content: Any = (
            (0, 255, np.uint8) if self._scenes.dtype == np.uint8 else (-1e38, 1e38, np.float32)
        )
        self._spaces = {
            "content": spaces.Box(content[0], content[1], self.grid.shape, content[2]),
            "outcomes": spaces.Box(0, 1, cells, np.float32),
            "measured": spaces.Box(0, 1, cells, np.int8),
            "left": spaces.Box(0, 1, (1,), np.float32),
        }
        self.observation_space = cast(Any, spaces.Dict(dict(self._spaces)))
        self.action_space = spaces.Discrete(self.grid.size)
        self._turns, self._seen = 0, self._nothing_seen()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        index = (options or {}).get("scene", self.np_random.integers(len(self._scenes)))
        if index not in range(len(self._scenes)):
            raise InputError(f"scene must be from 0 to {len(self._scenes) - 1}, not {index!r}.")
        self._scene, self._target = np.atleast_3d(self._scenes[index]), self._targets[index]
        self._search, self._turns = Search(grid=self.grid, budget=self._budget), self._budget
        self._seen = self._nothing_seen()
        return self._observe()

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._turns:
            raise gymnasium.error.ResetNeeded("No episode is running; call reset.")
        if not self.action_space.contains(to_numpy(action)):
            raise InputError(f"action must be from 0 to {self.grid.size - 1}, not {action!r}.")
        place = divmod(int(action), self.grid.cols)
        cell, reward = self.grid.at(place), 0.0
        if not self._seen["measured"][place]:
            reward = float(self._target[cell.window].mean())
            self._search.tell(cell, outcome=reward)
            self._seen["content"][cell.window] = self._scene[cell.window]
            self._seen["outcomes"][place], self._seen["measured"][place] = reward, 1
        self._turns -= 1
        observation, info = self._observe()
        if not self._turns:
            rate = evaluate(self._search, self._target).success_rate
            info |= {} if np.isnan(rate) else {"success_rate": rate}
        return observation, reward, not self._turns, False, info

    def action_masks(self) -> NDArray[np.int8]:
        return (1 - self._seen["measured"]).ravel()

    def _nothing_seen(self) -> Observation:
        return {name: np.zeros(box.shape, box.dtype) for name, box in self._spaces.items()}

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        self._seen["left"][:] = self._turns / self._budget
        return {name: part.copy() for name, part in self._seen.items()}, {
            "action_mask": self.action_masks()
        }
