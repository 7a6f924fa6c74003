"""Train a policy for one of the three sequential problems. The bundled one is made by:

OMP_NUM_THREADS=1 python scripts/make_design_policy.py location-finding src/diffatd/data
"""

import sys
from pathlib import Path

from diffatd import boed

RECIPES = {
    "location-finding": {
        "objective": "posterior",
        "network": "chain",
        "samples": 64,
        "steps": 6000,
    },
    "temporal-discounting": {"objective": "greedy", "samples": 64, "inner": 2048, "minutes": 4},
    "death-process": {"objective": "spce", "samples": 256, "inner": 64, "minutes": 2},
}


def report(progress):
    if progress.step % 500 == 0:
        print(f"{progress.done:4.0%}  step {progress.step}  loss {progress.loss:.2f}", flush=True)


name, folder = sys.argv[1:]
task, checkpoint = boed.problem(name), Path(f"out/{name}.checkpoint")
boed.train_design_policy(
    task.model,
    task.horizon,
    task.start,
    within=task.within,
    checkpoint=checkpoint,
    progress=report,
    **RECIPES[name],
).save(Path(folder) / f"{name}.policy")
checkpoint.unlink()
