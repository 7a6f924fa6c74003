"""Results in several units, brought to one."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

from diffatd.base.errors import InputError

# Names and small powers only, as Pint works out whatever it is given.
_UNIT = re.compile(r"(?:1/)?(?:°?[^\W\d_]{1,12}(?:\^?-?\d|[²³])?(?:[ /.·*](?=\D)|$)){1,4}|%")
_BRACKETS = re.compile(r"[(\[]([^()\[\]]+)[)\]]\s*$")


def unit_in(text: str) -> str:
    """In one spelling, or empty if it is none."""
    text = re.sub("[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]", "u", " ".join(text[:40].split()))
    return text if _UNIT.fullmatch(text) else ""


def unit_of_heading(heading: str) -> str:
    return unit_in(match[1]) if (match := _BRACKETS.search(heading)) else ""


def usual_unit(units: Iterable[str]) -> str:
    return next(iter(Counter(filter(None, units)).most_common(1)), ("",))[0]


def converted(value: float, unit: str, wanted: str) -> float:
    if unit == wanted:
        return value
    have, want = _parsed(unit), _parsed(wanted)
    if have is None or want is None or not have.is_compatible_with(want):
        raise InputError(
            f"It is in {unit}, which cannot be converted to {wanted}, the unit of the other "
            "results; give them all in one unit."
        )
    return float(f"{_registry().Quantity(value, have).m_as(want):.12g}")


@cache
def _parsed(unit: str) -> Any:
    from pint import PintError

    if not unit_in(unit):
        return None
    spelt = re.sub(r"(?<=[^\W\d])(-?\d)", r"^\1", unit).replace(".", "*").replace("°", "deg")
    try:
        return _registry().parse_units(spelt)
    except (PintError, SyntaxError, TypeError, ValueError, AssertionError):
        return None


@cache
def _registry() -> Any:
    from pint import UnitRegistry  # It takes a moment, and only units that differ need it.

    return UnitRegistry()
