"""A small Gaussian-process loop that finds the maximum of a costly function."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from diffatd.base.checks import one_of, whole_number
from diffatd.base.errors import InputError
from diffatd.boed.kriging import Array
from diffatd.boed.maximising import acquisition
from diffatd.boed.maximising.domains import Candidates, Ranges, Score
from diffatd.boed.maximising.gaussian_process import GaussianProcess
from diffatd.boed.tensors import real

RULES = ("ei", "pi", "ucb", "thompson", "entropy-search")
MAX_OBSERVATIONS, DRAWS = 1000, 2000
MARGIN = 0.05  # Of the function's spread. Without one, `pi` creeps along in tiny sure steps.


class Maximiser:
    """Chooses among `candidates`, (n,) or (n, dims), or with `over_box`, anywhere in a box.

    The kernel is Matern 5/2, with a length scale for each coordinate. The first few points are
    spread out instead. No point is suggested twice.

    Args:
        rule: `ei`, `pi`, `ucb`, `thompson` or `entropy-search`.
        level: The quantile that `ucb` takes.
    """

    def __init__(
        self, candidates: Any, rule: str = "ei", *, level: float = 0.95, seed: int = 0
    ) -> None:
        self._domain = candidates if isinstance(candidates, Ranges) else Candidates(candidates)
        self.candidates: Tensor | None = getattr(self._domain, "points", None)
        """None for a box."""
        self._rule, self._level = one_of("rule", rule, RULES), level
        self._seed = whole_number("seed", seed, least=0)
        self._points, self._values = self._domain.low[None][:0], np.empty(0)

    @classmethod
    def over_box(
        cls, low: Any, high: Any, rule: str = "ei", *, level: float = 0.95, seed: int = 0
    ) -> Self:
        """Chooses any point from `low` to `high`, which are numbers or (dims,)."""
        return cls(Ranges(low, high), rule, level=level, seed=seed)

    @property
    def best(self) -> tuple[Tensor, float]:
        """The point with the highest value told, and that value."""
        self._need_values()
        return self._points[int(self._values.argmax())].clone(), float(self._values.max())

    def ask(self, n: int | None = None, *, pending: Any = ()) -> Tensor:
        """The next point, or a batch of `n` along the first axis. Asking changes nothing.

        `pending` lists points that are being evaluated. They, and the batch's earlier points, are
        taken to have come out as predicted.
        """
        count = 1 if n is None else whole_number("n", n)
        chosen = self._listed("pending", pending)
        self._check_room(len(chosen) + count - 1)
        for _ in range(count):
            chosen = torch.cat([chosen, self._next(chosen)[None]])
        return chosen[-1] if n is None else chosen[-count:]

    def tell(self, point: Any, value: Any) -> None:
        """Record the function's value at any point, or its values at a batch of points."""
        points, values = self._listed("point", point), real("value", value, torch.float64).flatten()
        if len(points) != len(values):
            raise InputError(
                f"value must be one finite number for each point, but there are {len(points)} "
                f"points and {len(values)} values."
            )
        self._check_room(len(points))
        self._points = torch.cat([self._points, points])
        self._values = np.append(self._values, values.double().numpy(force=True))
        vars(self).pop("_fitted", None)

    def predict(self, points: Any = None) -> tuple[Tensor, Tensor]:
        """The mean and standard deviation of the function at `points`, or at each candidate."""
        self._need_values()
        if points is None and self.candidates is None:
            raise InputError("A box has no candidates, so give the points to predict at.")
        listed = self._listed("points", self.candidates if points is None else points, snap=False)
        self._fitted.suppose(self._domain.scaled(listed[:0]))
        mean, std = self._fitted.predict(self._domain.scaled(listed))
        return torch.tensor(mean), torch.tensor(std)

    def _listed(self, name: str, given: Any, snap: bool = True) -> Tensor:
        """One point or several, as several."""
        like = self._domain.low
        points = real(name, given, like.dtype).detach().to(like)
        if points.numel() not in (0, like.numel()) and (
            not points.ndim or points[0].numel() != like.numel()
        ):
            raise InputError(
                f"{name} must have the shape of a point, {tuple(like.shape)}, or list such points "
                f"along its first axis, but has shape {tuple(points.shape)}."
            )
        points = points.reshape(-1, *like.shape)
        return torch.stack([*map(self._domain.snapped, points)]) if snap and len(points) else points

    def _check_room(self, more: int) -> None:
        if len(self._values) + more > MAX_OBSERVATIONS:
            raise InputError(f"A Maximiser holds at most {MAX_OBSERVATIONS:,} values.")

    def _need_values(self) -> None:
        if not len(self._values):
            raise InputError("No value has been told yet.")

    def _next(self, pending: Tensor) -> Tensor:
        domain, told = self._domain, len(self._values)
        taken = domain.scaled(torch.cat([self._points, pending]))
        rng = np.random.default_rng([self._seed, len(taken)])
        if told < domain.opening or not np.ptp(self._values):
            return domain.spread(taken, rng, self._seed)
        self._fitted.suppose(taken[told:])
        means = self._fitted.predict(taken)[0]  # The highest value told may only have been lucky.
        score, leads = self._score(float(means.max()), rng), taken[np.argsort(-means)]
        return domain.best(score, taken, leads, rng, self._rule in ("ei", "pi", "ucb"))

    def _score(self, best: float, rng: np.random.Generator) -> Score:
        process = self._fitted

        def score(points: Array) -> Tensor:
            if self._rule == "thompson":
                return acquisition.thompson(process.draws(points, 1, rng))
            if self._rule == "entropy-search":
                draws, noise = process.draws(points, DRAWS, rng), process.scale * process.noise**0.5
                return acquisition.maximum_entropy_search(draws, noise)
            mean, std = process.predict(points)
            if self._rule == "ei":
                return acquisition.log_expected_improvement(mean, std, best)
            if self._rule == "pi":
                aim = best + MARGIN * process.unit
                return acquisition.log_probability_of_improvement(mean, std, aim)
            return acquisition.upper_confidence_bound(mean, std, self._level)

        return lambda points: score(points).numpy()

    @cached_property
    def _fitted(self) -> GaussianProcess:
        return GaussianProcess(self._domain.scaled(self._points), self._values)
