"""Species records from GBIF, iNaturalist, eBird and the Living Atlases."""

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

from diffatd.base.errors import FileError, InputError
from diffatd.base.files import PathLike
from diffatd.formats.downloads import open_records
from diffatd.formats.tables.delimited import matches, single
from diffatd.formats.tables.numerals import number_in
from diffatd.space.grid import Grid, earth_place

MAX_ROWS = 50_000_000
OBSCURED_METRES = 22_000  # iNaturalist moves an obscured record within a square of 0.2 degrees.
NAMES = {
    "species": ["species", "speciesmatched"],
    "name": ["scientificname", "matchedscientificname"],
    "status": ["occurrencestatus"],
    "individuals": ["individualcount", "observationcount", "organismquantity", "count"],
    "outcome": ["outcome"],
    "lon": ["decimallongitude", "longitudeprocessed", "longitude", "lon", "long", "lng"],
    "lat": ["decimallatitude", "latitudeprocessed", "latitude", "lat"],
    "true lon": ["privatelongitude"],
    "true lat": ["privatelatitude"],
    "uncertainty": [
        *("coordinateuncertaintyinmeters", "coordinateuncertaintyinmetres", "positionalaccuracy"),
        *("coordinateuncertaintyinmetresparsed", "coordinateuncertainty"),
    ],
    "public": ["publicpositionalaccuracy"],
    "generalised": ["datageneralizations", "datageneralisedduringprocessing"],
    "obscured": ["coordinatesobscured"],
    "privacy": ["geoprivacy"],
    "taxon's privacy": ["taxongeoprivacy"],
}
HIDDEN = {"true", "obscured", "private"}
ZERO = {"0", "0.0", "0,0"}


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


def read_occurrences(
    path: PathLike, *, species: str | Sequence[str] = (), encoding: str | None = None
) -> Occurrences:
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
    with open_records(path, NAMES, encoding) as table:
        columns = single(table, matches(table.header, NAMES))
        pick = itemgetter(*(columns.get(key, -1) for key in NAMES))
        # In a search's own export, a blank outcome is a cell that is yet to be visited.
        ours = {"order", "row", "col", "outcome"} <= {*table.header}
        nothing = ZERO | {""} if ours else ZERO
        for number, row in table.rows:
            if number > MAX_ROWS:
                raise FileError(f"{path} has more than {MAX_ROWS:,} rows; download a smaller area.")
            row.append("")  # What a column that the file lacks reads as.
            name, longer, status, individuals, outcome, *position = pick(row)
            if wanted and not is_wanted(name, longer):
                left_out["of other species"] += 1
            elif (
                status.strip().lower() == "absent"
                or individuals.strip() in ZERO
                or outcome.strip() in nothing
            ):
                left_out["absences"] += 1
            else:
                try:
                    record = _record(*position)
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


def _record(
    lon: str, lat: str, true_lon: str, true_lat: str, own: str, *public: str
) -> tuple[float, ...] | None:
    if true_lon and _number(true_lon) is not None:  # iNaturalist gives them to those it trusts.
        lon, lat, public = true_lon, true_lat, ("", "")
    x, y = _number(lon), _number(lat)
    if x is None or y is None or x == y == 0:  # Databases often store "unknown" as zeros.
        return None
    if abs(x) > 180 or abs(y) > 90:
        raise ValueError(f"longitude {lon}, latitude {lat}")
    # A spreadsheet that saved the position with decimal commas did so for the distances too.
    return x, y, _uncertainty("," if "," in lon or "," in lat else ".", own, *public)


@lru_cache(maxsize=2**12)
def _uncertainty(mark: str, own: str, public: str, generalised: str, *privacy: str) -> float:
    stated = [number_in(text, mark) or 0 for text in (own, public)]
    if length := re.search(r"(?<![\d.])(\d{1,9}(?:\.\d+)?) ?(k?m)\b", generalised):
        stated.append(float(length[1]) * (1000 if length[2] == "km" else 1))
    hidden = any(word.strip().lower() in HIDDEN for word in privacy)
    return max(*stated, OBSCURED_METRES * hidden)


def _number(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:  # A blank, or a spreadsheet has saved the file.
        return number_in(text)
    return value if math.isfinite(value) else None


def _words(name: str) -> str:
    """With a space after the last, so that a prefix is a whole number of words."""
    return " ".join(name.casefold().split()) + " "
