"""The `diffatd` command. Each subcommand imports what it needs when it runs, to start quickly."""

import io
import sys
from collections.abc import Sequence

import typer

from diffatd.cli import change, demo, measure, new, occurrences, run, status, train
from diffatd.errors import DiffATDError

app = typer.Typer(
    help="Say where to measure next, to find the most target within a budget.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(demo.demo, run.run, train.train),
    *(new.new, measure.ask, measure.tell, status.status, status.export),
    *(change.release, change.exclude, change.include, change.amend, change.undo, change.extend),
    occurrences.occurrences,
):
    app.command()(command)


def main(args: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack a letter of a team's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(args, prog_name="diffatd")
    except DiffATDError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
