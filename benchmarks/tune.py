"""What other values of the default policy's numbers would gain, on the corpus's tuning problems.

OMP_NUM_THREADS=1 python benchmarks/tune.py DATA MINUTES optimism=0.6,1.2 survey=0.05,0.12 ...

Each search takes a random choice of the values, so every search informs every number. A value's
gain is over the mean of its number's values, within the same problem and seed.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from problems import index, problem
from worlds import search_of, tuned

from diffatd.models.tuning import TUNING

RIVALS = 6  # Searches of one problem and seed.


def trials(data, minutes, levels, rng):
    """Each search's choices as indicators, and its score; both less the mean of its rivals."""
    names = [name for name, (_, aside) in index(data).items() if not aside]
    end = time.process_time() + 60 * minutes
    while time.process_time() < end:
        world = problem(rng.choice(names), data, seed := int(rng.integers(100, 10_000)))
        dealt = {
            k: rng.permutation(np.resize(rng.permutation(v), RIVALS)) for k, v in levels.items()
        }
        table = []
        for rival in range(RIVALS):
            chosen = {name: values[rival].item() for name, values in dealt.items()}
            places = search_of(world, seed, tuned(replace(TUNING, **chosen)))
            flags = [chosen[name] == value for name in levels for value in levels[name]]
            table.append([*flags, world.rate(places)])
        yield np.subtract(table, np.mean(table, axis=0))


def main(data, minutes, *settings):
    pairs = (setting.split("=") for setting in settings)
    levels = {name: [float(value) for value in values.split(",")] for name, values in pairs}
    table = np.vstack(list(trials(Path(data), float(minutes), levels, np.random.default_rng())))
    design, scores = table[:, :-1], table[:, -1]
    inverse = np.linalg.pinv(design.T @ design, 1e-8)
    gains = inverse @ design.T @ scores
    freedom = len(scores) * (1 - 1 / RIVALS) - np.linalg.matrix_rank(design)
    errors = np.sqrt(
        np.square(scores - design @ gains).sum() / max(freedom, 1) * inverse.diagonal()
    )
    labels = [f"{name}={value:g}" for name in levels for value in levels[name]]
    for label, gain, error in zip(labels, gains, errors, strict=True):
        print(f"{label:32} {gain:+.3f} ± {error:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
