"""How quickly the default answers, each figure beside its baseline and an earlier release's.

OMP_NUM_THREADS=1 python benchmarks/pace.py DATA [--release 66df0f8]

Times are the processor's. The two releases take turns, as a machine's speed drifts.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from latency import discs, steps
from problems import index, problem
from trials import released
from worlds import World, begin, finish

from diffatd import Search, Sites, samples

ROUNDS, STEPS, SMALL, LARGE = 3, 200, 32, 1000
LIBRARY, BITS, TOLD, PLATE = 5000, 2048, 300, 384


def seconds(job, *arguments):
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def step_ms(truth, **settings):
    """After a first step, which pays for imports and features."""
    steps(search := Search(shape=truth.shape, budget=STEPS + 1, **settings), truth, 1)
    return 1000 * seconds(steps, search, truth, STEPS) / STEPS


def world_ms(world):
    search = begin(world, 0)
    search.ask()
    return 1000 * seconds(finish, search, world) / world.budget


def cells(data, seed):
    digit, truth = samples.digits()[seed], discs(LARGE, seed)
    small, large = step_ms(discs(SMALL, seed)), step_ms(truth)
    ground = 1 + np.random.default_rng(seed).random(truth.shape)
    travel = step_ms(truth, cost=ground, travel=0.01, start=(0, 0))
    return {
        "A step on a digit of 1,024 cells, ms": world_ms(
            World(1.0 * (digit >= 128), None, STEPS, scene=digit)
        ),
        "A step on a million cells, ms": large,
        "That, over a step on 1,024": large / small,
        "With costs and travel, over none": travel / large,
        "With a constant cost, over none": step_ms(truth, cost=2) / large,
    }


def corpus(data, seed):
    times = [world_ms(problem(name, data, seed)) for name in index(data)]
    return {"A step on the corpus's median problem, ms": np.median(times)}


def plate(data, seed):
    rng = np.random.default_rng(seed)
    bits = rng.random((LIBRARY, BITS)) < 0.03
    truth = bits @ rng.normal(size=BITS)
    search = Search(sites=Sites(features=bits), budget=TOLD + 2 * PLATE, outcomes="value")
    search.tell_many({"cell": search.sites[n], "outcome": truth[n]} for n in range(TOLD))
    step_ms(discs(SMALL))  # For the imports.
    return {"A plate of 384 from 5,000 fingerprints, s": seconds(search.ask_batch, PLATE)}


JOBS = {job.__name__: job for job in (cells, corpus, plate)}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--release", help="The commit of a release to run as well.")
    parser.add_argument("--once", nargs=2, metavar=("JOB", "SEED"), help="Print one run as JSON.")
    given = parser.parse_args()
    if given.once:
        print(json.dumps(JOBS[given.once[0]](given.data, int(given.once[1]))))
        return
    for name, job in JOBS.items():
        ours, theirs = [], []
        for seed in range(1 if job is corpus else ROUNDS):
            ours.append(job(given.data, seed))
            if given.release:
                words = [sys.executable, __file__, given.data, "--once", name, str(seed)]
                with released(given.release) as environment:
                    theirs.append(json.loads(subprocess.check_output(words, env=environment)))
        for row in ours[0]:
            medians = (np.median([run[row] for run in runs]) for runs in (ours, theirs) if runs)
            print(f"| {row} |", *(f"{median:.2f} |" for median in medians), flush=True)


if __name__ == "__main__":
    main()
