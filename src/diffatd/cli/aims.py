"""Outcomes, goals and results as they are typed: `yield=high,impurity=low`."""

import re
from typing import Any

from diffatd.base.errors import InputError

Typed = list[str] | None
"""An option that may be given several times, each with several parts between commas."""
_RANGE = re.compile(
    r"[(\[]?([-+]?[\d.]*\d(?:e[-+]?\d+)?) ?(?:\.\.|[:,]| to ) ?([-+]?[\d.]+(?:e[-+]?\d+)?)[)\]]?"
)


def outcomes(typed: Typed) -> Any:
    """In `frog,newt=count`, the kind is that of every name since the last. By default, value."""
    if not typed or not re.search("[,=]", ",".join(typed)):
        return typed[0] if typed else "share"
    kinds, waiting = dict[str, str](), list[str]()
    for part in ",".join(typed).split(","):
        name, _, kind = map(str.strip, part.rpartition("=") if "=" in part else (part, "", ""))
        if name in kinds:
            raise InputError(f"--outcomes names {name} twice; give each once.")
        kinds[name], waiting = "value", [*waiting, name]
        if kind:
            kinds, waiting = kinds | dict.fromkeys(waiting, kind), []
    return kinds


def goal(typed: Typed) -> Any:
    return _each(
        "--goal",
        typed,
        lambda text: tuple(map(_number, m.groups())) if (m := _RANGE.fullmatch(text)) else text,
    )


def threshold(typed: Typed) -> Any:
    return _each("--threshold", typed, lambda text: None if text == "none" else _number(text))


def result(typed: Typed) -> Any:
    """A bound stays text."""
    return _each("--outcome", typed, lambda text: text if text[:1] in "<>≤≥" else _number(text))


def _each(option: str, typed: Typed, read: Any) -> Any:
    """One value, or values by name."""
    if not typed:
        return None
    if len(typed) == 1 and not re.match("[^<>]+=", typed[0]):
        return read(typed[0].strip())
    values = {}
    # A comma starts a part only if a name follows it, so that one in a number is noticed.
    for part in re.split(",(?=[^,]*=)", ",".join(typed)):
        name, sign, text = map(str.strip, part.partition("="))
        if not sign or name in values:
            raise InputError(f"Give {option} once for each outcome, as NAME=..., not {part!r:.60}.")
        values[name] = read(text)
    return values


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text!r:.60} is not a number; write it like 12 or 0.5.") from None
