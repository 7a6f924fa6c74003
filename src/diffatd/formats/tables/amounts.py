"""A feature's numbers, though some are bounds, guesses or words, or all carry a unit."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.base.remarks import remark
from diffatd.formats.tables.columns import SAMPLE, Columns, is_blank, is_number

_AMOUNT = re.compile(
    r"(?P<doubt>[<>≤≥]=?|[~≈]|(?i:about|approx|around|circa|ca|c)[. ])? *(?P<money>[$€£¥])? *"
    r"(?P<number>[-+\N{MINUS SIGN}]?[\d.,']*\d(?:[eE][-+]?\d+)?)"
    # Most single letters straight after a number make a code, such as 2B or 3D.
    r"(?P<unit> *[%‰°$€£].{0,12}?| +[^\W\d].{0,15}?|[^\W\d][^\s?]{1,12}|[ghmsxKLMV])?(?P<query>\?)?"
)
_LOWEST = re.compile(r"-inf(inity)?|-∞|[<≤] ?[a-z]+|bdl|bql|blq", re.IGNORECASE)
_HIGHEST = re.compile(r"\+?(inf(inity)?|∞)|[>≥] ?[a-z]+", re.IGNORECASE)


class Amount(NamedTuple):
    number: str
    unit: str
    exact: bool


def amount_in(text: str) -> Amount | None:
    if is_number(text):
        return Amount(text, "", True)
    text = " ".join(text[:100].replace("\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}").split())
    if not (match := _AMOUNT.fullmatch(text)) or not is_number(match["number"]):
        return None
    number, unit = match["number"], match["money"] or (match["unit"] or "").strip()
    exact = not (match["doubt"] or match["query"])
    return Amount(f"{number}%", "", exact) if unit == "%" else Amount(number, unit, exact)


def amounts(table: Columns, heading: str) -> Floats | None:
    """None for a column of text. A bound or a guess is its number, and any other word unknown.

    Infinity, and a bound with no number such as `<LOD`, lie at that end of the column.
    """
    if (values := table.numbers(heading)) is not None:
        return values
    texts = table[heading]
    kinds = [text for text in dict.fromkeys(texts) if not is_blank(text)]
    if (unit := _unit(table, heading, kinds[:SAMPLE])) is None:
        return None
    read = {text: a for text in kinds if (a := amount_in(text)) and a.unit in ("", unit)}
    values = table.parsed(heading, [read[text].number if text in read else "" for text in texts])
    words = {text: _end(text, values) for text in kinds if text not in read}
    odd = [n for n, text in enumerate(texts) if text in words or not read.get(text, [True])[-1]]
    for index in odd:
        values[index] = words.get(texts[index], values[index])
    for unknown in (False, True):
        if rows := [index for index in odd if np.isnan(values[index]) == unknown]:
            remark(
                f"{table.row_name(rows[0])}: {heading} is {texts[rows[0]]!r:.60}, which is taken "
                f"as {'unknown' if unknown else f'{values[rows[0]]:g}'}; {len(rows):,} such in all."
                + " If the column holds labels, name it with --categorical."
                * unknown
            )
    return values


def _unit(table: Columns, heading: str, kinds: list[str]) -> str | None:
    """The one that the numbers carry, which may be none. None if they are mostly words."""
    read = list(filter(None, map(amount_in, kinds)))
    units = Counter(amount.unit for amount in read if amount.unit)
    words = len(kinds) - len(read) - sum(not np.isnan(_end(t, np.zeros(1))) for t in kinds)
    if len(read) <= words or not any(amount.exact for amount in read):
        return None
    if units.total() < len(read) / 2:
        return next((unit for unit in units if unit in re.split(r"[][()\s_]", heading)), "")
    if len(units) > 1:
        if units.total() > len(units):
            remark(
                f"{table.name}: {heading} is read as text, as it mixes "
                f"{' and '.join(list(units)[:2])}. For a number, give it all in one unit."
            )
        return None
    return next(iter(units))


def _end(text: str, values: Floats) -> float:
    if _LOWEST.fullmatch(text):
        return float(np.nanmin(values))
    return float(np.nanmax(values)) if _HIGHEST.fullmatch(text) else np.nan
