"""A list of places or candidates, with no grid."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from diffatd.base.arrays import Floats, Index, Ints, to_numpy
from diffatd.base.errors import InputError

MAX_SITES, MAX_ID, MAX_LAYERS = 2**21, 1000, 8192
EARTH_KM = 6371.0088
LONGITUDES, LATITUDES = {"lon", "long", "lng", "longitude"}, {"lat", "latitude"}


@dataclass(frozen=True)
class Site:
    """One of a search's `Sites`."""

    index: int
    """Its position in the list, from 0."""
    id: str | int
    """As it was given, or else its index."""
    position: tuple[float, ...] | None = field(compare=False, repr=False)
    """Its coordinates, or its longitude and latitude."""
    visit: int | None = field(default=None, compare=False, repr=False)
    """If visits can miss and it came from `ask`, which visit is asked for. `tell` reads it."""

    def __str__(self) -> str:
        return str(self.id)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"A site has an index, an id and a position, but no {name!r}.")


class Sites:
    """Places or candidates to choose among. Give features, coordinates or both.

    Args:
        features: What is known of each: an array or a sparse matrix of (sites, features), named
            columns, or a data frame. Text is taken as categories, and NaN or None as unknown.
        coordinates: (sites,) or (sites, 1 to 3), in any one unit; or named columns, of which `lon`
            and `lat` put the sites on the Earth. Sites may share a position.
        ids: A different name or whole number for each.
    """

    noun: ClassVar[str] = "site"
    layer_noun: ClassVar[str] = "feature"
    has_ground: ClassVar[bool] = False
    size: int
    axes: tuple[str, ...]
    """The coordinates' names in tables: `lon` and `lat`, or `x`, `y` and `z`."""

    def __init__(
        self,
        *,
        features: Any = None,
        coordinates: ArrayLike | Mapping[str, ArrayLike] | None = None,
        ids: Iterable[str | int] | None = None,
    ) -> None:
        if features is None and coordinates is None:
            raise InputError("Sites need features, coordinates or both, or nothing can be learnt.")
        self.given_features = features
        self.positions: Floats | None
        self.axes, self.positions = ((), None) if coordinates is None else _positions(coordinates)
        self.ids = None if ids is None else _ids(ids)
        given = {"features": features, "coordinates": self.positions, "ids": self.ids}
        sizes = {name: _length(name, part) for name, part in given.items() if part is not None}
        self.size = max(sizes.values())
        if min(sizes.values()) < self.size:
            lengths = " and ".join(f"{name} has {size:,}" for name, size in sizes.items())
            raise InputError(f"Give one row for each site: {lengths}.")
        if not 0 < self.size <= MAX_SITES:
            raise InputError(f"There are {self.size:,} sites; give 1 to {MAX_SITES:,}.")

    def describe(self, site: Site) -> dict[str, Any]:
        return {"id": site.id} | dict(zip(self.axes, site.position or (), strict=True))

    def key(self, site: Site) -> str | int:
        return site.id

    def extent(self) -> dict[str, int]:
        return {"sites": self.size}

    def own_features(self) -> Any:
        return self.given_features() if callable(self.given_features) else self.given_features

    def check_on_earth(self) -> None:
        if not self.on_earth:
            raise InputError("These sites have no longitude and latitude; export a .csv.")

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Site:
        """The site at a position in the list."""
        return self.from_index(range(self.size)[index])

    def __iter__(self) -> Iterator[Site]:
        return map(self.from_index, range(self.size))

    def __repr__(self) -> str:
        return f"<Sites: {self.size:,}>"

    @property
    def map_shape(self) -> tuple[int]:
        return (self.size,)

    @property
    def on_earth(self) -> bool:
        """Whether they have a longitude and latitude."""
        return self.axes == ("lon", "lat")

    def at(self, site: Site | str | int) -> Site:
        """The site with an id. A number that is no id is a position in the list."""
        key = site.id if isinstance(site, Site) else site
        index = self._by_id.get(str(key)) if isinstance(key, str | Integral) else None
        if index is None and isinstance(key, str):  # Systems differ in how they save an accent.
            index = self._by_id.get(normalize("NFC", key), self._by_id.get(normalize("NFD", key)))
        if self.ids is None and isinstance(key, str) and key.isdecimal():
            key = int(key)
        numbered = self.ids is not None and isinstance(self.ids[0], int)
        if isinstance(key, Integral) and not numbered and 0 <= int(key) < self.size:
            if index not in (None, key):
                raise InputError(f"{key} may be an id or a position; give '{key}' or sites[{key}].")
            index = int(key)
        if index is None or isinstance(key, bool):
            raise InputError(f"There is no site {key!r:.60}; {self._remedy(str(key))}.")
        return self.from_index(index)

    def from_index(self, index: int) -> Site:
        position = None if self.positions is None else tuple(self.positions[index].tolist())
        return Site(index, index if self.ids is None else self.ids[index], position)

    def coordinates(self, index: Index) -> Floats | None:
        """(sites, axes). On the Earth they are kilometres from its centre, along three axes."""
        return None if self.positions is None else self._straight[index]

    def near(self, index: int, radius: float) -> Ints:
        """Sites within `radius` usual gaps between neighbours, the nearest first; at most 64."""
        if self.positions is None:
            return np.array([index])
        reach = 1.5 * radius * self.spacing
        found = self._tree.query(self._straight[index], 64, distance_upper_bound=reach)[1]
        return found[found < self.size]

    def distances(self, origin: int, index: Index, axes: Sequence[float] = ()) -> Floats:
        if self.positions is None:
            return np.zeros(self.size)[index]
        chords = np.linalg.norm(
            (self._straight[index] - self._straight[origin]) * (axes or 1), axis=1
        )
        return (
            2 * EARTH_KM * np.arcsin((chords / (2 * EARTH_KM)).clip(0, 1))
            if self.on_earth
            else chords
        )

    def _remedy(self, unknown: str) -> str:
        for name in (name for name in self._by_id if name.lstrip("0") == unknown):
            return f"if {name!r} was meant, keep its zeros by making the column text, or use .xlsx"
        return f"give an id, such as {self[0].id!r}"

    @cached_property
    def spacing(self) -> float:
        """The usual gap between neighbours, which would be 1 on a grid."""
        sample = self._straight[:: self.size // 2048 + 1]
        gaps = self._tree.query(sample, [min(4, self.size), min(64, self.size)])[0]
        return float(
            np.median(gaps[:, 0]) or np.median(gaps[:, 1]) or np.ptp(sample, axis=0).max() / 16 or 1
        )

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {str(name): index for index, name in enumerate(self.ids or ())}

    @cached_property
    def _straight(self) -> Floats:
        assert self.positions is not None
        if not self.on_earth:
            return self.positions
        lon, lat = np.radians(self.positions.T)
        return EARTH_KM * np.stack(
            [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], 1
        )

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # Recording a measurement should not have to load SciPy.

        return KDTree(self._straight, balanced_tree=False)


def _length(name: str, rows: Any) -> int:
    try:
        if isinstance(rows, Mapping):
            return len(next(iter(rows.values()), ()))
        return int(rows.shape[0]) if hasattr(rows, "shape") else len(rows)
    except (TypeError, IndexError):
        raise InputError(
            f"{name} must have a row for each site, and not be {rows!r:.40}."
        ) from None


def _positions(given: Any) -> tuple[tuple[str, ...], Floats]:
    names = list(given.keys()) if hasattr(given, "keys") else []
    lowered = [str(name).lower() for name in names]
    on_earth = len(names) == 2 and all(set(lowered) & known for known in (LONGITUDES, LATITUDES))
    if on_earth and lowered[0] in LATITUDES:
        names.reverse()
    try:
        table = np.column_stack([given[name] for name in names]) if names else to_numpy(given)
        table = np.array(table[:, None] if table.ndim == 1 else table, np.float64)
    except (TypeError, ValueError):
        raise InputError("coordinates must be numbers, with as many in each column.") from None
    if table.ndim != 2 or not 1 <= table.shape[1] <= 3:
        raise InputError(
            f"coordinates has shape {table.shape}; give 1 to 3 for each site, and any more as "
            "features."
        )
    wrong = ~np.isfinite(table).all(1) | (on_earth and (abs(table) > [360, 90]).any(1))
    if wrong.any():
        kind = "a longitude and a latitude" if on_earth else "a position"
        raise InputError(
            f"Site {wrong.argmax()} is at {table[wrong.argmax()].tolist()}, which is not {kind}."
        )
    table.flags.writeable = False
    return ("lon", "lat") if on_earth else tuple("xyz"[: table.shape[1]]), table


def _ids(given: Iterable[Any]) -> list[Any]:
    ids = list(given)
    whole = all(isinstance(name, Integral) for name in ids)
    first: dict[Any, int] = {}
    for index, name in enumerate(ids):
        if not isinstance(name, str | Integral) or not 0 < len(str(name)) <= MAX_ID:
            raise InputError(
                f"Site {index} has the id {name!r:.40}; give a whole number, or text of 1 to "
                f"{MAX_ID:,} characters."
            )
        if first.setdefault(int(name) if whole else str(name), index) != index:
            other = first[int(name) if whole else str(name)]
            raise InputError(
                f"Sites {other} and {index} have the same id, {str(name)!r}; make each its own."
            )
    return list(first)
