"""Scan the two numbers that decide when a hint is given up, on drawn searches alone.

OMP_NUM_THREADS=1 python benchmarks/tune_hint.py
"""

from dataclasses import replace

import drawn
import numpy as np
from trials import mean_of

from diffatd.models.tuning import TUNING
from diffatd.policies import Auto

HINTS = {
    "none": lambda distance, rng: None,
    "sound": lambda distance, rng: np.exp(-distance / 3),
    "reversed": lambda distance, rng: distance,
    "unrelated": lambda distance, rng: np.exp(drawn.smooth(rng, distance.shape, 5)),
}


def rate(policy, make_hint, seed):
    world = drawn.lines_world(rng := np.random.default_rng([7, seed]))
    hint = make_hint(world.layers, rng)
    return world.rate(drawn.search_of(replace(world, layers=None), seed, policy, hint=hint))


if __name__ == "__main__":
    for least, odds in ((0.1, 3.5), (0.02, 2), (0.05, 1), (0.05, 2), (0.1, 2), (0.2, 3.5)):
        tuning = replace(TUNING, hint_least_yield=least, hint_log_odds=odds)
        policy = type("Tuned", (Auto,), {"_tuning": tuning})()
        for name, make_hint in HINTS.items():
            rates = [rate(policy, make_hint, seed) for seed in range(30)]
            print(f"{least:<5} {odds:<4} {name:10} {mean_of(rates)}", flush=True)
