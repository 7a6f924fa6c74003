"""The columns of a sheet, under the headings that people and their apps give them."""

import re

from diffatd.formats.tables.delimited import matches
from diffatd.space.grid import Grid
from diffatd.space.space import Space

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
PLACES = ({"row", "col"}, {"lon", "lat"}, {"point"}, {"x", "y"}, {"id"})
"""The columns that are enough to name a place."""
OWN_COLUMNS = {"order", "probe", "legcost", "runningcost", "lon", "lat", "x", "y", "z"}
"""What we write on a sheet for its reader, and need not read back."""
# ODK writes group-location-Latitude, and KoboToolbox group/outcome and _location_latitude.
_FORM_PREFIX = re.compile(r".*[-/_. ](?=lat|lon)|.*[-/]", re.IGNORECASE)


def columns_in(header: list[str], space: Space, visits: bool) -> dict[str, list[int]]:
    """Empty if the row is no header. The names that apps give count only for want of our own."""
    short = [_FORM_PREFIX.sub("", heading[:200], count=1) for heading in header]
    on_grid, on_stage = isinstance(space, Grid), isinstance(space, Grid) and space.stage
    names = (NAMES | STAGE_NAMES if on_stage else NAMES) if on_grid else SITE_NAMES
    names = names | VISIT_NAMES if visits else names
    own, from_form = matches(header, names), matches(short, names)
    from_gis = matches(header, GIS_NAMES) if on_grid and not on_stage else {}
    for found in (own, from_form | own, from_gis | from_form | own):
        if "outcome" in found and any(keys <= found.keys() for keys in PLACES):
            return found
    return {}
