"""What every request must pass: the host, the origin, the token, and the cap on its size."""

import re
import secrets
from collections.abc import Collection
from html import escape

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BYTES = 32 * 2**20
HEADERS = {
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "cross-origin-resource-policy": "same-origin",
}
REFUSED = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>diffatd</title><link rel="icon" href="data:,">
<meta name="viewport" content="width=device-width, initial-scale=1">
<body style="font: 16px/1.5 system-ui, sans-serif; max-width: 32em; margin: auto; padding: 1em">
<h1>This address does not work</h1><p>{}</p><p>Nothing that was recorded is lost.</p></body></html>
"""


class Guard:
    """The token is never a cookie, as a browser would send that to every other port of the host."""

    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str], read_only: bool) -> None:
        self.app, self.token, self.hosts, self.read_only = app, token, hosts, read_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] != "http":
            return
        if refusal := self._refusal(request := Request(scope)):
            await _refused(request, *refusal)(scope, receive, with_headers)
        else:
            await self.app(scope, receive, with_headers)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        if host not in self.hosts:
            return 403, "This server does not answer to that name; see `serve --allow-host`."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "Requests from other sites are refused."
        given = headers.get("authorization", "").removeprefix("Bearer ")
        given = given or request.query_params.get("token", "")
        if not secrets.compare_digest(given.encode(), self.token.encode()):
            return 401, "The token is missing or old; use the address that `diffatd serve` printed."
        if self.read_only and request.method not in ("GET", "HEAD"):
            return 403, "This server is read-only."
        return None


def _refused(request: Request, status: int, message: str) -> Response:
    """A person who opens an old address gets a page."""
    if request.url.path != "/" or "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"error": message}, status)
    old = "The server gets a new address each time it starts. " * (status == 401)
    text = re.sub("`(.*?)`", r"<code>\1</code>", escape(old + message))
    return HTMLResponse(REFUSED.format(text), status)


class TooLarge(Exception):
    pass


async def body_of(request: Request) -> bytes:
    """Counted as it comes, since a request need not declare its length."""
    declared, body = request.headers.get("content-length", "0"), bytearray()
    if int(declared) > MAX_BYTES:
        raise TooLarge
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BYTES:
            raise TooLarge
    return bytes(body)
