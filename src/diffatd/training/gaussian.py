"""Fitting a Gaussian to unlabelled scenes."""

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from diffatd.base.packing import Arrays
from diffatd.models.priors.prior import Part
from diffatd.models.priors.resampling import averaging
from diffatd.training.scenes import Scenes

MAX_COMPONENTS = 300
LAYOUT_SIDE, LAYOUT_COMPONENTS = 32, 100
FLOOR = 1e-6  # Keeps every variance positive where the scenes do not vary at all.


def fit_gaussian(scenes: Scenes, seed: int) -> dict[str, Part]:
    """Principal components if the scenes are aligned and outnumber their values, else a spectrum.

    With fewer scenes, components miss most of the fine detail that the spectrum keeps.
    """
    pixels = scenes.scaled(scenes.spread(2**24)).transpose(0, 3, 1, 2)
    if scenes.aligned and len(pixels) >= pixels[0].size:
        return {"components": Part({}, fit_components(pixels, MAX_COMPONENTS, seed))}
    parts = {"spectrum": Part({}, fit_spectrum(pixels))}
    if scenes.aligned:
        # A coarse copy has few enough values to learn where things lie, for the `auto` policy.
        tall, wide = (
            averaging(n, min(n, LAYOUT_SIDE)).astype(np.float32) for n in pixels.shape[2:]
        )
        parts["layout"] = Part({}, fit_components(tall @ pixels @ wide.T, LAYOUT_COMPONENTS, seed))
    return parts


def fit_components(pixels: NDArray[np.float32], most: int, seed: int) -> Arrays:
    """Probabilistic PCA (Tipping and Bishop, 1999) of (n, channels, height, width)."""
    mean = pixels.mean(0)
    centred = (pixels - mean).reshape(len(pixels), -1)
    size = centred.shape[1]
    kept = min(most, size, len(pixels))
    # A randomised range finder, as a full SVD of many scenes would take minutes.
    basis = np.random.default_rng(seed).standard_normal((size, kept + 16), dtype=np.float32)
    for _ in range(3):
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    _, singular, turn = np.linalg.svd(centred @ basis, full_matrices=False)
    variance = singular[:kept] ** 2 / len(pixels)
    rest = max((centred.var(0).sum() - variance.sum()) / max(size - kept, 1), FLOOR)
    return {
        "mean": mean,
        "axes": turn[:kept] @ basis.T,
        "variance": np.maximum(variance, rest).astype(np.float32),
        "rest": np.array(rest, np.float32),
    }


def fit_spectrum(pixels: NDArray[np.float32]) -> Arrays:
    """The mean colour, the principal colour axes, and the power of each cosine wave along them."""
    mean = pixels.mean((0, 2, 3), dtype=np.float64).astype(np.float32)
    centred = pixels - mean[:, None, None]
    flat = centred.transpose(1, 0, 2, 3).reshape(len(mean), -1)
    colours = np.linalg.eigh(flat @ flat.T)[1].T[::-1].copy()
    waves = scipy.fft.dctn(np.einsum("kc,nchw->nkhw", colours, centred), axes=(2, 3), norm="ortho")
    return {"mean": mean, "colours": colours, "power": np.square(waves).mean(0) + FLOOR}
