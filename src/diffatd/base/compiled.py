"""Functions that numba compiles. Without it they give the same results, slowly."""

from collections.abc import Callable
from typing import Any

from diffatd.base.extras import is_installed


def compiled(signature: str | None = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """As `njit`. The machine code is kept for the next run, if any folder can be written."""

    def compile(function: Callable[..., Any]) -> Callable[..., Any]:
        if not is_installed("numba"):
            return function
        from numba import njit

        try:
            return njit(signature, cache=True)(function)
        except (OSError, RuntimeError):
            return njit(signature)(function)

    return compile
