"""Which columns of a table are the sites' ids, coordinates and features."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from importlib.util import find_spec
from typing import Any

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError, naming
from diffatd.base.remarks import keeping_remarks, remark
from diffatd.base.spellings import usual_spellings
from diffatd.formats.sheets.headings import NAMES
from diffatd.formats.tables.amounts import amount_in, amounts
from diffatd.formats.tables.catalogues import details_in, is_about_supply
from diffatd.formats.tables.columns import SAMPLE, UNNAMED, Columns, is_blank, is_number, is_padded
from diffatd.formats.tables.delimited import matches, plain
from diffatd.formats.tables.molecules import holds_smiles
from diffatd.formats.tables.numerals import MISSING, degrees_in
from diffatd.space.described import say_unreadable
from diffatd.space.own_columns import MOST_COLUMNS, OwnColumns
from diffatd.space.sites import MAX_ID, MAX_LAYERS, Sites

IDS = ["id", "siteid", "site", "name", "plot", "station", "sample", "pubchemsid"]
AXES = {key: NAMES[key] for key in ("lon", "lat")} | {
    "x": ["x", "easting"],
    "y": ["y", "northing"],
    "z": ["z"],
}
OF_SHEETS = {"order", *(name for key in ("outcome", "team", "note", "cost") for name in NAMES[key])}
MAX_CATEGORIES = 255
_CODES = re.compile(r"(.*[_ .])?[cs]?id|pubchem_result_tag", re.IGNORECASE)
_MIDNIGHT = re.compile(r"\d{4}-\d\d-\d\d 00:00:00")
_RESULTS = re.compile(
    r"(?<![a-z])(yield|results?|response|activity|conversion|measured|p?[ie]c50)(?![a-z])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Choice:
    """What the user says of the columns. The rest is guessed. A name may hold * or ?."""

    id: str | None = None
    coordinates: Sequence[str] | None = None
    features: Sequence[str] = ()
    """If any are named, no others are taken."""
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    smiles: Sequence[str] = ()
    results: Sequence[str] = ()
    """Outcomes, which are no features if the table has them."""


@dataclass
class Roles:
    """The headings that were taken as each."""

    id: str | None = None
    coordinates: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    molecules: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    """What a supplier says of its molecules."""
    left_out: list[str] = field(default_factory=list)


def sites_from(
    table: Columns,
    choice: Choice,
    pictures: Callable[[list[str] | None], dict[str, Any]] | None = None,
) -> tuple[Sites, Roles]:
    """`pictures` gives those arguments of `Sites`, for the table's ids."""
    results = [table.heading(name) for name in choice.results if name in table]
    wanted, labelled, ignored = (
        dict.fromkeys(headings(table, names))
        for names in (choice.features, choice.categorical, [*choice.ignore, *results])
    )
    unclaimed = [name for name in table if name not in wanted and name not in ignored]
    offered = wanted or unclaimed
    if len(offered) > MAX_LAYERS + 4:  # An id and three coordinates may be among them.
        raise InputError(
            f"{table.name} has {len(offered):,} columns, and the limit is {MAX_LAYERS:,} features; "
            "choose some with --feature or --ignore."
        )
    roles = Roles(molecules=list(dict.fromkeys(headings(table, choice.smiles))))
    if not (roles.molecules or pictures):
        roles.molecules = [n for n in offered if n not in labelled and holds_smiles(table, n)]
    unclaimed = [name for name in unclaimed if name not in roles.molecules]
    if roles.molecules:
        roles.details = [
            name for name in unclaimed if is_about_supply(name) and name not in labelled
        ]
    roles.id = headings(table, [choice.id])[0] if choice.id else _id(table, unclaimed, roles)
    roles.details = [name for name in roles.details if name != roles.id]
    axes = _axes(table, choice.coordinates, [name for name in unclaimed if name != roles.id])
    roles.coordinates, features = list(axes.values()), dict[str, Any]()
    for name in table:
        claimed = name not in wanted and name in (roles.id, *roles.coordinates, *roles.details)
        if claimed or name in roles.molecules:
            continue
        named = name in wanted or name in labelled
        unwanted = not named and (wanted or plain(name) in OF_SHEETS or name == UNNAMED)
        values = None if unwanted or name in ignored else _feature(table, name, labelled, named)
        if values is None:
            roles.left_out.append(name)
        else:
            features[name] = values
            (roles.numbers if values.dtype != object else roles.categories).append(name)
    guessed = [] if wanted else _results(table, {name: features[name] for name in roles.numbers})
    for name in guessed:
        roles.numbers.remove(name)
        roles.left_out.append(name)
        del features[name]
    coordinates = {axis: _coordinate(table, name, axis) for axis, name in axes.items()}
    ids = _ids(table, roles.id) if roles.id else None
    if features and roles.molecules and not (choice.smiles or find_spec("rdkit")):
        remark(f"{table.name} has SMILES, which give features once the chem extra is installed.")
        roles.left_out, roles.molecules = roles.left_out + roles.molecules, []
    smiles = {name: table[name] for name in roles.molecules}
    known: dict[str, Any] = {
        "features": features or None,
        "coordinates": coordinates or None,
        "ids": ids,
    }
    columns = _own_columns(table, roles, [*results, *guessed])
    if pictures:
        (sites := Sites(**known, **pictures(ids))).columns = columns
        return sites, roles
    with naming(table.name + " holds SMILES" * bool(smiles)), keeping_remarks():
        sites = Sites(**known, smiles=smiles or None)
    say_unreadable(sites.molecules, sites.encoded.unreadable, table.row_name)
    sites.details, sites.columns = details_in(table, roles.details) or None, columns
    return sites, roles


def _own_columns(table: Columns, roles: Roles, results: Sequence[str]) -> OwnColumns:
    """In the table's order. Of a great many numbers, as in a fingerprint, none is worth showing."""
    shown = {
        *roles.categories,
        *roles.left_out,
        *roles.numbers * (len(roles.numbers) <= MOST_COLUMNS),
    }
    shown -= {UNNAMED, *results}
    return OwnColumns.of(filter(shown.__contains__, table), table.__getitem__, table.rows)


def headings(table: Columns, names: Sequence[str]) -> list[str]:
    found = []
    for name in names:
        exact = table.heading(name) == name and name in table
        alike = [name] if exact else [heading for heading in table if fnmatchcase(heading, name)]
        if not (alike := alike or [table.heading(name)] * (name in table)):
            raise InputError(
                f"{table.name} has no column {name}; it has {', '.join(list(table)[:30])}."
            )
        found += alike
    return found


def number_column(table: Columns, name: str) -> Floats:
    """With NaN for blanks."""
    name = headings(table, [name])[0]
    if (values := table.numbers(name)) is None:
        index, text = next(
            (n, text)
            for n, text in enumerate(table[name])
            if not (is_number(text) or is_blank(text))
        )
        raise InputError(
            f"{table.row_name(index)}: the column {name} must hold numbers, not {text!r:.60}; "
            "correct it."
        )
    return values


def _results(table: Columns, numbers: dict[str, Floats]) -> list[str]:
    """Columns that look like results so far, from which a search would learn only what is known.

    Many sparse columns, each filled in its own rows, are the parts of mixtures.
    """
    filled = {name: ~np.isnan(one) for name, one in numbers.items() if one.dtype.kind == "f"}
    sparse = {name: rows.tobytes() for name, rows in filled.items() if rows.mean() <= 0.5}
    few = len(set(sparse.values())) <= 2 and 0 < len(sparse) <= max(len(numbers) / 2, 2)
    names = [
        name
        for name, rows in filled.items()
        if (few and name in sparse) or (_RESULTS.search(name) and not rows.all())
    ]
    for name in names[:5]:
        remark(
            f"{table.name}: {name} is filled in {filled[name].sum():,} rows of {table.rows:,}, so "
            f"it may hold results, and is no feature. To record them, make the search with "
            f"--results {name!r}. If it is a feature, name all of the features with --feature."
        )
    return names


def _is_code(table: Columns, name: str) -> bool:
    """Whether it holds numbers that name things, and measure nothing."""
    if not (table.is_text(name) or _CODES.fullmatch(name)):
        return False
    texts = table[name]
    whole = _CODES.fullmatch(name) and all(t.isdecimal() or is_blank(t) for t in texts[:SAMPLE])
    return bool(whole) or (
        any(map(is_padded, texts)) and all(t.isalnum() or is_blank(t) for t in texts)
    )


def _id(table: Columns, names: list[str], roles: Roles) -> str | None:
    """A column with such a name; or else one of text or codes that tells all rows apart."""
    distinct = table.is_distinct
    for name in (name for name in names if plain(name) == "id"):
        return name
    index = [name for name in names if name == table.index and distinct(name)]
    # With no name, an index of numbers is what was left when some rows were dropped.
    for name in (name for name in index if name != UNNAMED or table.numbers(name) is None):
        return name
    for name in (name for usual in IDS for name in names if plain(name) == usual):
        if distinct(name):
            return name
    # A catalogue's number may name a molecule, but its price or stock does not.
    names = [n for n in names if n != UNNAMED and (n not in roles.details or "cat" in n.lower())]
    for name in (name for name in names[:1] if distinct(name)):
        if _is_code(table, name) or table.numbers(name) is None:
            return name
    # Further right such a column may be remarks, so it must look like codes: one word in each row.
    known = OF_SHEETS.union(*AXES.values())
    for name in (name for name in names[1:] if table.rows > 2 and plain(name) not in known):
        if distinct(name) and (_is_code(table, name) or _is_words(table[name])):
            return name
    short = (name for name in roles.molecules if all(0 < len(t) <= MAX_ID for t in table[name]))
    return next(iter(index), next(filter(distinct, short), None))


def _is_words(texts: list[str]) -> bool:
    """One in each row, and most of them no amounts."""
    single = all(len(text.split()) == 1 and len(text) <= MAX_ID for text in texts)
    return single and sum(map(bool, map(amount_in, texts[:SAMPLE]))) <= len(texts[:SAMPLE]) / 2


def _ids(table: Columns, name: str) -> list[str]:
    first: dict[str, int] = {}
    for index, text in enumerate(table[name]):
        if not 0 < len(text) <= MAX_ID:
            cause = "blank" if not text else f"longer than {MAX_ID:,} characters"
            raise InputError(f"{table.row_name(index)}: its {name} is {cause}; give it an id.")
        if first.setdefault(str(text), index) != index:
            raise InputError(
                f"{table.row_name(index)}: the {name} {text!r:.60} is also that of "
                f"{table.row_name(first[text])}; give each site its own."
            )
    dates = [index for text, index in first.items() if _MIDNIGHT.fullmatch(text)]
    if 0 < len(dates) < len(first) / 2:
        raise InputError(
            f"{table.row_name(dates[0])}: its {name} is the date {table[name][dates[0]][:10]}, "
            "as a spreadsheet makes of SEPT9; format the column as text, and type the id again."
        )
    return list(first)


def _axes(table: Columns, chosen: Sequence[str] | None, names: list[str]) -> dict[str, str]:
    """Headings, by the axis that each stands for."""
    names = names if chosen is None else headings(table, chosen)
    found = {axis: names[at[0]] for axis, at in matches(names, AXES).items()}
    if {"lon", "lat"} <= found.keys() and (chosen is None or len(names) == 2):
        return {axis: found[axis] for axis in ("lon", "lat")}
    if chosen is None:
        return {axis: found[axis] for axis in "xyz" if axis in found and "x" in found}
    if len(names) > 3:
        raise InputError(f"Give at most 3 columns as coordinates, not {', '.join(names)}.")
    return dict(zip("xyz", names, strict=False))


def _coordinate(table: Columns, name: str, axis: str) -> Floats:
    values = None if axis in ("lon", "lat") else table.numbers(name)
    if values is None:
        values = np.array([degrees_in(text, axis) for text in table[name]], float)
    limit = {"lon": 360, "lat": 90}.get(axis, np.inf)
    for index in np.flatnonzero(~(abs(values) <= limit))[:1].tolist():
        raise InputError(
            f"{table.row_name(index)}: {name} is {table[name][index]!r:.40}, which is no "
            "position; correct it, or choose other columns with --coordinates."
        )
    return values


def _feature(table: Columns, name: str, labelled: dict[str, None], named: bool) -> Any:
    """None for an empty column, and for free text, in which hardly a value comes twice."""
    is_label = name in labelled or (not named and _is_code(table, name))
    if not is_label and (digits := table.digits(name)) is not None:
        return digits
    if not is_label and (numbers := amounts(table, name)) is not None:
        return numbers if named or not np.isnan(numbers).all() else None
    unknown = _unknown(set(table[name]))
    texts = np.array(["" if text in unknown else text for text in table[name]], object)
    kinds = len(set(usual_spellings(texts).values()) - {""})
    filled = np.count_nonzero(texts != "")
    free_text = kinds > MAX_CATEGORIES or (kinds > 0.8 * filled and kinds > 2)
    return texts if named or (kinds and not free_text) else None


def _unknown(labels: set[str]) -> set[str]:
    """Those that mark a gap. `Na` is sodium, and among `EU` and `AF`, `NA` is a place."""
    gaps = {label for label in labels if label.casefold() in MISSING and not label.istitle()}
    others = labels - gaps
    paired = len(others) > 1 and all(re.fullmatch("[A-Z]{2}", label) for label in others)
    return (gaps | {"N/A", "N/a", "NaN"}) - ({"NA"} if paired else set())
