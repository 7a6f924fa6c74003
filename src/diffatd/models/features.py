"""Layers as one table of numbers, (places, features), with mean 0 and mostly variance 1."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.ndimage import gaussian_filter

from diffatd.base.arrays import Floats, Ints, Mask
from diffatd.campaign.layers import GAP, SAMPLE, Codes, Layer
from diffatd.models.tuning import Tuning

VALUE, SURROUNDINGS, CONTRAST, ROUGHNESS, TEXTURE, DISTINCT = KINDS = range(6)
MAX_CLASSES = 24  # Of a categorical layer, the commonest. The rest are one class.
MAX_COMPARED, MAX_GROUPS = 64, 256
MAX_CONTEXT = 2**25  # Places times layers, beyond which a layer is known only by its own values.


@dataclass(frozen=True, eq=False)
class Column:
    layer: int
    kind: int
    codes: Codes
    table: Floats
    """The feature, for each code."""


class Features:
    def __init__(self, layers: Mapping[str, Layer], shape: tuple[int, ...], tuning: Tuning) -> None:
        self.layers = {name: one for name, one in layers.items() if len(one.levels) > 1}
        self.columns: list[Column] = []
        self.alike = len(self.layers) > MAX_GROUPS
        """Whether there are so many layers, as in a fingerprint, that all are given one weight."""
        promise = np.ones(len(self.layers))
        on_grid = len(shape) == 2 and min(shape) > 1
        distinct = (
            _distinct(self.layers, tuning)
            if np.prod(shape) * len(self.layers) <= MAX_CONTEXT
            else {}
        )
        for number, (name, layer) in enumerate(self.layers.items()):
            if layer.categorical:
                self.columns += [Column(number, VALUE, layer.codes, t) for t in _one_hot(layer)]
                continue
            if (
                self.alike and len(layer.levels) == 2
            ):  # A rare bit is no more telling for being rare.
                self.columns.append(Column(number, VALUE, layer.codes, _one_hot(layer)[0]))
                continue
            parts = {VALUE: layer} | ({DISTINCT: distinct[name]} if name in distinct else {})
            if on_grid:
                field = _table(layer, tuning)[layer.codes].reshape(shape)
                promise[number] = np.clip(
                    _coherence(field) / tuning.coherent, tuning.noise_share, 1
                )
                if field.size * len(self.layers) <= MAX_CONTEXT:
                    parts |= _context(field, layer.codes.reshape(shape) != GAP, tuning)
            if layer.texture:
                parts[TEXTURE] = layer.texture
            self.columns += [
                Column(number, kind, part.codes, _table(part, tuning))
                for kind, part in parts.items()
                if len(part.levels) > 1
            ]
        self.layer_of = np.array([column.layer for column in self.columns], np.intp)
        self.kind_of = np.array([column.kind for column in self.columns], np.intp)
        self.group_of = self.layer_of * (not self.alike)
        self.promise = np.ones(1) if self.alike else promise
        """Each group's say, before any measurement."""
        self.sizes = np.array([_size(column) for column in self.columns])
        """The variance of each feature."""

    def by_name(self) -> dict[tuple[str, int], Column]:
        names = list(self.layers)
        return {(names[column.layer], column.kind): column for column in self.columns}

    def rows(self, index: Ints, chosen: Mask | None = None) -> Floats:
        """(places, features), or only the `chosen` features."""
        columns = self.columns if chosen is None else list(compress(self.columns, chosen))
        table = np.empty((len(columns), len(index)), np.float32)
        for row, column in zip(table, columns, strict=True):
            column.table.take(column.codes[index], out=row)
        return table.T


def _size(column: Column) -> float:
    sample = column.codes[:: len(column.codes) // 4096 + 1]
    return float(column.table.take(sample).var()) + 1e-4


def _table(layer: Layer, tuning: Tuning) -> Floats:
    """A blend of ranks, which tame wild values, and the values, in which rare things stand out."""
    counts = layer.counts() / layer.counts().sum()

    def standard(values: Floats) -> Floats:
        values = values - counts @ values
        return values / (np.sqrt(counts @ values**2) or 1)

    ranks = np.cumsum(counts) - counts / 2
    span = (layer.levels - layer.levels[0]) / np.ptp(layer.levels)
    low, high = np.interp([0.005, 0.995], ranks, span)
    values = standard(span.clip(low - (high - low) / 2, high + (high - low) / 2))
    blend = standard(
        tuning.rank_share * standard(ranks)
        + (1 - tuning.rank_share) * np.arcsinh(values / tuning.taming) * tuning.taming
    )
    return np.pad(blend, (0, GAP + 1 - len(blend))).astype(np.float32)


def _one_hot(layer: Layer) -> Floats:
    """Two different classes lie as far apart as two random places do in any other layer."""
    counts = layer.counts()
    common = np.argsort(-counts, kind="stable")[:MAX_CLASSES]
    tables = np.zeros((len(common), GAP + 1), np.float32)
    tables[:, : len(counts)] = common[:, None] == np.arange(len(counts))
    tables[:, : len(counts)] -= (counts[common] / counts.sum())[:, None]
    return tables


def _distinct(layers: Mapping[str, Layer], tuning: Tuning) -> dict[str, Layer]:
    """What the other layers leave unexplained in each. In a picture, that is its colour."""
    smooth = {
        name: one for name, one in layers.items() if not one.categorical and len(one.levels) > 2
    }
    if not 1 < len(smooth) <= MAX_COMPARED:
        return {}
    plain = replace(tuning, rank_share=0, taming=100)
    values = np.array([_table(one, plain).take(one.codes) for one in smooth.values()])
    sample = values[:, :: len(values[0]) // SAMPLE + 1].astype(np.float64)
    precision = np.linalg.inv(
        sample @ sample.T / len(sample[0]) + tuning.distinct_floor * np.eye(len(values))
    )
    return {
        name: Layer.of(np.where(one.codes == GAP, np.nan, row.astype(np.float32) @ values))
        for number, ((name, one), row) in enumerate(zip(smooth.items(), precision, strict=True))
        if row[number] > tuning.distinct_from
    }


def _coherence(field: Floats) -> float:
    likeness = (field[1:] * field[:-1]).mean() + (field[:, 1:] * field[:, :-1]).mean()
    return float(np.clip(likeness / (2 * np.square(field).mean()), 0, 1))


def _context(field: Floats, known: np.ndarray, tuning: Tuning) -> dict[int, Layer]:
    def blurred(values: Floats, width: float) -> Floats:
        cover = gaussian_filter(known.astype(np.float32), width, truncate=3)
        return gaussian_filter(values * known, width, truncate=3) / np.maximum(cover, 1e-3)

    near = blurred(field, tuning.near_width)
    maps = {
        SURROUNDINGS: near,
        CONTRAST: field - blurred(field, tuning.wide_width),
        ROUGHNESS: np.sqrt((blurred(field**2, tuning.near_width) - near**2).clip(0)),
    }
    return {kind: Layer.of(np.where(known, one, np.nan).ravel()) for kind, one in maps.items()}
