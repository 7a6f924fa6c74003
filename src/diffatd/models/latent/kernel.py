"""How alike the latent values of two places are, from their features and positions.

It is a sum of parts: a straight line and a smooth curve in the features, a short and a long reach
in position, likeness in both at once, and noise. All parameters are logarithms.

The curve is Matérn's of order 3/2. In position the order is 1/2, as real ground is rough.
"""

from math import log
from typing import NamedTuple

import numpy as np

from diffatd.base.arrays import Floats, Index, Ints
from diffatd.models.known.features import Features

NOISE = 5  # The last of the six variances.
REACHES = slice(6, 9)  # Of the short, the long and the joint part.
DETAIL = 9  # How quickly the curve may change. Each group of features' relevance comes after it.
BLOCK = 2**15  # Covariances that are worked out at once, so that they stay in the cache.


class Points(NamedTuple):
    features: Floats
    """Each times the root of its relevance."""
    squares: Floats
    """The squared length of those."""
    positions: Floats
    """(points, axes), in usual gaps between neighbours."""

    def at(self, index: Index) -> "Points":
        return Points(*(part[index] for part in self))

    def same_as(self, point: "Points") -> Ints:
        some = np.flatnonzero(abs(self.squares - point.squares) <= 1e-5 * point.squares)
        some = some[(self.positions[some] == point.positions).all(1)]
        return some[(self.features[some] == point.features).all(1)]

    def join(self, other: "Points") -> "Points":
        return Points(*map(np.concatenate, zip(self, other, strict=True)))


class Kernel:
    def __init__(self, parameters: Floats, features: Features) -> None:
        self.features = features
        self.variances = np.exp(parameters[: NOISE + 1]).tolist()
        self.noise, self.reaches = self.variances[NOISE], np.exp(parameters[REACHES]).tolist()
        self.detail = float(np.exp(parameters[DETAIL]))
        shares = np.exp(parameters[DETAIL + 1 :] @ features.groups + features.log_shares)
        self.shares = shares / shares.sum()
        """Of each feature in the distance between two places."""
        self._scales = np.sqrt(self.shares / features.sizes).astype(np.float32)

    def points(self, features: Floats, positions: Floats) -> Points:
        features = features * self._scales
        return Points(features, np.einsum("ij,ij->i", features, features), positions)

    def __call__(self, a: Points, b: Points) -> Floats:
        """Without the noise."""
        line, curve, short, long, both, _ = self.variances
        total, step = a.features @ b.features.T, BLOCK // (len(b.squares) + 1) + 1
        for start in range(0, len(total), step):
            some, block = a.at(slice(start, start + step)), total[start : start + step]
            away = _away(some, b) if a.positions.shape[1] else None
            if len(self.shares):
                alike = self._apart(some, b, block)
                alike = (1 + alike) * _falling(alike)
                alike *= curve if away is None else curve + _falling(away, self.reaches[2], both)
                block *= line
                block += alike
            if away is not None:
                block += _falling(away, self.reaches[0], short)
                block += _falling(away, self.reaches[1], long)
        return total

    def own(self, points: Points) -> Floats:
        """Each one's variance, without the noise."""
        return self.variances[0] * points.squares + sum(self.variances[1:NOISE])

    def parts(self, points: Points) -> list[Floats]:
        """The covariance's derivatives: by each parameter up to `DETAIL`, and then by the squared
        distance in features. Those by the variances add up to it."""
        line, curve, short, long, both, noise = self.variances
        dot = points.features @ points.features.T
        apart = self._apart(points, points, dot)
        away = _away(points, points) if points.positions.shape[1] else 0 * dot
        sizes, fall = (short, long, both), _falling(apart)
        near, far, joint = (_falling(away, *pair) for pair in zip(self.reaches, sizes, strict=True))
        alike, bend = (1 + apart) * fall, (curve + joint) * fall * -0.5
        parts = [line * dot, curve * alike, near, far, joint * alike]
        parts.append(noise * np.eye(len(dot), dtype=dot.dtype))
        parts += [part * away / far for part, far in zip(parts[2:5], self.reaches, strict=True)]
        return [*parts, bend * apart**2, bend * self.detail]

    def slopes(
        self, points: Points, parts: list[Floats], weights: Floats, inverse: Floats
    ) -> tuple[Floats, Floats]:
        """D weights and tr(D inverse), for the covariance's derivative D by each parameter."""
        (*parts, bend), groups, line = parts, self.features.groups, self.variances[0]
        grouped = np.zeros((len(weights) + 1, len(groups)))
        if self.features.varied:
            x, w, mix = points.features, weights[:, None], bend * inverse
            pulls = x**2 * (bend @ w) - 2 * x * (bend @ (w * x)) + bend @ (w * x**2)
            traces = 2 * mix.sum(1) @ x**2 + (x * ((line * inverse - 2 * mix) @ x)).sum(0)
            each = np.vstack([pulls + line * x * (weights @ x), traces])
            each -= each.sum(1, keepdims=True) * self.shares  # What one gains, all lose.
            grouped = each @ groups.T
        return (
            np.column_stack([*(part @ weights for part in parts), grouped[:-1]]),
            np.append([np.vdot(part, inverse) for part in parts], grouped[-1]),
        )

    def _apart(self, a: Points, b: Points, dot: Floats) -> Floats:
        squares = a.squares[:, None] + b.squares
        squares -= 2 * dot
        return np.sqrt(np.maximum(squares, 0, out=squares) * self.detail)


def _away(a: Points, b: Points) -> Floats:
    steps = a.positions.T[:, :, None] - np.ascontiguousarray(b.positions.T)[:, None]
    return np.sqrt(np.einsum("kij,kij->ij", steps, steps))


def _falling(distance: Floats, reach: float = 1, size: float = 1) -> Floats:
    """size exp(-distance / reach)."""
    power = distance * (-1 / reach)
    power += log(size)
    np.maximum(power, -30, out=power)  # Beyond this lie denormal numbers, which are slow.
    return np.exp(power, out=power)
