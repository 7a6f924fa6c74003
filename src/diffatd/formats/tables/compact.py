"""Rows of text as columns that take little time and memory, even thousands of a fingerprint's."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

DIGITS = frozenset("0123456789")
FEW = 16  # Fewer columns of digits are not worth setting apart.


def compact_columns(rows: list[list[str]]) -> list[NDArray[Any]]:
    """Those that hold one digit in each row are bytes, and the rest NumPy's texts, trimmed."""
    columns = _digit_columns(rows)
    if others := [n for n in range(len(rows[0])) if n not in columns]:
        texts = np.array(list(map(itemgetter(*others), rows)), StringDType())
        columns |= zip(others, np.strings.strip(texts).reshape(len(rows), -1).T, strict=True)
    return [columns[n] for n in range(len(columns))]


def joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """One column from its blocks, of which only some may be digits."""
    mixed = len({part.dtype.kind for part in parts}) > 1
    return np.concatenate([part.astype(StringDType()) for part in parts] if mixed else parts)


def _digit_columns(rows: list[list[str]]) -> dict[int, NDArray[Any]]:
    """A row is checked whole, and only one that fails is looked into."""
    chosen = [n for n, text in enumerate(rows[0]) if text in DIGITS]
    if len(chosen) < FEW:
        return {}
    pick, odd, lines = itemgetter(*chosen), set[int](), []
    for row in rows:
        line = ",".join(pick(row)).encode(errors="replace")
        if len(line) != 2 * len(chosen) - 1 or not line[::2].isdigit():
            odd.update(n for n in chosen if row[n] not in DIGITS)
            line = ",".join(text if text in DIGITS else "0" for text in pick(row)).encode()
        lines.append(line[::2])
    digits = np.frombuffer(b"".join(lines), np.uint8).reshape(len(rows), -1) - ord("0")
    return {n: column for n, column in zip(chosen, digits.T, strict=True) if n not in odd}
