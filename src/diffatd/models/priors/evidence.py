"""What the predictor is shown of a search, in a form that suits any cell size, bands and units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.models.priors.resampling import averaging

Floats = NDArray[np.float32]

SIDE = 4  # Every cell is resampled to SIDE x SIDE spots.
SPOTS = SIDE * SIDE
MAX_BANDS = 6
FRAME_FEATURES = 3
CELL_FEATURES = 7 + 2 * SPOTS
FEATURES = FRAME_FEATURES + CELL_FEATURES

_MEAN = np.full(SPOTS, 1 / SPOTS, np.float32)
_OFFSETS = (np.indices((SIDE, SIDE)).reshape(2, -1).T / (SIDE - 1) * 2 - 1).astype(np.float32)


def to_spots(pixels: NDArray[Any]) -> Floats:
    """(..., height, width, channels) to (bands, ..., SPOTS). Many channels are binned."""
    *lead, height, width, channels = pixels.shape
    bands = pixels @ averaging(channels, min(channels, MAX_BANDS)).T
    bands = bands.transpose(-1, *range(bands.ndim - 1))
    spots = averaging(height, SIDE) @ bands @ averaging(width, SIDE).T
    return spots.reshape(-1, *lead, SPOTS).clip(-1e15, 1e15).astype(np.float32)


def frame_features(rows: int, cols: int, cell: tuple[int, int], whole: bool) -> Floats:
    """(rows, cols, FEATURES) with nothing measured. `whole` is false for part of a larger grid."""
    features = np.zeros((rows, cols, FEATURES), np.float32)
    features[..., :FRAME_FEATURES] = 1, whole, max(2 / (cell[0] * cell[1]) ** 0.5 - 0.5, 0)
    return features


def cell_features(outcomes: Floats, spots: Floats, has_content: NDArray[np.bool_]) -> Floats:
    """(n, CELL_FEATURES) from outcomes (n,) in [0, 1] and their spots (bands, n, SPOTS)."""
    features = np.zeros((len(outcomes), CELL_FEATURES), np.float32)
    features[:, 0], features[:, 1] = 1, 2 * outcomes
    features[:, 2], features[:, 3], features[:, 4] = outcomes > 0, outcomes >= 1, has_content
    if has_content.all() and len(outcomes):
        features[:, 5:] = _look(outcomes, spots)
    elif has_content.any():
        features[has_content, 5:] = _look(outcomes[has_content], spots[:, has_content])
    return features


def _look(outcomes: Floats, spots: Floats) -> Floats:
    """Where in each cell the target seems to lie, and each spot's brightness and likeness."""
    count = spots[0].size  # Sums and products, as `mean` takes several times as long.
    colours = spots - spots.sum((1, 2), keepdims=True) / count
    colours /= np.sqrt(np.square(colours).sum((1, 2), keepdims=True) / count) + 1e-20
    likeness = _likeness(outcomes, colours)

    brightness = colours.sum(0) / len(colours)
    means = brightness @ _MEAN
    # Measured against the ground's own spread, the faint glow beside a target stands out.
    ground = 1.01 - outcomes
    ground /= ground.sum()
    level = ground @ means
    spread = ground @ np.abs(brightness - level) @ _MEAN + 0.02
    sign = 1 if outcomes @ (means - level) >= 0 else -1
    brightness = np.arcsinh((brightness - level) * (sign / spread)) / 2

    # In a cell that is partly target, the likeliest spots are taken to be that part.
    centre = np.zeros((len(outcomes), 2), np.float32)
    if len(partial := np.flatnonzero((outcomes > 0) & (outcomes < 1))):
        like = likeness[partial]
        rank = (like[:, :, None] < like[:, None, :] - 1e-6).sum(2)
        inside = (SPOTS * outcomes[partial, None] - rank).clip(0, 1)
        centre[partial] = inside @ _OFFSETS / 3
    return np.concatenate([centre, brightness, 2 * likeness.clip(-0.5, 1.5)], axis=1)


def _likeness(outcomes: Floats, colours: Floats) -> Floats:
    """An outcome is a mean over spots of "is target", so regress it on means of their features."""
    bump = 1 / (1 + np.square(colours))  # Lets a target lie between two grounds in brightness.
    basis = np.concatenate([colours, bump, colours * bump])
    means = basis @ _MEAN
    centre, level = means.sum(1) / len(outcomes), outcomes.sum() / len(outcomes)
    means -= centre[:, None]
    gram = means @ means.T + 0.5 * np.eye(len(basis), dtype=np.float32)
    weights = np.linalg.solve(gram, means @ (outcomes - level))
    return (weights @ basis.reshape(len(basis), -1)).reshape(-1, SPOTS) + (level - weights @ centre)
