"""The errors that users see. Each message names the cause and, where there is one, the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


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


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the file or row that is at fault before the message of any refusal."""
    try:
        yield
    except DiffATDError as error:
        raise type(error)(f"{source}: {error}") from error
