"""Moving a map of chances: a drift, and a random walk. Neither enters a barrier."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage, sparse, special

from diffatd.base.arrays import Floats, Mask
from diffatd.campaign.motion import Motion

Stage = Callable[[Floats, bool], Floats]
"""A linear map, or with True its transpose."""
MOST_MARGIN = 64  # Cells round the grid, from which a walk may come back within one move.
LEG, MOST_LEGS = 8, 8  # Drift and walk take turns after about so many cells, at most so often.
STEP_VARIANCE = 1 / 3  # At this, one step has the kurtosis of a normal distribution.
WIDE = 4  # A variance from which a walk in the open is as good as normal, which is quicker.
TERMS = 6.5  # Times the root of the number of steps. The rest of the series is below 1e-9.


class Movement:
    """Over one stretch of time. Maps are (rows, cols), and what ends off the grid is lost.

    A walker keeps to `ground`. `usual` is a map like those that it will move.
    """

    def __init__(
        self, motion: Motion, time: float, barriers: Mask | None, ground: Floats, usual: Floats
    ) -> None:
        variances, shift = np.square(motion.spread) * time, np.multiply(motion.drift, time)
        closed = np.zeros(ground.shape, bool) if barriers is None else barriers
        if motion.walker:  # As many would walk in as out, so the edge turns a walker back.
            self._margin, self._stages = 0, [_walk(ground * ~closed, variances, open_edge=False)]
            return
        margin = self._margin = 1 + min(math.ceil(3 * math.sqrt(variances.max())), MOST_MARGIN)
        closed = np.pad(closed, margin, "edge")
        if not shift.any():
            self._stages = [_walk(1.0 * ~closed, variances)]
        elif shift.ndim == 1 and barriers is None:
            # Sharing a cell's chance between two is itself a spread, which the walk leaves out.
            walk = _walk(1.0 * ~closed, variances - shift % 1 * (-shift % 1))
            self._stages = [walk, partial(_shifted, shift)]
        else:
            if shift.ndim > 1:
                shift = np.pad(shift, [(margin, margin), (margin, margin), (0, 0)], "edge")
            legs = min(math.ceil(abs(shift).max() / LEG), MOST_LEGS) if variances.any() else 1
            drift, blur = _drift(shift / legs, closed, np.pad(usual, margin))
            half = _walk(1.0 * ~closed, (variances / legs - blur) / 2)
            self._stages = [half, drift, half] * legs

    def forwards(self, chances: Floats) -> Floats:
        return self._through(self._stages, chances, False)

    def backwards(self, values: Floats) -> Floats:
        """For each cell, the mean of a map where a target that starts there ends."""
        return self._through(self._stages[::-1], values, True)

    def _through(self, stages: list[Stage], values: Floats, back: bool) -> Floats:
        (rows, cols), values = values.shape, np.pad(values, self._margin)
        for stage in stages:
            values = stage(values, back)
        return values[self._margin :, self._margin :][:rows, :cols]


def _shifted(shift: Floats, values: Floats, back: bool) -> Floats:
    return ndimage.shift(values, -shift if back else shift, order=1, mode="grid-constant")


def _walk(ground: Floats, variances: Floats, open_edge: bool = True) -> Stage:
    """Steps to the four neighbours, each taken with the chance min(1, ground there / here).

    So a map in proportion to `ground` stays as it is (Metropolis et al., 1953).
    """
    variances = variances.clip(0)
    if not (count := math.ceil(variances.max() / STEP_VARIANCE - 1e-9)):
        return lambda values, back: values
    if open_edge and variances.min() >= WIDE and ground.all():
        blur = partial(ndimage.gaussian_filter, sigma=variances**0.5, mode="constant", truncate=6)
        return lambda values, back: blur(values)
    (rows, cols), around = ground.shape, np.pad(ground, 1, "edge" if open_edge else "constant")
    stays, diagonals = np.ones(ground.shape), dict[int, Floats]()
    for down, across in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        there = np.minimum(around[1 + down :, 1 + across :][:rows, :cols], ground)
        leaves = np.divide(there, ground, out=there, where=ground > 0)
        leaves *= variances[abs(across)] / (2 * count)
        stays -= leaves
        edge = -(down + across > 0)
        leaves[(edge, slice(None)) if down else (slice(None), edge)] = 0
        if leaves.any():
            diagonals[-down * cols - across] = leaves.ravel()
    diagonals[0] = stays.ravel()
    step = sparse.dia_array((np.array([*diagonals.values()]), [*diagonals]), (ground.size,) * 2)

    def walk(values: Floats, back: bool) -> Floats:
        return _power(step.T if back else step, count, values.ravel()).reshape(ground.shape)

    return walk


def _power(step: sparse.dia_array, count: int, chances: Floats) -> Floats:
    """step^count @ chances. A long walk takes only about the root of so many products.

    x^n is the mean of the Chebyshev polynomials T_|k|(x), k a sum of n random signs (Carne, 1985).
    """
    if (terms := math.ceil(TERMS * math.sqrt(count))) >= count:
        for _ in range(count):
            chances = step @ chances
        return chances
    heads = (count + np.arange(terms + 1)) / 2
    weights = np.exp(-special.betaln(heads + 1, count - heads + 1) - count * math.log(2))
    weights *= (heads % 1 == 0) * np.r_[1, np.full(terms, 2)]
    weights /= weights.sum()
    twice, before, current = 2 * step, chances, step @ chances
    total = weights[0] * before + weights[1] * current
    for weight in weights[2:]:
        following = twice @ current
        following -= before
        before, current = current, following
        if weight:
            total += weight * current
    return total.clip(0)


def _drift(shift: Floats, closed: Mask, chances: Floats) -> tuple[Stage, Floats]:
    """Each cell's centre follows the current, and slides along a barrier. The outer ring is lost.

    Also gives the variance along each axis that comes of sharing a cell's chance among four.
    """
    shape, strides, blocked = closed.shape, (closed.shape[1], 1), closed.ravel()
    inner = np.pad(np.ones(np.subtract(shape, 2), bool), 1)
    count = math.ceil(abs(shift).max())
    speeds = [(shift[..., n] / count * (inner & ~closed)).astype("f4").ravel() for n in (0, 1)]
    cells, offsets = np.arange(closed.size), np.zeros((2, closed.size), "f4")
    before = speeds
    for _ in range(count):
        current = [speed.take(cells) for speed in speeds]
        for offset, now, last, stride in zip(offsets, current, before, strides, strict=True):
            # Adams and Bashforth's rule. With the present speed alone, an eddy would widen.
            offset += (1.5 * now - 0.5 * last).clip(-1, 1) * (now != 0)
            jump = np.rint(offset).clip(-1, 1)
            ahead = cells + jump.astype(np.intp) * stride
            free = ~blocked.take(ahead, mode="clip") & inner.take(cells)
            np.copyto(cells, ahead, where=free)
            offset -= jump
            offset *= free
        before = current
    shares = [(cells, 1.0 * inner.take(cells))]
    for offset, stride in zip(offsets, strides, strict=True):
        if not offset.any():
            continue
        aside, part, whole, shares = (
            np.sign(offset).astype(np.intp) * stride,
            abs(offset),
            shares,
            [],
        )
        for ends, share in whole:
            beside = (ends + aside).clip(0, closed.size - 1)
            given = share * part * ~blocked.take(beside)
            shares += [(ends, share - given), (beside, given)]

    def carry(values: Floats, back: bool) -> Floats:
        flat = values.ravel()
        parts = (
            share * flat.take(ends) if back else np.bincount(ends, share * flat, closed.size)
            for ends, share in shares
        )
        return np.reshape(sum(parts), shape)

    return carry, abs(offsets) * (1 - abs(offsets)) @ chances.ravel() / (chances.sum() or 1)
