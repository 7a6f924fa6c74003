"""Tables of sites or candidates, with every column as it was typed."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.dtypes import StringDType

from diffatd.base.errors import FileError, InputError
from diffatd.base.extras import need
from diffatd.base.files import PathLike, file_and_part
from diffatd.base.remarks import remark
from diffatd.formats.columns import Columns, as_column, as_text, is_number
from diffatd.formats.delimited import Rows, Table, plain
from diffatd.formats.numerals import MISSING
from diffatd.formats.spreadsheets import check_rows, read_tables
from diffatd.formats.vectors import is_vector, listed, read_vector
from diffatd.space.place import LONLAT, converter, nearest_turn

MAX_BYTES = 2**30
MAX_VALUES = 2**28
REMEDY = "keep fewer sites or columns"
FOOT = re.compile(r"(grand )?(totals?|sum|mean|average|summe|gesamt):?|`{3}", re.IGNORECASE)
KML_STYLE = ("tessellate", "extrude", "visibility", "drawOrder", "altitudeMode")


def read_columns(path: PathLike, having: str | None = None) -> Columns:
    """From CSV, TSV, xlsx, Parquet, or a vector file, whose points give `lon` and `lat`.

    `having` is a column that must be there. It also helps to find the header under title rows.
    `FILE::NAME` picks a worksheet or a layer.
    """
    file, part = file_and_part(path)
    if is_vector(file):
        columns = _from_vector(path)
    elif file.suffix.lower() in (".parquet", ".pq", ".geoparquet"):
        columns = _from_parquet(file)
    else:
        columns = _from_table(_table(file, part, having))
    if having and having not in columns:
        raise InputError(f"{path} has no column {having}; it has {', '.join(islice(columns, 30))}.")
    return columns


def _table(path: Path, part: str | None, having: str | None) -> Table:
    tables = read_tables(path, partial(_header, having=having), MAX_BYTES, REMEDY)[0]
    if part:
        tables = [table for table in tables if table.name == f"{path} ({part})"]
    if having and not tables:  # So that the columns that it does have can be named.
        return _table(path, part, None)
    if not tables:
        what = f"worksheet {part}" if part else "header"
        raise InputError(f"{path} has no {what} that names its columns; add names above them.")
    chosen = max(tables, key=lambda table: len(table.header))
    if len(tables) > 1:
        remark(f"Of several worksheets, {chosen.name} is read. {path}::NAME picks another.")
    return chosen


def _header(top: Rows, having: str | None) -> int | None:
    """The row with the heading, or else the first that is as full as the fuller rows."""
    # The first column does not count, as R and pandas give the row names no heading.
    filled = {n: sum(map(bool, map(str.strip, row[1:]))) for n, row in enumerate(top) if any(row)}
    if having or not filled:
        named = (n for n in filled if plain(having or "") in map(plain, top[n]))
        return max(named, key=filled.__getitem__, default=None)
    full = sorted(filled.values())[(len(filled) - 1) * 9 // 10]
    index = next(n for n in filled if filled[n] >= full)
    # A header that leaves some column unnamed is less full than the numbers under it.
    if any(map(is_number, top[index])) and filled.get(index - 1, -1) >= full / 2:
        index -= not any(map(is_number, top[index - 1]))
    return None if all(is_number(text) for text in top[index] if text.strip()) else index


def _from_table(table: Table) -> Columns:
    positions, blocks = list[int](), []
    rows = _site_rows(table)
    while block := list(islice(rows, 2**14)):
        positions += (number for number, _ in block)
        _check_size(table.name, positions[-1], len(table.header))
        if table.delimiter:  # NumPy holds short texts in a quarter of the memory.
            blocks.append(np.strings.strip(np.array([row for _, row in block], StringDType())))
        else:
            blocks.append(np.array([list(map(as_text, row)) for _, row in block], object))
    texts = np.concatenate(blocks) if blocks else np.empty((0, len(table.header)), StringDType())
    headings = [heading.strip() for heading in table.header]
    kept = [n for n, heading in enumerate(headings) if heading or (texts[:, n] != "").any()]
    if unnamed := [str(n + 1) for n in kept if not headings[n]]:
        remark(f"{table.name} has no name for column {', '.join(unnamed)}, which is left out.")
    _check_distinct(table.name, headings)
    columns = {headings[n]: texts[:, n] for n in kept if headings[n]}
    return Columns(table.name, columns, positions, table.delimiter)


def _site_rows(table: Table) -> Iterator[tuple[int, list[str]]]:
    """Without a row of units above them, or totals and footnotes below."""
    top, below = list(islice(table.rows, 20)), list[tuple[int, list[str]]]()
    left_out = [top.pop(0)] if _is_units([row for _, row in top]) else []
    previous = top[0][0] if top else 0
    for number, row in chain(top, table.rows):
        apart, previous = bool(below) or number > previous + 1, number
        footnote = apart and len(row) > 2 and " " in row[0].strip() and not any(row[1:])
        if footnote or FOOT.fullmatch(next(filter(None, map(str.strip, row)))):
            below.append((number, row))
        else:
            yield from below
            yield number, row
            below.clear()
    for number, row in left_out + below:
        said = " ".join(filter(None, row))
        remark(f"{table.name}, row {number}, seems to be no site, and is left out: {said!r:.60}.")


def _is_units(rows: Rows) -> bool:
    """Whether the first row has no numbers, and either no name or words above numbers."""
    if len(rows) < 2 or any(map(is_number, rows[0])):
        return False
    said = [text.strip().casefold() not in MISSING for text in rows[0]]
    numeric = [any(map(is_number, column)) for column in zip(*rows[1:], strict=True)]
    words = sum(map(all, zip(said, numeric, strict=True)))
    return words > 1 or (any(numeric) and not said[0] and all(row[0] for row in rows[1:]))


def _from_parquet(path: Path) -> Columns:
    arrow, parquet = need("pyarrow"), need("pyarrow.parquet")
    try:
        with path.open("rb") as stream:
            file = parquet.ParquetFile(stream)
            _check_size(path, file.metadata.num_rows, file.metadata.num_columns)
            table = file.read()
        _check_distinct(path, table.column_names)
        geo = json.loads((table.schema.metadata or {}).get(b"geo", "{}"))
        geometry, columns = geo.get("primary_column"), {}
        for name, column in zip(table.column_names, table.columns, strict=True):
            # NumPy would make floats of whole numbers with gaps, and round a long id.
            whole = arrow.types.is_integer(column.type) and not column.null_count
            numeric = whole or arrow.types.is_floating(column.type)
            if name != geometry:
                columns[name] = as_column(column.to_numpy() if numeric else column.to_pylist())
        columns.pop("__index_level_0__", None)  # Row numbers, from pandas.
        if geometry:
            crs = geo["columns"][geometry].get("crs", LONLAT)
            shapes = need("shapely").from_wkb(table[geometry].to_pylist())
            columns = _with_points(columns, shapes, json.dumps(crs) if type(crs) is dict else crs)
    except (arrow.ArrowException, OSError, LookupError, TypeError) as error:
        raise FileError(f"Cannot read {path} as Parquet ({error}); export it again.") from error
    return Columns(str(path), columns)


def _from_vector(path: PathLike) -> Columns:
    shapely, layers = need("shapely"), read_vector(path, with_fields=True)
    points = [layer for layer in layers if not shapely.get_dimensions(layer.shapes).max()]
    if not layers:
        raise InputError(f"{path} holds no features; add a point for each site.")
    if len(layers := points or layers) > 1:
        raise InputError(
            f"{path} has the layers {listed(layers)}; choose one, as in {path}::{layers[0].name}."
        )
    layer = layers[0]
    _check_size(path, len(layer.shapes), len(layer.fields))
    columns = {name: as_column(values) for name, values in layer.fields.items()}
    # GDAL gives a GPX or KML file every field that the format has.
    if Path(path).suffix.lower() in (".gpx", ".kml", ".kmz"):
        columns = {
            name: column
            for name, column in columns.items()
            if name not in KML_STYLE and any(map(as_text, column))
        }
    return Columns(str(path), _with_points(columns, layer.shapes, layer.crs))


def _with_points(columns: dict[str, Any], shapes: Any, crs: str | None) -> dict[str, Any]:
    """A site that is a polygon or a line is placed at a point on it."""
    shapely = need("shapely")
    with np.errstate(all="ignore"):
        lon, lat = shapely.bounds(shapely.point_on_surface(shapes)).T[:2]
    if np.isnan(lon).all():
        return columns
    if crs:
        lon, lat = converter(crs, LONLAT).transform(lon, lat)
    if np.nanmax(np.abs(lat)) > 90 or np.nanmax(np.abs(lon)) > 360:
        raise InputError("The sites are not in degrees; export them with their coordinate system.")
    others = {name: column for name, column in columns.items() if plain(name) not in ("lon", "lat")}
    return others | {"lon": nearest_turn(lon, 0), "lat": lat}


def _check_size(name: object, rows: int, columns: int) -> None:
    check_rows(name, rows, REMEDY)
    if rows * columns > MAX_VALUES:
        raise FileError(f"{name} has more than {MAX_VALUES:,} values; {REMEDY}.")


def _check_distinct(name: object, headings: Sequence[str]) -> None:
    if twice := [heading for heading, count in Counter(headings).items() if heading and count > 1]:
        raise InputError(f"{name} has two columns named {twice[0]}; rename one of them.")
