"""Which mask or annotation files belong to which image."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from diffatd.base.errors import FileError, InputError
from diffatd.formats.images import SUFFIXES, image_files

LABELS = (*SUFFIXES, ".txt", ".json", ".geojson")
NOT_LABELS = ("classes.txt", "readme.txt", "license.txt")


@dataclass
class Pair:
    image: Path
    labels: dict[Path, str] = field(default_factory=dict)
    """Each file, and the part that its name adds to the image's, such as `hair`."""


def stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def pair_up(images: Path, labels: Path) -> tuple[dict[str, Pair], list[Path]]:
    """Pairs by the images' stems, and the label files that match no image.

    A label is named as its image, or that and a suffix (`x_mask`), or lies below a folder of that
    name. Leading zeros make no difference. One file, such as COCO's, serves every image.
    """
    files = [labels] if labels.is_file() else _label_files(labels)
    shared = images.resolve() == labels.resolve()
    pairs: dict[str, Pair] = {}
    for image in _images_alone(images) if shared else image_files(images):
        if not shared and labels in image.parents and images in labels.parents:
            continue
        if (name := stem(image)) in pairs:
            raise InputError(f"{pairs[name].image} and {image} have one stem; rename one of them.")
        pairs[name] = Pair(image, {labels: ""} if labels.is_file() else {})
    if labels.is_file():
        return pairs, []
    owners = {_key(name): pair for name, pair in pairs.items()} | pairs
    pictures, strays = {pair.image for pair in pairs.values()}, []
    for file in (file for file in files if file not in pictures):
        for name, part in _readings(file, labels):
            if pair := owners.get(name) or owners.get(_key(name)):
                pair.labels[file] = part
                break
        else:
            strays.append(file)
    return pairs, strays


def some(paths: list[Path]) -> str:
    names = ", ".join(path.name for path in paths[:3])
    return names + (f" and {len(paths) - 3:,} more" if len(paths) > 3 else "")


def _label_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise FileError(f"There is no folder or file {folder}; check the path.")
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.name.lower().endswith(LABELS)
        and path.name.lower() not in NOT_LABELS
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def _images_alone(folder: Path) -> list[Path]:
    """Where one folder holds both, a mask is in a `masks` folder or extends an image's name."""
    files = [
        file for file in image_files(folder) if file.parent.name != "masks" or file.parent == folder
    ]
    stems = {stem(file) for file in files}
    return [
        f for f in files if not any(name in stems for name, part in _readings(f, f.parent) if part)
    ]


def _readings(file: Path, root: Path) -> list[tuple[str, str]]:
    """The image names that a label's path could mean, best first, each with its part."""
    name = stem(file)
    cuts = [mark.start() for mark in re.finditer(r"[_\-. ]", name)][::-1]
    folders = file.relative_to(root).parts[-2::-1]
    return [
        (name, ""),
        *((name[:cut], name[cut + 1 :]) for cut in cuts),
        *((f, "") for f in folders),
    ]


def _key(name: str) -> str:
    return name.lstrip("0").casefold() if name.isdigit() else name.casefold()
