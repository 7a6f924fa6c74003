"""Layers as one table of numbers, (places, features), and the places' positions beside it."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from diffatd.base.arrays import Floats, Ints, Mask
from diffatd.campaign.layers import GAP, SAMPLE, Codes, Layer
from diffatd.models.tuning import Tuning
from diffatd.space.space import Space

VALUE, SURROUNDINGS, CONTRAST, ROUGHNESS, TEXTURE, DISTINCT = KINDS = range(6)
MAX_CLASSES = 24  # Of a categorical layer, the commonest. The rest are one class.
MAX_COMPARED, MAX_GROUPS = 64, 256
MAX_TABLE = 2**25  # Places times layers, beyond which a layer is known only by its own values.


class Column(NamedTuple):
    layer: int
    kind: int
    codes: Codes
    table: Floats
    """The feature, for each code."""


class Features:
    def __init__(self, layers: Mapping[str, Layer], space: Space, tuning: Tuning) -> None:
        self.space, self.tuning, shape = space, tuning, space.map_shape
        self.layers = {name: one for name, one in layers.items() if len(one.levels) > 1}
        self.columns: list[Column] = []
        small = self._small = space.size * len(self.layers) <= MAX_TABLE
        distinct = _distinct(self.layers) if small and tuning.distinct else {}
        # Very many layers, as in a fingerprint, share one relevance.
        bits = np.array([len(one.levels) == 2 for one in self.layers.values()], bool)
        bits &= bits.sum() > MAX_GROUPS
        groups = np.where(bits, 0, 1 + np.arange(len(bits)) * ((~bits).sum() <= MAX_GROUPS))
        say = np.ones(len(bits))
        for number, (name, layer) in enumerate(self.layers.items()):
            if bits[number]:  # A rare bit is no more telling for being rare.
                self.columns.append(Column(number, VALUE, layer.codes, _indicator(1)))
            elif layer.categorical:
                self.columns += [Column(number, VALUE, layer.codes, t) for t in _one_hot(layer)]
            else:
                parts = {VALUE: layer, TEXTURE: layer.texture, DISTINCT: distinct.get(name)}
                if len(shape) == 2 and min(shape) > 1:
                    field = _table(layer, tuning.rank_share)[layer.codes].reshape(shape)
                    # A layer whose neighbouring cells are unlike may be mere noise.
                    say[number] = np.clip(_coherence(field) / tuning.coherent, 0.03, 1)
                    if small and tuning.context:
                        parts |= _context(field, layer.codes.reshape(shape) != GAP)
                self.columns += [
                    Column(number, kind, part.codes, _table(part, tuning.rank_share))
                    for kind, part in parts.items()
                    if part and len(part.levels) > 1
                ]
        self.alike = len(bits) > MAX_GROUPS
        """Whether the layers are too many to tell apart."""
        self.layer_of = np.array([column.layer for column in self.columns], np.intp)
        kinds = np.array([column.kind for column in self.columns], np.intp)
        self._bits, groups = bits[self.layer_of], groups[self.layer_of]
        self.groups = 1.0 * np.vstack([np.c_[KINDS] == kinds, np.c_[np.unique(groups)] == groups])
        """(kinds + layers, features): the features that share a relevance."""
        self.varied = len(set(zip(kinds, groups, strict=True))) > 1

        sample = np.arange(0, space.size, space.size // 2048 + 1)
        self._centre, positions = np.float32(0), space.coordinates(sample)
        self._middle = np.zeros(0) if positions is None else positions.mean(0)
        table, positions = self._rows(sample)
        self._centre, self.sizes = table.mean(0), table.var(0, dtype=float) + 1e-6
        self.axes = positions.shape[1]
        self.side = float(np.ptp(positions, axis=0).max(initial=0))
        """How many gaps between neighbours the places span."""
        first = np.select([kinds == VALUE, kinds == DISTINCT], [1, tuning.distinct], tuning.context)
        shares = self.sizes * (first + 1e-9) * say[self.layer_of]
        if self._bits.any():  # The fingerprint starts with as much say as all else.
            shares[self._bits] *= (shares[~self._bits].sum() or 1) / shares[self._bits].sum()
        self.log_shares = np.log(shares)
        """Of each feature in the distance between two places, before any result."""

    def rows(self, index: Ints) -> tuple[Floats, Floats]:
        """(places, features) and (places, axes)."""
        if self._small and self.space.size <= SAMPLE:
            return self._all[0][index], self._all[1][index]
        return self._rows(index)

    @cached_property
    def _all(self) -> tuple[Floats, Floats]:
        table, positions = self._rows(np.arange(self.space.size))
        return np.ascontiguousarray(table), positions

    def _rows(self, index: Ints) -> tuple[Floats, Floats]:
        table = np.empty((len(self.columns), len(index)), np.float32)
        for row, column in zip(table, self.columns, strict=True):
            column.table.take(column.codes[index], out=row)
        given = self.space.coordinates(index)
        positions = table.T[:, :0] if given is None else (given - self._middle) / self.space.spacing
        return table.T - self._centre, positions.astype(np.float32)


def _table(layer: Layer, rank_share: float) -> Floats:
    """A blend of ranks, which tame wild values, and the values, in which rare things stand out."""
    counts = layer.counts() / layer.counts().sum()

    def standard(values: Floats) -> Floats:
        values = values - counts @ values
        return values / (np.sqrt(counts @ values**2) or 1)

    ranks = np.cumsum(counts) - counts / 2
    span = (layer.levels - layer.levels[0]) / np.ptp(layer.levels)
    low, high = np.interp([0.005, 0.995], ranks, span)
    values = standard(span.clip(low - (high - low) / 2, high + (high - low) / 2))
    if rank_share:
        tamed = 2 * np.arcsinh(values / 2)
        values = standard(rank_share * standard(ranks) + (1 - rank_share) * tamed)
    return np.pad(values, (0, GAP + 1 - len(values))).astype(np.float32)


def _indicator(code: int) -> Floats:
    return (np.arange(GAP + 1) == code).astype(np.float32)


def _one_hot(layer: Layer) -> list[Floats]:
    """Two different classes lie as far apart as two random places do in any other layer."""
    return [_indicator(code) for code in np.argsort(-layer.counts(), kind="stable")[:MAX_CLASSES]]


def _distinct(layers: Mapping[str, Layer]) -> dict[str, Layer]:
    """What the other layers leave unexplained in each. In a picture, that is its colour."""
    smooth = {n: one for n, one in layers.items() if not one.categorical and len(one.levels) > 2}
    if not 1 < len(smooth) <= MAX_COMPARED:
        return {}
    values = np.array([_table(one, 0).take(one.codes) for one in smooth.values()])
    sample = values[:, :: len(values[0]) // SAMPLE + 1].astype(np.float64)
    precision = np.linalg.inv(sample @ sample.T / len(sample[0]) + 1e-3 * np.eye(len(values)))
    return {
        name: Layer.of(np.where(one.codes == GAP, np.nan, row.astype(np.float32) @ values))
        for number, ((name, one), row) in enumerate(zip(smooth.items(), precision, strict=True))
        if row[number] > 3  # The others explain over two thirds of it.
    }


def _coherence(field: Floats) -> float:
    likeness = (field[1:] * field[:-1]).mean() + (field[:, 1:] * field[:, :-1]).mean()
    return float(likeness / (2 * np.square(field).mean()))


def _context(field: Floats, known: Mask) -> dict[int, Layer]:
    def blurred(values: Floats, width: float) -> Floats:
        cover = gaussian_filter(known.astype(np.float32), width, truncate=3)
        return gaussian_filter(values * known, width, truncate=3) / np.maximum(cover, 1e-3)

    near = blurred(field, 1)
    maps = {
        SURROUNDINGS: near,
        CONTRAST: field - blurred(field, 4),
        ROUGHNESS: np.sqrt((blurred(field**2, 1) - near**2).clip(0)),
    }
    return {kind: Layer.of(np.where(known, one, np.nan).ravel()) for kind, one in maps.items()}
