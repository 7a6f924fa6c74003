"""A list of places or candidates, with no grid."""

import os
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
from diffatd.base.files import PathLike
from diffatd.base.remarks import keeping_remarks
from diffatd.space.described import Encoded, Pictures, say_unreadable
from diffatd.space.own_columns import OwnColumns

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
    """Places or candidates to choose among. Give anything from which outcomes can be learnt.

    Args:
        features: What is known of each: an array or a sparse matrix of (sites, features), named
            columns, or a data frame. Text is taken as categories, and NaN or None as unknown.
        coordinates: (sites,) or (sites, 1 to 3), in any one unit; or named columns, of which `lon`
            and `lat` put the sites on the Earth. Sites may share a position.
        ids: A different name or whole number for each.
        smiles: A molecule for each, which gives features. For reactions, named columns of them. One
            that cannot be read is named in a remark, and excluded. It needs the `chem` extra.
        pictures: A folder, or a list of files, which give features. Their names are the ids, unless
            `ids` is given. It needs the `hub` extra.
        encoder: The network for pictures: a vision model on the hub, or a folder that holds one. By
            default `facebook/dinov2-small`.
    """

    noun: ClassVar[str] = "site"
    layer_noun: ClassVar[str] = "feature"
    has_ground: ClassVar[bool] = False
    size: int
    axes: tuple[str, ...]
    """The coordinates' names in tables: `lon` and `lat`, or `x`, `y` and `z`."""
    pictures: Pictures | None = None
    encoded = Encoded()
    details: list[str] | None = None

    def __init__(
        self,
        *,
        features: Any = None,
        coordinates: ArrayLike | Mapping[str, ArrayLike] | None = None,
        ids: Iterable[str | int] | None = None,
        smiles: Iterable[str] | Mapping[str, Iterable[str]] | None = None,
        pictures: PathLike | Iterable[PathLike] | None = None,
        encoder: PathLike | None = None,
    ) -> None:
        if all(given is None for given in (features, coordinates, smiles, pictures)):
            raise InputError(
                "Sites need features, coordinates, SMILES or pictures, or nothing can be learnt."
            )
        if (encoder if pictures is None else smiles) is not None:
            raise InputError("Give smiles or pictures, not both; and an encoder only for pictures.")
        self.given_features = features
        self.positions: Floats | None
        self.axes, self.positions = ((), None) if coordinates is None else _positions(coordinates)
        self.ids = None if ids is None else _ids(ids)
        self.molecules = {} if smiles is None else _molecules(smiles)
        given = {"features": features, "coordinates": self.positions, "ids": self.ids}
        given = {name: part for name, part in (given | self.molecules).items() if part is not None}
        if pictures is not None:
            self._encode_pictures(pictures, encoder, given)
        else:
            self.size = _size(given)
        if self.molecules:
            from diffatd.encoders.molecules import encode_molecules

            self.encoded = encode_molecules(self.molecules)
            say_unreadable(self.molecules, self.encoded.unreadable, self._row_name)

    def like(self, examples: PathLike | Iterable[PathLike]) -> Floats:
        """A `hint` for more like these: SMILES or picture files, which need not be in the list."""
        given = [examples] if isinstance(examples, str | os.PathLike) else list(examples)
        if not given or not (self.molecules or self.pictures):
            raise InputError("Give at least one example, to sites that are molecules or pictures.")
        from diffatd.encoders import molecules, pictures

        if self.pictures is None:
            return molecules.likeness(self.molecules, [str(one).strip() for one in given])
        return pictures.likeness(self.pictures, self.encoded.features or self.own_features(), given)

    def _encode_pictures(
        self, source: Any, encoder: PathLike | None, given: dict[str, Any]
    ) -> None:
        from diffatd.encoders.pictures import encode_pictures, files_in

        source = (
            source
            if isinstance(source, str | os.PathLike) or not np.iterable(source)
            else list(source)
        )
        if given:  # Before the long work.
            with keeping_remarks():
                _size(given | {"pictures": files_in(source)})
        self.pictures, self.encoded = encode_pictures(
            source, None if encoder is None else str(encoder), bool(given)
        )
        self.size, self.ids = (
            _size({"pictures": self.pictures.files}),
            self.ids or _ids(self.pictures.files),
        )

    def _row_name(self, index: int) -> str:
        return f"Site {index}" if self.ids is None else f"Site {index}, {self.ids[index]}"

    @cached_property
    def columns(self) -> OwnColumns:
        """Those that sheets show beside each site."""
        return OwnColumns.among(
            None if callable(self.given_features) else self.given_features, self.size
        )

    def resized(self, size: int) -> "Sites":
        """A copy with nothing cached, for the caller to lengthen the lists of."""
        sites = Sites.__new__(Sites)
        cached = {name for name, part in vars(Sites).items() if isinstance(part, cached_property)}
        vars(sites).update({name: part for name, part in vars(self).items() if name not in cached})
        sites.size, sites.encoded = size, Encoded(unreadable=self.encoded.unreadable)
        return sites

    def describe(self, site: Site) -> dict[str, Any]:
        texts = self.molecules | ({"details": self.details} if self.details else {})
        position = dict(zip(self.axes, site.position or (), strict=True))
        return {"id": site.id} | position | {key: texts[key][site.index] for key in texts}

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

    def nearest(self, among: Ints) -> Ints:
        """With no positions, any of them."""
        from scipy.spatial import KDTree

        slots = np.arange(self.size) % len(among)
        if self.positions is not None:
            slots = KDTree(self._straight[among]).query(self._straight, eps=0.2)[1]
        slots[among] = np.arange(len(among))
        return slots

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


def _size(given: Mapping[str, Any]) -> int:
    sizes = {name: _length(name, part) for name, part in given.items()}
    if min(sizes.values()) < (size := max(sizes.values())):
        lengths = " and ".join(f"{name} has {size:,}" for name, size in sizes.items())
        raise InputError(f"Give one row for each site: {lengths}.")
    if not 0 < size <= MAX_SITES:
        raise InputError(f"There are {size:,} sites; give 1 to {MAX_SITES:,}.")
    return size


def _molecules(given: Any) -> dict[str, list[str]]:
    """By their headings in tables, which so cannot be mistaken for another column."""
    named = hasattr(given, "columns") or isinstance(given, Mapping)
    columns = {str(name): given[name] for name in given} if named else {"smiles": given}
    if not columns or any(isinstance(one, str) or not np.iterable(one) for one in columns.values()):
        raise InputError(f"smiles must list a SMILES for each site, and not be {given!r:.40}.")
    return {
        "smiles" if len(columns) == 1 else name if "smiles" in name.lower() else f"{name} smiles": [
            _text(one) for one in column
        ]
        for name, column in columns.items()
    }


def _text(given: Any) -> str:
    """NumPy and HDF5 keep text as bytes, and a data frame marks a gap by NaN."""
    given = given.decode("latin-1") if isinstance(given, bytes) else given
    return str(given).strip() if isinstance(given, str) else ""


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
