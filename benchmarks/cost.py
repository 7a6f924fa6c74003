"""Seconds a measurement with the paper's 128x128 architecture: python benchmarks/gpu.py [DEVICE]

The paper's table 18 gives 1.48 on an A100, at ten diffusion steps a measurement and 16 particles.
"""

import sys
import time

import numpy as np

import diffatd
from diffatd.policies import DiffATD
from diffatd.search.simulation import episode

device, budget = [*sys.argv[1:], "cuda"][0], 10
scenes = np.random.default_rng(0).integers(256, size=(4, 128, 128, 3), dtype=np.uint8)
prior = diffatd.fit_prior(scenes, kind="unet", preset="paper", steps=1, device=device)
policy = DiffATD(steps=10 * budget)
search = diffatd.Search(
    shape=(128, 128, 3), cell=4, budget=budget, prior=prior, policy=policy, device=device
)
times = [time.perf_counter() for _ in episode(search, scenes[0], scenes[0, ..., 0] > 128)]
print(f"{np.median(np.diff(times)):.2f} s a measurement on {device}")
