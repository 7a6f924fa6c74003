"""Information about some parameters alone: python benchmarks/nuisance.py [errors] [pyro]

`errors` is each method's largest error at its defaults. `pyro` needs `pip install pyro-ppl`.
Set MALLOC_MMAP_MAX_=0 and MALLOC_TRIM_THRESHOLD_=8000000000, or page faults double Pyro's time.
"""

import runpy
import sys
import time
import warnings
from itertools import product
from operator import itemgetter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from diffatd import boed

CASES = Path(__file__).parents[1] / "tests" / "boed" / "nuisance_cases.py"
cases = SimpleNamespace(**runpy.run_path(str(CASES)))
LINES = [[[1, x] for x in xs] for xs in ([0, 0.5, 1, 1.5, 2], [-1, -1, 0, 1, 1], [1] * 5)]
WIDE = np.random.default_rng(0).normal(size=(3, 8, 5)).tolist()
TIMES = [[24] * 5, [1, 3, 8, 20, 24], [4, 5, 22, 23, 24]]
LAGS = [[1, 10], [3, 30], [0, 20]]
OUTCOMES = 2**12  # That the drug's true gain is averaged over.
METHODS = None, "nmc", "pce", "vnmc", "posterior"
TUNING, FRESH = range(1, 5), range(5, 9)
OUTER, INNER = [2**n for n in range(8, 15)], (32, 128, 512, 2048)
TARGETS = {"Line": (0.02, 0.01), "Drug": (0.02,), "Two models": (0.02, 0.01)}


def linear(covariance, interest, designs):
    truth = [cases.linear_gain(covariance, interest, x) for x in designs]
    return cases.linear(covariance, interest), designs, truth


def problems():
    """Each as its name, model, designs and their true gains."""
    for name, (model, designs, truth) in {
        "Line": linear(np.eye(2), [1], LINES),
        "Line, vague intercept": linear(np.diag([100, 4]), [1], LINES),
        "Two of five, correlated": linear(np.eye(5) + 0.5, [1, 3], WIDE),
        "Drug": (cases.DRUG, TIMES, [cases.drug_gain(times, outcomes=OUTCOMES) for times in TIMES]),
        "Two models": (cases.MEMORY, LAGS, [*map(cases.memory_gain, LAGS)]),
    }.items():
        yield name, model, torch.tensor(designs, dtype=torch.float32), np.array(truth)


def errors():
    print(f"| Problem | Truth | Ignoring `interest` | {' | '.join(map(str, METHODS))} |")
    for name, model, designs, truth in PROBLEMS:
        whole = boed.Model(model.prior, model.likelihood)
        gains = [boed.eig(whole, designs), *(boed.eig(model, designs, each) for each in METHODS)]
        cells = [f"{max(gain.value.numpy() - truth, key=abs):+.3f}" for gain in gains]
        print(
            f"| {name} | {truth.min():.3f} to {truth.max():.3f} | {' | '.join(cells)} |", flush=True
        )


def in_pyro(name, model):
    """`run(design, N, M, M')`, where the site `phi` is the target."""
    import pyro
    import pyro.distributions as kit
    from pyro.contrib.oed.eig import nmc_eig

    def line(design):
        sd = model.prior.stddev
        slope, level = (
            pyro.sample("phi", kit.Normal(0, sd[1])),
            pyro.sample("a", kit.Normal(0, sd[0])),
        )
        return kit.Normal(level[..., None] + slope[..., None] * design, 1.0)

    def drug(design):
        sites = zip(("absorb", "phi", "volume"), cases.DRUG_MEAN.tolist(), strict=True)
        theta = [pyro.sample(site, kit.Normal(mean, cases.DRUG_SD)) for site, mean in sites]
        return kit.Normal(*cases.concentration(torch, theta, design))

    def memory(design):
        law, start = pyro.sample("phi", kit.Bernoulli(0.5)), pyro.sample("a", kit.Beta(2.0, 1.0))
        return kit.Binomial(20, cases.recall(torch, law[..., None], start[..., None], design))

    def program(design):
        with pyro.plate_stack("plates", design.shape[:-1]):
            outcome = {"Drug": drug, "Two models": memory}.get(name, line)(design)
        pyro.sample("y", outcome.to_event(1))

    def run(design, outer, inner, nuisance):
        design = design[:, 1] if design.ndim == 2 else design
        return float(nmc_eig(program, design, "y", "phi", outer, inner, nuisance, True))

    pyro.enable_validation(False)
    return run


def error_of(run, setting, truth, seeds, limit=np.inf):
    """The root mean square over seeds and designs. It stops once that must pass `limit`."""
    squares = 0
    for seed in seeds:
        squares += np.mean((run(seed, *setting) - truth) ** 2) / len(seeds)
        if not squares < limit**2:
            break
    return squares**0.5


def quickest(run, settings, truth, target):
    """The first setting to reach `target`, with its seconds a design and error on fresh seeds."""
    for setting in settings:
        if error_of(run, setting, truth, TUNING, target) < target:
            start = time.process_time()
            error = error_of(run, setting, truth, FRESH)
            return (time.process_time() - start) / len(FRESH) / len(truth), error, setting
    return np.inf, np.nan, None


def beside_pyro(name, model, designs, truth):
    peer = in_pyro(name, model)

    def theirs(seed, *setting):
        torch.manual_seed(seed)
        return np.array([peer(design, *setting) for design in designs])

    def ours(seed, outer, inner, method):
        options = {"guide": "gaussian", "steps": 0} if method == "vnmc" else {}
        gain = boed.eig(model, designs, method, samples=outer, inner=inner, seed=seed, **options)
        return gain.value.numpy()

    def in_order(inners, *more):
        return sorted(product(OUTER, inners, *more), key=lambda each: each[0] * each[1])

    # Pyro may draw the nuisance as often as theta, or an eighth as often, as we do.
    ladder = [(outer, inner, inner // fewer) for outer, inner, fewer in in_order(INNER, (8, 1))]
    ladders = in_order(INNER, ["nmc"]), in_order((2, 8), ["vnmc"])[:10]
    for target in TARGETS[name]:
        found = quickest(theirs, ladder, truth, target)
        own = min((quickest(ours, each, truth, target) for each in ladders), key=itemgetter(0))
        cells = [f"{1000 * s:.1f} ms, {error:.3f}, {setting}" for s, error, setting in (found, own)]
        print(f"| {name} | {target} | {' | '.join(cells)} | {found[0] / own[0]:.0f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", boed.EstimateWarning)
    PROBLEMS, parts = list(problems()), sys.argv[1:] or ("errors", "pyro")
    if "errors" in parts:
        errors()
    if "pyro" in parts:
        print("| Problem | Error under | Pyro | diffatd | Ratio |")
        for problem in PROBLEMS:
            if problem[0] in TARGETS:
                beside_pyro(*problem)
