"""One change for each intention, however often its request arrives."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from diffatd.base.errors import InputError

HEADER, MAX_KEY, REMEMBERED = "idempotency-key", 200, 1000


@dataclass
class _Attempt:
    digest: bytes
    lock: threading.Lock = field(default_factory=threading.Lock)
    replies: list[Any] = field(default_factory=list)


class Retries:
    """A request that was refused changed nothing, so its key may be tried again."""

    def __init__(self) -> None:
        self._attempts, self._lock = OrderedDict[str, _Attempt](), threading.Lock()

    def once(self, key: str | None, request: bytes, act: Callable[[], Any]) -> Any:
        """The reply that `act` first gave under this key. With no key, it always acts."""
        if key is None:
            return act()
        if not 0 < len(key) <= MAX_KEY:
            raise InputError(f"An Idempotency-Key must have 1 to {MAX_KEY} characters.")
        digest = hashlib.sha256(request).digest()
        with self._lock:
            attempt = self._attempts.setdefault(key, _Attempt(digest))
            if len(self._attempts) > REMEMBERED:
                self._attempts.popitem(last=False)
        with attempt.lock:  # A retry may come while the first try still runs.
            if not attempt.replies:
                attempt.digest = digest
                attempt.replies.append(act())
            if attempt.digest != digest:
                raise InputError(
                    "This Idempotency-Key was used for another request; make a new one."
                )
            return attempt.replies[0]
