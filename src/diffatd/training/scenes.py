"""Unlabelled scenes, checked and brought to one size."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import to_numpy
from diffatd.base.errors import InputError
from diffatd.base.files import PathLike
from diffatd.formats.images import image_files, read_images, read_scene
from diffatd.formats.pictures import declared_values
from diffatd.formats.scene import WHOLE, Scene
from diffatd.models.priors.prior import Scaling
from diffatd.space.grid import check_channels_last

Images = PathLike | NDArray[Any] | Iterable[NDArray[Any] | PathLike | Scene]

MAX_VALUES = 2**31
MAX_SIDE = 512
TILE = 128


class Scenes:
    """`pixels` is (n, height, width, channels), in the user's dtype.

    Images of mixed sizes, or of more than `MAX_SIDE` pixels a side, are cut into tiles. Resizing
    them would teach the prior the wrong scale.
    """

    def __init__(self, images: Images, slice: int | None = None) -> None:
        found = list(_checked(_named(images, slice)))
        if not found:
            raise InputError("There are no images to fit a prior on; give at least one.")
        sizes = {image.shape[:2] for image in found}
        self.tiled = len(sizes) > 1 or max(found[0].shape[:2]) > MAX_SIDE
        if self.tiled:
            height, width = np.minimum(np.min(list(sizes), axis=0), TILE)
            found = [tile for image in found for tile in _tiles(image, height, width)]
        self.pixels = np.ascontiguousarray(np.stack(found))
        self.shape: tuple[int, int, int] = self.pixels.shape[1:]

    def __len__(self) -> int:
        return len(self.pixels)

    @property
    def digest(self) -> str:
        return f"{self.shape} {hashlib.sha256(self.pixels.data).hexdigest()}"

    def scaled(self, indices: NDArray[np.integer] | int) -> NDArray[np.float32]:
        return self.scaling.to_model(self.pixels[indices])

    def spread(self, values: int) -> NDArray[np.integer]:
        """Indices of evenly spaced scenes that hold about `values` numbers together."""
        count = min(len(self), max(1, values // self.pixels[0].size))
        return np.linspace(0, len(self) - 1, count).astype(int)

    def split(self, seed: int) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
        """Indices to train on, and a tenth (at most 256) held out. A lone scene is in both."""
        order = np.random.default_rng(seed).permutation(len(self))
        held = min(256, max(1, len(self) // 10))
        return order[held:] if len(self) > 1 else order, order[:held]

    @cached_property
    def scaling(self) -> Scaling:
        """Spans all but the outer thousandths, so that hot pixels do not flatten the rest."""
        values = self.pixels[self.spread(2**22)].reshape(-1, self.shape[2]).astype(np.float64)
        least, low, high, most = np.quantile(values, [0, 0.001, 0.999, 1], axis=0)
        low, high = np.where(high > low, [low, high], [least, most])
        return Scaling(tuple(low.tolist()), tuple(np.where(high > low, high, low + 1).tolist()))

    @cached_property
    def aligned(self) -> bool:
        """Whether place in the frame explains a twentieth of the variance within scenes."""
        if self.tiled or len(self) < 16:
            return False
        scenes = self.scaled(self.spread(max(2**23, 16 * self.pixels[0].size)))
        scenes -= scenes.mean((1, 2), keepdims=True)
        # The product of two independent means is free of the noise in either.
        shared = (scenes[::2].mean(0) * scenes[1::2].mean(0)).mean()
        return bool(shared > 0.05 * scenes.var())


def _named(images: Images, slice: int | None) -> Iterable[tuple[str, NDArray[Any]]]:
    if isinstance(images, str | os.PathLike):
        if Path(images).is_dir():
            _check_total(sum(map(declared_values, image_files(images))))
        return read_images(images, slice)
    if not isinstance(images, Iterable) or getattr(images, "ndim", 3) not in (3, 4):
        raise InputError(
            "Give images as a folder, or as an array of shape (n, height, width) or "
            f"(n, height, width, channels), not {getattr(images, 'shape', images)!r}."
        )
    if (shape := getattr(images, "shape", ())) and len(shape) == 3 and shape[2] <= 4 < shape[1] / 4:
        raise InputError(
            f"images has shape {tuple(shape)}, which seems to be one scene with channels; give a "
            "list of scenes, as [scene]."
        )
    return (_one(index, image, slice) for index, image in enumerate(images))


def _one(index: int, image: Any, slice: int | None) -> tuple[str, NDArray[Any]]:
    if isinstance(image, str | os.PathLike):
        image = read_scene(image, slice=slice)
    if isinstance(image, Scene):
        return str(image.path), image[WHOLE]
    return f"image {index}", to_numpy(image)


def _checked(named: Iterable[tuple[str, NDArray[Any]]]) -> Iterator[NDArray[Any]]:
    first, total = None, 0
    for name, image in named:
        if image.ndim not in (2, 3) or image.dtype.kind not in "buif" or not image.size:
            raise InputError(
                f"Expected numbers of shape (height, width) or (height, width, channels) in "
                f"{name}, not {image.dtype} of shape {image.shape}."
            )
        check_channels_last(f"The shape of {name}", image.shape, "move them with np.moveaxis")
        image = np.atleast_3d(image)
        kind = f"{image.shape[2]} channel(s) of {image.dtype.name}"
        first = first or (name, kind)
        if kind != first[1]:
            raise InputError(
                f"The images differ: {first[0]} has {first[1]} and {name} has {kind}; "
                "convert them to one kind."
            )
        if image.dtype.kind == "f" and not np.isfinite(image).all():
            raise InputError(f"Found NaN or infinity in {name}; fill the gaps or leave it out.")
        total += image.size
        _check_total(total)
        yield image


def _check_total(values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(f"The images hold more than {MAX_VALUES:,} values; give fewer.")


def _tiles(image: NDArray[Any], height: int, width: int) -> Iterator[NDArray[Any]]:
    """Tiles that cover the whole image, overlapping where they must."""
    tops, lefts = (
        np.linspace(0, side - tile, -(-side // tile)).astype(int)
        for side, tile in zip(image.shape, (height, width), strict=False)
    )
    return (image[top : top + height, left : left + width] for top, left in product(tops, lefts))
