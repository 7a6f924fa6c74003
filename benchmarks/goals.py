"""Several outcomes, ranges and bounds, each beside what a user can do by hand with one number.

OMP_NUM_THREADS=1 python benchmarks/goals.py DATA thresholds|range|front|bounds|birds|time [SEEDS]

`front` also runs BoTorch, if it is installed. The methods by hand are given the whole table's
spread, which a user would have to guess.
"""

import csv
import sys
import time
import warnings
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from problems import arrays_of

from diffatd import Search, Sites

# Two outcomes of one measurement, with their directions. None is the problem's own.
PAIRS = {
    "alloy_yield_strength": [(None, 1), ("Elongation (%)", 1)],
    "kola_soil_arsenic": [(None, 1), ("Ni", -1)],
    "africa_acid_soil": [(None, -1), ("CEC", 1)],
    "eds_hawaii_sodium": [(None, 1), ("Ca", 1)],
    "sts_conductance": [(None, 1), ("window_180", 1)],
    "cathodoluminescence_peak": [(None, 1), ("peak", 1)],
    "hubble_deep_field": [(None, 1), ("blue", 1)],
}
TABLES = "alloy_yield_strength", "kola_soil_arsenic", "sts_conductance"
BUDGET, PLATE, PLATES, SQUARES, TIMED = 60, 5, 6, 30, 100


class Table:
    """The places that have every outcome, as sites, shuffled with the seed."""

    def __init__(self, data, name, seed, outcomes=None):
        arrays = arrays_of(data, name)
        truth, names = arrays["truth"], [None, *arrays["other_names"].tolist()]
        every = np.column_stack([truth.ravel(), arrays["others"].reshape(truth.size, -1)])
        values = np.array([sign * every[:, names.index(n)] for n, sign in outcomes or PAIRS[name]])
        kept = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(values).any(0)))
        self.values, self.seed = values.T[kept].astype(float), seed
        features, positions = arrays.get("features"), arrays.get("coordinates")
        if truth.ndim == 2:
            positions = np.indices(truth.shape).reshape(2, -1).T
        self.features = None if features is None else features.reshape(truth.size, -1)[kept]
        self.positions = None if positions is None else positions[kept]

    def search(self, told, batch=1, budget=BUDGET, **settings):
        """The places that it measures, if each gives `told(index)`."""
        sites = Sites(features=self.features, coordinates=self.positions)
        search = self.last = Search(sites=sites, budget=budget, seed=self.seed, **settings)
        while not search.done:
            for site in search.ask_batch(batch):
                search.tell(site, outcome=told(site.index))
        return [one.cell.index for one in search.measurements]

    def several(self, values, bars=None, **settings):
        names = "abcde"[: values.shape[1]]
        return self.search(
            lambda index: dict(zip(names, values[index], strict=True)),
            outcomes=dict.fromkeys(names, "value"),
            goal=dict.fromkeys(names, "high"),
            threshold=None if bars is None else dict(zip(names, bars, strict=True)),
            **settings,
        )

    def one(self, values, **settings):
        return self.search(values.__getitem__, outcomes="value", **settings)


def thresholds(table):
    """Each is at the same quantile, such that a twentieth of the places pass both."""
    values = table.values
    ranks = values.argsort(0).argsort(0) / len(values)
    bars = np.quantile(values, np.quantile(ranks.min(1), 0.95), axis=0)
    margin = ((values - bars) / values.std(0)).min(1)
    runs = {"both": table.several(values, bars), "margin": table.one(margin, threshold=0)}
    return {name: (margin[places] >= 0).sum() for name, places in runs.items()}


def in_range(table):
    """From the 70th to the 80th percentile."""
    values = table.values[:, 0]
    low, high = np.quantile(values, [0.7, 0.8])
    off = abs(values - (low + high) / 2)
    runs = {
        "range": table.one(values, goal=(low, high)),
        "distance": table.one(off, goal="low", threshold=(high - low) / 2),
    }
    return {name: ((values >= low) & (values <= high))[at].sum() for name, at in runs.items()}


def bounds(table):
    """The best 5% are sought, and the worst 40% are told as a bound, or as the limit itself."""
    values = table.values[:, 0]
    limit, bar = np.quantile(values, [0.4, 0.95]).tolist()
    told = [f"<{limit!r}" if value < limit else value for value in values]
    runs = {"exact": values, "bounds": told, "limits": np.maximum(values, limit)}
    return {name: (values[table.one(given)] >= bar).sum() for name, given in runs.items()}


def hypervolume(points):
    """Of two objectives, from the origin."""
    points = points[np.argsort(-points[:, 0])].clip(0)
    return points[:, 0] @ np.diff(np.maximum.accumulate(points[:, 1]), prepend=0)


def front(table):
    """The share of the table's hypervolume, from its worst values, in six plates of 5."""
    unit = (table.values - table.values.min(0)) / np.ptp(table.values, axis=0)
    plates = {"batch": PLATE, "budget": PLATE * PLATES}
    methods = {
        "trade-off": lambda: table.several(table.values, **plates),
        "sum": lambda: table.one((unit / unit.std(0)).sum(1), **plates),
        "chance": lambda: np.arange(PLATE * PLATES),
    }
    if find_spec("botorch"):
        import_module("botorch")  # Before the clock starts.
        methods["BoTorch"] = lambda: botorch(table)
    figures = {}
    for name, method in methods.items():
        started = time.process_time()
        figures[name] = hypervolume(unit[method()]) / hypervolume(unit)
        figures[f"{name}, s"] = time.process_time() - started
    return figures


def botorch(table):
    """qLogNEHVI on its default process, with its own reference point, after one random plate."""
    import torch
    from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf_discrete
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(table.seed)
    x = np.hstack([part for part in (table.features, table.positions) if part is not None])
    x = np.where(np.isnan(x), np.nanmedian(x, 0), x).astype(float)
    x, y = map(torch.tensor, ((x - x.min(0)) / np.ptp(x, axis=0).clip(1e-9), table.values))
    places = list(range(PLATE))
    while len(places) < PLATE * PLATES:
        model = SingleTaskGP(x[places], y[places])
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        worst, best = y[places].min(0).values, y[places].max(0).values
        corner = worst - 0.1 * (best - worst)  # As BayBE sets it.
        rule = qLogNoisyExpectedHypervolumeImprovement(
            model, corner, x[places], prune_baseline=True
        )
        free = [index for index in range(len(x)) if index not in places]
        for chosen in optimize_acqf_discrete(rule, PLATE, x[free])[0]:
            nearest = torch.cdist(chosen[None], x[free]).argmin()
            places.append(free.pop(nearest))
    return places


def birds(data, seed):
    """The species seen in 30 of the 266 squares that were visited."""
    with (data / "visits/swiss-birds.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if any(row[k] for k in row if k[:3] == "sp_")]
    rows = [rows[index] for index in np.random.default_rng(seed).permutation(len(rows))]
    species = [key[3:-2] for key in rows[0] if key[:3] == "sp_" and key[-2:] == "_1"]
    counts = np.array(
        [[max(int(row[f"sp_{name}_{n}"] or 0) for n in "123") for name in species] for row in rows]
    )
    table = Table.__new__(Table)
    table.features = {key: [float(row[key]) for row in rows] for key in ("elev", "forest")}
    table.positions, table.seed = [[float(row[key]) for key in "xy"] for row in rows], seed
    seen = np.zeros(len(species), bool)

    def new_at(index):
        new = np.count_nonzero((counts[index] > 0) & ~seen)
        seen[counts[index] > 0] = True
        return new

    runs = {
        "each": table.search(
            lambda index: dict(zip(species, counts[index], strict=True)),
            budget=SQUARES,
            outcomes=dict.fromkeys(species, "count"),
            goal="each",
        ),
        "new species": table.search(new_at, budget=SQUARES, outcomes="count"),
        "total": table.search(counts.sum(1).__getitem__, budget=SQUARES, outcomes="count"),
        "chance": np.arange(SQUARES),
    }
    return {name: counts[places].any(0).sum() for name, places in runs.items()}


def timed(data, seed):
    """Seconds for 100 measurements among 3,942 places."""
    five = [(name, 1) for name in (None, "Mg", "Ca", "Fe", "Al")]
    table = Table(data, "eds_hawaii_sodium", seed, five)
    values, figures = table.values, {}
    bars = np.quantile(values, 0.3, axis=0)
    methods = {
        "one": lambda: table.one(values[:, 0], budget=TIMED, threshold=bars[0]),
        "five thresholds": lambda: table.several(values, bars, budget=TIMED),
        "trade-off of five": lambda: table.several(values, budget=TIMED),
    }
    for name, method in methods.items():
        started = time.process_time()
        method()
        figures[name] = time.process_time() - started
    return figures


def show(name, runs):
    figures = np.array([list(run.values()) for run in runs], float)
    errors = figures.std(0) / max(len(runs) - 1, 1) ** 0.5
    cells = zip(runs[0], figures.mean(0), errors, strict=True)
    print(
        f"{name:26}",
        *(f"{key} {mean:.4g} ± {error:.2g};" for key, mean, error in cells),
        flush=True,
    )


def main(data, what, seeds=8):
    warnings.simplefilter("ignore")
    data, seeds = Path(data), range(int(seeds))
    table = Table(data, TABLES[0], 0)
    table.several(table.values, budget=3)  # So that no timing includes an import.
    if whole := {"birds": birds, "time": timed}.get(what):
        return show(what, [whole(data, seed) for seed in seeds])
    job = {"thresholds": thresholds, "range": in_range, "front": front, "bounds": bounds}[what]
    every = []
    for name in TABLES if what == "front" else PAIRS:
        every.append([job(Table(data, name, seed)) for seed in seeds])
        show(name, every[-1])
    means = (
        {k: np.mean([run[k] for run in runs]) for k in runs[0]} for runs in zip(*every, strict=True)
    )
    show("All", list(means))


if __name__ == "__main__":
    main(*sys.argv[1:])
