"""One search's ground truth: a scene with its mask, or a table of sites with one of its columns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Mask
from diffatd.base.errors import InputError
from diffatd.bench.pairs import Pair
from diffatd.formats.images import SUFFIXES, read_image, read_scene
from diffatd.formats.layers import layers_in, read_map
from diffatd.formats.scene import WHOLE
from diffatd.formats.targets import read_truth
from diffatd.space.grid import Grid
from diffatd.space.sites import Sites


@dataclass(frozen=True, eq=False)
class Case:
    """In memory."""

    pixels: NDArray[Any] | None
    target: NDArray[Any]
    space: Grid | Sites
    closed: Mask
    """Places with no data."""
    hint: NDArray[np.float64] | None = None
    known: dict[str, Any] = field(default_factory=dict)
    """Further arguments of `Search`: the layers, and what the outcomes are."""

    def contents(self) -> list[bytes]:
        """All that a search's result depends on."""
        arrays = [self.pixels, self.target, self.closed, self.hint]
        arrays += self.known.get("layers", {}).values()
        if isinstance(self.space, Sites):
            arrays += [self.space.positions, *(self.space.given_features or {}).values()]
        given = (array for array in arrays if array is not None)
        aim = [f"{key} {value}".encode() for key, value in self.known.items() if key != "layers"]
        return [(a.astype(str) if a.dtype == object else a).tobytes() for a in given] + aim


@dataclass(frozen=True)
class SceneEntry:
    """On disk, as a suite's scenes may not all fit in memory."""

    name: str
    number: int
    pair: Pair
    hint: Path | None
    layers: list[Path]
    cell: Any
    aim: dict[str, Any]

    @property
    def source(self) -> object:
        return self.pair.image

    def read(self) -> Case:
        scene = read_scene(self.pair.image)
        grid, known = Grid(scene.shape, self.cell), dict(self.aim)
        outcomes = self.aim.get("outcomes", "share")
        target, unknown = read_truth(list(self.pair.labels), scene, grid, outcomes)
        hint = read_map(self.hint, grid) if self.hint else None
        if self.layers:
            known["layers"], known["categorical"] = layers_in(self.layers, grid)
        return Case(scene[WHOLE], target, grid, scene.empty_cells(grid) | unknown, hint, known)

    def check(self) -> None:
        """Any picture reads as a mask, and swapped folders would give results that look fine."""
        mask = next(iter(self.pair.labels))
        if mask.name.lower().endswith(SUFFIXES) and not self.aim:
            image_values, mask_values = (
                len(np.unique(read_image(p))) for p in (self.pair.image, mask)
            )
            if image_values == 2 and mask_values > 32:
                raise InputError(
                    f"The image {self.pair.image} has two values, and its mask {mask} has "
                    f"{mask_values}; the images and the masks seem to be swapped."
                )


@dataclass(frozen=True, eq=False)
class ColumnEntry:
    name: str
    number: int
    sites: Sites
    outcomes: NDArray[Any]
    """With NaN for a site that was not measured."""
    aim: dict[str, Any]

    @property
    def source(self) -> object:
        return f"the column {self.name}"

    def read(self) -> Case:
        return Case(
            None, np.nan_to_num(self.outcomes), self.sites, np.isnan(self.outcomes), None, self.aim
        )

    def check(self) -> None:
        if np.isnan(self.outcomes).all():
            raise InputError(f"The column {self.name} is empty; give one that holds the outcomes.")


Entry = SceneEntry | ColumnEntry
