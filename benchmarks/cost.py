"""The time that the paper's policy takes: python benchmarks/cost.py [DEVICE]

Weights do not change the time, so the networks are untrained. The paper's own networks are timed
only on a GPU, at its ten steps a measurement, to set beside its table 18.
"""

import sys
import time
from dataclasses import replace

import numpy as np
import torch

import diffatd
from diffatd.policies import DiffATD
from diffatd.samples import digits
from diffatd.search.simulation import episode

device = [*sys.argv[1:], "cpu"][0]
clock = time.process_time if device == "cpu" else time.perf_counter
torch.set_num_threads(1)


def prior_for(scene, **settings):
    return diffatd.fit_prior(np.stack([scene] * 2), steps=1, device=device, **settings)


def seconds(scene, prior, budget, policy):
    """After a short search that loads the code."""

    def once(budget, policy):
        start, settings = clock(), {"prior": prior, "policy": policy, "device": device}
        search = diffatd.Search(shape=scene.shape, cell=len(scene) // 32, budget=budget, **settings)
        list(episode(search, scene, np.atleast_3d(scene)[..., 0] > 128))
        return clock() - start

    once(2, replace(policy, steps=1))
    return once(budget, policy)


digit, large = digits()[0], np.random.default_rng(0).integers(256, size=(256, 256, 3), dtype="u1")
colour = large[:128, :128]
for name, scene, kind in (
    ("a digit, bundled U-Net", digit, None),
    ("128x128 colour, Gaussian", colour, "gaussian"),
    ("128x128 colour, small U-Net", colour, "unet"),
    ("256x256 colour, small U-Net", large, "unet"),
):
    prior = prior_for(scene, kind=kind) if kind else diffatd.load_prior("mnist")
    budget = 200 if kind else 100
    print(f"{name}: {seconds(scene, prior, budget, DiffATD()):.1f} s a search of {budget}")
if device != "cpu":
    for scene, preset in ((digit, "paper-digits"), (colour, "paper"), (large, "paper")):
        prior = prior_for(scene[:128, :128], kind="unet", preset=preset)
        each = seconds(scene, prior, 3, DiffATD(steps=30, correct=False)) / 3
        print(f"{len(scene)} pixels a side, the paper's U-Net: {each:.2f} s a measurement")
