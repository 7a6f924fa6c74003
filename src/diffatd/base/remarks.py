"""What users should know of a file that was read all the same."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

LOG = logging.getLogger("diffatd")


def remark(text: str) -> None:
    """It goes to standard error, unless the program has set up logging of its own."""
    LOG.warning(text)


@contextmanager
def without_remarks() -> Iterator[None]:
    """For a rehearsal, whose remarks would be made twice."""
    was, LOG.disabled = LOG.disabled, True
    try:
        yield
    finally:
        LOG.disabled = was
