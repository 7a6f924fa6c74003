"""Where tasks run: any `concurrent.futures.Executor`, such as local processes or a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from diffatd.base.checks import whole_number
from diffatd.base.errors import DiffATDError
from diffatd.base.extras import need
from diffatd.bench.task import Row, Task, perform

CONNECT_SECONDS = 10
Key = TypeVar("Key")


@dataclass(frozen=True)
class Workers:
    open: Callable[[], AbstractContextManager[Executor]]
    """Called again if the executor breaks."""
    count: int

    def run(self, tasks: Iterable[tuple[Key, Task]]) -> Iterator[tuple[Key, Row]]:
        """Results as they come. Only a few tasks are held at once, however many there are.

        A crash breaks a whole pool, so the tasks that were in it are then tried alone.
        """
        waiting = iter(tasks)
        while suspects := (yield from self._until_broken(waiting, 2 * self.count)):
            for suspect in suspects:
                if (yield from self._until_broken(iter([suspect]), 1)):
                    yield suspect[0], {"error": "The worker died, perhaps for lack of memory."}

    def _until_broken(
        self, tasks: Iterator[tuple[Key, Task]], window: int
    ) -> Generator[tuple[Key, Row], None, list[tuple[Key, Task]]]:
        running: dict[Future[Row], tuple[Key, Task]] = {}
        with self.open() as executor:
            try:
                while True:
                    for item in islice(tasks, window - len(running)):
                        try:
                            running[executor.submit(perform, item[1])] = item
                        except BrokenExecutor:
                            return [*running.values(), item]
                    if not running:
                        return []
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        if future.cancelled():
                            raise DiffATDError("The cluster stopped; the same command resumes.")
                        error = future.exception()
                        if isinstance(error, BrokenExecutor):
                            return list(running.values())
                        row = (
                            {"error": f"{type(error).__name__}: {error}"}
                            if error
                            else future.result()
                        )
                        yield running.pop(future)[0], row
            finally:
                for future in running:
                    future.cancel()


def local(count: int | None = None) -> Workers:
    """Processes on this machine, one for each core by default."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = whole_number("workers", (cores or 1) if count is None else count)
    if sys.platform == "win32":
        count = min(count, 61)  # The most that it can wait on.
    return Workers(partial(_pool, count), count)


def cluster(scheduler: str) -> Workers:
    """A Dask cluster. Dask itself runs a task again elsewhere if its worker dies."""
    with _client(scheduler) as client:
        count = sum(client.nthreads().values())

    @contextmanager
    def executor() -> Iterator[Executor]:
        with _client(scheduler) as client:
            yield client.get_executor(pure=False)

    return Workers(executor, max(count, 4))


def _client(scheduler: str) -> Any:
    client = need("distributed").Client
    try:
        return client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DiffATDError(
            f"Cannot reach the Dask scheduler at {scheduler} ({error}); check that it is running, "
            "and give its address as tcp://HOST:PORT."
        ) from error


@contextmanager
def _pool(count: int) -> Iterator[Executor]:
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield pool
    except BaseException:  # Such as Ctrl-C, which should not wait for long searches to end.
        for process in list(pool._processes.values()):
            process.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
