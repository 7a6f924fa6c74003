"""A folder or a list of pictures, as sites."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from diffatd.base.arrays import Floats
from diffatd.base.errors import DiffATDError, FileError, InputError
from diffatd.base.files import PathLike
from diffatd.base.progress import counted
from diffatd.base.remarks import remark
from diffatd.campaign.words import listed
from diffatd.encoders.network import DEFAULT, SIDE, Encoder
from diffatd.formats.colours import Scale, coloured, picture_in, scale_of
from diffatd.formats.images import is_image
from diffatd.space.described import MOST_LISTED, Encoded, Pictures

BATCH, SAMPLE = 8, 64
FEATURE = "picture {}"
SIDECARS = (".tfw", ".jgw", ".pgw", ".wld", ".prj", ".xml", ".ovr", ".hdr", ".db", ".ini")


def files_in(given: Any) -> list[Path]:
    """A folder gives those in it and below it, by name."""
    if not isinstance(given, str | os.PathLike):
        files = list(given) if np.iterable(given) else []
        if not files or not all(isinstance(file, str | os.PathLike) for file in files):
            raise InputError(f"pictures must be a folder or a list of files, not {given!r:.40}.")
        return [Path(os.path.abspath(file)) for file in files]  # noqa: PTH100  (Links keep names.)
    if not (folder := Path(given).absolute()).is_dir():
        raise FileError(f"There is no folder {given}; give one, or a list of files.")
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not (path.is_dir() or path.name.lower().endswith(SIDECARS))
    ]
    if others := [path.name for path in files if not is_image(path)]:
        remark(
            f"{len(others):,} file(s) in {given} are no pictures: {listed(others, MOST_LISTED)}."
        )
    if len(others) == len(files):
        raise InputError(f"The folder {given} holds no pictures; add PNG, JPEG or TIFF files.")
    return list(filter(is_image, files))


def encode_pictures(given: Any, encoder: str | None, keep_all: bool) -> tuple[Pictures, Encoded]:
    """A file that cannot be read is left out of a folder, unless `keep_all` is set."""
    files, network = files_in(given), Encoder(encoder or DEFAULT)
    if twice := [file for file, count in Counter(files).items() if count > 1]:
        raise InputError(f"The picture {twice[0]} is given twice; give each once.")
    scale, faults = scale_of(_readable(files[:: len(files) // SAMPLE + 1])), dict[int, str]()
    rows = dict[int, NDArray[Any]]()
    starts = range(0, len(files), BATCH)
    # Each is read, as the cache goes by pixels, but perhaps none needs encoding.
    for start in counted(starts, len(starts), f"Reading {len(files):,} pictures", logged=True):
        batch = {}
        for index in range(start, min(start + BATCH, len(files))):
            try:
                batch[index] = _square(files[index], scale)
            except DiffATDError as error:
                if not isinstance(error, FileError | InputError):  # An extra is missing.
                    raise
                faults[index] = str(error)
        rows |= zip(batch, network(list(batch.values())), strict=True)
    if not rows:
        raise FileError(f"None of the pictures can be read. {faults[0]}")
    is_folder = isinstance(given, str | os.PathLike)
    kept = list(rows) if is_folder and not keep_all else list(range(len(files)))
    if faults:
        fate = "excluded" if len(kept) == len(files) else "left out"
        said = [*faults.values()][:MOST_LISTED] + ["and more"] * (len(faults) > MOST_LISTED)
        remark(f"{len(faults):,} picture(s) are {fate}:\n  " + "\n  ".join(said))
    unknown = np.full_like(next(iter(rows.values())), np.nan)
    table = np.array([rows.get(index, unknown) for index in kept]).T.copy()
    folder = (
        Path(given).absolute() if is_folder else Path(os.path.commonpath([f.parent for f in files]))
    )
    names = [files[index].relative_to(folder).as_posix() for index in kept]
    features = {FEATURE.format(n): partial(row.astype, np.float32) for n, row in enumerate(table)}
    unreadable = tuple(n for n, index in enumerate(kept) if index in faults)
    return Pictures(str(folder), names, network.name, scale), Encoded(features, unreadable)


def likeness(
    pictures: Pictures, features: Mapping[str, Any], examples: Sequence[PathLike]
) -> Floats:
    """From 0 to 1, by the correlation of each site's features with the nearest example's."""
    squares = [_square(Path(file), pictures.scale) for file in examples]
    network = Encoder(pictures.encoder)
    wanted = np.array([network([square])[0] for square in squares], np.float32)
    columns = (features[FEATURE.format(n)] for n in range(wanted.shape[1]))
    table = np.array([one() if callable(one) else one.values() for one in columns], np.float32).T
    centre, spread = np.nanmean(table, 0), np.nanstd(table, 0) + 1e-6

    def directions(rows: Floats) -> Floats:
        rows = (rows - centre) / spread
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)

    return (1 + (directions(table) @ directions(wanted).T).max(1).clip(-1, 1)) / 2


def _square(file: Path, scale: Scale) -> NDArray[np.uint8]:
    picture = Image.fromarray(coloured(picture_in(file), scale))
    return np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC))


def _readable(files: list[Path]) -> Iterator[NDArray[Any]]:
    for file in files:
        with suppress(DiffATDError):
            yield picture_in(file)
