"""Listening, and the names and token that it answers to."""

import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Callable, Sequence

import psutil
import uvicorn

from diffatd.base.errors import DiffATDError, InputError
from diffatd.web.app import application
from diffatd.web.handles import Handles
from diffatd.web.play import Play


def serve(
    handles: Handles,
    *,
    host: str,
    port: int,
    names: Sequence[str] = (),
    read_only: bool = False,
    play: Play | None = None,
    say: Callable[[str], None],
    warn: Callable[[str], None],
) -> None:
    """Until it is interrupted. The address is said once it can be connected to."""
    token = os.environ.get("DIFFATD_TOKEN") or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
        raise InputError("DIFFATD_TOKEN must be 16 or more letters, digits, - or _.")
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise DiffATDError(
            f"Cannot listen on {host} port {port} ({error.strerror}); choose another --port."
        ) from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        known = [*names, *(_own_names() if address.is_unspecified else [host, bound])]
        known += ["localhost"] * (address.is_loopback or address.is_unspecified)
        known = [f"[{name}]" if ":" in name else name.lower() for name in known]
        hosts = [f"{name}:{port}" for name in known] + known * (port == 80)
        if not address.is_loopback:
            warn(
                "Warning: this is plain HTTP, so anyone on the network can read the token and the "
                "data. Use it only on a network that you trust, or through an SSH tunnel."
            )
        app = application(handles, token, hosts, read_only=read_only, play=play)
        say(f"Serving {handles.name} at http://{hosts[0]}/?token={token}")
        # No access log, as addresses hold the token.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([listener])


def _own_names() -> list[str]:
    """Addresses that others can reach come first."""
    links = [link for card in psutil.net_if_addrs().values() for link in card]
    found = [link.address for link in links if link.family in (socket.AF_INET, socket.AF_INET6)]
    return [*sorted(found, key=lambda a: (":" in a, a.startswith("127."))), socket.gethostname()]
