"""`add`: lengthen a search's list of sites."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import diffatd
from diffatd.base.remarks import keeping_remarks
from diffatd.cli import options as o
from diffatd.cli import parsing
from diffatd.cli.status import announce


def add(
    file: o.File,
    sites: Annotated[Path, Argument(help="A table of further sites, or a folder of pictures.")],
    id: o.IdColumn = None,
    coordinates: o.Coordinates = None,
    layer: o.Layers = None,
    results: o.Results = None,
    nodata: o.Nodata = None,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
) -> None:
    """Add sites to a search under way. They need its features, and new ids. No result is lost.

    Example: diffatd add lib.atd week2.csv
    """
    from diffatd.cli.maps import Maps
    from diffatd.formats.tables.roles import Choice
    from diffatd.search.lists import record_columns, sites_for

    search = diffatd.Search.open(file)
    choice = Choice(id, parsing.names(coordinates), results=results or ())
    more, table = sites_for(search, sites, choice, encoding)
    if layer:
        sampled = Maps(more, nodata, encoding=encoding).layers(layer, [])[0]
        more.given_features = (more.given_features or {}) | sampled

    def change(each: diffatd.Search) -> str:
        each.add_sites(more)
        return record_columns(each, table, results) if results and table else ""

    if results:
        with keeping_remarks():  # On a copy first, so that a refusal leaves no change made.
            change(search.snapshot())
    told = change(search)
    text = f"{told}Added {more.size:,} site(s), which makes {search.space.size:,}."
    announce(as_json, search, text, added=more.size)
