"""Milliseconds for `ask` plus `tell` on 32x32 cells, beside gpCAM's where it is installed.

OMP_NUM_THREADS=1 python benchmarks/speed.py
"""

import time
import warnings
from importlib.util import find_spec

import numpy as np
from scipy.ndimage import gaussian_filter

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


def overview(scene):
    """A quick exposure: blurred, and noisy."""
    return np.random.default_rng(0).normal(gaussian_filter(scene / 255, 1), 0.2)


def gpcam(scene, target, layers=None):
    """An upper confidence bound over the free cells, with fixed hyperparameters and no training."""
    from gpcam import GPOptimizer

    extra = [] if layers is None else [layers.ravel()]
    free = list(np.column_stack([*np.indices(scene.shape).reshape(2, -1), *extra]).astype(float))
    first = np.array([free.pop(16 * 32 + 16)])
    found = float(target[16, 16])

    def bound(x, gp):
        variance = gp.posterior_covariance(x, variance_only=True)["v(x)"]
        return gp.posterior_mean(x)["m(x)"] + 0.5 * np.sqrt(variance)

    noise, lengths = np.array([0.01]), np.array([0.2, 2.5, 2.5, *[1.0] * len(extra)])
    gp = GPOptimizer(first, np.array([found]), lengths, noise_variances=noise)
    start = time.perf_counter()
    for _ in range(BUDGET - 1):
        x = np.reshape(gp.ask(free, acquisition_function=bound, vectorized=True)["x"], (1, -1))
        free.pop(int(np.abs(np.array(free) - x).sum(1).argmin()))
        outcome = float(target[tuple(x[0, :2].astype(int))])
        gp.tell(x, np.array([outcome]), noise_variances=noise, append=True)
        found += outcome
    return time.perf_counter() - start, found / min(BUDGET, target.sum())


def main() -> None:
    prior = diffatd.load_prior("mnist")
    runs = {
        "flood-fill": lambda x: ours(x, x >= 128, policy="flood-fill"),
        "auto": lambda x: ours(x, x >= 128),
        "auto, with a prior": lambda x: ours(x, x >= 128, prior=prior),
        "auto, with an overview": lambda x: ours(x, x >= 128, layers=overview(x)),
        "diffatd": lambda x: ours(x, x >= 128, prior=prior, policy="diffatd"),
    }
    if find_spec("gpcam"):
        runs["gpCAM"] = lambda x: gpcam(x, x >= 128)
        runs["gpCAM, with an overview"] = lambda x: gpcam(x, x >= 128, overview(x))
    with warnings.catch_warnings(action="ignore"):
        # They take turns, as the machine's speed drifts. The first round pays for the imports.
        rounds = [[run(scene) for run in runs.values()] for scene in (DIGITS[0], *DIGITS)]
    for name, (seconds, rate) in zip(runs, np.mean(rounds[1:], axis=0), strict=True):
        print(f"{name:26}{1000 * seconds / BUDGET:7.2f} ms a cell, success rate {rate:.3f}")


if __name__ == "__main__":
    main()
