"""The routes, the page and the guard, put together."""

import json
import secrets
from collections.abc import Awaitable, Callable, Collection
from html import escape
from importlib import resources
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from diffatd.base.errors import DiffATDError, Exhausted, InputError
from diffatd.web import drawing, mending, pursuit, reading, reviewing, writing
from diffatd.web.arguments import from_body, from_query
from diffatd.web.guard import MAX_BYTES, Guard, TooLarge, body_of
from diffatd.web.handles import Handles
from diffatd.web.play import Play
from diffatd.web.retries import HEADER, Retries

STATIC = resources.files("diffatd.web") / "static"
Endpoint = Callable[[Request], Awaitable[Response]]
ROUTES = [
    ("api", "GET", reading.ROUTES),
    ("api", "POST", writing.ROUTES),
    ("api", "POST", pursuit.ROUTES),
    ("page", "GET", drawing.ROUTES),
    ("page", "POST", mending.ROUTES),
    ("page", "GET", reviewing.GETS),
    ("page", "POST", reviewing.POSTS),
]
STATUSES = {Exhausted: 409, InputError: 400}


def application(
    handles: Handles,
    token: str,
    hosts: Collection[str],
    *,
    read_only: bool = False,
    play: Play | None = None,
) -> ASGIApp:
    settings = {"token": token, "readOnly": read_only, "maxBytes": MAX_BYTES}
    retries = Retries(handles)
    scripts = [file.name for file in STATIC.iterdir() if file.name.endswith(".js")]
    routes = [Route("/", _page(settings, scripts, play))]
    routes += [Route(f"/static/{name}", _script(name)) for name in scripts]
    for home, method, listed in [*ROUTES, ("page", "POST", play.routes if play else [])]:
        routes += [
            Route(f"/{home}/{r.__name__}", _endpoint(r, handles, retries), methods=[method])
            for r in listed
        ]
    return Guard(Starlette(routes=routes), token, hosts, read_only)


def _endpoint(route: Callable[..., Any], handles: Handles, retries: Retries) -> Endpoint:
    def answer(body: bytes | None, request: Request) -> Response:
        given = from_query(route, request.query_params) if body is None else from_body(route, body)
        key = None if body is None else request.headers.get(HEADER)
        whole = request.url.path.encode() + (body or b"")
        result = retries.once(key, whole, lambda: route(handles, **given))
        return result if isinstance(result, Response) else JSONResponse(result)

    async def endpoint(request: Request) -> Response:
        try:
            body = await body_of(request) if request.method == "POST" else None
            return await run_in_threadpool(answer, body, request)
        except TooLarge:
            return JSONResponse({"error": f"A request is at most {MAX_BYTES >> 20} MB."}, 413)
        except ClientDisconnect:
            return Response(status_code=400)
        except DiffATDError as error:
            return JSONResponse({"error": str(error)}, STATUSES.get(type(error), 422))

    return endpoint


def _page(settings: dict[str, Any], scripts: list[str], play: Play | None) -> Endpoint:
    async def page(request: Request) -> Response:
        # The map gives each module's address the token, which a bare import could not.
        imports = {name[:-3]: f"/static/{name}?token={settings['token']}" for name in scripts}
        nonce = secrets.token_urlsafe(16)
        html = (
            (STATIC / "index.html")
            .read_text("utf-8")
            .format(
                nonce=nonce,
                style=(STATIC / "style.css").read_text("utf-8"),
                imports=json.dumps({"imports": imports}),
                settings=escape(json.dumps(settings | {"rival": play and play.rival})),
            )
        )
        policy = (
            f"default-src 'none'; script-src 'self' 'nonce-{nonce}'; style-src 'nonce-{nonce}'; "
            "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
        )
        return HTMLResponse(html, headers={"content-security-policy": policy})

    return page


def _script(name: str) -> Endpoint:
    async def script(request: Request) -> Response:
        return Response((STATIC / name).read_bytes(), media_type="text/javascript")

    return script
