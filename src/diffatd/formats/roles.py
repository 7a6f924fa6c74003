"""Which columns of a table are the sites' ids, coordinates and features."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError, naming
from diffatd.base.spellings import usual_spellings
from diffatd.formats.amounts import amounts
from diffatd.formats.columns import Columns, is_blank, is_number
from diffatd.formats.delimited import matches, plain
from diffatd.formats.numerals import MISSING, degrees_in
from diffatd.formats.sheets import NAMES
from diffatd.space.sites import MAX_ID, Sites

IDS = ["id", "siteid", "site", "name", "plot", "station", "sample"]
AXES = {key: NAMES[key] for key in ("lon", "lat")} | {
    "x": ["x", "easting"],
    "y": ["y", "northing"],
    "z": ["z"],
}
OF_SHEETS = {"order", *(name for key in ("outcome", "team", "note", "cost") for name in NAMES[key])}
MAX_CATEGORIES = 255


@dataclass(frozen=True)
class Choice:
    """What the user says of the columns. The rest is guessed. A name may hold * or ?."""

    id: str | None = None
    coordinates: Sequence[str] | None = None
    features: Sequence[str] = ()
    """If any are named, no others are taken."""
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()


@dataclass
class Roles:
    """The headings that were taken as each."""

    id: str | None = None
    coordinates: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def sites_from(table: Columns, choice: Choice) -> tuple[Sites, Roles]:
    wanted, labelled, ignored = (
        dict.fromkeys(headings(table, names))
        for names in (choice.features, choice.categorical, choice.ignore)
    )
    unclaimed = [name for name in table if name not in wanted and name not in ignored]
    roles = Roles(headings(table, [choice.id])[0] if choice.id else _id(table, unclaimed))
    axes = _axes(table, choice.coordinates, [name for name in unclaimed if name != roles.id])
    roles.coordinates, features = list(axes.values()), dict[str, Any]()
    for name in table:
        if name not in wanted and name in (roles.id, *roles.coordinates):
            continue
        named = name in wanted or name in labelled
        unwanted = not named and (wanted or plain(name) in OF_SHEETS)
        values = None if unwanted or name in ignored else _feature(table, name, labelled, named)
        if values is None:
            roles.left_out.append(name)
        else:
            features[name] = values
            (roles.numbers if values.dtype.kind == "f" else roles.categories).append(name)
    coordinates = {axis: _coordinate(table, name, axis) for axis, name in axes.items()}
    ids = _ids(table, roles.id) if roles.id else None
    with naming(table.name):
        return Sites(features=features or None, coordinates=coordinates or None, ids=ids), roles


def headings(table: Columns, names: Sequence[str]) -> list[str]:
    found = []
    for name in names:
        alike = [table.heading(name)] if name in table else []
        if not (alike := alike or [heading for heading in table if fnmatchcase(heading, name)]):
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


def _id(table: Columns, names: list[str]) -> str | None:
    """A column with such a name; or else one of text that tells all rows apart."""

    def distinct(name: str) -> bool:
        return len(set(table[name])) == table.rows

    for name in (name for usual in IDS for name in names if plain(name) == usual):
        if plain(name) == "id" or distinct(name):
            return name
    for name in (name for name in names[:1] if distinct(name)):
        padded = any(text[:1] == "0" and text[1:].isdecimal() for text in table[name])
        if padded or name.lower().endswith(("_id", " id")) or table.numbers(name) is None:
            return name
    # Further right such a column may be remarks, so it must look like codes: one word in each row.
    known = OF_SHEETS.union(*AXES.values())
    for name in (name for name in names[1:] if table.rows > 2 and plain(name) not in known):
        codes = (len(text.split()) == 1 and len(text) <= MAX_ID for text in table[name])
        if all(codes) and distinct(name) and sum(map(is_number, table[name])) <= table.rows / 2:
            return name
    return None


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
        values = np.array([_degrees(text, axis) for text in table[name]], float)
    limit = {"lon": 360, "lat": 90}.get(axis, np.inf)
    for index in np.flatnonzero(~(abs(values) <= limit))[:1].tolist():
        raise InputError(
            f"{table.row_name(index)}: {name} is {table[name][index]!r:.40}, which is no "
            "position; correct it, or choose other columns with --coordinates."
        )
    return values


def _degrees(text: str, axis: str) -> float | None:
    try:
        return degrees_in(text, axis)
    except ValueError:
        return None


def _feature(table: Columns, name: str, labelled: dict[str, None], named: bool) -> Any:
    """None for an empty column, and for free text, in which hardly a value comes twice."""
    if name not in labelled and (numbers := amounts(table, name)) is not None:
        return numbers if named or not np.isnan(numbers).all() else None
    texts = np.array(["" if text.casefold() in MISSING else text for text in table[name]], object)
    kinds = len(set(usual_spellings(texts).values()) - {""})
    filled = np.count_nonzero(texts != "")
    free_text = kinds > MAX_CATEGORIES or (kinds > 0.8 * filled and kinds > 2)
    return texts if named or (kinds and not free_text) else None
