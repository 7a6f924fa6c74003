"""The one way from a prior to its denoiser, whatever its kind."""

import numpy as np
import torch
from numpy.typing import NDArray

from diffatd.models.diffusion.gaussian import Components, Spectrum
from diffatd.models.diffusion.hub import HubDenoiser
from diffatd.models.diffusion.process import Denoiser, noise, sample
from diffatd.models.diffusion.tiling import Tiled
from diffatd.models.diffusion.unet import UNet, UNetDenoiser
from diffatd.models.priors.prior import Prior
from diffatd.nets.int8 import has_vnni, in_8_bits
from diffatd.nets.networks import find_device, generator, load_network


def denoiser_of(
    prior: Prior, size: tuple[int, int], device: torch.device, *, rough: bool = False
) -> Denoiser:
    """A `rough` one may be out by about 0.01, in pixels from -1 to 1, where that saves time."""
    if part := prior.parts.get("diffusers"):
        return Tiled(HubDenoiser(part, device), prior.shape[:2])
    if part := prior.parts.get("unet"):
        architecture = part.settings["architecture"]
        net = load_network(lambda: UNet(**architecture), part.arrays, device)
        rounded = rough and device.type == "cpu" and has_vnni()
        return UNetDenoiser(in_8_bits(net) if rounded else net)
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
