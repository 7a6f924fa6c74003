"""A small Gaussian-process loop that finds the maximum of a costly function."""

import math
from functools import cached_property
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor

from diffatd.boed import acquisition
from diffatd.boed.kriging import Array, Kriging, matern
from diffatd.boed.tensors import real, rows
from diffatd.errors import Exhausted, InputError, one_of, whole_number

RULES = ("ei", "pi", "ucb", "thompson", "entropy-search")
MAX_CANDIDATES, MAX_OBSERVATIONS = 4096, 1000
LENGTHS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)  # As a share of each coordinate's range.
NOISES = (1e-6, 1e-3, 1e-2, 0.1, 0.5)  # As a share of the function's variance.
OPENING, DRAWS = 5, 2000
MARGIN = 0.05  # Of the function's spread. Without one, `pi` creeps along in tiny sure steps.


class Maximiser:
    """Chooses among `candidates`, (n,) or (n, dims). For a box, give it a Sobol sample.

    The kernel is Matern 3/2, with the length scale and noise that make the values likeliest. The
    first five points are spread out instead. No candidate is suggested twice.

    Args:
        rule: `ei`, `pi`, `ucb`, `thompson` or `entropy-search`.
        level: The quantile that `ucb` takes.
    """

    def __init__(
        self, candidates: Any, rule: str = "ei", *, level: float = 0.95, seed: int = 0
    ) -> None:
        self.candidates = real("candidates", candidates).detach().cpu()
        if not self.candidates.ndim or not 0 < len(self.candidates) <= MAX_CANDIDATES:
            raise InputError(f"candidates must list 1 to {MAX_CANDIDATES:,} points.")
        self._rule, self._level = one_of("rule", rule, RULES), level
        self._seed = whole_number("seed", seed, least=0)
        points = rows(self.candidates).double().numpy()
        self._points = points / np.where(np.ptp(points, 0) > 0, np.ptp(points, 0), 1)
        self._sites, self._values = list[int](), list[float]()

    @property
    def best(self) -> tuple[Tensor, float]:
        """The point with the highest value told, and that value."""
        self._need_values()
        return self.candidates[self._sites[int(np.argmax(self._values))]], max(self._values)

    def ask(self) -> Tensor:
        if len(set(self._sites)) == len(self.candidates):
            raise Exhausted("Every candidate has been evaluated.")
        scores = self._scores(np.random.default_rng([self._seed, len(self._sites)]))
        scores[self._sites] = -math.inf
        return self.candidates[int(scores.argmax())]

    def tell(self, point: Any, value: Any) -> None:
        """Record the function's value at one of the candidates."""
        point = real("point", point, self.candidates.dtype).to(self.candidates).flatten()
        value = value.item() if hasattr(value, "item") and math.prod(value.shape) == 1 else value
        if not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"value must be one finite number, not {value!r}.")
        points = rows(self.candidates)
        gaps = (points - point).abs().amax(1) if len(point) == points.shape[1] else None
        if gaps is None or gaps.min() > 1e-5 * points.abs().max():
            raise InputError(f"point must be one of the candidates, and {point.tolist()} is not.")
        if len(self._sites) == MAX_OBSERVATIONS:
            raise InputError(f"A Maximiser holds at most {MAX_OBSERVATIONS:,} values.")
        self._sites.append(int(gaps.argmin()))
        self._values.append(float(value))
        vars(self).pop("_fitted", None)

    def predict(self) -> tuple[Tensor, Tensor]:
        """The mean and standard deviation of the function at each candidate."""
        self._need_values()
        field, _, scale = self._fitted
        mean = np.mean(self._values) + field.mean[0]
        return torch.tensor(mean), torch.tensor(scale * np.sqrt(field.variance.clip(1e-12)))

    def _need_values(self) -> None:
        if not self._values:
            raise InputError("No value has been told yet.")

    def _scores(self, rng: np.random.Generator) -> Tensor:
        if not self._sites:
            return torch.tensor(rng.random(len(self._points)))
        if len(self._sites) < OPENING or not np.ptp(self._values):
            return torch.tensor(cdist(self._points[self._sites], self._points).min(0))
        (mean, std), (field, length, scale) = self.predict(), self._fitted
        best = mean[self._sites].max()  # The highest value told may only have been lucky.
        if self._rule == "ei":
            return acquisition.log_expected_improvement(mean, std, best)
        if self._rule == "pi":
            return acquisition.log_probability_of_improvement(mean, std, best + MARGIN * scale)
        if self._rule == "ucb":
            return acquisition.upper_confidence_bound(mean, std, self._level)
        prior = matern(cdist(self._points, self._points) / length)
        factor = np.linalg.cholesky(prior + 1e-8 * np.eye(len(prior)))
        count = 1 if self._rule == "thompson" else DRAWS
        errors = field.errors(rng.standard_normal((count, len(prior))) @ factor.T, rng)
        draws = mean + scale * torch.tensor(errors)
        if self._rule == "thompson":
            return acquisition.thompson(draws)
        return acquisition.maximum_entropy_search(draws, scale * field.noise**0.5)

    @cached_property
    def _fitted(self) -> tuple[Kriging, float, float]:
        """The posterior at unit scale, its length scale, and the function's standard deviation."""
        told, count = self._points[self._sites], len(self._sites)
        values = np.array(self._values) - np.mean(self._values)

        def condition(points: Array, sites: list[int], length: float, noise: float) -> Kriging:
            field = Kriging(np.ones(len(points)), noise, outputs=1)
            for site, row, value in zip(
                sites, matern(cdist(told, points) / length), values, strict=True
            ):
                field.observe(site, row, value[None])
            return field

        def surprise(settings: tuple[float, float]) -> float:
            field = condition(told, list(range(count)), *settings)
            # A few values fit a long scale too easily, so a log-normal prior leans against it.
            unusual = math.log(settings[0] / (0.2 * told.shape[1] ** 0.5)) ** 2
            return count * math.log(field.gram[0, 0] + 1e-300) + field.log_det + unusual

        length, noise = min(product(LENGTHS, NOISES), key=surprise)
        field = condition(self._points, self._sites, length, noise)
        return field, length, math.sqrt(field.gram[0, 0] / count)
