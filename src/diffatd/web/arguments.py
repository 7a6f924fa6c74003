"""A request's values, checked against the signature of the route that is to take them."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from types import UnionType
from typing import Any, get_args, get_origin

from diffatd.base.checks import UNCHANGED
from diffatd.base.errors import InputError

KINDS = {
    int: "a whole number",
    float: "a number",
    str: "text",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}


def from_body(route: Callable[..., Any], body: bytes) -> dict[str, Any]:
    try:
        given = json.loads(body or b"{}")
        json.dumps(given, ensure_ascii=False).encode()  # Half of a surrogate pair is no text.
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise InputError("The body must be one JSON object.")
    # A null is as good as leaving the key out, unless the route tells the two apart.
    parameters = inspect.signature(route).parameters.values()
    nulls = {p.name: None for p in parameters if p.default is UNCHANGED and p.name in given}
    return nulls | _checked(
        route, {name: value for name, value in given.items() if value is not None}
    )


def from_query(route: Callable[..., Any], query: Mapping[str, str]) -> dict[str, Any]:
    kinds, given = _kinds(route), dict[str, Any]()
    for name, text in query.items():
        if name != "token":
            number = kinds.get(name) is int and re.fullmatch(r"-?[0-9]{1,18}", text)
            given[name] = int(text) if number else text
    return _checked(route, given)


def _kinds(route: Callable[..., Any]) -> dict[str, type]:
    kinds = {}
    for name, parameter in inspect.signature(route).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            kind = parameter.annotation
            kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
            kinds[name] = get_origin(kind) or kind
    return kinds


def _checked(route: Callable[..., Any], given: dict[str, Any]) -> dict[str, Any]:
    kinds, parameters = _kinds(route), inspect.signature(route).parameters
    for name, value in given.items():
        if name not in kinds:
            raise InputError(f"Unknown key {name!r:.40}; this takes {', '.join(kinds) or 'none'}.")
        fits = type(value) is kinds[name] or (kinds[name] is float and type(value) is int)
        others = get_args(annotation := parameters[name].annotation) * isinstance(
            annotation, UnionType
        )
        fits |= type(value) in (get_origin(kind) or kind for kind in others)
        if not fits or (type(value) is int and abs(value) >= 2**63):
            raise InputError(f"{name} must be {KINDS[kinds[name]]}, not {value!r:.40}.")
    for name in kinds:
        if name not in given and parameters[name].default is inspect.Parameter.empty:
            raise InputError(f"{name} is missing.")
    return given
