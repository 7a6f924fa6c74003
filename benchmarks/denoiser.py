"""What 8-bit convolutions gain on this processor: python benchmarks/denoiser.py

Times a guided step of the paper's policy, which is a pass and its gradient for 16 particles. The
ways take turns on one thread. Weights do not change the time, so the larger network is untrained.
"""

import time

import numpy as np
import torch

import diffatd
from diffatd.models.diffusion.unet import UNet, UNetDenoiser
from diffatd.nets.int8 import has_vnni, in_8_bits
from diffatd.nets.networks import load_network
from diffatd.policies.paper import PARTICLES

ROUNDS = 15


def seconds(denoiser, noisy):
    start = time.process_time()
    torch.autograd.grad(denoiser(noisy, 0.5), noisy, torch.ones_like(noisy))
    return time.process_time() - start


def compare(name, prior):
    part, (height, width, channels) = prior.parts["unet"], prior.shape
    exact, rounded = (
        load_network(
            lambda: UNet(**part.settings["architecture"]), part.arrays, torch.device("cpu")
        )
        for _ in range(2)
    )
    ways = {"floats": UNetDenoiser(exact), "8 bits": UNetDenoiser(in_8_bits(rounded))}
    noisy = torch.randn(PARTICLES, channels, height, width, requires_grad=True)
    times = np.median([[seconds(way, noisy) for way in ways.values()] for _ in range(ROUNDS)], 0)
    for way, taken in zip(ways, times, strict=True):
        print(f"{name}, {way}: {1000 * taken:.0f} ms, {times[0] / taken:.2f} times as fast")


torch.set_num_threads(1)
print("With VNNI, so searches use 8 bits." if has_vnni() else "No VNNI, so searches use floats.")
colour = np.random.default_rng(0).integers(256, size=(2, 128, 128, 3), dtype="u1")
compare("A digit", diffatd.load_prior("mnist"))
compare("128x128 colour", diffatd.fit_prior(colour, kind="unet", steps=1))
