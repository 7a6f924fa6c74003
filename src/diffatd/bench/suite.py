"""Scenes whose targets are known, from two folders or a small TOML file."""

import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.bench.pairs import Pair, pair_up, some, stem
from diffatd.disk.files import PathLike, read_text
from diffatd.errors import FileError, InputError
from diffatd.formats.images import SUFFIXES, read_image, read_map, read_scene
from diffatd.formats.scene import WHOLE
from diffatd.formats.targets import read_target
from diffatd.grid import Grid
from diffatd.priors.prior import KINDS

PATHS = ("images", "masks", "hints", "train")


@dataclass(frozen=True, eq=False)
class Case:
    """One scene, in memory."""

    pixels: NDArray[Any]
    target: NDArray[np.bool_]
    grid: Grid
    closed: NDArray[np.bool_]
    """Cells with no data."""
    hint: NDArray[np.float64] | None


@dataclass(frozen=True)
class Entry:
    """One scene, on disk."""

    name: str
    number: int
    pair: Pair
    hint: Path | None
    cell: Any

    def read(self) -> Case:
        scene = read_scene(self.pair.image)
        grid = Grid(scene.shape, self.cell)
        target = np.any([read_target(label, scene) for label in self.pair.labels], axis=0)
        hint = read_map(self.hint, grid) if self.hint else None
        return Case(scene[WHOLE], target, grid, scene.empty_cells(grid), hint)

    def check_not_swapped(self) -> None:
        """Any picture reads as a mask, and the results would look fine."""
        mask = next(iter(self.pair.labels))
        if mask.name.lower().endswith(SUFFIXES):
            image_values, mask_values = (
                len(np.unique(read_image(p))) for p in (self.pair.image, mask)
            )
            if image_values == 2 and mask_values > 32:
                raise InputError(
                    f"The image {self.pair.image} has two values, and its mask {mask} has "
                    f"{mask_values}; the images and the masks seem to be swapped."
                )


@dataclass(frozen=True)
class Suite:
    """The keys of a suite file. Its paths are relative to it."""

    name: str
    images: Path
    masks: Path
    cell: Any = 1
    budgets: tuple[int, ...] = ()
    hints: Path | None = None
    train: Path | None = None
    """Unlabelled scenes, to fit a prior on."""
    prior: str | None = None
    """A kind to fit on `train`, or whatever `load_prior` takes."""

    @classmethod
    def read(cls, path: PathLike) -> "Suite":
        """A suite file, or a folder that holds `suite.toml`."""
        path = Path(path) / "suite.toml" if Path(path).is_dir() else Path(path)
        try:
            given: dict[str, Any] = tomllib.loads(read_text(path, 2**20))
        except (ValueError, RecursionError) as error:
            raise FileError(f"{path} is not valid TOML: {error}.") from error
        known = [field.name for field in fields(cls)]
        if not {"images", "masks"} <= given.keys() <= set(known):
            odd = ", ".join(sorted(given.keys() - set(known))) or "no others"
            raise InputError(
                f"{path} must give images and masks, and only keys among {', '.join(known)}; it "
                f"has {odd}."
            )
        for key in given.keys() & {*PATHS, "name", "prior"}:
            if not isinstance(given[key], str):
                raise InputError(f"{path}: {key} must be text in quotes, not {given[key]!r}.")
        given |= {key: path.parent / given[key] for key in PATHS if key in given}
        if given.get("prior", "auto") not in KINDS and (path.parent / given["prior"]).exists():
            given["prior"] = str(path.parent / given["prior"])
        budgets = given.get("budgets", [])
        given["budgets"] = tuple(budgets) if isinstance(budgets, list) else (budgets,)
        given.setdefault("name", path.resolve().parent.name if path.stem == "suite" else path.stem)
        return cls(**given)

    def entries(self, count: int | None = None) -> list[Entry]:
        """All scenes, or `count` of them evenly spaced. Every image must have a mask, and back."""
        pairs, strays = pair_up(self.images, self.masks)
        if bare := [pair.image for pair in pairs.values() if not pair.labels]:
            raise InputError(f"{self.masks} has no mask for {some(bare)}; name each as its image.")
        for pair in pairs.values():  # Beside a mask of the image's own name, `x_2` is not a part.
            if any(stem(label) == stem(pair.image) for label in pair.labels):
                strays += [label for label, part in pair.labels.items() if part]
        if strays:
            raise InputError(f"{self.images} has no image for the mask {some(strays)}; check both.")
        hints = pair_up(self.images, self.hints)[0] if self.hints else {}
        if bare := [pair.image for pair in hints.values() if not pair.labels]:
            raise InputError(f"{self.hints} has no hint for {some(bare)}; name each as its image.")
        entries = [
            Entry(name, number, pair, next(iter(hints[name].labels)) if hints else None, self.cell)
            for number, (name, pair) in enumerate(pairs.items())
        ]
        count = min(count or len(entries), len(entries))
        return [entries[index * len(entries) // count] for index in range(count)]
