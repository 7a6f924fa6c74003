"""Layers as users give them, checked and brought to one value for each place."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diffatd.base.arrays import Floats, to_numpy
from diffatd.base.errors import InputError, naming
from diffatd.base.spellings import respelt
from diffatd.campaign.layers import GAP, Layer
from diffatd.campaign.words import listed
from diffatd.search.maps import shapes_of
from diffatd.space.sites import MAX_LAYERS
from diffatd.space.space import Space, grid_of

Layers = ArrayLike | Mapping[str, ArrayLike | None]
Categorical = Sequence[str | int] | str
MAX_VALUES, MAX_NAME = 2**30, 200


def layers_from(
    sources: Sequence[Any],
    categorical: Categorical,
    space: Space,
    was_categorical: Callable[[str], bool] = lambda name: False,
    may_be_empty: bool = False,
) -> dict[str, Layer | None]:
    """From features and layers as given. None stands for a layer that is to be removed, or for
    one with nothing but gaps if it `may_be_empty`."""
    pairs = [pair for source in sources if source is not None for pair in _named(source, space)]
    if len(arrays := dict(pairs)) < len(pairs):
        twice = Counter(name for name, _ in pairs).most_common(1)[0][0]
        raise InputError(f"Two layers or features are named {twice!r}; give each its own name.")
    check_count(len(arrays), space.size)
    names, kinds = list(arrays), set()
    for key in [categorical] if isinstance(categorical, str) else categorical:
        if key not in names and key not in range(len(names)):
            raise InputError(f"categorical names {key!r}, but the layers are {str(names)[:200]}.")
        kinds.add(key if isinstance(key, str) else names[key])
    made: dict[str, Layer | None] = {}
    for name, array in arrays.items():
        with naming(f"Layer {name!r}"):
            labelled = name in kinds or was_categorical(name)
            if may_be_empty and array is not None and not isinstance(array, Layer):
                array = array() if callable(array) else array
                array = None if np.isnan(_numbers(array)[0]).all() else array
            made[name] = None if array is None else _layer(array, labelled, space)
    return made


def check_count(layers: int, places: int) -> None:
    if layers > MAX_LAYERS or layers * places > MAX_VALUES:
        raise InputError(
            f"That is {layers:,} layers of {places:,} places, and the limits are {MAX_LAYERS:,} "
            f"layers and {MAX_VALUES:,} values; give fewer."
        )


def check_names(given: Collection[str], needed: Collection[str], subject: str) -> None:
    """`subject` is what has the `given` layers, for the message."""
    lacks = [name for name in needed if name not in given]
    extra = [name for name in given if name not in needed]
    parts = [f"lacks {listed(lacks)}"] * bool(lacks) + [f"also has {listed(extra)}"] * bool(extra)
    if parts:
        raise InputError(
            f"{subject} needs this search's layers or features, but {' and '.join(parts)}."
        )


def _named(layers: Any, space: Space) -> Iterator[tuple[str, Any]]:
    (shapes, remedy), stem = shapes_of(space), space.layer_noun
    if hasattr(layers, "tocsc"):  # A sparse matrix, of which one column at a time is made dense.
        check_count(layers.shape[1], space.size)
        sparse = layers.tocsc()
        layers = {f"{stem}{n}": partial(_column, sparse, n) for n in range(sparse.shape[1])}
    elif hasattr(layers, "columns"):  # A data frame.
        layers = {str(name): _series(layers[name]) for name in layers.columns}
    for name, given in layers.items() if isinstance(layers, Mapping) else [(stem, layers)]:
        if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME:
            raise InputError(
                f"A layer's name is text of 1 to {MAX_NAME} characters, not {name!r:.40}."
            )
        if given is None or callable(given) or isinstance(given, Layer):
            yield name, given
            continue
        try:
            array = given if np.ma.isMaskedArray(given) else to_numpy(given)
        except ValueError:
            raise InputError(
                f"Layer {name!r} is not an array; give each layer its own name."
            ) from None
        assert isinstance(array, np.ndarray)
        if array.shape in shapes:
            yield name, array
        elif array.shape[:-1] in shapes and array.size:
            check_count(array.shape[-1], space.size)
            # Bytes are copied band by band at once, as thousands of strided reads are slow.
            array = np.asfortranarray(array) if array.ndim == 2 and array.itemsize == 1 else array
            yield from ((f"{name}{band}", array[..., band]) for band in range(array.shape[-1]))
        else:
            raise InputError(
                f"{stem.title()} {name!r} has shape {array.shape}; {remedy}. Several {stem}s "
                "go along a last axis, or in a dict."
            )


def _column(sparse: Any, number: int) -> NDArray[Any]:
    return sparse[:, [number]].toarray().ravel()


def _series(column: Any) -> NDArray[Any]:
    """A frame's own categories are text, even if they look like numbers."""
    if str(column.dtype).lower().startswith("categor"):
        return np.array(
            [None if value is None or value != value else str(value) for value in column]
        )
    if hasattr(column, "isna"):  # In pandas, a gap may be a value that no array can hold.
        return np.asarray(
            np.where(column.isna(), None, column.to_numpy(object))
            if column.isna().any()
            else column.to_numpy()
        )
    return np.asarray(column)


def _layer(given: Any, categorical: bool, space: Space) -> Layer:
    if isinstance(given, Layer):
        return given
    values, labels = _numbers(given() if callable(given) else given)
    categorical = categorical or bool(labels)
    if values.shape == space.map_shape:
        return replace(Layer.of(values.ravel(), categorical), labels=labels)
    grid = grid_of(space)
    if categorical:
        pixels = Layer.of(values.ravel(), True)
        codes, most = np.full(grid.size, GAP, np.uint8), np.zeros(grid.size)
        for code in range(len(pixels.levels)):
            share = grid.means(pixels.codes.reshape(values.shape) == code).ravel()
            codes[share > most], most = code, np.maximum(share, most)
        return replace(pixels, codes=codes, labels=labels)
    with np.errstate(invalid="ignore"):
        known = ~np.isnan(values)
        centre, cover = values[known].mean() if known.any() else 0, grid.means(known)
        mean, square = (grid.means(np.nan_to_num(values - centre) ** k) / cover for k in (1, 2))
    layer, variance = Layer.of((mean + centre).ravel()), square - mean**2
    return replace(
        layer, texture=Layer.of(np.sqrt(np.where(variance < 1e-12 * square, 0, variance)).ravel())
    )


def _numbers(array: NDArray[Any]) -> tuple[Floats, tuple[str, ...]]:
    """NaN for gaps. Text is numbered in sorted order, and that order is returned too."""
    try:
        if array.dtype.kind in "US" or (
            array.dtype == object and any(isinstance(v, str) for v in array.flat)
        ):
            texts = respelt(["" if v is None or v != v else str(v) for v in array.flat])
            labels, numbers = np.unique(np.append(texts, ""), return_inverse=True)
            values = np.where(numbers[:-1], numbers[:-1] - 1, np.nan).reshape(array.shape)
            return values, tuple(labels[1:].tolist())
        values = np.ma.filled(
            array.astype(np.float64, casting="unsafe" if array.dtype == object else "same_kind"),
            np.nan,
        )
    except (TypeError, ValueError):
        raise InputError(f"It holds {array.dtype}; give numbers, or text for categories.") from None
    if np.isinf(values).any():
        raise InputError("It holds infinity; clip it, or make it NaN if it is unknown.")
    return values, ()
