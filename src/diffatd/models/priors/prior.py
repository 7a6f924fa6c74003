"""A prior as plain arrays and settings, so that loading and checking one needs no torch."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.errors import FileError, InputError
from diffatd.base.files import PathLike, write_atomically
from diffatd.base.packing import Arrays, nest, of_format, pack, unnest, unpack

FORMAT, FORMAT_VERSION = "diffatd-prior", 2
KINDS = ("auto", "gaussian", "unet")
"""Those that can be fitted."""

is_prior = of_format(FORMAT)


@dataclass(frozen=True)
class Scaling:
    """The linear map from users' units to the models' [-1, 1], for each channel."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    def to_model(self, pixels: NDArray[Any]) -> NDArray[np.float32]:
        """Takes (..., channels). Values beyond the range are kept, not clipped."""
        low, high = np.array(self.low), np.array(self.high)
        return ((pixels - low) * (2 / (high - low)) - 1).astype(np.float32)

    def to_user(self, pixels: NDArray[Any]) -> NDArray[np.float64]:
        low, high = np.array(self.low), np.array(self.high)
        return (pixels + 1) / 2 * (high - low) + low


@dataclass(frozen=True, eq=False)
class Part:
    """One fitted model inside a prior."""

    settings: dict[str, Any]
    arrays: Arrays

    def __post_init__(self) -> None:
        # Laid out as they will be when loaded, since layout can change a product's rounding.
        self.arrays.update({name: np.asarray(a, order="C") for name, a in self.arrays.items()})


@dataclass(frozen=True, eq=False)
class Prior:
    """What unlabelled scenes teach. Make one with `fit_prior` or `load_prior`."""

    kind: str
    shape: tuple[int, int, int]
    """Height, width and channels of the scenes that it was fitted on."""
    dtype: str
    any_size: bool
    """False if it has learnt where in the frame things lie, and so fits only `shape`."""
    scaling: Scaling = field(repr=False)
    parts: dict[str, Part] = field(repr=False)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write one safetensors file. It replaces a prior, and any other only with `overwrite`."""
        write_atomically(path, to_bytes(self), overwrite or is_prior)


def check_scene(prior: Prior, shape: tuple[int, int, int]) -> None:
    """Refuse a scene that the prior cannot describe."""
    if shape[2] != prior.shape[2]:
        raise InputError(
            f"The scene has {shape[2]} channel(s) but the prior was fitted on "
            f"{prior.shape[2]}; convert the scene, or fit a prior on scenes like it."
        )
    if not prior.any_size and shape[:2] != prior.shape[:2]:
        raise InputError(
            f"The scene is {shape[0]}x{shape[1]} pixels but the prior has learnt the layout of "
            f"{prior.shape[0]}x{prior.shape[1]} scenes; resize the scene, or fit a prior on "
            "scenes of its size."
        )


def to_bytes(prior: Prior) -> bytes:
    settings = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "kind": prior.kind,
        "shape": prior.shape,
        "dtype": prior.dtype,
        "any_size": prior.any_size,
        "low": prior.scaling.low,
        "high": prior.scaling.high,
        "parts": {name: part.settings for name, part in prior.parts.items()},
    }
    arrays: Arrays = {}
    for name, part in prior.parts.items():
        arrays |= nest(name, part.arrays)
    return pack(settings, arrays)


def from_bytes(data: bytes, name: str = "The prior") -> Prior:
    settings, arrays = unpack(data, name, "copy it again, or fit it again")
    if settings.get("format") != FORMAT:
        raise FileError(f"{name} is not a prior; give a file that `diffatd train` wrote.")
    if settings["version"] > FORMAT_VERSION:
        raise FileError(
            f"{name} has format version {settings['version']}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade diffatd."
        )
    if settings["version"] == 1 and "unet" in settings["parts"]:  # Such a network predicts v.
        settings["parts"]["unet"]["architecture"]["texture"] = 1.0
    return Prior(
        kind=settings["kind"],
        shape=tuple(settings["shape"]),
        dtype=settings["dtype"],
        any_size=settings["any_size"],
        scaling=Scaling(tuple(settings["low"]), tuple(settings["high"])),
        parts={key: Part(part, unnest(key, arrays)) for key, part in settings["parts"].items()},
    )
