"""Files that come inside a request."""

import base64
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from diffatd.base.errors import DiffATDError, InputError

Upload = dict[str, Any]
_NO_NAME = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d|)(\.|$)")  # Or a device's, on Windows.


@contextmanager
def uploaded(upload: Any) -> Iterator[Path]:
    """`{"name", "data"}`, the data in base64. Only the name's plain letters are used."""
    try:
        data, name = base64.b64decode(upload["data"], validate=True), str(upload.get("name", ""))
    except (KeyError, TypeError, ValueError):
        raise InputError(
            'A file must be {"name": ..., "data": ...}, with data in base64.'
        ) from None
    plain = re.sub(r"[^A-Za-z0-9.-]", "_", name)[-80:]
    # Windows cannot delete a file that is still memory-mapped.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "upload" * bool(_NO_NAME.match(plain)) + plain)
        path.write_bytes(data)
        try:
            yield path
        except DiffATDError as error:
            raise type(error)(str(error).replace(str(path), name[:80] or "The file")) from error
