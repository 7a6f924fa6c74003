"""What the particles know, with and without the correction.

python benchmarks/particles.py out/suites/overhead PRIOR [SCENES]   # Or --smallest, on galaxies.

Errors and spreads are of the cells' mean colours, over the standard deviation of those in the
scene. Each figure is a mean over every tenth step of a search of 200, and then over the scenes.
"""

import sys

import numpy as np
from scipy.special import softmax

import diffatd
from diffatd.bench.suite import Suite
from diffatd.policies import DiffATD
from diffatd.samples import galaxies

CELL = 4
HEADINGS = (
    "Error at the latest cell",
    "At all measured cells",
    "Error elsewhere",
    "Spread elsewhere",
    "Particles that resampling would keep",
)


def colours(scenes):
    """(..., height, width, channels) to (..., cells, channels)."""
    *count, height, _, channels = scenes.shape
    blocks = scenes.reshape(*count, height // CELL, CELL, -1, CELL, channels)
    return blocks.mean((-4, -2)).reshape(*count, -1, channels)


def size(values):
    return np.sqrt(np.square(values).mean())


class Watched:
    def __init__(self, policy, scene):
        self.policy, self.truth, self.figures = policy, colours(np.atleast_3d(scene)), []

    def score(self, state, rng):
        if len(told := [each.cell.index for each in state.measurements]) % 10 == 5:
            errors = colours(self.policy.imagine(state)) - self.truth
            errors /= size(self.truth - self.truth.mean(0))
            others = np.delete(errors, told, 1)
            # Generously, as if a measurement's own error were the scene's whole contrast.
            weights = softmax(-np.square(errors[:, told]).mean(2).sum(1) / 2)
            parts = errors[:, told[-1]], errors[:, told], others.mean(0), others.std(0)
            self.figures.append([*map(size, parts), 1 / np.square(weights).sum()])
        return self.policy.score(state, rng)


def report(cases, prior, budget, **options):
    print(f"| Policy | {' | '.join(HEADINGS)} |")
    for correct in (False, True):
        figures = []
        for seed, (scene, target) in enumerate(cases):
            watched = Watched(DiffATD(correct=correct, **options), scene)
            settings = {"cell": CELL, "budget": budget, "prior": prior, "seed": seed}
            diffatd.simulate(
                diffatd.Search(shape=scene.shape, policy=watched, **settings), target, scene
            )
            figures.append(np.mean(watched.figures, 0))
        cells = " | ".join(f"{figure:.2f}" for figure in np.mean(figures, 0))
        print(f"| correct={correct} | {cells} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["--smallest"]:
        scene, target, others = galaxies()
        report([(scene, target)], diffatd.fit_prior(others, kind="gaussian"), 6, steps=2)
    else:
        entries = Suite.read(sys.argv[1]).entries(int([*sys.argv[3:], 20][0]), 0)
        cases = [(case.pixels, case.target) for case in (entry.read() for entry in entries)]
        report(cases, diffatd.load_prior(sys.argv[2]), 200)
