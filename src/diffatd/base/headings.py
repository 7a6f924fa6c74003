"""The headings of sheets and tables, which users' own names must keep clear of."""

import re

TAKEN = {
    *("id", "row", "col", "lon", "lat", "x", "y", "z", "order", "team", "cost", "note", "notes"),
    *("outcome", "outcomes", "visit", "detection", "effort", "earlier", "probe", "when", "number"),
    *("time", "kind", "budget", "cells", "undoes", "score", "passes", "front", "unit", "units"),
}


def heading_for(name: str, prefix: str) -> str:
    """An outcome called cost is headed `outcome cost`, and a site's own cost `site cost`."""
    bare = re.sub(r"\([^()]*\)|\[[^][]*\]|[\W_]", "", name.casefold())
    return f"{prefix} {name}" if bare in TAKEN else name
