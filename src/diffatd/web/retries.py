"""One change for each intention, however often its request arrives, and across restarts."""

import hashlib
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from diffatd.base.errors import FileError, InputError
from diffatd.base.packing import pack, unpack
from diffatd.search import access
from diffatd.web.handles import Handles

HEADER, MAX_KEY = "idempotency-key", 200


class Retries:
    """A request that was refused changed nothing, so its key may be tried again."""

    def __init__(self, handles: Handles) -> None:
        self._handles, self._lock = handles, threading.Lock()
        self._running = WeakValueDictionary[str, Any]()

    def once(self, key: str | None, request: bytes, act: Callable[[], Any]) -> Any:
        """The reply that `act` first gave under this key. With no key, it always acts."""
        if key is None:
            return act()
        if not 0 < len(key) <= MAX_KEY:
            raise InputError(f"An Idempotency-Key must have 1 to {MAX_KEY} characters.")
        receipt = {"request": hashlib.sha256(request).hexdigest()}
        with self._lock:
            running = self._running.setdefault(key, threading.RLock())
        with running:  # A retry may come while the first try still runs.
            if kept := access.receipt(self._handles.quick, key):
                return _first_reply(unpack(kept, "The key's receipt", "make a new key")[0], receipt)
            with access.leaving_receipt(key, pack(receipt, {})):
                reply = act()
            with suppress(FileError):  # The change is made, so its reply must go out.
                whole = pack(receipt | {"reply": json.dumps(reply)}, {})
                access.keep_receipt(self._handles.quick, key, whole)
            return reply


def _first_reply(kept: dict[str, Any], receipt: dict[str, str]) -> Any:
    if kept["request"] != receipt["request"]:
        raise InputError("This Idempotency-Key was used for another request; make a new one.")
    if "reply" not in kept:
        raise InputError(
            "This request was carried out, but the server stopped before it could reply. Do not "
            "send it anew; the status and the pending places show what it did."
        )
    return json.loads(kept["reply"])
