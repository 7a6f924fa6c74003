"""The `diffatd` command. Each subcommand imports what it needs when it runs, to start quickly."""

import gc
import io
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from diffatd import __version__
from diffatd.base.errors import NO_MEMORY, DiffATDError
from diffatd.cli import (
    adding,
    bench,
    change,
    demo,
    knowledge,
    measure,
    new,
    occurrences,
    prepare,
    pursuit,
    run,
    serve,
    status,
    train,
)

COMMANDS: list[Callable[..., None]] = [
    *(demo.demo, run.run, train.train),
    *(new.new, measure.ask, measure.route, measure.tell, status.status, status.export),
    status.backup,
    *(change.release, change.exclude, change.include, change.amend, change.undo, change.extend),
    *(pursuit.advance, pursuit.clue, pursuit.segments),
    *(knowledge.set, adding.add, serve.serve, serve.report),
    *(occurrences.occurrences, prepare.prepare, bench.bench, bench.experiment),
]


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"diffatd {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def application(words: Sequence[str]) -> typer.Typer:
    """With only the command that is named, if one is: building them all takes most of a run."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    about = "Say where to measure next, to find the most target within a budget."
    app.callback(help=about)(_options)
    for command in [c for c in COMMANDS if c.__name__ in words[:1]] or COMMANDS:
        app.command()(command)
    return app


def main(args: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack a letter of a team's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Given none, typer would on Windows expand even a quoted * into the names of files.
    words = sys.argv[1:] if args is None else args
    if args is None:  # A long record is many objects, which all stay: do not keep looking at them.
        gc.set_threshold(100_000)
    try:
        application(words)(words, prog_name="diffatd")
    except (DiffATDError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
    except MemoryError:
        typer.echo(f"Error: {NO_MEMORY}", err=True)
        sys.exit(1)
