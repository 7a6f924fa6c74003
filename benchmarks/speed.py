"""Milliseconds for `ask` plus `tell` on 32x32 cells, beside gpCAM's where it is installed.

OMP_NUM_THREADS=1 python benchmarks/speed.py
"""

import time
import warnings
from importlib.util import find_spec

import numpy as np

import diffatd
from diffatd import samples
from diffatd.search.simulation import episode, evaluate

BUDGET = 200
DIGITS = samples.digits()[:5]


def ours(scene, target, **settings):
    search = diffatd.Search(shape=scene.shape, budget=BUDGET, **settings)
    start = time.perf_counter()
    for _ in episode(search, scene, target):
        pass
    return time.perf_counter() - start, evaluate(search, target).success_rate


def gpcam(scene, target):
    """An upper confidence bound over the free cells, with fixed hyperparameters and no training."""
    from gpcam import GPOptimizer

    free = [np.array(place, float) for place in np.ndindex(scene.shape)]
    first = np.array([free.pop(16 * 32 + 16)])
    found = float(target[16, 16])

    def bound(x, gp):
        variance = gp.posterior_covariance(x, variance_only=True)["v(x)"]
        return gp.posterior_mean(x)["m(x)"] + 0.5 * np.sqrt(variance)

    noise = np.array([0.01])
    gp = GPOptimizer(first, np.array([found]), np.array([0.2, 2.5, 2.5]), noise_variances=noise)
    start = time.perf_counter()
    for _ in range(BUDGET - 1):
        x = np.reshape(gp.ask(free, acquisition_function=bound, vectorized=True)["x"], (1, 2))
        free.pop(int(np.abs(np.array(free) - x).sum(1).argmin()))
        outcome = float(target[tuple(x[0].astype(int))])
        gp.tell(x, np.array([outcome]), noise_variances=noise, append=True)
        found += outcome
    return time.perf_counter() - start, found / min(BUDGET, target.sum())


def report(name, run):
    run(DIGITS[0])  # Pays for the imports.
    seconds, rate = np.mean([run(scene) for scene in DIGITS], axis=0)
    print(f"{name:26}{1000 * seconds / BUDGET:7.2f} ms a cell, success rate {rate:.3f}", flush=True)


def main() -> None:
    prior = diffatd.load_prior("mnist")
    report("flood-fill", lambda x: ours(x, x >= 128, policy="flood-fill"))
    report("auto, no prior", lambda x: ours(x, x >= 128))
    report("auto, with a prior", lambda x: ours(x, x >= 128, prior=prior))
    report("diffatd", lambda x: ours(x, x >= 128, prior=prior, policy="diffatd"))
    if find_spec("gpcam"):
        with warnings.catch_warnings(action="ignore"):
            report("gpCAM", lambda x: gpcam(x, x >= 128))


if __name__ == "__main__":
    main()
