"""Where the target is, for a simulated search."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage

from diffatd.disk.files import PathLike
from diffatd.errors import InputError, naming
from diffatd.formats import polygons
from diffatd.formats.annotations import Mask, coco_mask, text_mask
from diffatd.formats.images import image_files, read_scene
from diffatd.formats.scene import Scene, check_size
from diffatd.grid import Grid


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
    if path.suffix.lower() in (".json", ".geojson"):
        data = polygons.read_json(path)
        if isinstance(data, dict) and "annotations" in data:
            return coco_mask(path, data, scene.path, size, classes)
        with naming(path):
            shapes = polygons.shapes_of(data, classes)
            if classes and shapes.is_empty:
                raise InputError(f"No feature has the property value {', '.join(classes)}.")
            shapes = polygons.in_pixels(shapes, Grid(size, size, scene.place))
        return polygons.burn(shapes, size, touched=False)
    if classes:
        raise InputError(f"{path} has no classes to choose from; give DOTA, YOLO, COCO or GeoJSON.")
    mask = np.zeros(size, bool)
    for file in image_files(path) if path.is_dir() else [path]:
        mask |= _mask(file, size, slice)
    return mask


def _mask(path: Path, size: tuple[int, int], index: int | None) -> Mask:
    try:
        image = read_scene(path)
    except InputError:  # It is a stack, as the scene is.
        image = read_scene(path, slice=index)
    if image.shape[:2] != size:
        raise InputError(
            f"The mask {path} is {image.shape[0]}x{image.shape[1]} pixels but the image is "
            f"{size[0]}x{size[1]}; give a mask of the same size."
        )
    pixels, valid = image.read()
    return marked(np.where(valid, pixels.max(2), np.float32("nan")), path)


def marked(values: np.ndarray, path: Path) -> Mask:
    """Grey edges split at half of the top value, and any label is marked. NaN is clear."""
    drawn, values = ~np.isnan(values), np.nan_to_num(values)
    top = values.max()
    if not top:  # Black on a clear ground is a drawing.
        return drawn & (not drawn.all()) & (path.suffix.lower() == ".png")
    if path.suffix.lower() in (".jpg", ".jpeg", ".webp") or (values % 1).any():
        return values >= top / 2
    grey = (values > 0) & (values < top)
    if top not in (255, 65535) or not grey.any():
        return values > 0
    # A label fills whole objects, whereas grey edges change from one pixel to the next.
    flat = ndimage.minimum_filter(values, 3) == ndimage.maximum_filter(values, 3)
    return values > 0 if flat[grey].mean() > 0.2 else values >= top / 2
