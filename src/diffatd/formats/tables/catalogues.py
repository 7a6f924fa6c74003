"""What a supplier says of its molecules, which tells nothing of how they will do."""

import re

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.base.remarks import remark
from diffatd.formats.tables.amounts import amounts
from diffatd.formats.tables.columns import Columns

_PRICE = re.compile(r"(?<![a-z])(prices?|cost|usd|eur|gbp)(?![a-z])|[$€£]", re.IGNORECASE)
_SUPPLY = re.compile(
    r"stock|availab|supplier|vendor|catalog|lead.?time|deliver|shipping|pack.?size|currency",
    re.IGNORECASE,
)


def is_about_supply(heading: str) -> bool:
    return _is_price(heading) or bool(_SUPPLY.search(heading))


def prices_in(table: Columns, headings: list[str]) -> tuple[str, Floats] | None:
    """The first column of prices. One that is only given on request is taken as the highest."""
    for heading in headings:
        prices = amounts(table, heading) if _is_price(heading) else None
        if prices is not None and (known := prices > 0).any():
            for index in np.flatnonzero(~known)[:1].tolist():
                remark(
                    f"{table.row_name(index)} has no {heading}, so it costs the highest, "
                    f"{prices[known].max():g}; {np.count_nonzero(~known):,} such in all."
                )
            return heading, np.where(known, prices, prices[known].max())
    return None


def details_in(table: Columns, headings: list[str]) -> list[str]:
    """A line for each row, such as "price 12; stock 5 mg"."""
    return [
        "; ".join(f"{heading} {text}" for heading, text in zip(headings, row, strict=True) if text)
        for row in zip(*(table[heading] for heading in headings), strict=True)
    ]


def _is_price(heading: str) -> bool:
    return bool(_PRICE.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", heading)))
