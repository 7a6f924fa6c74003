"""From `new`'s options to a list of sites: a table, a folder of pictures, or both."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from diffatd.base.errors import InputError
from diffatd.campaign.words import listed
from diffatd.formats.tables.catalogues import prices_in
from diffatd.formats.tables.columns import Columns
from diffatd.formats.tables.parquet import has_parts
from diffatd.formats.tables.reading import read_columns
from diffatd.formats.tables.roles import Choice, Roles, sites_from
from diffatd.formats.vectors import is_vector
from diffatd.space.sites import Sites


@dataclass
class Listing:
    sites: Sites
    table: Columns | None = None
    roles: Roles | None = None
    price: tuple[str, Any] | None = None
    """The heading and the values of a supplier's prices."""

    def text(self) -> str:
        if (roles := self.roles) is None:
            return ""
        lines = {
            "Id": [roles.id or "none, so the rows are numbered from 0"],
            "Coordinates": roles.coordinates or ["none"],
            "Molecules, as SMILES": roles.molecules,
            "Features that are numbers": roles.numbers,
            "Features that are categories": roles.categories,
            "Cost, unless --cost is given": self.price[:1] if self.price else [],
            "Shown with each site, and no features": roles.details,
            "Not features": roles.left_out,
        }
        text = "".join(f"  {role}: {listed(names, 30)}\n" for role, names in lines.items() if names)
        return (
            f"The columns were taken as follows.\n{text}To choose otherwise, give --id, "
            "--coordinates, --smiles, --feature, --categorical or --ignore.\n"
        )


def listing_from(
    path: Path | None,
    folder: Path | None,
    choice: Choice,
    *,
    maps: list[str],
    layered: bool,
    encoder: str | None,
    encoding: str | None,
) -> Listing:
    """`maps` name files or columns that are no features. If `layered`, a label may be a layer."""
    if path and not folder and path.is_dir() and not (is_vector(path) or has_parts(path)):
        path, folder = None, path
    if encoder and not folder:
        raise InputError("--encoder is for --pictures.")
    if path is None:
        if replace(choice, categorical=()) != Choice():
            raise InputError("Pictures alone have no columns; give their table as --sites.")
        return Listing(Sites(pictures=folder, encoder=encoder))
    table = read_columns(path, choice.id, encoding)
    choice = replace(
        choice,
        categorical=[name for name in choice.categorical if name in table or not layered],
        ignore=[*choice.ignore, *(name for name in maps if name in table)],
    )
    pictures = partial(_pictures_of, folder, encoder) if folder else None
    sites, roles = sites_from(table, choice, pictures)
    return Listing(sites, table, roles, prices_in(table, roles.details))


def _pictures_of(folder: Path, encoder: str | None, ids: list[str] | None) -> dict[str, Any]:
    """A row's id is the name of its picture, with or without the suffix."""
    from diffatd.encoders.pictures import files_in

    by_name = defaultdict[str, set[Path]](set)
    for file in files_in(folder):
        for name in (file.relative_to(folder.absolute()).as_posix(), file.name, file.stem):
            by_name[name].add(file)
    lacking = [name for name in ids or () if len(by_name[name]) != 1]
    if ids is None or lacking:
        cause = f"{listed(lacking)} name no single one" if ids else "it has no ids"
        raise InputError(f"The table's ids must name the pictures in {folder}, but {cause}.")
    return {"pictures": [min(by_name[name]) for name in ids], "encoder": encoder}
