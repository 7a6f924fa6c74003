"""Checks of users' arguments. Each returns the value, or refuses it by its name."""

import math
import operator
from collections.abc import Collection
from numbers import Real
from typing import Any

from diffatd.base.errors import InputError

MAX_TEXT = 10_000


class Unchanged:
    """The default of an argument for which None means to remove something."""

    def __repr__(self) -> str:
        return "unchanged"


UNCHANGED = Unchanged()


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """Return `value` as an int, or refuse it by its name."""
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or number < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return number


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """Return `value` if it is among `choices`, or refuse it and list them."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"Unknown {name} {value!r}; choose one of {', '.join(choices)}.")
    return value


def amount(name: str, value: Any) -> float:
    """Return `value` as a float if it is finite and not negative, or refuse it by its name."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} must be a number of at least 0, not {value!r}.")
    return float(value)


def positive(name: str, value: Any) -> float:
    """Return `value` as a float if it is finite and above 0, or refuse it by its name."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def chance(name: str, value: Any) -> float:
    """Return `value` as a float if it is above 0 and at most 1, or refuse it by its name."""
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 < float(value) <= 1:
        raise InputError(
            f"{name} must be above 0 and at most 1, such as 0.4 for 40%, not {value!r:.40}."
        )
    return float(value)


def text(name: str, value: Any) -> str | None:
    """Return `value` if it is text of a sensible length or None, or refuse it by its name."""
    if value is not None and (not isinstance(value, str) or len(value) > MAX_TEXT):
        raise InputError(
            f"{name} must be text of at most {MAX_TEXT:,} characters, not {value!r:.40}."
        )
    return value or None
