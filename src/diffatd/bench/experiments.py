"""The paper's experiments, as comparisons on suites of the names that docs/benchmarks.md gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from diffatd.bench.task import Noise
from diffatd.policies.acquisition import RULES

BUDGETS: dict[str, tuple[int, ...]] = {
    "mnist": (100, 150, 200),
    "overhead": (200, 250, 300),
    "species": (100, 150, 200),
    "skin": (150, 200, 250),
    "faces": (200, 250, 300),
    "chest": (200, 250, 300),
    "cells": (100, 200, 300),
}
SIMPLE = ("flood-fill", "centre-out", "random")
PAPER = ("diffatd", "max-ent", "greedy")
AS_PRINTED = "diffatd(sampler=ddim, steps=2000, sums=True)"


@dataclass(frozen=True)
class Experiment:
    about: str
    methods: Sequence[str]
    suites: dict[str, tuple[int, ...]] = field(default_factory=BUDGETS.copy)
    """With their budgets."""
    seeds: int = 1
    noises: Sequence[Noise | None] = (None,)
    scenes: int | None = None


def _at(*names: str, budgets: tuple[int, ...] | None = None) -> dict[str, tuple[int, ...]]:
    return {name: budgets or BUDGETS[name] for name in names}


EXPERIMENTS = {
    "quick": Experiment("auto and the simple baselines", ("auto", *SIMPLE), scenes=20),
    "domains": Experiment("Tables 1 to 3 and 6 to 8", (*PAPER, "auto", *SIMPLE)),
    "alpha": Experiment(
        "Tables 4 and 11",
        ("diffatd", "diffatd(alpha=0.2)", "diffatd(alpha=5)"),
        _at("overhead", "skin", "faces", "mnist", budgets=(200,)),
    ),
    "noise": Experiment(
        "Tables 12 and 13, and figure 21",
        ("diffatd",),
        _at("mnist", "overhead"),
        noises=(None, (0, 20), (0, 30), (10, 30)),
    ),
    "large": Experiment(
        "Table 10", (*PAPER, "auto", *SIMPLE), _at("overhead-256", budgets=(200, 250, 300))
    ),
    "trials": Experiment("Tables 15 and 16", (*PAPER, "random"), _at("overhead", "faces"), seeds=5),
    "cost": Experiment(
        "Table 18",
        ("diffatd", "auto"),
        _at("mnist", "overhead", "overhead-256", budgets=(200,)),
        scenes=3,
    ),
    "schedules": Experiment(
        "Appendix O",
        ("diffatd", "diffatd(schedule=front)", "diffatd(schedule=back)"),
        _at("mnist", budgets=(100,)) | _at("overhead", budgets=(200,)),
    ),
    "settings": Experiment(
        "Appendix J's sampler and steps, and the scores as printed",
        ("diffatd", "diffatd(sampler=ddim)", "diffatd(sums=True)", AS_PRINTED),
        _at("mnist", "overhead", budgets=(200,)),
    ),
    "bandits": Experiment(
        "Table 17",
        ("diffatd", "bandit-ucb", "epsilon-greedy", "bandit-ucb(block=1)", "random"),
        _at("mnist"),
    ),
    "fullseg": Experiment(
        "Tables 5 and 9",
        ("diffatd", "fullseg", "fullseg(prompt=click)", "auto"),
        _at("skin", budgets=(150, 200, 250, 300)) | _at("overhead", budgets=(300,)),
    ),
    "vlm": Experiment(
        "Table 14", ("diffatd", "vlm(cells=10)", "random"), _at("overhead", budgets=(150, 180, 300))
    ),
    "rules": Experiment(
        "The acquisition rules of boed",
        ("auto", *RULES, "flood-fill", "random"),
        _at("mnist", budgets=(100,)) | _at("overhead", budgets=(200,)),
    ),
}
