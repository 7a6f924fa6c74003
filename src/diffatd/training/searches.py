"""A practice search, which the predictor's own forecasts move along while it trains on it."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from diffatd.models.priors import evidence
from diffatd.models.priors.evidence import Floats
from diffatd.models.priors.predictor import DISCOVERY_CAP, WINDOW
from diffatd.training.examples import Example
from diffatd.training.shapes import between

# How a surprise at one cell is passed to those around it, between two forecasts.
_RIPPLE = np.exp(-0.62 * np.square(np.indices((5, 5)) - 2).sum(0) ** 0.85)


class TrainingSearch:
    """Its choices depend only on what it has measured, so they give nothing else away."""

    def __init__(self, example: Example, rng: Generator) -> None:
        (height, width, channels), (tall, wide) = example.scene.shape, example.cell
        self.rows, self.cols = rows, cols = height // tall, width // wide
        self.cell, self.whole = example.cell, example.whole
        cells = example.scene.reshape(rows, tall, cols, wide, channels).swapaxes(1, 2)
        self.spots = evidence.to_spots(cells)
        self.has_content = np.full((rows, cols), rng.random() < 0.85)
        shares = example.target.reshape(rows, tall, cols, wide).mean((1, 3), dtype=np.float32)
        self.objects, self.worth = _objects(shares)
        self.outcomes = self.told = shares * (between(rng, 0.03, 1) if rng.random() < 0.05 else 1)
        if rng.random() < 0.05:
            error = rng.normal(0, rng.uniform(0.02, 0.25), shares.shape)
            self.told = (self.outcomes + error).clip(0, 1).astype(np.float32)
        self.measured = np.zeros((rows, cols), bool)
        self.budget = int(rows * cols * rng.uniform(0.08, 0.36)) + 1
        self.stray = rng.choice([0.02, 0.15, 0.8], p=[0.7, 0.24, 0.06])

    @property
    def done(self) -> bool:
        return bool(self.measured.sum() >= self.budget)

    def training_example(self) -> tuple[Floats, Floats]:
        """Features, and for each cell the three right answers and whether it is unmeasured."""
        seen, inside = self.measured, np.s_[: self.rows, : self.cols]
        features = np.zeros((WINDOW, WINDOW, evidence.FEATURES), np.float32)
        features[inside] = evidence.frame_features(self.rows, self.cols, self.cell, self.whole)
        features[inside][seen, evidence.FRAME_FEATURES :] = evidence.cell_features(
            self.told[seen], self.spots[:, seen], self.has_content[seen]
        )
        worth = self.worth.copy()
        worth[self.objects[seen]] = 0
        answers = np.zeros((WINDOW, WINDOW, 4), np.float32)
        answers[inside] = np.dstack([self.outcomes, self.outcomes**2, worth[self.objects], ~seen])
        return features, answers

    def advance(self, forecast: Floats, count: int, rng: Generator) -> None:
        padded = np.full((self.rows + 4, self.cols + 4), -np.inf)
        score = padded[2:-2, 2:-2]
        score[:] = forecast[: self.rows, : self.cols] * rng.uniform(0.9, 1.1, score.shape)
        score[self.measured] = -np.inf
        for _ in range(min(count, int((~self.measured).sum()))):
            stray = rng.random() < self.stray
            index = rng.choice(np.flatnonzero(~self.measured)) if stray else score.argmax()
            row, col = divmod(int(index), self.cols)
            padded[row : row + 5, col : col + 5] += _RIPPLE * (
                self.told[row, col] - score[row, col]
            )
            score[row, col], self.measured[row, col] = -np.inf, True


def _objects(shares: Floats) -> tuple[np.ndarray, np.ndarray]:
    """A label for each cell that touches an object, and the target in each object's core."""
    cores, count = ndimage.label(shares >= 0.4)
    worth = np.bincount(cores.ravel(), shares.ravel(), count + 1) / DISCOVERY_CAP
    worth[0] = 0
    rims = ndimage.maximum_filter(cores, 3) * (shares > 0)
    return np.where(cores > 0, cores, rims), worth.clip(0, 1)
