"""The sites' own columns as they were given, for the sheet that a plate is made up from."""

import base64
import json
import re
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from diffatd.base.headings import heading_for

MOST_COLUMNS, MOST_VALUES = 64, 2**21
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d{1,14})?")


@dataclass(frozen=True)
class OwnColumns:
    """Packed, as every command opens the search and few need them."""

    names: tuple[str, ...] = ()
    """As sheets head them."""
    batches: tuple[tuple[int, str], ...] = ()
    """For the first sites and each addition: the index that it starts at, and its columns."""

    @classmethod
    def of(cls, names: Iterable[Any], column: Callable[[Any], Any], size: int) -> "OwnColumns":
        """The first of them, as many as a sheet has room for."""
        kept = list(names)[: min(MOST_COLUMNS, MOST_VALUES // size)]
        columns = {heading_for(str(n), "site"): list(map(_plain, column(n))) for n in kept}
        packed = base64.b64encode(zlib.compress(json.dumps(columns).encode(), 1)).decode()
        return cls(tuple(columns), ((0, packed),) * bool(columns))

    @classmethod
    def among(cls, features: Any, size: int) -> "OwnColumns":
        """Those that have names, unless they are as many as the bits of a fingerprint."""
        names = features if isinstance(features, Mapping) else getattr(features, "columns", ())
        if len(names) > MOST_COLUMNS:
            return cls()
        single = [name for name in names if np.shape(features[name]) == (size,)]
        return cls.of(single, lambda name: features[name], size)

    def joined(self, start: int, more: Sequence[Any]) -> "OwnColumns":
        """`more` has the fields of another, for sites from this index on."""
        batches = ((start + first, packed) for first, packed in more[1])
        return OwnColumns(tuple(dict.fromkeys([*self.names, *more[0]])), (*self.batches, *batches))

    def at(self, places: Sequence[int]) -> list[dict[str, Any]]:
        rows = [dict.fromkeys(self.names) for _ in places]
        for start, packed in self.batches:
            for name, values in json.loads(zlib.decompress(base64.b64decode(packed))).items():
                for row, index in zip(rows, places, strict=True):
                    if 0 <= index - start < len(values):
                        row[name] = values[index - start]
        return rows


def _plain(value: Any) -> Any:
    """A number, text or None. Text that is a plain number becomes one, but 007 stays."""
    if isinstance(value, Real):
        if isinstance(value, Integral):
            return int(value)
        return float(str(value)) if np.isfinite(float(value)) else None  # A float32's own digits.
    if isinstance(value, str):
        return json.loads(value) if _NUMBER.fullmatch(value) else value or None
    return None if value is None or str(value) in ("<NA>", "NaT", "--") else str(value)
