"""Scenes and masks from image files."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from diffatd.errors import FileError, InputError
from diffatd.formats.files import PathLike

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".npy")


def read_image(path: PathLike) -> NDArray[Any]:
    """Pixels as (height, width) or (height, width, channels), upright and in their own dtype."""
    pixels = _read(Path(path))
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "buif" or not pixels.size:
        raise FileError(f"{path} holds {pixels.dtype} of shape {pixels.shape}, not an image.")
    return pixels


def read_mask(path: PathLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """True for target: at least half of the largest value, so that grey edges split evenly."""
    pixels = np.atleast_3d(read_image(path)).max(axis=2)
    if pixels.shape != shape[:2]:
        raise InputError(
            f"The mask {path} is {pixels.shape[0]}x{pixels.shape[1]} pixels but the image is "
            f"{shape[0]}x{shape[1]}; give a mask of the same size."
        )
    if not np.isfinite(pixels).all():
        raise InputError(f"The mask {path} holds NaN or infinity; use 0 for background.")
    return (pixels > 0) & (pixels >= pixels.max() / 2)


def image_files(folder: PathLike) -> list[Path]:
    """The images in a folder and the folders below it, by name. Hidden files are passed over."""
    folder = Path(folder)
    if not folder.is_dir():
        raise FileError(f"There is no folder {folder}; check the path.")
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    if not files:
        raise InputError(f"The folder {folder} holds no images; add {', '.join(SUFFIXES)} files.")
    return files


def read_images(source: PathLike) -> Iterator[tuple[str, NDArray[Any]]]:
    """Names and pixels from a folder, one image, or a .npy stack of shape (n, height, width...)."""
    source = Path(source)
    if source.suffix.lower() == ".npy" and (stack := _read(source)).ndim > 2:
        yield from ((f"image {index} of {source}", image) for index, image in enumerate(stack))
    else:
        for path in [source] if source.is_file() else image_files(source):
            yield str(path), read_image(path)


def _read(path: Path) -> NDArray[Any]:
    try:
        pixels = np.load(path) if path.suffix.lower() == ".npy" else _decode(path)
    except FileNotFoundError as error:
        raise FileError(f"There is no file {path}; check the path.") from error
    except (OSError, ValueError, EOFError, SyntaxError, Image.DecompressionBombError) as error:
        raise FileError(
            f"Cannot read {path} as an image ({error}); save it as PNG, TIFF or .npy."
        ) from error
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


def _decode(path: Path) -> NDArray[Any]:
    with (
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
        Image.open(path) as stored,
    ):
        image = ImageOps.exif_transpose(stored)
        if image.mode == "LA":
            image = image.convert("L")
        elif len(image.getbands()) > 1 or image.mode == "P":
            image = image.convert("RGBA").convert("RGB")
        return np.asarray(image)
