"""Progress bars, on standard error so that results can be piped."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

T = TypeVar("T")


def bar(*, keep: bool) -> Progress:
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=not keep,
        disable=not (keep or console.is_terminal),
    )


def counted(items: Iterable[T], total: int, name: str) -> Iterator[T]:
    with bar(keep=False) as progress:
        yield from progress.track(items, total, description=name)
