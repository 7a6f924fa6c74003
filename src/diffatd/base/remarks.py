"""What users should know of a file that was read all the same."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LOG = logging.getLogger("diffatd")
_KEPT = ContextVar[list[str] | None]("remarks", default=None)


def remark(text: str) -> None:
    """It goes to standard error, unless the program has set up logging of its own."""
    if (kept := _KEPT.get()) is None:
        LOG.warning(text)
    else:
        kept.append(text)


@contextmanager
def keeping_remarks() -> Iterator[list[str]]:
    """This thread's remarks go into the list, for a caller that shows them in its own way."""
    token = _KEPT.set(kept := list[str]())
    try:
        yield kept
    finally:
        _KEPT.reset(token)
