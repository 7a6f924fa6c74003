"""Progress bars, on standard error so that results can be piped."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

T = TypeVar("T")
LOG_SECONDS = 15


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


def counted(items: Iterable[T], total: int, name: str, logged: bool = False) -> Iterator[T]:
    """With `logged`, a log or a notebook, which can show no bar, gets a line now and then.

    Work that ends before the first line is due leaves none.
    """
    with bar(keep=False) as progress:
        due = time.monotonic() + LOG_SECONDS
        for done, item in enumerate(progress.track(items, total, description=name)):
            if logged and progress.disable and time.monotonic() >= due:
                progress.console.out(f"{name}: {done / total:.0%}", highlight=False)
                due = time.monotonic() + LOG_SECONDS
            yield item
