"""A table of the costs of travel between sites."""

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError, naming
from diffatd.base.files import PathLike
from diffatd.base.remarks import remark
from diffatd.formats.tables.ids import SiteFinder
from diffatd.formats.tables.reading import read_columns
from diffatd.formats.tables.roles import number_column
from diffatd.space.ground import MAX_TABLE
from diffatd.space.sites import Sites


def read_travel(path: PathLike, sites: Sites, encoding: str | None = None) -> Floats:
    """From the columns `from`, `to` and `cost`, as a table with infinity where there is no row.

    A row holds both ways, unless the other way has one of its own. A blank cost is no way.
    """
    if sites.size > MAX_TABLE:
        raise InputError(f"A table of travel takes at most {MAX_TABLE:,} sites; give a price.")
    table, finder = read_columns(path, "from", encoding), SiteFinder(sites)
    if missing := [name for name in ("from", "to", "cost") if name not in table]:
        raise InputError(f"{path} has no column {missing[0]}; give from, to and cost.")
    given, first = np.full((sites.size, sites.size), np.nan), dict[tuple[int, int], int]()
    costs = np.nan_to_num(number_column(table, "cost"), nan=np.inf, posinf=np.inf)
    if len(blank := np.flatnonzero(costs == np.inf)):
        remark(f"{table.row_name(blank[0])} has no cost, so it is no way; {len(blank):,} in all.")
    for row, (origin, end, cost) in enumerate(zip(table["from"], table["to"], costs, strict=True)):
        with naming(table.row_name(row)):
            pair = finder.find(origin).index, finder.find(end).index
            if cost != costs[other := first.setdefault(pair, row)]:
                raise InputError(f"{table.row_name(other)} has another cost for it; keep one.")
        given[pair] = cost
    for said in finder.remarks(table.name):
        remark(said)
    return np.nan_to_num(np.where(np.isnan(given), given.T, given), nan=np.inf, posinf=np.inf)
