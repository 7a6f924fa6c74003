"""Tables of sites that join a search, and the results that they already hold."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from diffatd.base.errors import InputError
from diffatd.formats.sheets.reading import Form, results_in
from diffatd.formats.tables.columns import Columns
from diffatd.formats.tables.reading import read_columns
from diffatd.formats.tables.roles import Choice, headings, sites_from
from diffatd.search import Search, access, sheets
from diffatd.space.sites import Sites


def record_columns(search: Search, table: Columns, names: Sequence[str]) -> str:
    """As results from before the search. The table's rows are the last of its sites."""
    with access.reading(search) as now:
        form = Form(now.ledger.space, **sheets.terms_of(now.ledger))
    sheet = results_in(table, columns := headings(table, names), form)
    count, remarks = access.tell_sheet(search, sheet, False, earlier=True)
    said = f"Recorded {count} result(s) from {', '.join(columns)}, which spend no budget."
    return "\n".join([said, *remarks, *sheet.remarks, ""])


def sites_for(
    search: Search, path: Path, choice: Choice, encoding: str | None
) -> tuple[Sites, Columns | None]:
    """A table read with the columns that the search has, or a folder of pictures."""
    with access.reading(search) as now:
        old, layers, kinds = now.ledger.space, now.layers(), now.settings.outcomes
    if not isinstance(old, Sites):
        raise InputError("Sites can be added only to a search of sites, and this has a grid.")
    if old.pictures and path.is_dir():
        return Sites(pictures=path, encoder=old.pictures.encoder), None
    table = read_columns(path, choice.id, encoding)
    features = [name for name in layers if name in table]
    # In a few rows, a category may look like a number or an id, so nothing is guessed.
    choice = replace(
        choice,
        coordinates=choice.coordinates if old.axes else [],
        features=features,
        categorical=[name for name in features if layers[name].labels],
        ignore=[name for name in table if name in old.columns.names and name not in layers],
        smiles=[name for name in old.molecules if name in table],
        results=[*choice.results, *(kinds if isinstance(kinds, dict) else ())],
    )
    return sites_from(table, choice)[0], table
