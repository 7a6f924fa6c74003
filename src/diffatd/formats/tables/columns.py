"""The columns of a table, as text or as numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats
from diffatd.base.errors import FileError, InputError
from diffatd.base.remarks import remark
from diffatd.formats.tables.delimited import plain
from diffatd.formats.tables.files import check_rows
from diffatd.formats.tables.numerals import (
    MAX_SIZE,
    MISSING,
    NotANumber,
    Stored,
    TooLarge,
    decimal_mark,
    doubtful_mark,
    number_in,
)

SAMPLE = 1000  # Rows that tell what a column holds.
MAX_VALUES = 2**28
REMEDY = "keep fewer sites or columns"
UNNAMED = "(index)"  # The heading that row names get.
_PLAIN = re.compile(r"[0-9.eE+ -]*")
_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # As a spreadsheet shows a formula that failed.


class Columns(Mapping[str, list[str]]):
    """Each column's texts by its heading. Case and spaces do not matter in looking one up."""

    def __init__(
        self,
        name: str,
        columns: dict[str, NDArray[Any]],
        positions: Sequence[int] | None = None,
        delimiter: str = "",
        index: str | None = None,
    ) -> None:
        """`positions` are the rows' numbers in the file, and `index` heads their names."""
        self.name, self._columns, self.delimiter, self.index = name, columns, delimiter, index
        self.rows = len(next(iter(columns.values()), ()))
        self.positions = positions or range(1, self.rows + 1)
        if not self.rows:
            raise InputError(f"{name} has no rows of values; add one for each site.")

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __contains__(self, heading: object) -> bool:
        return self.heading(str(heading)) in self._columns

    def __getitem__(self, heading: str) -> list[str]:
        return as_texts(self._columns[self.heading(heading)])

    def is_distinct(self, heading: str) -> bool:
        """Whether no two rows have the same. In most columns, two of the first few do."""
        column = self._columns[self.heading(heading)]
        return all(len(set(as_texts(part))) == len(part) for part in (column[:50], column))

    def digits(self, heading: str) -> NDArray[np.uint8] | None:
        """If it is stored as bytes, which take an eighth of the memory of `numbers`."""
        column = self._columns[self.heading(heading)]
        return column if column.dtype == np.uint8 else None

    def row_name(self, index: int) -> str:
        """For messages, as in "ponds.csv, row 7"."""
        return f"{self.name}, row {self.positions[index]}"

    def is_text(self, heading: str) -> bool:
        """Whether it is stored as text, as all of a CSV file is but a fingerprint's digits."""
        return self._columns[self.heading(heading)].dtype.kind in "TO"

    def numbers(self, heading: str) -> Floats | None:
        """With NaN for a blank or NA. None if the column holds anything else."""
        heading = self.heading(heading)
        column = self._columns[heading]
        if column.dtype.kind in "iuf":
            return None if np.isinf(column).any() else column.astype(np.float64)
        texts = self[heading]
        if not all(is_number(text) or is_blank(text) for text in texts[:20]):
            return None  # Among codes, 2E345 is no number that is too large.
        try:
            return self.parsed(heading, texts)
        except NotANumber:
            return None

    def parsed(self, heading: str, texts: list[str]) -> Floats:
        """Texts that stand for a column's cells, read with the table's decimal mark."""
        if (values := self._plainly(texts)) is not None:
            return values
        mark = decimal_mark(texts[:SAMPLE]) or self._mark
        values = np.empty(len(texts))
        try:
            for index, text in enumerate(texts):
                values[index] = _number(text, mark)
        except TooLarge as error:
            raise InputError(
                f"{self.row_name(index)}: {heading} is {text:.40}, which is {error}; correct it, "
                "or use a larger unit."
            ) from None
        self._check_thousands(heading, texts, values, mark)
        return self._on_one_scale(heading, texts, values)

    def _plainly(self, texts: list[str]) -> Floats | None:
        """At once, if all are numbers as programs write them, and a point is surely decimal."""
        whole = " ".join(texts)
        if not _PLAIN.fullmatch(whole) or ("." in whole and decimal_mark(texts[:20]) != "."):
            return None
        try:
            values = np.array([text or "nan" for text in texts], np.float64)
        except ValueError:
            return None
        return None if (abs(values) > MAX_SIZE).any() else values

    def heading(self, given: str) -> str:
        """As the file spells it."""
        if given in self._columns:
            return given
        alike = [heading for heading in self._columns if plain(heading) == plain(given)]
        return alike[0] if len(alike) == 1 else given

    @cached_property
    def _mark(self) -> str:
        typed = (column for column in self._columns.values() if column.dtype.kind in "TO")
        return decimal_mark(text for column in typed for text in column[:100].tolist())

    def _on_one_scale(self, heading: str, texts: list[str], values: Floats) -> Floats:
        """Among percentages, 87 has lost its sign. But among small ones, 0.87 may be either."""
        signed = np.array([text.endswith("%") for text in texts])
        if not signed.any():
            return values
        typed = np.array([not isinstance(text, Stored) for text in texts])
        bare = ~signed & (abs(values) > 0) & (typed | (abs(values) > 1))
        for index in np.flatnonzero(bare)[:1].tolist():
            said = f"{self.row_name(index)}: {heading} is {texts[index]}, among per cent signs"
            sizes, others = abs(values[bare]), abs(values[signed])
            if sizes.max() <= 1 and others.min() >= 0.1:
                remark(f"{said}, so it and any others without the sign are shares of 1.")
                return values
            if sizes.min() <= 1 or others.max() > 1:
                raise InputError(f"{said}; give all of its numbers the sign, or none.")
            remark(f"{said}, so it and any others without the sign are percentages too.")
        return np.where(bare, values / 100, values)

    def _check_thousands(self, heading: str, texts: list[str], values: Floats, mark: str) -> None:
        """Say how 1.234 or 1,234 was read, unless the table shows that it is a decimal."""
        # Programs write points, and part their columns by anything but semicolons.
        sure = mark or "." * (self.delimiter in (",", "\t", "|"))
        for other in {",", "."} - {sure}:
            for index, text in enumerate(texts):
                if other in text and doubtful_mark(text):
                    said, value = f"{self.row_name(index)}: {heading} {text}", values[index]
                    if (mark, other) == ("", ","):
                        raise InputError(
                            f"{said} could mean {1000 * value:.0f} or {value:.4f}; write it as "
                            "one of those."
                        )
                    remark(f"{said} is read as {value:g}, and others like it in the same way.")
                    break


def as_column(values: Any) -> NDArray[Any]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        return values
    return np.array(list(map(as_text, values)), object)


def as_texts(column: NDArray[Any]) -> list[str]:
    return column.tolist() if column.dtype.kind in "TO" else list(map(as_text, column))


def as_text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else Stored(str(value).removesuffix(".0"))
    if isinstance(value, Stored | Decimal):
        return Stored(value)
    return "" if value is None else str(value).strip()


def _number(text: str, mark: str = "") -> float:
    if text[-1:] == "%":
        return _number(text[:-1], "" if isinstance(text, Stored) else mark) / 100
    value = None if text[:1] == "#" and _ERROR.fullmatch(text) else number_in(text, mark)
    return np.nan if value is None else value


def is_blank(text: str) -> bool:
    """Whether it stands for a missing number."""
    return text.casefold() in MISSING or bool(_ERROR.fullmatch(text))


def is_number(text: str) -> bool:
    try:
        return not np.isnan(_number(text[:100]))
    except NotANumber as error:
        return isinstance(error, TooLarge)


def is_padded(text: str) -> bool:
    """Whether it has leading zeros, which make a code of a number."""
    return text[:1] == "0" and text[1:].isdecimal()


def check_size(name: object, rows: int, columns: int) -> None:
    check_rows(name, rows, REMEDY)
    if rows * columns > MAX_VALUES:
        raise FileError(f"{name} has more than {MAX_VALUES:,} values; {REMEDY}.")


def check_distinct(name: object, headings: Sequence[str]) -> None:
    if twice := [heading for heading, count in Counter(headings).items() if heading and count > 1]:
        raise InputError(f"{name} has two columns named {twice[0]}; rename one of them.")
