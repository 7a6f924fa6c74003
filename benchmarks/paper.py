"""The paper's tables, with learned priors.

python benchmarks/paper.py out/suites out/priors [JOB ...]

A JOB is a table, a suite or TABLE:SUITE. All of them take about twelve CPU-hours, so each search is
added to results/paper.csv as it ends, and jobs that are finished there are skipped. A missing prior
is trained. If it comes out differently from last time, a half-done job starts again with it.
`--list` in place of the folders shows how far each job has got.
"""

import csv
import hashlib
import io
import sys
import time
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

import diffatd
from diffatd.base.files import write_atomically
from diffatd.bench.suite import Suite
from diffatd.bench.task import Task, perform
from diffatd.bench.workers import local
from diffatd.models.diffusion.denoisers import draw_scenes
from diffatd.models.priors.prior import to_bytes
from diffatd.views.samples import sample_sheet
from diffatd.views.style import save

RESULTS = Path(__file__).parent / "results" / "paper.csv"
STEPS, BRIEF = 8000, 1200  # Of training, for the kinds `unet` and `brief`.
DRAW = 0  # The seed that puts a suite's scenes in order.
KEY = "suite", "prior", "drawn", "policy", "budget", "seed", "noise"
FIGURES = "success_rate", "paper_rate", "attainable", "unusable", "ms_per_cell", "memory_mb"
COLUMNS = *KEY, "scene", "device", *FIGURES
BUDGETS = {"mnist": 100, "overhead": 200, "species": 200, "cells": 200}
BUDGETS |= {"skin": 200, "faces": 250, "chest": 300}
PAPER = "diffatd", "greedy", "max-ent"


@dataclass(frozen=True)
class Job:
    """One suite's part of one table. All of its searches have the same prior."""

    table: str
    suite: str
    budget: int
    policies: tuple[str, ...]
    scenes: int = 10
    seeds: int = 1
    noises: tuple[str, ...] = ("",)
    kind: str = "unet"

    def keys(self, prior):
        axes = range(self.scenes), self.policies, [self.budget], range(self.seeds), self.noises
        return [(self.suite, prior, *map(str, rest)) for rest in product(*axes)]

    def progress(self, rows):
        """How many of its searches are done, with each prior."""
        priors = dict.fromkeys(key[1] for key in rows if key[1].startswith(self.kind))
        return Counter({prior: sum(key in rows for key in self.keys(prior)) for prior in priors})

    def results(self, rows):
        """Its rows, or none if it is not finished."""
        for prior, count in self.progress(rows).items():
            if count == len(self.keys(prior)):
                return [rows[key] for key in self.keys(prior)]
        return []


def uncorrected(policy):
    """The same policy with guidance alone, as on one-pixel cells."""
    name, _, options = policy.rstrip(")").partition("(")
    return f"{name}({options}{', ' * bool(options)}correct=False)" if name in PAPER else policy


def jobs_of(suite, budget):
    def job(table, *policies, budget=budget, **settings):
        return Job(table, suite, budget, policies, **settings)

    def guided(table, *policies, **settings):
        return job(
            table, *(policies if suite == "mnist" else map(uncorrected, policies)), **settings
        )

    kind = "unet" if suite == "mnist" else "gaussian"
    yield job("domains", "diffatd", "greedy", scenes=20, kind=kind)
    yield job("domains", "flood-fill", scenes=20, kind=kind)
    if suite != "mnist":
        yield guided("domains", "diffatd", scenes=20, kind=kind)
        yield guided("domains", "greedy", scenes=20, kind=kind)
    yield guided("guided", *PAPER, scenes=20)
    if suite == "species":
        yield job("species", "diffatd", "auto", "flood-fill", scenes=26, kind=kind)
    if suite == "cells":
        variants = "diffatd(particles=48)", "readings:Resampled", "readings:Studious"
        yield job("variants", "diffatd", *variants, scenes=20, kind=kind)
    if suite == "overhead":
        yield job("learned", "diffatd", scenes=20, kind="brief")
        yield guided("learned", "diffatd", scenes=20)
        yield guided("aerial", *PAPER, scenes=60)
        yield guided("aerial", "diffatd", scenes=60, kind=kind)
    if suite in ("mnist", "overhead"):
        yield guided("alpha", "diffatd", "diffatd(alpha=0.2)", "diffatd(alpha=5)")
        yield guided("schedules", "diffatd", "diffatd(schedule=front)", "diffatd(schedule=back)")
        yield guided("noise", "diffatd", noises=("", "0,20", "0,30", "10,30"))
        printed = f"diffatd(sampler=ddim, steps={10 * budget}, sums=True)"
        yield guided("settings", "diffatd", "diffatd(sampler=ddim)", "diffatd(sums=True)", printed)
        yield guided("trials", "diffatd", seeds=5)
    if suite == "mnist":
        bandits = "bandit-ucb", "epsilon-greedy", "bandit-ucb(block=1)"
        yield job("bandits", "diffatd", *bandits, "random", scenes=20)
        yield job("readings", "greedy", scenes=20)
        yield job("readings", "readings:Doubting", scenes=20)
    if suite == "overhead":
        oracles = "fullseg", "fullseg(prompt=click)"
        yield guided("fullseg", "diffatd", *oracles, "random", budget=300)
        yield guided("vlm", "diffatd", "vlm(cells=10)", "random", budget=150)
        simple = "flood-fill", "random"
        yield Job("large", "overhead-256", 200, ("diffatd", "greedy", *simple), seeds=2)
        yield Job("large", "overhead-256", 200, ("diffatd",), seeds=2, kind=kind)


# The main table first, and then the others suite by suite.
JOBS = [job for each in BUDGETS.items() for job in jobs_of(*each)]
JOBS.sort(key=lambda job: job.table != "domains")


def key_of(row):
    return tuple(row[name] for name in KEY)


def read():
    lines = RESULTS.read_text("utf-8").splitlines() if RESULTS.exists() else []
    return {key_of(row): row for row in csv.DictReader(lines)}


def write(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows.values())
    write_atomically(RESULTS, text.getvalue().encode(), replaces=True)


def prior_of(job, suite, folder):
    if job.suite == "mnist":
        return diffatd.load_prior("mnist")
    path = folder / f"{job.suite}{'' if job.kind == 'unet' else f'-{job.kind}'}.prior"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        images = enlarged(suite.train) if job.suite.endswith("-256") else suite.train
        if job.kind == "gaussian":
            diffatd.fit_prior(images, kind="gaussian").save(path)
        else:
            train_unet(images, path, STEPS if job.kind == "unet" else BRIEF)
    return diffatd.load_prior(path)


def enlarged(folder):
    """There are no training scenes of 256x256, where objects are about a quarter longer."""
    images = map(Image.open, sorted(folder.iterdir()))
    return [np.array(image.resize((160, 160), Image.Resampling.BICUBIC)) for image in images]


def train_unet(images, path, steps):
    def report(progress):
        if progress.step % 500 == 0:
            say(f"{path.name}: step {progress.step}, loss {progress.validation_loss or 0:.4f}")

    checkpoint = Path(f"{path}.checkpoint")
    settings = {"kind": "unet", "steps": steps, "checkpoint": checkpoint, "progress": report}
    (prior := diffatd.fit_prior(images, **settings)).save(path)
    checkpoint.unlink()
    save(sample_sheet(draw_scenes(prior, 8, 0, "cpu")), Path(f"{path}.samples.png"))


def tasks_of(jobs, options, rows):
    """Each search that the jobs still need, once, with the start of its row."""
    given = set()
    for job in jobs:
        suite = Suite.read(options.suites / job.suite)
        prior, entries = prior_of(job, suite, options.priors), suite.entries(job.scenes, DRAW)
        name = f"{job.kind}-{hashlib.sha256(to_bytes(prior)).hexdigest()[:8]}"
        forget_unfinished(rows, job, name)
        say(f"{job.table}:{job.suite}, with the prior {name}")
        for key in (key for key in job.keys(name) if key not in rows and key not in given):
            given.add(key)
            row = dict(zip(KEY, key, strict=True)) | {"device": options.device}
            entry, seed = entries[int(row["drawn"])], int(row["seed"])
            noise = tuple(map(float, row["noise"].split(","))) if row["noise"] else None
            settings = entry.number, row["policy"], job.budget, seed, noise, prior, options.device
            yield row | {"scene": entry.name}, Task(entry.read(), *settings)


def run(jobs, options, rows):
    tasks = tasks_of([job for job in jobs if not job.results(rows)], options, rows)
    here = ((row, perform(task)) for row, task in tasks)
    for row, found in local(options.workers).run(tasks) if options.workers else here:
        if "error" in found:
            say(f"{row['policy']} failed on {row['suite']}/{row['scene']}: {found['error']}")
        else:
            rows[key_of(row)] = row | {figure: f"{found[figure]:.6g}" for figure in FIGURES}
            write(rows)


def forget_unfinished(rows, job, prior):
    """Searches with a prior that is gone can never make up a job."""
    used = {key_of(row) for each in JOBS for row in each.results(rows)}
    for key in set(rows) - used:
        if key[0] == job.suite and key[1].startswith(job.kind) and key[1] != prior:
            del rows[key]


def named(word):
    found = [job for job in JOBS if word in (job.table, job.suite, f"{job.table}:{job.suite}")]
    return found or sys.exit(f"There is no job {word}; see --list.")


def say(text):
    print(f"{time.strftime('%H:%M:%S')} {text}", flush=True)


def main(words):
    rows = read()
    if words == ["--list"]:
        for job in JOBS:
            done, name = max(job.progress(rows).values(), default=0), f"{job.table}:{job.suite}"
            print(f"{name:20}{job.kind:10}{done:4} of {len(job.keys(''))}")
        return
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("suites", type=Path)
    parser.add_argument("priors", type=Path)
    parser.add_argument("jobs", nargs="*", metavar="JOB")
    parser.add_argument("--device", default="cpu", help="for searches; priors train on the CPU")
    parser.add_argument("--workers", type=int, help="processes, which may share one GPU")
    options = parser.parse_args(words)
    run([job for word in options.jobs for job in named(word)] or JOBS, options, rows)


if __name__ == "__main__":
    main(sys.argv[1:])
