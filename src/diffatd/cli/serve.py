"""`serve` and `report`: a search to look at."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option, echo

import diffatd
from diffatd.base.errors import InputError
from diffatd.base.extras import need
from diffatd.cli import options as o

Port = Annotated[int, Option(help="0 takes any free port.", min=0, max=65535)]
Moved = Annotated[
    Path | None,
    Option("--pictures", "--scene", help="The folder of pictures or the scene, if it has moved."),
]


def serve(
    file: o.File,
    port: Port = 8765,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(help="Another name that this machine is reached by. Repeatable.")
    ] = None,
    read_only: Annotated[bool, Option("--read-only", help="For onlookers.")] = False,
    pictures: Moved = None,
    device: o.Device = "cpu",
) -> None:
    """Run a search from a web page, or from JSON routes. Ctrl-C stops it, and loses nothing.

    Example: diffatd serve run.atd --port 8765
    """
    start(file, device, pictures, host=host, port=port, names=allow_host or [], read_only=read_only)


def report(
    file: o.File,
    out: Annotated[Path | None, Option(help="By default the search's name, with .html.")] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a file that is not an earlier report.")
    ] = False,
    backdrop: Annotated[
        str | None, Option(help="The layer under the measurements. By default the chief one.")
    ] = None,
    pictures: Moved = None,
    device: o.Device = "cpu",
    as_json: o.Json = False,
) -> None:
    """Write a search's settings, maps, measurements and next cells as one HTML file.

    Example: diffatd report run.atd --out report.html
    """
    from diffatd.base.files import check_writable, write_atomically
    from diffatd.search.looks import looks_of
    from diffatd.search.reports import report_of
    from diffatd.views.report import is_report

    search, out = diffatd.Search.open(file, device=device), out or file.with_suffix(".html")
    if out.suffix.lower() not in (".html", ".htm") or (out.exists() and out.samefile(file)):
        raise InputError(f"The report is a web page; give --out a name ending in .html, not {out}.")
    check_writable(out, overwrite or is_report)
    looks = looks_of(search, file.parent, pictures)
    page = report_of(search, file.name, backdrop, looks).encode(errors="replace")
    write_atomically(out, page, overwrite or is_report)
    o.say(as_json, {"out": str(out)}, f"Wrote {out}.")


def start(file: Path, device: str, moved: Path | None = None, **options: Any) -> None:
    need("starlette")
    need("uvicorn")
    from diffatd.web import server
    from diffatd.web.handles import Handles

    server.serve(Handles(file, device, moved), say=echo, warn=partial(echo, err=True), **options)
