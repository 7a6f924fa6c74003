"""One search of one scene, complete in itself, so that any worker gives the same result."""

import gc
import os
import sys
import threading
import time
import traceback
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from diffatd.base.errors import DiffATDError
from diffatd.bench.cases import Case
from diffatd.bench.fullseg import FullSeg
from diffatd.bench.methods import method_from
from diffatd.models.priors.prior import Prior
from diffatd.policies.base import has_shortlist
from diffatd.search import Search
from diffatd.search.simulation import episode, evaluate, found_curve
from diffatd.space.grid import Grid

Row = dict[str, Any]
Noise = tuple[float, float]
"""Mean and standard deviation, in the pixels' units."""
SEEDS_APART = 100_000


@dataclass(frozen=True, eq=False)
class Task:
    case: Case
    number: int
    """The scene's, in its suite."""
    method: str
    budget: int
    seed: int
    noise: Noise | None
    prior: Prior | None
    device: str
    batch: int = 1

    def search(self, method: Any) -> Search:
        """Scenes get different seeds, or their errors would be alike."""
        case = self.case
        return Search(
            **case.known,
            grid=case.space if isinstance(case.space, Grid) else None,
            sites=None if isinstance(case.space, Grid) else case.space,
            budget=self.budget,
            prior=self.prior,
            policy="raster" if isinstance(method, FullSeg) else method,
            hint=case.hint,
            exclude=case.closed,
            seed=self.seed * SEEDS_APART + self.number,
            device=self.device,
        )

    def pixels(self) -> Any:
        """With the same noise for every policy. The outcomes stay true."""
        pixels = self.case.pixels
        if self.noise is None or pixels is None:
            return pixels
        rng = np.random.default_rng([self.seed, zlib.crc32(pixels.tobytes())])
        noisy = pixels + rng.normal(*self.noise, pixels.shape)
        if pixels.dtype.kind in "iu":
            noisy = noisy.round().clip(np.iinfo(pixels.dtype).min, np.iinfo(pixels.dtype).max)
        return (noisy > 0.5 if pixels.dtype == bool else noisy).astype(pixels.dtype)


def perform(task: Task) -> Row:
    """The search's figures, or its error."""
    _one_thread()
    start, row = time.perf_counter(), _figures(task)
    if time.perf_counter() - start > 2:  # A long search leaves much behind, in cycles.
        gc.collect()
    return row


def _figures(task: Task) -> Row:
    try:
        with _peak_memory() as peak:
            method, target, unusable = method_from(task.method), task.case.target, 0.0
            search, start = task.search(method), time.perf_counter()
            if isinstance(method, FullSeg):
                method.take(search, task.pixels(), target, task.device)
            for _ in episode(search, task.pixels(), target, task.batch):
                if not has_shortlist(search.policy) and search.scores:  # Or it would take time.
                    unusable += search.scores.figures.get("unusable", 0)
            seconds = time.perf_counter() - start
    except Exception as error:  # A user's policy may raise anything.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f" ({Path(frame.filename).name}, line {frame.lineno})"
        return {
            "error": f"{type(error).__name__}: {error}"
            + where * (not isinstance(error, DiffATDError))
        }
    curve = found_curve(search, target)
    found = np.interp(np.linspace(0, task.budget, 101), range(len(curve)), curve)
    return asdict(evaluate(search, target)) | {
        "ms_per_cell": round(1000 * seconds / max(len(curve) - 1, 1), 2),
        "memory_mb": round(peak[0] / 2**20),
        "unusable": int(unusable),
        "curve": found.round(3).tolist(),
    }


@cache
def _one_thread() -> None:
    """The thread count changes a sum's rounding, and so at times a choice."""
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)


@contextmanager
def _peak_memory() -> Iterator[list[int]]:
    """Sampled, as the system's own peak covers the worker's whole life."""
    process, over = psutil.Process(), threading.Event()
    peak = [process.memory_info().rss]

    def watch() -> None:
        while not over.wait(0.05):
            peak[0] = max(peak[0], process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        over.set()
