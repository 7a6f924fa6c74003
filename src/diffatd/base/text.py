"""Bytes as text, with no character replaced."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager

from diffatd.base.errors import FileError, InputError
from diffatd.base.files import PathLike, read_whole
from diffatd.base.remarks import remark

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
REMEDY = "save it as UTF-8, or state a table's encoding, as in --encoding gbk or --encoding cp1253"
_HIGH = r"[^\0-\xa0\u2013\u2014\u2018\u2019“”…•€]"
# Almost any bytes are valid Windows-1252, but no Western word is all accents or has a ¶ in it.
_GARBLED = re.compile(
    rf"({_HIGH})(?!\1){_HIGH}{{3}}|(?<![\w«])(?!«)({_HIGH})(?!\2){_HIGH}{{2}}(?!\w)"
    r"|[a-zA-Z][¡-©¬¯¶\xb8¹¿÷\u201aƒ„†‡\u02c6‰\u2039\u203a\u02dc][a-zA-Z]"
)


def read_text(path: PathLike, most: int) -> str:
    data = read_whole(path, most)
    with decoding(path):
        return data.decode(encoding_of(path, data))


def encoding_of(name: object, data: bytes, stated: str | None = None) -> str:
    """The one that is stated, or else UTF-8, UTF-16 or Windows-1252."""
    if stated:
        try:
            io.TextIOWrapper(io.BytesIO(), stated)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"There is no encoding {stated!r:.40}; {REMEDY}.") from None
        return stated
    from chardet import detect

    found = detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS, compat_names=False)
    if found["encoding"] == "cp1252":
        with decoding(name):
            check_western(name, data.decode("cp1252"))
    return found["encoding"] or "utf-8"


def check_western(name: object, text: str) -> None:
    """Of text that was read as Windows-1252, which nothing in a file can confirm."""
    if match := _GARBLED.search(text) or re.search(r"[^\0-\x7f]", text):
        start = max(text.rfind("\n", 0, match.start()) + 1, match.start() - 10)
        said = repr(text[start : match.end() + 10].splitlines()[0])
        if match.re is _GARBLED:
            raise FileError(f"{name} is in another encoding, as it reads {said}; {REMEDY}.")
        remark(f"{name} is read as Windows-1252, as in {said}. If that is wrong, give --encoding.")


@contextmanager
def decoding(name: object) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise FileError(
            f"{name} is in another encoding, or is no text ({error}); {REMEDY}."
        ) from error
