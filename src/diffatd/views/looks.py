"""A place as a person would judge it: a molecule, a picture, or a cell among its neighbours."""

import io
import threading
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from diffatd.base.errors import FileError
from diffatd.base.extras import need
from diffatd.encoders.molecules import molecule_in
from diffatd.formats.colours import Scale, coloured, picture_in, scale_of, shown_bands
from diffatd.formats.scene import Scene
from diffatd.space.described import Pictures
from diffatd.space.grid import Grid
from diffatd.views.style import PENDING

LEAST_AROUND = 24  # Pixels on each side of a cell, however small it is.


class Looks(Protocol):
    def draw(self, index: int, side: int) -> Image.Image:
        """At most `side` pixels each way."""


class MoleculeLooks:
    def __init__(self, molecules: dict[str, list[str]]) -> None:
        self._columns = list(molecules.values())

    @staticmethod
    def possible() -> bool:
        return find_spec("rdkit") is not None

    def draw(self, index: int, side: int) -> Image.Image:
        """A reaction's molecules stand side by side."""
        molecules = [one for texts in self._columns if (one := molecule_in(texts[index]))]
        across = min(max(len(molecules), 1), 2)
        down = max(-(-len(molecules) // across), 1)
        wide, tall = side // across, min(3 * side // (4 * across), side // down)
        drawing = need("rdkit.Chem.Draw.rdMolDraw2D").MolDraw2DCairo(
            wide * across, tall * down, wide, tall
        )
        drawing.drawOptions().scaleBondWidth = side > 400
        if molecules:
            drawing.DrawMolecules(molecules)
        drawing.FinishDrawing()
        return Image.open(io.BytesIO(drawing.GetDrawingText())).convert("RGB")


class PictureLooks:
    def __init__(self, pictures: Pictures, folder: Path) -> None:
        self._pictures, self._folder = pictures, folder

    def draw(self, index: int, side: int) -> Image.Image:
        file = self._folder / self._pictures.files[index]
        if not file.is_file():
            raise FileError(f"{file} is gone; if the folder has moved, give it as --pictures.")
        picture = Image.fromarray(coloured(picture_in(file), self._pictures.scale))
        picture.thumbnail((side, side))
        return picture


class CellLooks:
    """From a scene with the grid's pixels, or with one pixel for each cell."""

    def __init__(self, grid: Grid, scene: Scene) -> None:
        self._scene, self._has_pixels = scene, scene.shape[:2] == grid.shape[:2]
        self._grid = grid if self._has_pixels else Grid(grid.map_shape)
        self._lock = threading.Lock()  # GDAL's files are not for several threads.

    def content(self, index: int) -> NDArray[Any] | None:
        with self._lock:
            return self._scene[self._grid.from_index(index).window] if self._has_pixels else None

    def draw(self, index: int, side: int) -> Image.Image:
        """With as much again on each side, and a frame just outside the cell."""
        window, around = self._grid.from_index(index).window, []
        for span, length, size in zip(window, self._scene.shape, self._grid.cell, strict=False):
            margin = max(size, LEAST_AROUND)
            around.append(slice(max(span.start - margin, 0), min(span.stop + margin, length)))
        rows, cols = around
        picture = Image.fromarray(self._colours(rows, cols))
        zoom = side / max(picture.size)
        sides = max(round(picture.width * zoom), 1), max(round(picture.height * zoom), 1)
        picture = picture.resize(sides, Image.Resampling.NEAREST if zoom > 1 else None)
        top, bottom = (zoom * (end - rows.start) for end in (window[0].start, window[0].stop))
        left, right = (zoom * (end - cols.start) for end in (window[1].start, window[1].stop))
        for gap, colour in ((4, "white"), (2, PENDING)):
            box = left - gap, top - gap, right + gap - 1, bottom + gap - 1
            ImageDraw.Draw(picture).rectangle(box, outline=colour, width=2)
        return picture

    def _colours(self, rows: slice, cols: slice) -> NDArray[np.uint8]:
        with self._lock:
            return coloured(shown_bands(self._scene, (rows, cols)), self._scale)

    @cached_property
    def _scale(self) -> Scale:
        """From patches all over, as a large scene is never read whole."""
        height, width, _ = self._scene.shape
        tops, lefts = (range(0, side, max(side // 6, 128)) for side in (height, width))
        windows = (np.s_[top : top + 128, left : left + 128] for top in tops for left in lefts)
        return scale_of(
            shown_bands(self._scene, w) for w in windows if self._scene.read(w)[1].any()
        )


def encoded(picture: Image.Image, exact: bool) -> tuple[bytes, str]:
    """The bytes of a file, and its media type."""
    data, kind = io.BytesIO(), "png" if exact else "jpeg"
    picture.save(data, kind, compress_level=1, quality=90)
    return data.getvalue(), f"image/{kind}"
