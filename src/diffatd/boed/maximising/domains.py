"""Where a `Maximiser` may look: a list of candidates, or a box.

Each finds the best point for a score, which takes points (n, dims) scaled to the unit cube.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.spatial.distance import cdist
from scipy.stats import qmc
from torch import Tensor

from diffatd.base.errors import Exhausted, InputError
from diffatd.boed.kriging import Array
from diffatd.boed.tensors import real, rows

Score = Callable[[Array], Array]
MAX_CANDIDATES, MAX_DIMS = 4096, 100
SCATTERED, STARTS, TRIALS = 512, 4, 48
RADII = (0.1, 0.05, 0.03, 0.015, 0.007, 0.003, 0.001)


class Domain:
    """`low` and `high` have the shape and dtype of a point."""

    def __init__(self, low: Tensor, high: Tensor) -> None:
        self.low, self.high = low, high
        span = (high.double() - low).flatten()
        self._span = span.where(span > 0, low.flatten().abs().where(low.flatten() != 0, 1))

    def scaled(self, points: Tensor) -> Array:
        return ((rows(points).double() - self.low.flatten()) / self._span).numpy()

    def unscaled(self, point: Array) -> Tensor:
        whole = (self.low.flatten() + torch.tensor(point) * self._span).to(self.low)
        return whole.reshape(self.low.shape).clamp(self.low, self.high)


class Candidates(Domain):
    opening = 5

    def __init__(self, candidates: Any) -> None:
        self.points = real("candidates", candidates).detach().cpu()
        if not self.points.ndim or not 0 < len(self.points) <= MAX_CANDIDATES:
            raise InputError(
                f"candidates must list 1 to {MAX_CANDIDATES:,} points. For a continuous range, use "
                "Maximiser.over_box."
            )
        super().__init__(self.points.amin(0), self.points.amax(0))
        self._scaled = self.scaled(self.points)

    def snapped(self, point: Tensor) -> Tensor:
        """The candidate that it is, but for rounding in each coordinate. Otherwise, itself."""
        number = int(np.abs(self._scaled - self.scaled(point[None])).max(1).argmin())
        nearest, apart = self.points[number], np.abs(self._scaled - self._scaled[number]).max(1)
        # On a logarithmic grid, neighbours can be closer than any fixed share of the range.
        share = min(1e-5, 0.01 * float(apart.min(initial=1, where=apart > 0)))
        single = 2**-23 * (point.float() == point)  # It may have been through single precision.
        rounding = share * (self.high - self.low) + single * nearest.abs()
        return nearest if ((nearest - point).abs() <= rounding).all() else point

    def spread(self, taken: Array, rng: np.random.Generator, seed: int) -> Tensor:
        if not len(taken):
            return self.points[int(rng.random(len(self.points)).argmax())]
        return self.best(lambda points: cdist(taken, points).min(0), taken, taken, rng, False)

    def best(
        self, score: Score, taken: Array, leads: Array, rng: np.random.Generator, smooth: bool
    ) -> Tensor:
        if not len(free := np.flatnonzero(cdist(taken, self._scaled).min(0) > 0)):
            raise Exhausted("Every candidate has been evaluated, or is pending.")
        return self.points[free[score(self._scaled[free]).argmax()]]


class Ranges(Domain):
    def __init__(self, low: Any, high: Any) -> None:
        try:
            ends = torch.broadcast_tensors(real("low", low).cpu(), real("high", high).cpu())
            given = (real(*end, torch.float64).cpu() for end in (("low", low), ("high", high)))
            exact = torch.stack(torch.broadcast_tensors(*given)).double()
        except RuntimeError:
            raise InputError("low and high must have one shape, or one be a number.") from None
        # A narrow box far from 0 has few single-precision numbers in it, even if its ends are two.
        far = (exact.abs().amax(0) > 1e3 * (exact[1] - exact[0])).any() or exact.abs().gt(
            2**24
        ).any()
        low, high = (exact if far else torch.stack(ends)).detach()
        if not 0 < low.numel() <= MAX_DIMS or not (low < high).all():
            raise InputError(f"A box has 1 to {MAX_DIMS} coordinates, each with low below high.")
        super().__init__(low, high)
        self.opening = max(5, 2 * low.numel() + 2)

    def snapped(self, point: Tensor) -> Tensor:
        return point

    def spread(self, taken: Array, rng: np.random.Generator, seed: int) -> Tensor:
        """The next of the seed's Sobol points."""
        points = qmc.Sobol(self.low.numel(), seed=seed).random_base2(len(taken).bit_length() + 1)
        new = cdist(taken, points).min(0, initial=math.inf) > 1e-6
        return self.unscaled(points[len(taken) + new[len(taken) :].argmax()])

    def best(
        self, score: Score, taken: Array, leads: Array, rng: np.random.Generator, smooth: bool
    ) -> Tensor:
        """From points all over and around the `leads`. A `smooth` score is then climbed."""
        dims = self.low.numel()

        def around(centres: Array, radius: Any) -> Array:
            steps = radius * rng.standard_normal((len(centres), TRIALS, dims))
            return (centres[:, None] + steps).clip(0, 1)

        def worth(points: Array) -> Array:
            return np.where(cdist(taken, points).min(0) > 1e-6, score(points), -math.inf)

        near = around(leads[:STARTS], rng.choice(RADII, (TRIALS, 1)) * 2).reshape(-1, dims)
        points = np.concatenate([rng.random((SCATTERED, dims)), near])
        values = worth(points)
        # The best of each kind, so that those around the leads do not crowd out the rest.
        top = np.append(
            values[:SCATTERED].argsort()[-STARTS:], SCATTERED + values[SCATTERED:].argmax()
        )
        points, values = points[top], values[top]
        for radius in RADII if smooth else ():
            trials = around(points, radius)
            found = worth(trials.reshape(-1, dims)).reshape(len(points), -1)
            better = found.max(1) > values
            points[better] = trials[better, found.argmax(1)[better]]
            values = np.maximum(values, found.max(1))
        return self.unscaled(points[values.argmax()])
