"""Results that are only bounds, such as `>10`."""

import re
from collections.abc import Iterable
from typing import ClassVar

SIGNS = {">": 1, "≥": 1, "<": -1, "≤": -1}
_BOUND = re.compile(r"\s*([<>≤≥])[<>]?=?\s*([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)\s*")


class Bound(float):
    """As a number it is the limit. It prints with its sign, and equals only that text."""

    side: ClassVar[int]
    """1 if the value lies above the limit, and -1 if below."""

    def __format__(self, form: str) -> str:
        sign = ">" if self.side > 0 else "<"
        return sign + format(float(self), form).removesuffix(".0")

    def __repr__(self) -> str:
        return format(self)

    __str__ = __repr__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bound | str) and str(other) == str(self)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(str(self))


class Above(Bound):
    side = 1


class Below(Bound):
    side = -1


def bounded(limit: float, side: int) -> float:
    """With a `side` of 0, the plain number."""
    return (Below, float, Above)[side + 1](limit)


def side_of(outcome: object) -> int:
    return outcome.side if isinstance(outcome, Bound) else 0


def shared_side(outcomes: Iterable[float]) -> int:
    """Of their sum or mean: that of 8 and >10 is >9. Bounds on both sides leave none."""
    return sum(set(map(side_of, outcomes)))


def bound_in(text: str) -> float | None:
    match = _BOUND.fullmatch(text[:100])
    return None if match is None else bounded(float(match[2]), SIGNS[match[1]])
