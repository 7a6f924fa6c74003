"""Functions that numba compiles."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(signature: str | None = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """As `njit`. The machine code is kept for the next run, if any folder can be written."""

    def compile(function: Callable[..., Any]) -> Callable[..., Any]:
        try:
            return njit(signature, cache=True)(function)
        except (OSError, RuntimeError):
            return njit(signature)(function)

    return compile
