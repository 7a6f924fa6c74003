"""From a comparison to its searches, all checked before any is run."""

import hashlib
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, product
from pathlib import Path

from diffatd.bench.journal import Journal
from diffatd.bench.methods import method_from
from diffatd.bench.suite import Case, Entry, Suite
from diffatd.bench.task import Noise, Row, Task
from diffatd.bench.workers import Workers
from diffatd.disk.files import read_whole
from diffatd.errors import DiffATDError, InputError, whole_number
from diffatd.formats.images import image_files
from diffatd.priors.prior import KINDS, Prior
from diffatd.priors.sources import load_prior

MAX_SEARCHES = 1_000_000


@dataclass(frozen=True)
class Comparison:
    """Policies by budgets by seeds by noises, on one suite."""

    suite: Suite
    methods: Sequence[str]
    seeds: Sequence[int] = (0,)
    noises: Sequence[Noise | None] = (None,)
    scenes: int | None = None
    device: str = "cpu"


@dataclass(frozen=True, eq=False)
class Planned:
    key: str
    label: Row
    """The columns that name it."""
    entry: Entry
    task: Callable[[Case], Task]


def plan(comparisons: Sequence[Comparison], out: Path, say: Callable[[str], None]) -> list[Planned]:
    """Faults in files and names show before a prior is fitted, and the rest before a search."""
    listed = []
    for comparison in comparisons:
        suite = comparison.suite
        if not suite.budgets:
            raise InputError(f"The suite {suite.name} has no budget; give --budget.")
        for method in comparison.methods:
            method_from(method)
        entries = comparison.suite.entries(comparison.scenes)
        axes = entries, comparison.methods, suite.budgets, comparison.seeds, comparison.noises
        if math.prod(map(len, axes)) > MAX_SEARCHES:
            raise InputError(f"That is more than {MAX_SEARCHES:,} searches; ask for fewer.")
        kinds: dict[object, tuple[Entry, Case]] = {}
        digests = {}
        for entry in entries:
            case = entry.read()
            kinds.setdefault((case.grid.shape, case.pixels.dtype), (entry, case))
            arrays = case.pixels, case.target, case.closed, case.hint
            digests[entry.name] = _digest(*(a.tobytes() for a in arrays if a is not None))
            if len(kinds) > 8:  # Enough to catch a wrong setting, without holding every scene.
                kinds.popitem()
        listed.append((comparison, entries, list(kinds.values()), digests))
    return [planned for each in listed for planned in _searches(*each, _prior(each[0], out, say))]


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


def _searches(
    comparison: Comparison,
    entries: list[Entry],
    samples: list[tuple[Entry, Case]],
    digests: dict[str, str],
    prior: Prior | None,
) -> Iterator[Planned]:
    suite, device = comparison.suite, comparison.device
    for (entry, case), method, budget in product(samples, comparison.methods, suite.budgets):
        try:
            trial = Task(case, 0, method, budget, 0, None, prior, device)
            search, corner = trial.search(method_from(method)), case.grid.at((0, 0))
            search.tell(corner, outcome=0, content=case.pixels[corner.window])
        except DiffATDError as error:
            raise type(error)(f"{method} on {entry.pair.image}: {error}") from error
    fitted = _digest(prior.to_bytes()) if prior else None
    axes = entries, comparison.noises, suite.budgets, comparison.seeds, comparison.methods
    for entry, noise, budget, seed, method in product(*axes):
        settings = entry.number, method, budget, whole_number("seed", seed, least=0), noise
        key = _digest(
            json.dumps([digests[entry.name], suite.cell, fitted, device, settings]).encode()
        )
        label = {"suite": suite.name, "scene": entry.name, "policy": method, "budget": budget}
        label |= {"seed": seed, "noise": "{:g},{:g}".format(*noise) if noise else ""}
        task = partial(
            Task, number=entry.number, method=method, budget=budget, seed=seed, noise=noise
        )
        yield Planned(key, label, entry, partial(task, prior=prior, device=device))


def _prior(comparison: Comparison, out: Path, say: Callable[[str], None]) -> Prior | None:
    """A kind is fitted once for each set of scenes, and kept."""
    suite = comparison.suite
    if suite.prior not in KINDS:
        return None if suite.prior in (None, "none") else load_prior(suite.prior)
    if suite.train is None:
        raise InputError(
            f"To fit a prior of kind {suite.prior}, the suite {suite.name} needs unlabelled "
            "scenes; give --train, or a prior file."
        )
    files = [suite.train] if suite.train.is_file() else image_files(suite.train)
    inputs = _digest(str(suite.cell).encode(), *(_digest(read_whole(f)).encode() for f in files))
    path = out / "priors" / f"{suite.prior}-{inputs}.prior"
    if not path.exists():
        from diffatd.training.fit import fit_prior

        say(f"Fitting a prior on {suite.train}, which takes up to five minutes.")
        fit_prior(suite.train, kind=suite.prior, cell=suite.cell, device=comparison.device).save(
            path
        )
    return load_prior(path)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:24]
