"""Real scenes that ship with the package. data/CREDITS.md names their makers."""

from collections.abc import Iterable
from importlib import resources

import numpy as np
from numpy.typing import NDArray
from PIL import Image

__all__ = ["digits", "galaxies"]


def digits() -> NDArray[np.uint8]:
    """The first 48 MNIST test digits, as (48, 32, 32). The target is 128 and above."""
    with (resources.files("diffatd") / "data/digits.png").open("rb") as file:
        return enlarge(np.asarray(Image.open(file)).reshape(-1, 28, 28))


def enlarge(images: Iterable[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """MNIST's 28x28 digits at the paper's 32x32."""
    resized = (Image.fromarray(x).resize((32, 32), Image.Resampling.BILINEAR) for x in images)
    return np.stack([np.asarray(image) for image in resized])


def galaxies() -> tuple[NDArray[np.uint8], NDArray[np.bool_], list[NDArray[np.uint8]]]:
    """A 128x128 window of the Hubble deep field, its bright pixels, and the picture beside it."""
    with (resources.files("diffatd") / "data/hubble.jpg").open("rb") as file:
        picture = np.asarray(Image.open(file).convert("RGB"))
    top, left = 384, 640
    scene = picture[top : top + 128, left : left + 128]
    return scene, scene.mean(2) >= 64, [picture[:, :left], picture[:, left + 128 :]]
