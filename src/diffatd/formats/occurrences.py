"""Species records from GBIF and iNaturalist."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from diffatd.disk.files import PathLike
from diffatd.errors import FileError, InputError
from diffatd.formats.downloads import open_table
from diffatd.formats.tables import AMBIGUOUS, delimited, number_in
from diffatd.grid import Grid, earth_place

MAX_ROWS = 50_000_000
OBSCURED_METRES = 22_000  # iNaturalist moves an obscured record within a square of 0.2 degrees.
NAMES = {
    "lon": ["decimallongitude", "longitude", "lon", "long", "lng"],
    "lat": ["decimallatitude", "latitude", "lat"],
    "species": ["species"],
    "name": ["scientificname"],
    "status": ["occurrencestatus"],
    "individuals": ["individualcount"],
    "uncertainty": ["coordinateuncertaintyinmeters", "positionalaccuracy"],
    "public": ["publicpositionalaccuracy"],
    "obscured": ["coordinatesobscured"],
}


@dataclass(frozen=True, eq=False)
class Occurrences:
    """Places where a species was seen. A place with no record may just not have been visited."""

    lon: NDArray[np.float64]
    lat: NDArray[np.float64]
    uncertainty: NDArray[np.float64]
    """In metres; 0 where none is stated."""
    left_out: dict[str, int]
    """How many rows, by the reason."""

    def on(self, grid: Grid) -> "Occurrences":
        """Without the records that are off the grid, or vaguer than its cells."""
        rows, cols = self._pixels(grid)
        inside = (rows >= 0) & (rows < grid.shape[0]) & (cols >= 0) & (cols < grid.shape[1])
        side = max(grid.metres or [math.inf])
        return sharper_than(self._keep(inside, "off the grid"), side)

    def counts(self, grid: Grid) -> NDArray[np.integer]:
        """(rows, cols): the records in each cell."""
        rows, cols = (side.astype(int) for side in self.on(grid)._pixels(grid))
        cells = rows // grid.cell[0] * grid.cols + cols // grid.cell[1]
        return np.bincount(cells, minlength=grid.size).reshape(grid.rows, grid.cols)

    def hint(self, grid: Grid) -> NDArray[np.float64]:
        """A `hint` map from the counts."""
        hint = blurred(self.counts(grid))
        if not hint.any():
            raise InputError(
                f"No usable record is on the grid ({self.on(grid)}); check the area, and that its "
                "longitudes come before its latitudes."
            )
        return hint + 0.05 * hint.mean()

    def __str__(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
        return f"{len(self.lon):,} records used; left out: {reasons}"

    def _pixels(self, grid: Grid) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return earth_place(grid).from_lonlat(lon=self.lon, lat=self.lat)

    def _keep(self, kept: NDArray[np.bool_], reason: str) -> "Occurrences":
        left_out = self.left_out | {reason: self.left_out.get(reason, 0) + int((~kept).sum())}
        return Occurrences(self.lon[kept], self.lat[kept], self.uncertainty[kept], left_out)


def sharper_than(records: Occurrences, metres: float) -> Occurrences:
    return records._keep(records.uncertainty <= metres, "vaguer than a cell")


def blurred(counts: NDArray[np.integer]) -> NDArray[np.float64]:
    """Their root, since busy places are over-recorded, spread a little to the cells around."""
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(np.sqrt(counts, dtype=float), 0.6)


def read_occurrences(path: PathLike, *, species: str | Sequence[str] = ()) -> Occurrences:
    """Read an export as it was downloaded. `species` keeps some scientific names or genera."""
    path, asked = Path(path), [species] if isinstance(species, str) else species
    wanted, names = tuple(_words(name) for name in asked), set[str]()

    @lru_cache(maxsize=2**16)
    def is_wanted(*said: str) -> bool:
        names.update(said)
        return any(_words(name).startswith(wanted) for name in said)

    values = array("d")
    left_out = Counter(
        dict.fromkeys(["of other species"] * bool(wanted) + ["absences", "with no position"], 0)
    )
    with open_table(path) as text:
        table = delimited(str(path), text, NAMES, lambda found: found >= {"lon", "lat"})
        if table is None:
            raise InputError(
                f"{path} has no longitude and latitude columns; give a GBIF or iNaturalist export."
            )
        pick = itemgetter(*(table.columns.get(key, -1) for key in NAMES))
        for number, row in table.rows:
            if number > MAX_ROWS:
                raise FileError(f"{path} has more than {MAX_ROWS:,} rows; download a smaller area.")
            row.append("")  # What a column that the file lacks reads as.
            lon, lat, name, longer, status, individuals, *vagueness = pick(row)
            if wanted and not is_wanted(name, longer):
                left_out["of other species"] += 1
            elif status.strip().lower() == "absent" or individuals.strip() in ("0", "0.0", "0,0"):
                left_out["absences"] += 1
            else:
                try:
                    record = _record(lon, lat, *vagueness)
                except ValueError as error:
                    raise InputError(
                        f"{path}, row {number}: {error!s:.60} is not a position in decimal degrees "
                        "or a distance in metres; correct it."
                    ) from None
                if record:
                    values.extend(record)
                else:
                    left_out["with no position"] += 1
    for name, words in zip(asked, wanted, strict=True):
        if names and not any(_words(known).startswith(words) for known in names):
            close = ", ".join(get_close_matches(name, names - {""}, cutoff=0)) or "no names at all"
            raise InputError(f"{path} has no record of {name}; it has {close}.")
    lon, lat, uncertainty = np.frombuffer(values).reshape(-1, 3).T
    return Occurrences(lon, lat, uncertainty, dict(left_out))


def _record(lon: str, lat: str, own: str, public: str, obscured: str) -> tuple[float, ...] | None:
    x, y = _number(lon), _number(lat)
    if x is None or y is None or x == y == 0:  # Databases often store "unknown" as zeros.
        return None
    if abs(x) > 180 or abs(y) > 90:
        raise ValueError(f"longitude {lon}, latitude {lat}")
    hidden = OBSCURED_METRES if obscured.lower() == "true" else 0
    return x, y, max(_metres(own), _metres(public), hidden)


@lru_cache(maxsize=2**12)
def _metres(text: str) -> float:
    # Nobody states an uncertainty to the millimetre, so three digits after a mark are thousands.
    return _number(re.sub("[.,]", "", text) if AMBIGUOUS.fullmatch(text) else text) or 0


def _number(text: str) -> float | None:
    try:
        value = float(text)  # Nearly always, and many times quicker.
    except ValueError:
        return number_in(text)
    return value if math.isfinite(value) else None


def _words(name: str) -> str:
    """With a space after the last, so that a prefix is a whole number of words."""
    return " ".join(name.casefold().split()) + " "
