"""Tables of sites or candidates, with every column as it was typed."""

from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from diffatd.base.errors import InputError
from diffatd.base.files import PathLike, file_and_part
from diffatd.base.remarks import remark
from diffatd.formats.tables.columns import (
    REMEDY,
    UNNAMED,
    Columns,
    as_text,
    as_texts,
    check_distinct,
    check_size,
)
from diffatd.formats.tables.compact import compact_columns, joined
from diffatd.formats.tables.delimited import Table
from diffatd.formats.tables.files import check_shown, read_unpacked, tables_in, text_in
from diffatd.formats.tables.layout import header_in, site_rows
from diffatd.formats.tables.molecules import (
    LISTS,
    RECORDS,
    has_header,
    kind_of,
    listed_molecules,
    recorded_molecules,
)
from diffatd.formats.tables.parquet import is_parquet, parquet_columns
from diffatd.formats.tables.points import vector_columns
from diffatd.formats.tables.positions import is_position_list, position_columns
from diffatd.formats.vectors import is_vector

MAX_BYTES = 2**30
BLOCK = 2**21  # Values that are held as Python's texts at one time.


def read_columns(path: PathLike, having: str | None = None, encoding: str | None = None) -> Columns:
    """From CSV, TSV, xlsx, Parquet, a list of positions or molecules, or a vector file.

    `having` is a column that must be there. It also helps to find the header under title rows.
    `FILE::NAME` picks a worksheet or a layer.
    """
    file, part = file_and_part(path)
    if is_vector(file) and not (file.suffix.lower() == ".json" and is_position_list(_bytes(file))):
        columns = vector_columns(path, encoding)
    elif is_parquet(file):
        columns = parquet_columns(file)
    elif kind_of(file) in RECORDS:
        columns = recorded_molecules(file, text_in(file, _bytes(file), encoding))
    elif kind_of(file) in LISTS and not has_header(text := text_in(file, _bytes(file), encoding)):
        columns = listed_molecules(file, text)
    elif is_position_list(data := _bytes(file)):
        columns = position_columns(file, text_in(file, data, encoding))
    else:
        columns = _from_table(_table(file, data, part, having, encoding))
    if having and having not in columns:
        raise InputError(f"{path} has no column {having}; it has {', '.join(islice(columns, 30))}.")
    return columns


def _bytes(path: Path) -> bytes:
    return read_unpacked(path, MAX_BYTES, REMEDY)


def _table(
    path: Path, data: bytes, part: str | None, having: str | None, encoding: str | None
) -> Table:
    tables = tables_in(path, data, partial(header_in, having=having), REMEDY, encoding)[0]
    if part:
        tables = [table for table in tables if table.name == f"{path} ({part})"]
    if having and not tables:  # So that the columns that it does have can be named.
        return _table(path, data, part, None, encoding)
    if not tables:
        what = f"worksheet {part}" if part else "header"
        raise InputError(f"{path} has no {what} that names its columns; add names above them.")
    chosen = max(tables, key=lambda table: len(table.header))
    if len(tables) > 1:
        remark(f"Of several worksheets, {chosen.name} is read. {path}::NAME picks another.")
    return chosen


def _from_table(table: Table) -> Columns:
    positions, blocks = list[int](), list[list[NDArray[Any]]]()
    rows, count = site_rows(table), max(BLOCK // len(table.header), 64)
    while block := list(islice(rows, count)):
        positions += (number for number, _ in block)
        check_size(table.name, positions[-1], len(table.header))
        if table.delimiter:
            blocks.append(compact_columns([row for _, row in block]))
        else:
            blocks.append(list(np.array([list(map(as_text, row)) for _, row in block], object).T))
    check_shown(table, positions, len(positions))
    empty = [np.empty(0, StringDType())] * len(table.header)
    texts = list(map(joined, zip(*blocks, strict=True))) or empty
    headings = [heading.strip() for heading in table.header]
    index = UNNAMED if not headings[0] and _are_row_names(as_texts(texts[0])) else None
    headings[0] = index or headings[0]
    kept = [n for n, heading in enumerate(headings) if heading or any(as_texts(texts[n]))]
    if unnamed := [str(n + 1) for n in kept if not headings[n]]:
        remark(f"{table.name} has no name for column {', '.join(unnamed)}, which is left out.")
    check_distinct(table.name, headings)
    columns = {headings[n]: texts[n] for n in kept if headings[n]}
    return Columns(table.name, columns, positions, table.delimiter, index)


def _are_row_names(texts: list[str]) -> bool:
    """As R and pandas write them, with no heading. Those that only count the rows are no names."""
    counts = ([str(n) for n in range(first, len(texts) + first)] for first in (0, 1))
    return all(texts) and len(set(texts)) == len(texts) and texts not in counts
