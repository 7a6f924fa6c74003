"""Where a scene's pixels lie on a map."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from diffatd.base.errors import InputError
from diffatd.base.extras import need

LONLAT = "EPSG:4326"


@dataclass(frozen=True)
class Place:
    """Pixel positions count from the top left corner, so a pixel's centre is at a half."""

    transform: tuple[float, ...]
    """(a, b, c, d, e, f), for x = a col + b row + c and y = d col + e row + f."""
    crs: str | None = None
    metres: tuple[float, float] | None = None
    """A pixel's height and width on the ground, in the middle of the scene."""
    middle: float = 0
    """x in the middle of the scene. In degrees, a raster may run from 0 to 360, or past 180."""

    @classmethod
    def measured(
        cls, transform: tuple[float, ...], crs: str | None, size: tuple[int, ...]
    ) -> "Place":
        """With `metres` worked out. A system that is not on the Earth is dropped."""
        if crs is None or need("pyproj").CRS(crs).geodetic_crs is None:
            return cls(transform)
        row, col = size[0] / 2 + np.array([0, 0.01, 0]), size[1] / 2 + np.array([0, 0, 0.01])
        try:
            lon, lat = cls(transform, crs).to_lonlat(row=row, col=col)
        except InputError:  # As for a map of Mars.
            return cls(transform)
        steps = (
            need("pyproj").Geod(ellps="WGS84").inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])[2]
        )
        middle = float(cls(transform).to_map(row=row, col=col)[0][0])
        return cls(transform, crs, (float(100 * steps[0]), float(100 * steps[1])), middle)

    def to_map(self, *, row: Any, col: Any) -> tuple[Any, Any]:
        a, b, c, d, e, f = self.transform
        return a * col + b * row + c, d * col + e * row + f

    def from_map(self, *, x: Any, y: Any) -> tuple[Any, Any]:
        """Row and column."""
        a, b, c, d, e, f = self.transform
        area = a * e - b * d
        with np.errstate(invalid="ignore"):  # A point that a projection cannot show is infinite.
            return (a * (y - f) - d * (x - c)) / area, (e * (x - c) - b * (y - f)) / area

    def to_lonlat(self, *, row: Any, col: Any) -> tuple[Any, Any]:
        lon, lat = converter(self.crs, LONLAT).transform(*self.to_map(row=row, col=col))
        return nearest_turn(lon, 0), lat

    def from_lonlat(self, *, lon: Any, lat: Any) -> tuple[Any, Any]:
        """Row and column."""
        convert = converter(LONLAT, self.crs)
        if convert.target_crs.is_geographic:
            x, y = convert.transform(lon, lat)
            return self.from_map(x=nearest_turn(x, self.middle), y=y)
        x, y = convert.transform(nearest_turn(lon, self.meridian), lat)
        return self.from_map(x=x, y=y)

    @cached_property
    def meridian(self) -> float:
        """A longitude near the middle of the scene, which may be past 180."""
        lon = converter(self.crs, LONLAT).transform(self.middle, self.transform[5])[0]
        return float(lon) if np.isfinite(lon) else 0


def nearest_turn(lon: Any, middle: float) -> Any:
    """The same meridian, as a longitude within 180 degrees of `middle`."""
    turned = lon - 360 * np.round(np.nan_to_num(lon - middle, posinf=0, neginf=0) / 360)
    return turned if np.ndim(turned) else float(turned)


@lru_cache(maxsize=16)
def converter(source: str | None, target: str | None) -> Any:
    """A pyproj transformer that takes and gives x before y, and so longitude before latitude.

    It runs on past 180 degrees, as a Web Mercator map of Fiji does.
    """
    pyproj = need("pyproj")
    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True, force_over=True)
    except (pyproj.exceptions.ProjError, UnicodeError) as error:
        raise InputError(
            f"Cannot convert from {source!a:.60} to {target!a:.60}: {error}"
        ) from error
