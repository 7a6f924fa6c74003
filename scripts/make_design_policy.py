"""Train a policy for one of the three sequential problems. The bundled one is made by:

OMP_NUM_THREADS=1 python scripts/make_design_policy.py location-finding src/diffatd/data
"""

import sys
from pathlib import Path

from diffatd import boed

# Each stage starts from the one before.
RECIPES = {
    "location-finding": [
        {"objective": "posterior", "network": "chain", "samples": 64, "steps": 6000},
        {"objective": "posterior", "network": "scout", "samples": 64, "steps": 700, "rate": 1.5e-3},
    ],
    "temporal-discounting": [{"objective": "greedy", "samples": 64, "inner": 2048, "minutes": 4}],
    "death-process": [{"objective": "spce", "samples": 256, "inner": 64, "minutes": 2}],
}


def report(progress):
    if progress.step % 500 == 0:
        print(f"{progress.done:4.0%}  step {progress.step}  loss {progress.loss:.2f}", flush=True)


name, folder = sys.argv[1:]
task, policy = boed.problem(name), None
checkpoints = [Path(f"out/{name}-{stage}.checkpoint") for stage in range(len(RECIPES[name]))]
for recipe, checkpoint in zip(RECIPES[name], checkpoints, strict=True):
    settings = {"within": task.within, "checkpoint": checkpoint, "progress": report}
    policy = boed.train_design_policy(
        task.model, task.horizon, task.start, initial=policy, **settings, **recipe
    )
policy.save(Path(folder) / f"{name}.policy")
for checkpoint in checkpoints:
    checkpoint.unlink()
