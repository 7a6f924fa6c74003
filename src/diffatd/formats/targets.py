"""Where the target is, for a simulated search."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage

from diffatd.base.arrays import Mask
from diffatd.base.errors import InputError, naming
from diffatd.base.files import PathLike
from diffatd.base.remarks import remark
from diffatd.formats import polygons
from diffatd.formats.annotations import coco_mask, text_mask
from diffatd.formats.images import image_files, is_image, open_image
from diffatd.formats.layers import read_map
from diffatd.formats.scene import Scene, check_size
from diffatd.formats.vectors import is_vector, read_json
from diffatd.space.grid import Grid

AS_MASK = (
    "has more than two levels, but the search takes shares, so it is read as a mask. To search by "
    "its numbers, set `outcomes` to count or value."
)


def read_target(
    path: PathLike, scene: Scene, *, classes: Sequence[str] = (), slice: int | None = None
) -> Mask:
    """(height, width), from a mask, a folder of masks, or DOTA, YOLO, COCO or GeoJSON outlines.

    `classes` keeps some of the outlines, and `slice` picks from a mask that is a stack.
    """
    path, size = Path(path), scene.shape[:2]
    classes = [classes] if isinstance(classes, str) else list(map(str, classes))
    check_size(scene.path, size)
    if path.suffix.lower() == ".txt":
        return text_mask(path, size, classes)
    data = read_json(path) if path.suffix.lower() == ".json" else None
    if isinstance(data, dict) and "annotations" in data:
        return coco_mask(path, data, scene.path, size, classes)
    if is_vector(path):
        shapes = polygons.read_classes(path, classes)
        with naming(path):
            shapes = polygons.in_pixels(shapes, Grid(size, size, scene.place))
        return polygons.burn(shapes, size, touched=False)
    if classes:
        raise InputError(f"{path} has no classes to choose from; give DOTA, YOLO, COCO or GeoJSON.")
    mask = np.zeros(size, bool)
    for file in image_files(path) if path.is_dir() else [path]:
        mask |= _mask(file, size, slice)
    return mask


def read_truth(
    paths: Sequence[Path],
    scene: Scene,
    grid: Grid,
    outcomes: str,
    classes: Sequence[str] = (),
    index: int | None = None,
    nodata: float | None = None,
) -> tuple[np.ndarray, Mask]:
    """A mask, or each cell's count or value; and the cells for which the files have none."""
    if outcomes == "share" or not is_image(paths[0]):
        masks = [read_target(path, scene, classes=classes, slice=index) for path in paths]
        return np.any(masks, axis=0), np.zeros(grid.map_shape, bool)
    values = np.sum([read_map(path, grid, nodata=nodata) for path in paths], axis=0)
    known = ~np.isnan(values)
    if values.shape != grid.map_shape:
        values, known = grid.sums(np.nan_to_num(values)), grid.sums(known)
        values /= 1 if outcomes == "count" else np.maximum(known, 1)
    return np.where(known, values, values[known > 0].min(initial=0)), known == 0


def holds_values(target: np.ndarray) -> bool:
    """Whether it has more levels than a mask does."""
    known = target[target == target]
    return known.dtype != bool and bool(
        ((known > known.min(initial=0)) & (known < known.max(initial=0))).any()
    )


def _mask(path: Path, size: tuple[int, int], index: int | None) -> Mask:
    try:
        image = open_image(path, stored=True)
    except InputError:  # It is a stack, as the scene is.
        image = open_image(path, index, stored=True)
    if image.shape[:2] != size:
        raise InputError(
            f"The mask {path} is {image.shape[0]}x{image.shape[1]} pixels but the image is "
            f"{size[0]}x{size[1]}; give a mask of the same size."
        )
    pixels, valid = image.read()
    # Whole numbers in an ordinary picture are labels or grey edges, which is as it should be.
    numeric = pixels.dtype.kind == "f" or image.place or path.suffix.lower() == ".npy"
    if numeric and not image.bands[0].labels and holds_values(pixels[valid]):
        remark(f"{path} {AS_MASK}")
    return marked(np.where(valid, pixels.max(2), np.float32("nan")), image)


def marked(values: np.ndarray, image: Scene) -> Mask:
    """Grey edges split at half of the top value, and any label is marked. NaN is clear."""
    drawn, values = ~np.isnan(values), np.nan_to_num(values)
    top, suffix = values.max(), image.path.suffix.lower()
    if not top:  # Black on a clear ground is a drawing.
        return drawn & (not drawn.all()) & (suffix == ".png")
    if image.bands[0].labels:
        return values > 0
    if suffix in (".jpg", ".jpeg", ".webp") or (values % 1).any():
        return values >= top / 2
    grey = (values > 0) & (values < top)
    if top not in (255, 65535) or not grey.any():
        return values > 0
    # A label fills whole objects, whereas grey edges change from one pixel to the next.
    flat = ndimage.minimum_filter(values, 3) == ndimage.maximum_filter(values, 3)
    return values > 0 if flat[grey].mean() > 0.2 else values >= top / 2
