"""The one way from a prior to its denoiser, whatever its kind."""

import numpy as np
import torch
from numpy.typing import NDArray

from diffatd.nets.networks import find_device, generator, load_network
from diffatd.priors.diffusion import Denoiser, noise, sample
from diffatd.priors.gaussian import Components, Spectrum
from diffatd.priors.hub import HubDenoiser
from diffatd.priors.prior import Prior
from diffatd.priors.tiling import Tiled
from diffatd.priors.unet import UNet, UNetDenoiser


def denoiser_of(prior: Prior, size: tuple[int, int], device: torch.device) -> Denoiser:
    if part := prior.parts.get("diffusers"):
        return Tiled(HubDenoiser(part, device), prior.shape[:2])
    if part := prior.parts.get("unet"):
        architecture = part.settings["architecture"]
        return UNetDenoiser(load_network(lambda: UNet(**architecture), part.arrays, device))
    if part := prior.parts.get("components"):
        return Components(part.arrays, device)
    return Spectrum(prior.parts["spectrum"].arrays, size, device)


def draw_scenes(prior: Prior, count: int, seed: int, device: str) -> NDArray[np.float32]:
    """Samples of the prior, as (count, height, width, channels) in about [-1, 1]."""
    height, width, channels = prior.shape
    where, rng = find_device(device), generator(seed)
    start = noise((count, channels, height, width), rng, where)
    scenes = sample(denoiser_of(prior, (height, width), where), start, 30, rng)
    return scenes.permute(0, 2, 3, 1).cpu().numpy()
