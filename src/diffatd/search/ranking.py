"""A search's places as a list, the best first."""

from collections.abc import Iterator, Sequence

import numpy as np

from diffatd.base.arrays import Ints, finite
from diffatd.base.errors import InputError
from diffatd.campaign.rows import Row, flat
from diffatd.campaign.several import plain
from diffatd.formats.sheets.writing import csv_text, workbook
from diffatd.search.exports import csv_bytes
from diffatd.search.standings import forecasts_at
from diffatd.views.summary import Summary

FIGURES = "score", "expected", "uncertainty"
MOST_IN_A_WORKBOOK = 2**20 - 1


def best_first(summary: Summary, which: str) -> Ints:
    """The `free` places by their scores, or the `measured` ones by their outcomes."""
    if which == "free":
        index, worth = np.flatnonzero(summary.free), summary.maps["score"].values
    elif "goal" in summary.status:
        return np.array(list(summary.results), np.intp)
    else:
        index, worth = np.array(list(summary.outcomes), np.intp), summary.maps["expected"].values
    return index[np.argsort(-worth.flat[index], kind="stable")]


def rows_of(summary: Summary, places: Sequence[int]) -> Iterator[Row]:
    """A figure that is not known is None."""
    space = summary.space
    for rank, index in enumerate(places, 1):
        figures = {name: float(summary.maps[name].values.flat[index]) for name in FIGURES}
        row = {"rank": rank} | space.describe(space.from_index(index))
        row |= {name: finite(value) for name, value in figures.items()}
        row |= forecasts_at(summary.forecasts, index) if summary.forecasts else {}
        yield row | {"outcome": plain(summary.results.get(index))}


def sheet(summary: Summary, format: str) -> bytes:
    """Of all the free places, as `csv` or `xlsx`."""
    places = best_first(summary, "free").tolist()
    columns = list(flat([next(rows_of(summary, [0])) | {"outcome": {}}])[0])
    if format == "csv":
        return csv_bytes(csv_text(columns, flat(rows_of(summary, places))))
    if len(places) > MOST_IN_A_WORKBOOK:
        raise InputError(f"A workbook cannot hold {len(places):,} rows; take the CSV file.")
    return workbook(columns, flat(rows_of(summary, places)))
