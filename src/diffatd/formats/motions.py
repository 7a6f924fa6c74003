"""Speeds, lengths and times as planners write them, in a grid's cells and in hours."""

import re
from datetime import datetime

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError, naming
from diffatd.base.extras import need
from diffatd.base.files import PathLike
from diffatd.formats.grids import METRES, metres
from diffatd.formats.layers import read_layers
from diffatd.space.grid import Grid, earth_place

NUMBER = r"\s*+([+-]?(?:\d{1,12}+\.?+\d*+|\.\d++))\s*+"
KNOT = METRES["nmi"]
SPEEDS = dict.fromkeys(("kn", "kt", "kts", "knot", "knots"), KNOT)
SPEEDS |= {"m/s": 3600, "km/h": 1000, "mph": METRES["mi"]}  # In metres an hour.
HOURS = dict.fromkeys(("", "h", "hr", "hour", "hours"), 1.0) | {"d": 24, "day": 24, "days": 24}
HOURS |= dict.fromkeys(("min", "minute", "minutes"), 1 / 60)


def time_in(text: str) -> float | datetime:
    """Hours from `2h`, `30min` or `1.5`, or a date and time."""
    if (match := re.fullmatch(rf"{NUMBER}([a-z]*)\s*", text.lower())) and match[2] in HOURS:
        return float(match[1]) * HOURS[match[2]]
    try:
        return moment_in(text)
    except InputError:
        raise InputError(
            f"{text!r:.40} is not a time; write it like 2h, 30min or 2026-05-01T14:30."
        ) from None


def moment_in(text: str) -> datetime:
    """With no time zone, it is this machine's."""
    if text.strip().lower() == "now":
        return datetime.now().astimezone().replace(microsecond=0)
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.astimezone(moment.tzinfo)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"{text!r:.40} is no date and time; write it like 2026-05-01T14:30, or now."
        ) from None


def length_in(text: str, grid: Grid) -> float | str:
    """A length as it is, or a number of cells. On the Earth, 40 may well have meant 40m."""
    if not re.fullmatch(NUMBER, text):
        return text
    if grid.metres and float(text):
        raise InputError(f"{text} has no unit; write it like {text.strip()}m.")
    return float(text)


def spread_in(text: str, grid: Grid) -> Floats:
    """(rows, cols) from the distance in an hour."""
    if not isinstance(length := length_in(text, grid), str):
        return np.full(2, length)
    if not grid.metres:
        raise InputError("The grid has no scale on the ground; give the spread in cells.")
    return metres(length) / np.array(grid.metres)


def drift_in(text: str, grid: Grid) -> Floats:
    """From `1.5kn,90`, a speed and the bearing that it goes towards. Off the Earth, `ROWS,COLS`."""
    if re.fullmatch(NUMBER, text) and not float(text):
        return np.zeros(2)
    match = re.fullmatch(rf"{NUMBER}([a-z/]*)\s*,{NUMBER}°?\s*", text.lower())
    if not grid.on_earth:
        if not match or match[2]:
            raise InputError(
                f"The grid is not on the Earth, so give the drift as ROWS,COLS in an hour, not as "
                f"{text!r:.40}."
            )
        return np.array([match[1], match[3]], float)
    if not (match and match[2] in SPEEDS and float(match[1]) >= 0 and 0 <= float(match[3]) <= 360):
        raise InputError(
            f"{text!r:.40} is not a drift; give a speed in kn, m/s, km/h or mph, and the bearing "
            "that it goes towards, like 1.5kn,90."
        )
    bearing, speed = np.radians(float(match[3])), float(match[1]) * SPEEDS[match[2]]
    return speed * np.array([np.sin(bearing), np.cos(bearing)]) @ _cells_in_a_metre(grid)


def read_currents(path: PathLike, grid: Grid, nodata: float | None = None) -> Floats:
    """(rows, cols, 2) from a raster whose two bands are the speeds east and north, in m/s."""
    with naming(path):
        turn = _cells_in_a_metre(grid)
    bands = list(read_layers(path, grid, nodata=nodata)[0].values())
    if len(bands) != 2:
        raise InputError(f"{path} has {len(bands)} band(s); give two, east and north in m/s.")
    speeds = np.nan_to_num(np.dstack(bands).astype(float))
    if (fastest := abs(speeds).max()) > 15:
        raise InputError(
            f"{path} holds a speed of {fastest:g} m/s; check its unit, or name a value that marks "
            "gaps with --nodata."
        )
    return (speeds if speeds.shape[:2] == grid.map_shape else grid.means(speeds)) * 3600 @ turn


def _cells_in_a_metre(grid: Grid) -> Floats:
    """Rows and columns, for a metre east and for a metre north, in the middle of the grid."""
    place, middle = earth_place(grid), np.divide(grid.shape[:2], 2)
    lon, lat = place.to_lonlat(row=np.full(2, middle[0]), col=np.full(2, middle[1]))
    lon, lat, _ = need("pyproj").Geod(ellps="WGS84").fwd(lon, lat, [90, 0], [1, 1])
    return (np.column_stack(place.from_lonlat(lon=lon, lat=lat)) - middle) / grid.cell
