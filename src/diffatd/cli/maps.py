"""From the files that a command names to a value for each cell or site."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from typer import echo

from diffatd.base.errors import InputError, naming
from diffatd.base.files import file_and_part
from diffatd.base.remarks import remark
from diffatd.campaign.detection import UNKNOWN
from diffatd.campaign.motion import Motion
from diffatd.cli import parsing
from diffatd.formats.grids import box
from diffatd.formats.images import is_image
from diffatd.formats.layers import layers_in, map_of, open_map, read_map, sample_layers
from diffatd.formats.occurrences import read_occurrences
from diffatd.formats.polygons import cells_under, parts_of, read_presences, read_shapes
from diffatd.formats.tables.columns import Columns
from diffatd.formats.tables.roles import number_column
from diffatd.formats.targets import marked
from diffatd.formats.travel import read_travel
from diffatd.formats.vectors import is_vector
from diffatd.search import typed
from diffatd.search.maps import area_mask, cell_map, joint_hint, no_chances
from diffatd.space.grid import Grid
from diffatd.space.sites import Sites
from diffatd.space.space import grid_of


@dataclass(frozen=True)
class Maps:
    space: Any
    nodata: float | None = None
    table: Columns | None = None
    """That the sites came from. The name of one of its columns may stand for a file."""
    encoding: str | None = None

    def layers(self, paths: list[Path], labels: list[str]) -> tuple[dict[str, Any], list[str]]:
        """By name, and the names of those that are categorical."""
        return layers_in(paths, self.space, self.nodata, labels)

    def area(self, area: str | Path, lines: bool = False) -> Any:
        """The places under a box, a file's shapes, or the marked pixels of a mask."""
        if is_vector(area) or ".zip" in Path(area).suffix.lower():
            return self._under(area, read_shapes(area), lines)
        if parsing.is_box(str(area)):
            return self._under(area, box(*parsing.numbers(str(area), parsing.BOX)))
        if isinstance(self.space, Sites):
            return np.nan_to_num(self._amounts(area)) > 0
        image = open_map(area, "max", self.nodata)
        mask = marked(map_of(image, self.space, "max"), image)
        if not mask.any():
            raise InputError(f"{area} marks nothing on the grid; paint the area white, or as 1.")
        return mask if mask.shape == self.space.map_shape else self.space.means(mask) > 0

    def cost(self, text: str) -> tuple[Any, Any]:
        """A number or a map, and the places that have no price, and so no access."""
        return self._number_or_map(text, "cost")

    def detection(self, text: str | None) -> tuple[Any, Any]:
        """The same for the chance of detection."""
        return (text, False) if text in (None, UNKNOWN) else self._number_or_map(text, "detection")

    def _number_or_map(self, text: Any, name: str, fate: str = "excluded") -> tuple[Any, Any]:
        with suppress(ValueError):
            return float(text), False
        values = self._by_place(text, name, self._amounts(text))
        closed = np.isnan(values)
        if closed.any():
            remark(
                f"{closed.sum():,} of {self.space.size:,} {self.space.noun}s are {fate}, since "
                f"{text} has no {name} there."
            )
        return np.nan_to_num(values, nan=np.nan_to_num(values).max()), closed

    def travel(self, text: str | None) -> Any:
        """Prices, with NaN for the cells that have none, and so cannot be crossed."""
        if text is None:
            return None
        if not any(map(str.isalpha, Path(text).suffix[1:2])):
            prices = parsing.numbers(text, ",".join("XYZ"[: text.count(",") + 1]))
            return prices if len(prices) > 1 else prices[0]
        if isinstance(self.space, Sites):
            return read_travel(text, self.space, self.encoding)
        prices, gaps = self._number_or_map(text, "travel", "barriers")
        return np.where(gaps, np.nan, prices)

    def motion(self, old: Motion | None, drift: str | None, *rest: Any) -> Motion | None:
        """The rest are the spread, whether it is a walker, and since when."""
        flow = Path(drift) if drift and is_image(drift) else drift
        return typed.motion(self.space, old, flow, *rest, nodata=self.nodata)  # type: ignore[misc]

    def barriers(self, paths: list[str], more: Any = False) -> Any:
        """None if there are none."""
        for path in paths:
            more = more | self.area(path, lines=True)
        return more if paths or np.any(more) else None

    def hint(
        self,
        paths: list[Path],
        species: list[str],
        one_target: bool = False,
        like: Sequence[str] = (),
    ) -> Any:
        """From images, shapes, columns, species records and examples."""
        if like and (one_target or not isinstance(self.space, Sites)):
            raise InputError("--like is for molecules or pictures, and not for one target.")
        if one_target and len(paths) > 1:
            raise InputError("One target has one probability map; give a single --hint.")
        if one_target and paths and is_image(paths[0]):
            return self._amounts(paths[0], "sum")
        if one_target and paths and not (self.table and str(paths[0]) in self.table):
            file_and_part(paths[0])
            raise no_chances(f"{paths[0]}, which is no raster,")
        if species and all(is_image(path) or is_vector(path) for path in paths):
            raise InputError("--species chooses among species records; give those as a --hint.")
        hints = [self.space.like(like)] if like else []
        for path in paths:
            if is_vector(path):
                values = self._under(path, read_presences(path))
            elif is_image(path) or isinstance(self.space, Sites):
                values = self._amounts(path)
            else:
                records = read_occurrences(path, species=species, encoding=self.encoding)
                values = records.hint(self.space)
                echo(f"{path}: {records.on(self.space)}.", err=True)
            hints.append(self._by_place(path, "hint", values))
        return joint_hint(hints) if hints else None

    def _by_place(self, source: object, name: str, values: Any) -> Any:
        with naming(source):
            return cell_map(name, values, self.space)

    def _under(self, name: object, shapes: Any, lines: bool = False) -> Any:
        if isinstance(self.space, Sites):
            with naming(name):
                return area_mask(shapes, self.space)
        if not lines and any(part.geom_type == "LineString" for part in parts_of(shapes)):
            remark(
                f"A line in {name} covers only the cells that it crosses, even if it is closed. "
                "For an area, draw a polygon."
            )
        with naming(name):
            return cells_under(shapes, grid_of(self.space))

    def _amounts(self, path: str | Path, how: str = "average") -> Any:
        values: Any
        if isinstance(self.space, Grid):
            values = read_map(path, self.space, how=how, nodata=self.nodata)
        elif self.table and not is_image(path):
            values = number_column(self.table, str(path))
        else:
            values, *others = sample_layers(path, self.space, nodata=self.nodata)[0].values()
            if others:
                raise InputError(f"{path} has several bands; give a map with one band of values.")
        if (values < 0).any():
            raise InputError(
                f"{path} holds {values[values < 0].min():g}, and its values must not be negative. "
                "If that marks gaps, name it with --nodata; otherwise clip or shift them."
            )
        return values
