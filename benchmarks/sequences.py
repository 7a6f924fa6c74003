"""Random, fixed, greedy and learned designs on a sequential problem, by sPCE and sNMC.

python benchmarks/sequences.py PROBLEM POLICY_FILE [random fixed greedy learned] [ROLLOUTS]
"""

import sys
import time
import timeit
import warnings

import torch

from diffatd import boed

name, source, *kinds = sys.argv[1:]
given = int(kinds.pop()) if kinds and kinds[-1].isdigit() else None
task = boed.problem(name)
# Rollouts for a quick policy and for the greedy designer.
COUNTS = {
    "location-finding": (300, 60),
    "temporal-discounting": (2000, 60),
    "death-process": (10_000, 500),
}


def fixed():
    torch.manual_seed(0)
    start = task.random(task.horizon)
    found = boed.optimise_design(task.model.batched(), start, within=task.within, steps=300)
    return found.design


def greedy():
    if name == "location-finding":
        return boed.Experiment(
            task.model, task.candidates, "pce", particles=2000, samples=256, inner=128
        )
    return boed.Experiment(task.model, task.candidates, "exact", particles=1000)


POLICIES = {
    "random": lambda: lambda designs, _: task.random(len(designs)),
    "fixed": fixed,
    "greedy": greedy,
    "learned": lambda: boed.load_design_policy(source),
}
warnings.simplefilter("ignore", boed.EstimateWarning)
for kind in kinds or POLICIES:
    count = given or COUNTS[name][kind == "greedy"]
    policy, start = POLICIES[kind](), time.process_time()
    lower, upper = boed.evaluate_policy(
        task.model, policy, task.horizon, samples=count, inner=task.inner
    )
    line = f"| {name} | {kind} | {count} |"
    line += "".join(f" {bound.value:.3f} ± {bound.stderr:.3f} |" for bound in (lower, upper))
    if kind == "learned":
        history = boed.rollouts(task.model, policy, task.horizon - 1)[1:]
        line += f" {min(timeit.repeat(lambda: policy(*history), number=100)) * 10:.2f} ms a design"  # noqa: B023
    print(line, f"({time.process_time() - start:.0f} s)", flush=True)
