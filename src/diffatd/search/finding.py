"""Sites by their ids as people type or paste them."""

from collections import defaultdict
from collections.abc import Sequence

from diffatd.base.errors import InputError
from diffatd.campaign.words import folded, listed
from diffatd.space.sites import Site, Sites
from diffatd.space.space import Space

_DASHES = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")  # As typesetting leaves them.


def sites_named(space: Space, names: Sequence[str]) -> list[Site]:
    """An id may differ in case, spaces or the kind of dash, if only one site then fits."""
    if not isinstance(space, Sites):
        raise InputError("Only sites have ids; name a cell by its row and col.")
    found, alike = [], defaultdict[str, list[int]](list)
    for name in names:
        try:
            found.append(space.at(name))
        except InputError:
            for index, id in enumerate(() if alike else space.ids or ()):
                alike[_loosely(str(id))].append(index)
            if not (fitting := [space[index] for index in alike.get(_loosely(name), ())]):
                raise
            if len(fitting) > 1:
                raise InputError(
                    f"{name!r:.60} may be any of {listed(fitting, 4)}; write it as one of those."
                ) from None
            found += fitting
    return found


def _loosely(name: str) -> str:
    return folded(name).translate(_DASHES)
