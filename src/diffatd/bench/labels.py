"""The targets of a whole download, where any one image may lack the wanted class."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from diffatd.base.arrays import Mask
from diffatd.base.errors import FileError, InputError
from diffatd.bench.pairs import pair_up, some, stem
from diffatd.formats.annotations import coco_mask, text_mask
from diffatd.formats.images import SUFFIXES, read_scene
from diffatd.formats.scene import WHOLE, Scene
from diffatd.formats.targets import read_target
from diffatd.formats.vectors import read_json


class Labels:
    """`classes` are those of outlines, the named parts of masks, or the values of a label map."""

    def __init__(
        self, images: Path, labels: Path, classes: Sequence[str], index: int | None
    ) -> None:
        self.classes, self.index = classes, index
        self.pairs, strays = pair_up(images, labels)
        self.coco = _by_image(labels) if labels.is_file() and labels.suffix == ".json" else None
        self.named = [
            name
            for name, pair in self.pairs.items()
            if (pair.labels if self.coco is None else name in self.coco)
        ]
        if not self.named:
            found = f"; it has {some(strays)}" if strays else ""
            raise InputError(f"Nothing in {labels} is named as an image in {images}{found}.")
        parts = {path: part for pair in self.pairs.values() for path, part in pair.labels.items()}
        odd = [name for name in classes if name not in parts.values() and not name.isdigit()]
        if odd and all(map(_is_picture, parts)):
            known = ", ".join(sorted(set(parts.values()) - {""})[:30]) or "none"
            raise InputError(f"No mask is of the part {odd[0]!r}; the parts are: {known}.")

    def target(self, name: str, scene: Scene) -> Mask:
        size = scene.shape[:2]
        target = np.zeros(size, bool)
        for path, part in self.pairs[name].labels.items():
            if self.coco is not None:
                target |= coco_mask(path, self.coco[name], scene.path, size, self.classes)
            elif path.suffix.lower() == ".txt":
                target |= text_mask(path, size, self.classes, alone=False)
            elif not _is_picture(path):
                target |= read_target(path, scene, classes=self.classes)
            elif (mask := self._mask(path, part)) is not None:
                if abs(size[0] * mask.shape[1] / (size[1] * mask.shape[0]) - 1) > 0.02:
                    raise InputError(
                        "The mask {} is {}x{} pixels, not the shape of its image, {}x{}.".format(
                            path, *mask.shape, *size
                        )
                    )
                target |= covered(mask, size)
        return target

    def _mask(self, path: Path, part: str) -> Mask | None:
        whole = not self.classes or part in self.classes
        values = [int(name) for name in self.classes if name.isdigit()]
        if not whole and not values:
            return None
        own = read_scene(path, slice=self.index)
        if whole:
            return read_target(path, own, slice=self.index)
        if path.suffix.lower() == ".png":
            with Image.open(path) as picture:
                if picture.mode == "P":  # Its classes are the indices, and not their colours.
                    return np.isin(np.asarray(picture), values)
        return np.isin(own[WHOLE][..., 0], values)


def covered(mask: Mask, shape: tuple[int, ...]) -> Mask:
    """At another size: true where at least half was."""
    picture = Image.fromarray(mask * np.uint8(255))
    return np.asarray(picture.resize((shape[1], shape[0]), Image.Resampling.BOX)) >= 128


def _is_picture(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def _by_image(path: Path) -> dict[str, Any] | None:
    """A COCO file cut into one for each image, so that it is read only once."""
    data = read_json(path)
    if not isinstance(data, dict) or "annotations" not in data:
        return None
    try:
        marks = defaultdict(list)
        for mark in data["annotations"]:
            marks[mark["image_id"]].append(mark)
        return {
            stem(Path(PureWindowsPath(image["file_name"]).name)): data
            | {"images": [image], "annotations": marks[image["id"]]}
            for image in data["images"]
        }
    except (LookupError, TypeError) as error:
        raise FileError(f"{path} is not valid COCO ({error!r}); export it again.") from error
