"""How alike the outcomes of two places are expected to be, from their features and positions.

It is a sum of parts: a level, a straight line and a smooth curve in the features, a short and a
long reach in position, likeness in both at once, and noise. All parameters are logarithms.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from diffatd.base.arrays import Floats, Index
from diffatd.models.features import KINDS, Features
from diffatd.models.tuning import ProcessTuning

LINE, CURVE, SHORT, LONG, BOTH, NOISE = range(6)  # Variances.
REACHES = slice(6, 9)  # Of SHORT, LONG and BOTH.
DETAIL = 9  # How quickly the curve may change.
KIND_SHARES = slice(10, 10 + len(KINDS))
LAYER_SHARES = slice(KIND_SHARES.stop, None)
BLOCK = 2**15  # Covariances that are worked out at once, so that they stay in the cache.


@dataclass(frozen=True, eq=False)
class Points:
    features: Floats
    positions: Floats
    """(points, axes), in units of the usual gap between neighbours."""
    squares: Any = None
    """The squared length of each one's features, once they are weighed."""

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, index: Index) -> "Points":
        squares = None if self.squares is None else self.squares[index]
        return Points(self.features[index], self.positions[index], squares)

    def __add__(self, other: "Points") -> "Points":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Points(*map(np.concatenate, pairs))

    def single(self) -> "Points":
        """In single precision, which is enough for forecasts, and twice as quick."""
        return Points(*(part.astype(np.float32, copy=False) for part in vars(self).values()))


class Kernel:
    def __init__(self, parameters: Floats, features: Features, tuning: ProcessTuning) -> None:
        self.features, self.level = features, tuning.level_variance
        self.variances = np.exp(parameters[: NOISE + 1]).tolist()
        self.reaches = np.exp(parameters[REACHES]).tolist()
        self.detail = float(np.exp(parameters[DETAIL]))
        logits = (
            parameters[KIND_SHARES][features.kind_of] + parameters[LAYER_SHARES][features.group_of]
        )
        self._portions = softmax(logits + np.log(features.sizes)) if len(logits) else logits
        self.shares = self._portions / features.sizes
        """Of each feature in the distance between two places."""

    def weighed(self, points: Points) -> Points:
        """As the other methods take them."""
        features = points.features * np.sqrt(self.shares).astype(points.features.dtype)
        return Points(features, points.positions, np.einsum("ij,ij->i", features, features))

    def __call__(self, a: Points, b: Points) -> Floats:
        """Without the noise."""
        line, curve, short, long, both, _ = self.variances
        total, step = a.features @ b.features.T, BLOCK // (len(b) + 1) + 1
        for start in range(0, len(a), step):
            some, block = a[start : start + step], total[start : start + step]
            alike = _matern(self._apart(some, b, block)) if len(self.shares) else 1.0
            block *= line
            block += curve * alike + self.level
            if a.positions.shape[1]:
                away = _away(some, b)
                for size, reach in zip((short, long, both * alike), self.reaches, strict=True):
                    block += size * _matern(away * (1 / reach))
        return total

    def own(self, points: Points) -> Floats:
        """Each one's variance, without the noise."""
        return self.variances[LINE] * points.squares + (
            self.level + sum(self.variances[CURVE:NOISE])
        )

    def parts(self, points: Points) -> list[Floats]:
        """The covariance's derivatives: by each parameter up to `DETAIL`, and then by the squared
        distance in features. Those by the variances add up to it, but for its level."""
        line, curve, short, long, both, noise = self.variances
        dot = points.features @ points.features.T
        apart = self._apart(points, points, dot)
        away = _away(points, points) if points.positions.shape[1] else 0 * dot
        scaled = [apart, *(away * (1 / reach) for reach in self.reaches)]
        falls = [np.exp(-np.minimum(distance, 30)) for distance in scaled]
        alike, near, far, joint = ((1 + d) * fall for d, fall in zip(scaled, falls, strict=True))
        parts = [line * dot, curve * alike, short * near, long * far, both * joint * alike]
        parts.append(noise * np.eye(len(dot)))
        for size, distance, fall in zip(
            (short, long, both * alike), scaled[1:], falls[1:], strict=True
        ):
            parts.append(size * distance**2 * fall)
        bend = (curve + both * joint) * falls[0] * -0.5
        return [*parts, bend * apart**2, bend * self.detail]

    def slopes(
        self, points: Points, parts: list[Floats], weights: Floats, inverse: Floats
    ) -> tuple[Floats, Floats]:
        """D weights and tr(D inverse), for the covariance's derivative D by each parameter."""
        (*parts, bend), features, line = parts, self.features, self.variances[LINE]
        counts = len(KINDS), len(features.promise)
        grouped = np.zeros((len(weights) + 1, sum(counts)))
        if len(self.shares) and not features.alike:
            x, w, mix = points.features, weights[:, None], bend * inverse
            pulls = x**2 * (bend @ w) - 2 * x * (bend @ (w * x)) + bend @ (w * x**2)
            traces = 2 * mix.sum(1) @ x**2 + (x * ((line * inverse - 2 * mix) @ x)).sum(0)
            each = np.vstack([pulls + line * x * (weights @ x), traces])
            each -= each.sum(1, keepdims=True) * self._portions  # What one gains, all lose.
            groups = zip((features.kind_of, features.group_of), counts, strict=True)
            grouped = np.hstack([each @ (group[:, None] == np.arange(n)) for group, n in groups])
        return (
            np.column_stack([*(part @ weights for part in parts), grouped[:-1]]),
            np.append([np.vdot(part, inverse) for part in parts], grouped[-1]),
        )

    def _apart(self, a: Points, b: Points, dot: Floats) -> Floats:
        squares = a.squares[:, None] + b.squares
        squares -= 2 * dot
        return np.sqrt(np.maximum(squares, 0, out=squares) * self.detail)


def _away(a: Points, b: Points) -> Floats:
    steps = zip(a.positions.T, b.positions.T, strict=True)
    return np.sqrt(sum(np.square(p[:, None] - q) for p, q in steps))


def _matern(distance: Floats) -> Floats:
    """Of order 3/2. It overwrites its argument."""
    np.minimum(distance, 30, out=distance)  # Beyond this lie denormal numbers, which are slow.
    fall = np.exp(-distance)
    distance += 1
    distance *= fall
    return distance
