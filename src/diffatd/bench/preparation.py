"""A suite folder from a download of images with masks or annotations."""

import io
import json
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from diffatd.base.errors import FileError, InputError
from diffatd.base.files import check_writable, write_atomically
from diffatd.bench.labels import Labels, covered
from diffatd.formats.images import read_scene
from diffatd.formats.scene import WHOLE, Scene
from diffatd.samples import enlarge


@dataclass(frozen=True, eq=False)
class Piece:
    """One scene of a suite. With no target, it is for training."""

    name: str
    pixels: NDArray[Any]
    target: NDArray[np.bool_] | None = None
    hint: NDArray[Any] | None = None


def write_suite(pieces: Iterable[Piece], out: Path, settings: dict[str, Any]) -> tuple[int, int]:
    """Whole or not at all. Gives the numbers of scenes to search and to train on."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise FileError(f"{out} is not empty, and is left as it is; choose another folder.")
    check_writable(out.parent / "suite.toml", replaces=True)  # Only to try the folder.
    # Not tempfile's, whose folders on Windows pass on to their files that only the owner may read.
    staging = out.parent / f".{out.name}.{secrets.token_hex(4)}.part"
    try:
        counts = _fill(pieces, staging, settings)
        out.mkdir(exist_ok=True)
        for part in staging.iterdir():
            part.rename(out / part.name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return counts


def _fill(pieces: Iterable[Piece], out: Path, settings: dict[str, Any]) -> tuple[int, int]:
    counts = dict.fromkeys(("images", "masks", "hints", "train"), 0)
    for piece in pieces:
        parts = {"train": piece.pixels}
        if piece.target is not None:
            parts = {"images": piece.pixels, "masks": piece.target * np.uint8(255)}
            parts |= {} if piece.hint is None else {"hints": piece.hint}
        for folder, pixels in parts.items():
            _write_image(out / folder, piece.name, pixels)
            counts[folder] += 1
    if not counts["images"]:
        raise InputError(
            "No scene has enough target; check --class and --window, or lower --least."
        )
    keys = {folder: folder for folder, count in counts.items() if count} | settings
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value)
    write_atomically(out / "suite.toml", "".join(lines).encode())
    return counts["images"], counts["train"]


def labelled_pieces(
    images: Path,
    labels: Path,
    *,
    classes: Sequence[str],
    size: int,
    window: int | None,
    least: float,
    train: float,
    seed: int,
    index: int | None,
) -> Iterator[Piece]:
    """Whole images, or `window`s of them, at `size`. All of an image goes to one side of the split.

    Images with no labels are only for training, and those smaller than a window give nothing.
    """
    truth = Labels(images, labels, classes, index)
    order = np.random.default_rng(seed).permutation(len(truth.named))
    searched = {truth.named[n] for n in order[: max(1, round(len(order) * (1 - train)))]}
    for name, pair in truth.pairs.items():
        scene = read_scene(pair.image, slice=index)
        target = truth.target(name, scene) if name in searched else None
        for suffix, part in _windows(scene, window):
            pixels = _resized(scene[part], size)
            if target is None:
                yield Piece(name + suffix, pixels)
            elif (mask := covered(target[part], (size, size))).mean() > least:
                yield Piece(name + suffix, pixels, mask)


def digit_pieces(path: Path, count: int) -> Iterator[Piece]:
    """The paper's digits: MNIST's first test images at 32x32, with 128 and above as the target."""
    try:
        with np.load(path) as arrays:
            digits = arrays["test_images" if "test_images" in arrays else "x_test"][:count]
    except (OSError, ValueError, KeyError) as error:
        raise FileError(f"Cannot read test_images or x_test from {path} ({error}).") from error
    return (Piece(f"{n:05}", digit, digit >= 128) for n, digit in enumerate(enlarge(digits)))


def _windows(scene: Scene, side: int | None) -> Iterator[tuple[str, tuple[slice, slice]]]:
    if side is None:
        return iter([("", WHOLE)])
    corners = product(*(range(0, length - side + 1, side) for length in scene.shape[:2]))
    return (
        (f"-{top}-{left}", np.s_[top : top + side, left : left + side]) for top, left in corners
    )


def _resized(pixels: NDArray[Any], size: int) -> NDArray[Any]:
    if pixels.shape[:2] == (size, size):
        return pixels
    bands = [Image.fromarray(band.astype(np.float32)) for band in np.moveaxis(pixels, 2, 0)]
    resized = np.dstack(
        [np.asarray(band.resize((size, size), Image.Resampling.LANCZOS)) for band in bands]
    )
    resized = resized.clip(pixels.min(), pixels.max())
    return (resized if pixels.dtype.kind == "f" else resized.round()).astype(pixels.dtype)


def _write_image(folder: Path, name: str, pixels: NDArray[Any]) -> None:
    """PNG where that holds the values, and otherwise TIFF."""
    data, pixels = io.BytesIO(), np.atleast_3d(pixels)
    bands, plain = pixels.shape[2], pixels[..., 0] if pixels.shape[2] == 1 else pixels
    if pixels.dtype == np.uint8 and bands in (1, 3):
        Image.fromarray(plain).save(data, "png")
        write_atomically(folder / f"{name}.png", data.getvalue())
    else:
        import tifffile

        layout = {"planarconfig": "contig"} if bands > 1 else {}
        tifffile.imwrite(data, plain, photometric="minisblack", compression="zlib", **layout)  # type: ignore[arg-type]
        write_atomically(folder / f"{name}.tif", data.getvalue())
