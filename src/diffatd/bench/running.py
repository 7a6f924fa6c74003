"""Planned searches, run until the journal has them all."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from diffatd.bench.journal import Journal
from diffatd.bench.plan import Planned
from diffatd.bench.task import Row, Task
from diffatd.bench.workers import Workers


def unfinished(planned: Sequence[Planned], journal: Journal) -> list[Planned]:
    """Those that the journal lacks, each once."""
    return list({each.key: each for each in planned if not journal.finished(each.key)}.values())


def carry_out(
    waiting: Sequence[Planned], journal: Journal, workers: Workers, done: Callable[[], None]
) -> None:
    """Run them, and enter each in the journal as it ends."""
    if waiting:
        for each, row in workers.run(_tasks(waiting)):
            journal.add(each.key, row)
            done()


def _tasks(waiting: Sequence[Planned]) -> Iterator[tuple[Planned, Task]]:
    """A scene's searches are listed together, so it is read once for them all."""
    for entry, searches in groupby(waiting, lambda each: each.entry):
        case = entry.read()
        yield from ((each, each.task(case)) for each in searches)


def rows_of(planned: Sequence[Planned], journal: Journal) -> list[Row]:
    unique = {(each.key, *each.label.values()): each for each in planned}.values()
    return [each.label | journal.rows[each.key] for each in unique if each.key in journal.rows]
