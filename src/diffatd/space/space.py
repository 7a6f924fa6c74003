"""What the rest of the package needs to know of where one can measure."""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

from diffatd.base.arrays import NOWHERE, Floats, Index, Ints
from diffatd.base.errors import InputError
from diffatd.space.grid import Cell, CellLike, Grid
from diffatd.space.sites import Site, Sites

Spot = Cell | Site
"""One place, as users are given it."""
Where = CellLike | Site | str | int
"""One place, as users may name it."""


class Space(Protocol):
    """Inside the package a place is one integer, from 0 to `size - 1`."""

    noun: ClassVar[str]
    """What a place is called in messages."""
    layer_noun: ClassVar[str]
    """And what is known of every place."""
    has_ground: ClassVar[bool]
    """Whether the places are themselves the ground that is travelled, so that they can bar it."""

    @property
    def size(self) -> int: ...

    @property
    def map_shape(self) -> tuple[int, ...]:
        """Of the maps that users give and get."""

    @property
    def spacing(self) -> float:
        """The usual gap between neighbours, in the unit of `coordinates`."""

    @property
    def on_earth(self) -> bool: ...

    def at(self, where: Any, /) -> Spot:
        """The place as a user names it. One that does not exist is refused."""

    def from_index(self, index: int) -> Spot: ...

    def describe(self, spot: Any, /) -> dict[str, Any]:
        """The columns that name a place in a table."""

    def key(self, spot: Any, /) -> Where:
        """The plain value that `at` takes for it."""

    def extent(self) -> dict[str, int]:
        """Its size, as a status gives it."""

    def own_features(self) -> Any:
        """What came with the places, in any form that layers may have; or None."""

    def check_on_earth(self) -> None:
        """Refuse a job that needs longitude and latitude, if there are none."""

    def coordinates(self, index: Ints) -> Floats | None:
        """(places, axes), if places have positions."""

    def near(self, index: int, radius: float) -> Ints:
        """The places within about `radius` gaps between neighbours."""

    def nearest(self, among: Ints) -> Ints:
        """For every place, the position in `among` of the nearest of those."""

    def distances(self, origin: int, index: Index, axes: Sequence[float] = ()) -> Floats:
        """In the unit that travel is priced in, or with each axis stretched by one of `axes`."""


def grid_of(space: Space) -> Grid:
    """For a job that needs rows, columns or pixels."""
    if not isinstance(space, Grid):
        raise InputError("This needs an image on a grid, and the search has a list of sites.")
    return space


def placed(space: Space) -> bool:
    """Whether its places have positions."""
    return space.coordinates(NOWHERE) is not None


def named(spot: Spot) -> str:
    """As in "cell (3, 4)", for messages."""
    return f"{Grid.noun if isinstance(spot, Cell) else Sites.noun} {spot}"
