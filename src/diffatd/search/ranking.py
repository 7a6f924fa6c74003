"""A search's places as a list, the best first."""

from collections.abc import Iterator, Sequence
from math import isfinite

import numpy as np

from diffatd.base.arrays import Ints
from diffatd.base.errors import InputError
from diffatd.campaign.rows import Row
from diffatd.formats.sheets.writing import csv_text, workbook
from diffatd.search.exports import csv_bytes
from diffatd.views.summary import Summary

FIGURES = "score", "expected", "uncertainty"
MOST_IN_A_WORKBOOK = 2**20 - 1


def best_first(summary: Summary, which: str) -> Ints:
    """The `free` places by their scores, or the `measured` ones by their outcomes."""
    if which == "free":
        index, worth = np.flatnonzero(summary.free), summary.maps["score"].values
    else:
        index, worth = np.array(list(summary.outcomes), np.intp), summary.maps["expected"].values
        worth = -worth if summary.status.get("goal") == "low" else worth
    return index[np.argsort(-worth.flat[index], kind="stable")]


def rows_of(summary: Summary, places: Sequence[int]) -> Iterator[Row]:
    """A figure that is not known is None."""
    space = summary.space
    for rank, index in enumerate(places, 1):
        figures = {name: float(summary.maps[name].values.flat[index]) for name in FIGURES}
        yield (
            {"rank": rank}
            | space.describe(space.from_index(index))
            | {name: value if isfinite(value) else None for name, value in figures.items()}
            | {"outcome": summary.outcomes.get(index)}
        )


def sheet(summary: Summary, format: str) -> bytes:
    """Of all the free places, as `csv` or `xlsx`."""
    space, places = summary.space, best_first(summary, "free").tolist()
    columns = ["rank", *space.describe(space.from_index(0)), *FIGURES]
    if format == "csv":
        return csv_bytes(csv_text(columns, rows_of(summary, places)))
    if len(places) > MOST_IN_A_WORKBOOK:
        raise InputError(f"A workbook cannot hold {len(places):,} rows; take the CSV file.")
    return workbook(columns, rows_of(summary, places))
