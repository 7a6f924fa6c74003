"""Object outlines in DOTA, YOLO, NWPU and COCO files, as masks."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Mask
from diffatd.base.errors import FileError, InputError
from diffatd.base.text import read_text

MAX_BYTES = 2**26


def text_mask(
    path: Path, size: tuple[int, int], classes: Sequence[str], alone: bool = True
) -> Mask:
    """A file that is not `alone`, but one of a data set, need not hold any of the classes."""
    mask, found = np.zeros(size, bool), set()
    for number, line in enumerate(read_text(path, MAX_BYTES).splitlines(), start=1):
        line = line.strip()
        if line and not line.startswith(("imagesource", "gsd", "#")):
            try:
                name, corners = _outline(line, size)
            except ValueError:
                raise FileError(
                    f"{path}, line {number}, is not a DOTA or YOLO annotation: {line[:60]!r}."
                ) from None
            if (corners.min(0) > size[::-1]).any():
                raise InputError(
                    f"{path}, line {number}, lies off the image; use the original one."
                )
            found.add(name)
            if not classes or name in classes:
                fill(mask, corners)
    if alone:
        _check_classes(path, classes, found)
    return mask


def _outline(line: str, size: tuple[int, int]) -> tuple[str, NDArray[np.float64]]:
    words = re.findall(r"[^\s,()]+", line)
    if line.startswith("("):  # NWPU: (left,top),(right,bottom),class
        left, top, right, bottom, name = words
        corners = _box(float(left), float(top), float(right), float(bottom))
    elif len(words) in (9, 10) and words[8][0].isalpha():  # DOTA: four corners, class, difficulty
        name, corners = words[8], np.array(words[:8], float).reshape(4, 2)
    else:  # YOLO: class, then a box or an outline in shares of the image, and perhaps a confidence
        name, shares = str(int(words[0] if words else "")), np.array(words[1:], float)
        if len(shares) < 4 or not (np.abs(shares - 0.5) < 1).all():
            raise ValueError
        x, y, width, height = shares[:4]
        box = _box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        corners = (
            box if len(shares) < 6 else shares[: len(shares) // 2 * 2].reshape(-1, 2)
        ) * size[::-1]
    if not np.isfinite(corners).all():
        raise ValueError
    return name, corners


def coco_mask(
    path: Path, data: Any, image: Path, size: tuple[int, int], classes: Sequence[str]
) -> Mask:
    """The annotations of the image that has `image`'s name. Classes go by name or number."""
    mask = np.zeros(size, bool)
    try:
        stems = [Path(entry["file_name"].replace("\\", "/")).stem for entry in data["images"]]
        if stems.count(image.stem) != 1:
            raise InputError(
                f"{path} lists {stems.count(image.stem)} images named {image.stem}; it needs one."
            )
        entry = data["images"][stems.index(image.stem)]
        if (listed := (entry.get("height", size[0]), entry.get("width", size[1]))) != size:
            raise InputError(
                f"{path} describes an image of {listed[0]}x{listed[1]} pixels, but {image} is "
                f"{size[0]}x{size[1]}; use the original image."
            )
        names = {kind["id"]: kind["name"] for kind in data.get("categories", [])}
        _check_classes(path, classes, {*names.values(), *map(str, names)})
        for item in data["annotations"]:
            kind = {str(item["category_id"]), names.get(item["category_id"])}
            if item["image_id"] == entry["id"] and (not classes or kind & set(classes)):
                _draw(mask, item)
    except InputError:
        raise
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise FileError(f"{path} is not valid COCO ({error!r}); export it again.") from error
    return mask


def _draw(mask: Mask, item: dict[str, Any]) -> None:
    shape = item.get("segmentation")
    if isinstance(shape, dict):
        counts = shape["counts"]
        runs = np.array(_unpack(counts) if isinstance(counts, str) else counts, np.int64)
        if runs.min() < 0 or runs.sum(dtype=float) != mask.size:
            raise ValueError("its run lengths do not add up to the image")
        mask |= np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(mask.shape[::-1]).T
        return
    if shape:
        polygons = [np.array(polygon, float).reshape(-1, 2) for polygon in shape]
    else:
        left, top, width, height = item["bbox"]
        polygons = [_box(left, top, left + width, top + height)]
    for corners in polygons:
        if not np.isfinite(corners).all():
            raise ValueError("a corner is not a number")
        fill(mask, corners)


def _unpack(text: str) -> list[int]:
    """COCO's packed runs: signed, five bits a letter, relative to the last but one."""
    runs: list[int] = []
    for groups in _numbers(text):
        value = sum((group & 31) << 5 * place for place, group in enumerate(groups))
        value -= (groups[-1] >> 4 & 1) << 5 * len(groups)
        runs.append(value + (runs[-2] if len(runs) > 2 else 0))
    return runs


def _numbers(text: str) -> Iterator[list[int]]:
    # A letter from P on says that the number goes on.
    return ([ord(letter) - 48 for letter in word] for word in re.findall(r"[P-o]{0,12}[0-O]", text))


def fill(mask: Mask, corners: NDArray[np.float64]) -> None:
    """Set the pixels whose centres lie inside a polygon of (x, y) corners."""
    from matplotlib.path import Path as Outline

    if len(corners) < 3:
        return
    left, top = np.floor(corners.min(0)).clip(0, mask.shape[::-1]).astype(int)
    right, bottom = np.ceil(corners.max(0)).clip(0, mask.shape[::-1]).astype(int)
    for start in range(top, bottom, 256):  # In strips, to bound the memory.
        rows, cols = np.mgrid[start : min(start + 256, bottom), left:right]
        inside = Outline(corners).contains_points(
            np.column_stack([cols.ravel(), rows.ravel()]) + 0.5
        )
        mask[rows, cols] |= inside.reshape(rows.shape)


def _box(left: float, top: float, right: float, bottom: float) -> NDArray[np.float64]:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def _check_classes(path: Path, classes: Sequence[str], found: set[str]) -> None:
    # One image need not hold every class, so a name is refused only if it looks like a slip.
    missing = [name for name in classes if name not in found]
    slips = [name for name in missing if get_close_matches(name, found, cutoff=0.85)]
    if found and (slips or 0 < len(missing) == len(classes)):
        known = ", ".join(sorted(found)[:40])
        raise InputError(f"{path} has no class {', '.join(slips or missing)}; it has {known}.")
