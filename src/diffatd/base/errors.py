"""The errors that users see. Each message names the cause and, where there is one, the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

NO_MEMORY = (
    "There is not enough memory for this. What was recorded is safe; close other programs, or "
    "search with larger cells, fewer layers or a part of the area."
)


class DiffATDError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(DiffATDError, ValueError):
    """An argument or a measurement was refused. Nothing was changed."""


class FileError(DiffATDError):
    """A file could not be read or written."""


class NumericalError(DiffATDError, ArithmeticError):
    """A score or a loss was not finite."""


class Exhausted(DiffATDError):
    """The search has no budget or no cell left to hand out."""


class OutOfMemory(DiffATDError, MemoryError):
    """A choice needed more memory than there was. Nothing was changed."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the file or row that is at fault before the message of any refusal."""
    try:
        yield
    except DiffATDError as error:
        raise type(error)(f"{source}: {error}") from error
