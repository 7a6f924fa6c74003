"""From a comparison to its searches, all checked before any is run."""

import hashlib
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

from diffatd.base.checks import whole_number
from diffatd.base.errors import InputError, naming
from diffatd.base.files import read_whole
from diffatd.bench.cases import Case, Entry
from diffatd.bench.methods import method_from, source_of
from diffatd.bench.suite import Suite
from diffatd.bench.task import Noise, Row, Task
from diffatd.formats.images import image_files
from diffatd.models.priors.prior import KINDS, Prior, to_bytes
from diffatd.models.priors.sources import load_prior

MAX_SEARCHES = 1_000_000
MAX_SAMPLES = 8


@dataclass(frozen=True)
class Comparison:
    """Policies by budgets by seeds by noises, on one suite."""

    suite: Suite
    methods: Sequence[str]
    seeds: Sequence[int] = (0,)
    noises: Sequence[Noise | None] = (None,)
    scenes: int | None = None
    device: str = "cpu"
    draw: int | None = None
    batch: int = 1


@dataclass(frozen=True, eq=False)
class Planned:
    key: str
    label: Row
    """The columns that name it."""
    entry: Entry
    task: Callable[[Case], Task]


@dataclass(frozen=True)
class Survey:
    """What one reading of a suite's scenes leaves, as they may not all fit in memory."""

    entries: list[Entry]
    digests: dict[str, str]
    samples: list[tuple[Entry, Case]]
    """A scene of each shape and dtype, enough to catch a wrong setting."""


def plan(comparisons: Sequence[Comparison], out: Path, say: Callable[[str], None]) -> list[Planned]:
    """Faults in files and names show before a prior is fitted, and the rest before a search."""
    planned: list[Planned] = []
    for comparison, survey in [(each, _survey(each)) for each in comparisons]:
        prior = prior_of(comparison, out, say)
        _try_out(comparison, survey, prior)
        planned += _searches(comparison, survey, prior)
    return planned


def _survey(comparison: Comparison) -> Survey:
    suite = comparison.suite
    if not suite.budgets:
        raise InputError(f"The suite {suite.name} has no budget; give --budget.")
    for method in comparison.methods:
        method_from(method)
    entries = suite.entries(comparison.scenes, comparison.draw)
    axes = entries, comparison.methods, suite.budgets, comparison.seeds, comparison.noises
    if math.prod(map(len, axes)) > MAX_SEARCHES:
        raise InputError(f"That is more than {MAX_SEARCHES:,} searches; ask for fewer.")
    entries[0].check()
    digests, samples = {}, dict[object, tuple[Entry, Case]]()
    for entry in entries:
        case = entry.read()
        digests[entry.name] = _digest(*case.contents())
        if len(samples) < MAX_SAMPLES:
            kind = case.pixels is None or (case.pixels.shape, case.pixels.dtype)
            samples.setdefault(kind, (entry, case))
    return Survey(entries, digests, list(samples.values()))


def _try_out(comparison: Comparison, survey: Survey, prior: Prior | None) -> None:
    settings = survey.samples, comparison.methods, comparison.suite.budgets
    for (entry, case), method, budget in product(*settings):
        with naming(f"{method} on {entry.source}"):
            trial = Task(case, 0, method, budget, 0, None, prior, comparison.device)
            search, corner = trial.search(method_from(method)), case.space.from_index(0)
            search.include(corner)
            content = None if case.pixels is None else case.pixels[corner.window]
            search.tell(corner, outcome=0, content=content)


def _searches(comparison: Comparison, survey: Survey, prior: Prior | None) -> Iterator[Planned]:
    suite, device = comparison.suite, comparison.device
    fitted = _digest(to_bytes(prior)) if prior else None
    plates = [comparison.batch] * (comparison.batch > 1)
    sources = {method: source_of(method) for method in comparison.methods}
    axes = survey.entries, comparison.noises, suite.budgets, comparison.seeds, comparison.methods
    for entry, noise, budget, seed, method in product(*axes):
        settings = entry.number, method, budget, whole_number("seed", seed, least=0), noise
        inputs = json.dumps(
            [survey.digests[entry.name], suite.cell, fitted, device, settings, *plates]
        )
        label = {"suite": suite.name, "scene": entry.name, "policy": method, "budget": budget}
        label |= {"seed": seed, "noise": "{:g},{:g}".format(*noise) if noise else ""}
        task = partial(
            Task, number=entry.number, method=method, budget=budget, seed=seed, noise=noise
        )
        key = _digest(inputs.encode(), sources[method])
        yield Planned(
            key, label, entry, partial(task, prior=prior, device=device, batch=comparison.batch)
        )


def prior_of(comparison: Comparison, out: Path, say: Callable[[str], None]) -> Prior | None:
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
