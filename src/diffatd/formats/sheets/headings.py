"""The columns of a sheet, under the headings that people and their apps give them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from diffatd.base.headings import heading_for
from diffatd.formats.tables.delimited import matches, plain
from diffatd.space.grid import Grid
from diffatd.space.space import Space

Kinds = str | Mapping[str, str]
"""That of the one outcome, or of each by its name."""
NAMES = {
    "row": ["row"],
    "col": ["col", "column"],
    "lon": ["lon", "longitude", "long", "lng", "decimallongitude"],
    "lat": ["lat", "latitude", "decimallatitude"],
    "outcome": ["outcome", "outcomes"],
    "cost": ["cost"],
    "team": ["team"],
    "note": ["note", "notes"],
}
GIS_NAMES = {
    "lon": ["x", "xcoord", "pointx", "xcoordinate"],
    "lat": ["y", "ycoord", "pointy", "ycoordinate"],
    "point": ["wkt", "wktgeom", "geometry"],
}
STAGE_NAMES = {"x": ["x"], "y": ["y"]}
SITE_NAMES = {"id": ["id", "siteid", "site", "name"]} | {
    key: NAMES[key] for key in ("outcome", "cost", "team", "note")
}
VISIT_NAMES = {"visit": ["visit"], "detection": ["detection"]}
REPLICATES = {"replicate", "rep", "replicateno", "replicatenumber"}
PLACES = ({"row", "col"}, {"lon", "lat"}, {"point"}, {"x", "y"}, {"id"})
"""The columns that are enough to name a place."""
OWN_COLUMNS = {"order", "probe", "legcost", "runningcost", "lon", "lat", "x", "y", "z"}
"""What we write on a sheet for its reader, and need not read back."""
# ODK writes group-location-Latitude, and KoboToolbox group/outcome and _location_latitude.
_FORM_PREFIX = re.compile(r".*[-/_. ](?=lat|lon)|.*[-/]", re.IGNORECASE)


def kinds_by_key(outcomes: Kinds) -> dict[str, str]:
    """Each outcome's kind, by its key among a row's fields."""
    if isinstance(outcomes, str):
        return {"outcome": outcomes}
    return {heading_for(name, "outcome"): kind for name, kind in outcomes.items()}


def columns_in(
    header: list[str], space: Space, outcomes: Kinds, missed: bool
) -> dict[str, list[int]]:
    """Empty if the row is no header. The names that apps give count only for want of our own.

    `missed` is whether visits can miss.
    """
    kinds = kinds_by_key(outcomes)
    named = {} if isinstance(outcomes, str) else _named(header, kinds)
    taken = {n for positions in named.values() for n in positions}
    header = ["" if n in taken else heading for n, heading in enumerate(header)]
    short = [_FORM_PREFIX.sub("", heading[:200], count=1) for heading in header]
    on_grid, on_stage = isinstance(space, Grid), isinstance(space, Grid) and space.stage
    names = (NAMES | STAGE_NAMES if on_stage else NAMES) if on_grid else SITE_NAMES
    names = names | {"earlier": ["earlier"]} | (VISIT_NAMES if missed else {})
    if {"count", "detection"} & {*kinds.values()}:
        names = names | {"effort": ["effort"]}
    if not isinstance(outcomes, str):
        names = {key: own for key, own in names.items() if key != "outcome"}
    own, from_form = matches(header, names), matches(short, names)
    from_gis = matches(header, GIS_NAMES) if on_grid and not on_stage else {}
    for found in (own, from_form | own, from_gis | from_form | own):
        if (named or "outcome" in found) and any(keys <= found.keys() for keys in PLACES):
            return found | named
    return {}


def _named(header: list[str], keys: Iterable[str]) -> dict[str, list[int]]:
    """By the very name; or else in any case, with a unit after it or a form's prefix before."""
    exact, loose = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for n, heading in enumerate(header):
        exact[heading.strip()].append(n)
        loose[plain(heading.rpartition("/")[2] if "(" not in heading else heading)].append(n)
    found = {key: exact[key] for key in keys if key in exact}
    taken = {n for positions in found.values() for n in positions}
    for key in (key for key in keys if key not in found and plain(key)):
        if positions := [n for n in loose.get(plain(key), ()) if n not in taken]:
            found[key] = positions
            taken.update(positions)
    return found
