"""Parquet tables, in one file or in a folder of parts."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from diffatd.base.errors import FileError
from diffatd.base.extras import need
from diffatd.formats.tables.columns import UNNAMED, Columns, as_column, check_distinct, check_size
from diffatd.formats.tables.points import with_points
from diffatd.space.place import LONLAT

SUFFIXES = (".parquet", ".pq", ".geoparquet")
_OWN_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")  # As pandas and Dask name one.


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in SUFFIXES or _starts_as_one(path)


def has_parts(folder: Path) -> bool:
    return bool(_parts(folder))


def parquet_columns(path: Path) -> Columns:
    if not (files := _parts(path) if path.is_dir() else [path]):
        raise FileError(f"{path} is a folder with no Parquet files; give the table itself.")
    arrow = need("pyarrow")
    try:
        table = _table(path, files)
        about = {
            key: json.loads((table.schema.metadata or {}).get(key, "{}"))
            for key in (b"geo", b"pandas")
        }
        geometry = about[b"geo"].get("primary_column")
        columns = {name: _column(table[name]) for name in table.column_names if name != geometry}
        index = _index(columns, about[b"pandas"].get("index_columns", []), len(table))
        if geometry:
            crs = about[b"geo"]["columns"][geometry].get("crs", LONLAT)
            shapes = need("shapely").from_wkb(table[geometry].to_pylist())
            columns = with_points(columns, shapes, json.dumps(crs) if type(crs) is dict else crs)
    except (arrow.ArrowException, OSError, LookupError, TypeError, json.JSONDecodeError) as error:
        raise FileError(f"Cannot read {path} as Parquet ({error}); export it again.") from error
    return Columns(str(path), columns, index=index)


def _starts_as_one(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(5) == b"PAR1\x15"


def _parts(folder: Path) -> list[Path]:
    """In the order of their numbers. A name that starts with . or _ is a writer's own record."""

    def order(file: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.as_posix())

    return [
        file
        for file in sorted(folder.rglob("*"), key=order)
        if not any(part[0] in "._" for part in file.relative_to(folder).parts)
        and file.is_file()
        and (file.suffix.lower() in SUFFIXES or _starts_as_one(file))
    ]


def _table(path: Path, files: list[Path]) -> Any:
    arrow, parts, rows = need("pyarrow"), [], 0
    for name in files:
        with name.open("rb") as stream:
            file = need("pyarrow.parquet").ParquetFile(stream)
            check_size(path, rows := rows + file.metadata.num_rows, file.metadata.num_columns)
            part = file.read()
        check_distinct(name, part.column_names)
        # A table that was split by a column keeps its value in the folder's name.
        for key, is_split, value in (
            one.partition("=") for one in name.relative_to(path).parent.parts
        ):
            if is_split and key not in part.column_names:
                text = "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                part = part.append_column(key, arrow.repeat(text, len(part)))
        parts.append(part)
    return arrow.concat_tables(parts, promote_options="permissive")


def _column(column: Any) -> Any:
    """Times do not go through Python's own, which have no nanoseconds."""
    arrow = need("pyarrow")
    kinds, kind = arrow.types, column.type
    if kinds.is_dictionary(kind):
        return _column(column.cast(kind.value_type))
    if kinds.is_nested(kind):
        return as_column([None] * len(column))
    if kinds.is_duration(kind):
        return column.to_numpy() / np.timedelta64(1, "s")
    if kinds.is_timestamp(kind):
        column = column.cast(arrow.timestamp(kind.unit))
    if kinds.is_temporal(kind):
        return as_column(column.cast(arrow.string()).to_pylist())
    # NumPy would make floats of whole numbers with gaps, and round a long id.
    numeric = kinds.is_floating(kind) or (kinds.is_integer(kind) and not column.null_count)
    return as_column(column.to_numpy() if numeric else column.to_pylist())


def _index(columns: dict[str, Any], levels: list[Any], rows: int) -> str | None:
    """Gives a data frame's index a heading, unless it has no name and only counts the rows."""
    unnamed = [columns.pop(name) for name in list(columns) if _OWN_INDEX.fullmatch(name)]
    if len(levels) != 1:
        return None
    if isinstance(level := levels[0], str):
        name, values = (level, columns[level]) if level in columns else (None, unnamed[0])
    else:  # A range is kept only as its ends, and in a folder those are the first part's.
        name, span = level["name"], range(level["start"], level["stop"], level["step"])
        if len(span) != rows:
            return None
        values = np.array(span)
    if name is None and values.dtype.kind in "iu" and np.array_equal(values, range(rows)):
        return None
    columns[name := str(name or UNNAMED)] = values
    return name
