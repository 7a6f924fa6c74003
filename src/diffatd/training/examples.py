"""Scenes with targets to practise on: drawn whole, or invented in a user's unlabelled scenes."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from diffatd.models.priors.evidence import MAX_BANDS, Floats
from diffatd.models.priors.predictor import WINDOW
from diffatd.models.priors.resampling import averaging
from diffatd.training import shapes
from diffatd.training.scenes import Scenes
from diffatd.training.shapes import SIZE, between, field


@dataclass(frozen=True)
class Example:
    scene: Floats
    """(height, width, channels), a whole number of cells and at most WINDOW a side."""
    target: NDArray[np.bool_]
    cell: tuple[int, int]
    whole: bool
    """False if it stands for a part of a larger scene."""


def drawn(rng: Generator) -> Example:
    draw, _, framed = shapes.KINDS[rng.choice(len(shapes.KINDS), p=[k[1] for k in shapes.KINDS])]
    layer = draw(rng)
    scene = _render(rng, layer, plain=rng.random() < (0.7 if draw is shapes.strokes else 0.3))
    odds: dict[object, list[float]] = {
        shapes.strokes: [0.75, 0.05, 0.2],
        shapes.sightings: [0.15, 0.75, 0.1],
    }
    cell = int(rng.choice([1, 2, 4], p=odds.get(draw, [0.07, 0.05, 0.88])))
    shrink = averaging(SIZE, WINDOW * cell).astype(np.float32)
    cover = shrink @ (layer > 0) @ shrink.T
    target = cover > 0 if draw is shapes.sightings else cover >= 0.5
    if cell < 4:
        scene = shrink @ scene @ shrink.T
    scene = scene.transpose(1, 2, 0)
    if rng.random() < 0.06:
        height, width = cell * rng.integers(4, WINDOW + 1, 2)
        scene, target = scene[:height, :width], target[:height, :width]
    return Example(scene, target, (cell, cell), framed or rng.random() < 0.75)


def _render(rng: Generator, layer: shapes.Layer, plain: bool) -> Floats:
    """(channels, SIZE, SIZE). A plain scene is a bright target on a dark, even ground."""
    channels = 1 if rng.random() < (0.8 if plain else 0.25) else 3

    def colour(size: float) -> Floats:
        tint = rng.normal() + 0.45 * rng.normal(size=(channels, 1, 1))
        return (size * tint).astype(np.float32)

    def texture(size: float, scales: tuple[float, ...]) -> Floats:
        return np.sum([colour(size * rng.random()) * field(rng, s) for s in scales], axis=0)

    def cover(objects: NDArray[np.generic], blur: float) -> Floats:
        return ndimage.gaussian_filter(objects.astype(np.float32), blur, truncate=3)

    ground = texture(
        between(rng, 0.002, 0.04) if plain else between(rng, 0.05, 0.6), (2, 6, 18, 60)
    )
    for _ in range(0 if plain else rng.integers(0, 4)):
        clutter = (shapes.scatter, shapes.filaments, shapes.patches)[rng.integers(3)](rng)
        ground += colour(0.6) * cover(clutter > 0, 0.6)
    alpha = cover(layer > 0, between(rng, 0.4, 1.6 if plain else 2.5))
    shades = (layer / np.float32(128) - 1) * (layer > 0)
    if plain:
        glow = between(rng, 0.01, 0.3) * cover(layer > 0, rng.uniform(2, 5))
        body = 1 + rng.uniform(0, 0.7) * shades + texture(between(rng, 0.01, 0.2), (3, 8))
        scene = ground + alpha * body + glow
    else:
        if rng.random() < 0.4:  # A shadow, or an apron around each object.
            beside = np.roll(cover(layer > 0, rng.uniform(0.7, 5)), rng.integers(-3, 4, 2), (0, 1))
            ground += colour(0.7) * beside
        body = colour(1) + colour(between(rng, 0.05, 1)) * shades
        body = body + texture(between(rng, 0.03, 0.5), (2.5, 7, 25))
        scene = ground + alpha * (body - rng.uniform(0.3, 1) * ground)
    grain = between(rng, 0.002, 0.06) if rng.random() < 0.9 else between(rng, 0.06, 0.6)
    scene += grain * rng.standard_normal(scene.shape, np.float32)
    return scene


def invented(rng: Generator, scenes: Scenes, cell: tuple[int, int]) -> Example:
    """A window of a real scene, with some of its like-coloured regions as the target."""
    pixels = scenes.pixels[rng.integers(len(scenes))]
    size = [
        min(side // step, WINDOW) * step for side, step in zip(pixels.shape, cell, strict=False)
    ]
    top, left = rng.integers(np.subtract(pixels.shape[:2], size) + 1)
    whole = all(a - b < step for a, b, step in zip(pixels.shape, size, cell, strict=False))
    scene = scenes.scaling.to_model(pixels[top : top + size[0], left : left + size[1]])
    scene = scene @ averaging(scene.shape[2], min(scene.shape[2], MAX_BANDS)).T.astype(np.float32)
    if not scenes.aligned:
        scene = scene[:: rng.choice([1, -1]), :: rng.choice([1, -1])]
        if size[0] == size[1] and cell[0] == cell[1] and rng.random() < 0.5:
            scene = scene.transpose(1, 0, 2)
    for _ in range(10):
        target = _regions(rng, scene, min(cell))
        if 0.01 < target.mean() < 0.55:
            break
    return Example(scene, target, cell, whole)


def _regions(rng: Generator, scene: Floats, cell: int) -> NDArray[np.bool_]:
    tint = rng.normal() + 0.6 * rng.normal(size=scene.shape[2])
    height = ndimage.gaussian_filter(scene @ tint, between(rng, 0.1, 0.6) * cell)
    if rng.random() < 0.25:
        height -= ndimage.gaussian_filter(height, rng.uniform(2, 6) * cell, truncate=2)
    if rng.random() < 0.5:
        low, high = np.quantile(height, [0.05, 0.99])
        above = height > low + rng.uniform(0.25, 0.7) * (high - low)
    else:
        above = height > np.quantile(height, 1 - between(rng, 0.04, 0.55))
    labels, count = ndimage.label(above)
    areas = np.bincount(labels.ravel())
    kept = areas >= cell**2 * between(rng, 0.3, 3)
    if rng.random() < 0.7:  # What runs along the frame is mostly ground.
        rim = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
        kept &= np.bincount(rim, minlength=count + 1) < 0.06 * len(rim)
    kept[0] = False
    if rng.random() < 0.3:
        kept &= areas >= 0.25 * (areas * kept).max()
    return ndimage.binary_fill_holes(kept[labels]) if cell > 1 else kept[labels]
