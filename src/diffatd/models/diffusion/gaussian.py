"""Gaussian priors, whose denoisers are exact.

Along each axis of the covariance, with variance `v`, E[x | noisy] is the mean plus
`alpha v / (alpha^2 v + sigma^2)` times `noisy - alpha mean`.
"""

import numpy as np
import scipy.fft
import torch
from numpy.typing import NDArray
from torch import Tensor

from diffatd.base.packing import Arrays
from diffatd.models.diffusion.process import Denoiser, level
from diffatd.models.priors.resampling import resize_spectrum


def gain(variance: Tensor, t: float) -> Tensor:
    alpha, sigma = level(t)
    return alpha * variance / (alpha**2 * variance + sigma**2)


class Components(Denoiser):
    """For aligned scenes: a mean image, principal `axes`, and equal variance off them."""

    def __init__(self, arrays: Arrays, device: torch.device) -> None:
        self.mean, self.axes, self.variance, self.rest = (
            torch.tensor(arrays[name], device=device)
            for name in ("mean", "axes", "variance", "rest")
        )

    def __call__(self, noisy: Tensor, t: float) -> Tensor:
        centred = (noisy - level(t)[0] * self.mean).flatten(1)
        off_axes = gain(self.rest, t)
        along = (centred @ self.axes.T) * (gain(self.variance, t) - off_axes)
        return self.mean + (along @ self.axes + off_axes * centred).view_as(noisy)


class Spectrum(Denoiser):
    """For scenes of any size: independent cosine waves along each of a few `colours`.

    The diffusion runs on the waves' amplitudes, which saves half of the transforms.
    """

    def __init__(self, arrays: Arrays, size: tuple[int, int], device: torch.device) -> None:
        def tensor(array: NDArray[np.floating]) -> Tensor:
            return torch.tensor(array.astype(np.float32), device=device)  # MPS has no float64.

        self.colours = tensor(arrays["colours"])
        self.power = tensor(resize_spectrum(arrays["power"], size))
        self.mean = torch.zeros_like(self.power)
        self.mean[:, 0, 0] = self.colours @ tensor(arrays["mean"]) * (size[0] * size[1]) ** 0.5
        self.rows, self.cols = (
            tensor(scipy.fft.dct(np.eye(n), norm="ortho", axis=0)) for n in size
        )

    def __call__(self, noisy: Tensor, t: float) -> Tensor:
        kept = gain(self.power, t)
        return torch.addcmul(self.mean * (1 - level(t)[0] * kept), noisy, kept)

    def pixels(self, scenes: Tensor) -> Tensor:
        count, channels = scenes.shape[:2]
        # bmm with an expanded matrix, as matmul would copy the scenes to fold them into one.
        flat = torch.bmm(self.rows.T.expand(count * channels, -1, -1), scenes.flatten(0, 1))
        flat = (flat @ self.cols).view(count, channels, -1)
        return torch.bmm(self.colours.T.expand(count, -1, -1), flat).view_as(scenes)
