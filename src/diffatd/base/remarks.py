"""What users should know of a file that was read all the same."""

import logging

LOG = logging.getLogger("diffatd")


def remark(text: str) -> None:
    """It goes to standard error, unless the program has set up logging of its own."""
    LOG.warning(text)
