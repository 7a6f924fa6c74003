"""Fit the numbers in `models/tuning.py`, on training images and on drawn searches alone.

OMP_NUM_THREADS=1 python benchmarks/tune.py DATA KIND 1000

KIND is shares, counts, presences, values, seen_on_grid, seen_at_sites or stack.

Each step tries two opposite changes of all the numbers at once, on one new search, and moves
towards the better (Spall's simultaneous perturbation). It prints the mean of the later steps.
"""

import sys
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

import drawn
import numpy as np
from scipy.special import expit

from diffatd import Grid, Measurement
from diffatd.base.arrays import EVERYWHERE
from diffatd.campaign.layers import Layer
from diffatd.campaign.outcomes import OUTCOMES
from diffatd.models.places import Places
from diffatd.models.problem import Problem
from diffatd.models.process import Process
from diffatd.models.scaling import Scaler
from diffatd.models.tuning import TUNING, ProcessTuning
from diffatd.policies import Auto
from diffatd.space.sites import Sites

FIXED = {"usual_side", "likelihood", "share", "earlier_trust", "earlier_ridge"}
FIXED |= {"fresh_credit", "fresh_reach", "surveys"}  # The process alone does not use them.
PROCESS = [each.name for each in fields(ProcessTuning) if each.name not in FIXED]
STACK = ["process_total", "follow_up_beside_process", "general_share", "gaussian_share"]
CHANGE = 0.4
SUITES = {"overhead": 0.85, "cells": 0.15}


def alone(world, tuning, seed):
    """The process with no other model, which is several times quicker than a whole search."""
    on_grid, size = world.truth.ndim == 2, world.truth.size
    layers = np.zeros((0, size)) if world.layers is None else world.layers.reshape(size, -1).T
    space = (
        Grid(world.truth.shape)
        if on_grid
        else Sites(features=layers.T, coordinates=world.positions)
    )
    named = {str(n): Layer.of(layer, n in world.categorical) for n, layer in enumerate(layers)}
    problem = Problem(space, OUTCOMES[world.outcomes], layers=named)
    places, scaler, seen = Places(problem, TUNING), Scaler(problem.outcome), []
    process = Process(places, scaler.scale, tuning)
    for number in range(world.budget):
        fade = min(1, (world.budget - number - 1) / tuning.optimism_steps)
        forecast = process.predict(EVERYWHERE)
        score = (1 - fade) * expit(forecast.logit) + fade * expit(forecast.logit + forecast.lift)
        score[seen] = -1
        seen.append(int(score.argmax()) if seen else np.random.default_rng(seed).integers(size))
        if scaler.update(Measurement(space.from_index(seen[-1]), world.truth.flat[seen[-1]])):
            process, number = Process(places, scaler.scale, tuning), 0
        for scaled in scaler.since(number):
            process.update(scaled)
    return seen


def whole(world, tuning, seed):
    return drawn.search_of(world, seed, type("Tuned", (Auto,), {"_tuning": tuning})())


def sighted(kind, world, own, seed):
    """The share that is seen, when visits can miss. Half of the searches must learn how often."""
    chance = 0.3 + seed % 5 / 10 if world.means is None else world.means
    detection = "unknown" if seed % 2 and world.truth.ndim == 1 else np.mean(chance)
    policy = type("Tuned", (Auto,), {"_tuning": replace(TUNING, **{kind: own})})()
    search = drawn.sightings_of(world, seed, chance, policy=policy, detection=detection)
    return search.found / min(world.truth.sum(), world.budget)


def objects(data, rng):
    """Cells that are over half target, mostly with no overview; or where a species is present."""
    if rng.random() < 0.2:
        world = drawn.field_world(rng)
        world = replace(world, truth=world.truth.clip(0, 1), outcomes="share", means=None)
    else:
        world = image(data, rng)
        layers = world.layers if rng.random() < 0.2 else None
        world = replace(
            world, truth=1.0 * (world.truth > 0.5), layers=layers, scene=None, budget=300
        )
    return world if world.truth.any() else objects(data, rng)


def image(data, rng, suites=SUITES):
    folder = data / rng.choice(list(suites), p=list(suites.values()))
    world = drawn.image_world(
        rng.choice(sorted((folder / "train").iterdir())), folder / "train_masks"
    )
    return world if world.truth.any() else image(data, rng, suites)


def moved(start, names, steps):
    """A level or a slope is shifted, and all else is multiplied."""
    steps, changes = iter(steps), {}
    for name in names:
        old = np.array(getattr(start, name), float)
        step = np.reshape([next(steps) for _ in range(old.size)], old.shape)
        new = old + 0.25 * step if name in ("level", "slope") else old * np.exp(step)
        rounded = [float(f"{value:.2g}") for value in new.flat]
        changes[name] = tuple(rounded) if old.ndim else rounded[0]
    return replace(start, **changes)


def main(data, kind, count):
    makers = {
        "counts": [drawn.field_world, drawn.field_world, drawn.blind_world, drawn.patch_world],
        "presences": [drawn.plots_world],
        "values": [drawn.value_world, drawn.phase_world, drawn.recipes_world],
    }
    start, names, run = (
        (TUNING, STACK, whole) if kind == "stack" else (getattr(TUNING, kind), PROCESS, alone)
    )
    if kind.startswith("seen"):
        makers[kind] = [drawn.atlas_world if kind == "seen_at_sites" else partial(objects, data)]
        names = [*PROCESS, "fresh_credit", "fresh_reach"] if kind == "seen_on_grid" else PROCESS

    def trial(number):
        rng = np.random.default_rng([1, number])
        world = rng.choice(makers[kind])(rng) if kind in makers else image(data, rng)

        def score(tried):
            if kind.startswith("seen"):
                return sighted(kind, world, tried, number)
            places = run(world, tried, number)
            return world.rate(places) + world.rate(places, world.budget // 2)

        return score

    climb(start, names, trial, count)


def climb(start, names, trial, count):
    """`trial(number)` gives a function that scores some numbers on one search."""
    steps, path, spread = np.zeros(sum(np.size(getattr(start, name)) for name in names)), [], 0.01
    rng = np.random.default_rng(0)
    for number in range(count):
        score, change = trial(number), CHANGE * rng.choice([-1, 1], len(steps))
        gain = score(moved(start, names, steps + change)) - score(
            moved(start, names, steps - change)
        )
        spread += 0.02 * (gain**2 - spread)
        # Clipped, as one lucky find must not undo what many searches showed.
        steps += 0.1 * np.clip(gain / spread**0.5, -1.5, 1.5) * change - 0.001 * steps
        path.append(steps.copy())
        if (number + 1) % 50 == 0:
            best = moved(start, names, np.mean(path[number // 2 :], axis=0))
            print(number + 1, *(f"{name}={getattr(best, name)}," for name in names), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
