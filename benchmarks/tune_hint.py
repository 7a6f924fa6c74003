"""Scan the numbers that decide when a hint is given up, on drawn searches alone.

OMP_NUM_THREADS=1 python benchmarks/tune_hint.py
"""

from dataclasses import replace

import drawn
import numpy as np
from trials import mean_of

from diffatd.models.tuning import TUNING
from diffatd.policies import Auto

CASES = {
    "sound, rare": (drawn.sightings_world, lambda effort, rng: effort),
    "sound": (drawn.lines_world, lambda distance, rng: np.exp(-distance / 3)),
    "reversed": (drawn.lines_world, lambda distance, rng: distance),
    "unrelated": (drawn.lines_world, lambda x, rng: np.exp(drawn.smooth(rng, x.shape, 5))),
}
CHANGES = [
    {},
    *({"hint_relief": relief} for relief in (1, 0.5)),
    *({"hint_least_yield": least} for least in (0, 0.05, 0.2)),
    {"hint_log_odds": 2},
]


def rate(policy, make_world, make_hint, seed):
    world = make_world(rng := np.random.default_rng([7, seed]))
    hint = make_hint(world.layers, rng)
    return world.rate(drawn.search_of(replace(world, layers=None), seed, policy, hint=hint))


if __name__ == "__main__":
    for change in CHANGES:
        policy = type("Tuned", (Auto,), {"_tuning": replace(TUNING, **change)})()
        for name, case in CASES.items():
            rates = [rate(policy, *case, seed) for seed in range(30)]
            print(f"{change!s:28} {name:12} {mean_of(rates)}", flush=True)
