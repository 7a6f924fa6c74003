"""All the models at once, each weighed by how well it has predicted this search."""

from typing import Protocol

import numpy as np
from scipy.special import expit, logit

from diffatd.beliefs.distant import RADIUS, Distant
from diffatd.beliefs.gaussian import ExactGaussian, LocalGaussian
from diffatd.beliefs.hint import hint_terms
from diffatd.beliefs.learned import Learned, Tile
from diffatd.beliefs.nearby import EXACT_CELLS, Region, around
from diffatd.beliefs.trust import first_trust
from diffatd.boed.kriging import Array
from diffatd.disk.arrays import Arrays
from diffatd.events import Measurement
from diffatd.priors.predictor import DISCOVERY_CAP, general_weights
from diffatd.state import Belief, SearchState


class Model(Belief, Protocol):
    def logit(self, region: Region) -> Array:
        """Of the expected outcome."""


class Mixture:
    """logit(expected outcome) = the models' logits and the hint's terms, weighted, plus a level.

    Outcomes are in [0, 1]. Forecasts are made when they are read, and only where they are stale.
    """

    def __init__(self, state: SearchState, particles: int) -> None:
        grid, parts = state.grid, state.prior.parts if state.prior else {}
        predictors = {"general": general_weights()}
        if "predictor" in parts:
            predictors["adapted"] = parts["predictor"].arrays
        self.learned = Learned(grid, list(predictors.values()))
        self.small = grid.size <= EXACT_CELLS
        gaussian = ExactGaussian(grid, state.prior) if self.small else LocalGaussian(grid)
        self.others: dict[str, Model] = {"gaussian": gaussian}
        self._imagined = None
        if particles:
            from diffatd.beliefs.imagined import Imagined  # The only model that needs torch.

            self.others["particles"] = self._imagined = Imagined(state, particles)
        self.names = [*predictors, *self.others]
        self.distant = None if self.learned.whole else Distant(grid)
        shape = grid.rows, grid.cols
        self.hint = hint_terms(state.hint, shape)
        knows_layout = self.small and state.prior and state.prior.shape == grid.shape
        self.stacking = first_trust(self.names, parts if knows_layout else (), len(self.hint) > 0)
        self.told = 0
        self.said: list[Array] = []
        """What the models said before each measurement that tested them."""
        self._tests = 0
        self._maps = np.zeros((3, *shape), np.float32)
        self._touched: set[Tile] = set() if self.distant else {(0, 0)}
        self._stale, self._reweighed = set(self._touched), True
        self._reweigh()

    @property
    def weights(self) -> dict[str, float]:
        weights = dict(zip(self.names, self._weights.tolist(), strict=False))
        if len(self.hint):
            weights["hint"] = float(self._weights[len(self.names) : -1].sum())
        return weights

    def update(self, measurement: Measurement) -> None:
        cell = measurement.cell
        # Once the weights have settled, fewer tests do, and a long record is quicker to read.
        if self.told < 192 or self.told % 8 == 0:
            if self._tests == len(self.said):
                self._forecast(self.learned.tiles_near(cell, 0))
                self.said.append(self._terms(around(cell, 0, *self._maps.shape[1:])).ravel())
            self.stacking.update(self.said[self._tests], measurement.outcome)
            self._tests += 1
        for model in (self.learned, *self.others.values(), *filter(None, [self.distant])):
            model.update(measurement)
        near = self.learned.tiles_near(cell, RADIUS)
        self._stale |= near
        if measurement.outcome > 0:
            self._touched |= near
        self.told += 1
        # New weights touch every cell, so a large grid takes them ever more rarely.
        if self.small or self.told % min(1 << (self.told // 8).bit_length(), 128) == 0:
            self._reweigh()

    def save(self) -> Arrays:
        return {"said": np.array(self.said)} | (self._imagined.save() if self._imagined else {})

    def load(self, arrays: Arrays) -> None:
        self.said = list(arrays["said"])
        if self._imagined:
            self._imagined.load(arrays)

    def maps(self) -> Array:
        """(3, rows, cols): the expectations that `Predictor` defines, the last in cells."""
        self._forecast(self._stale)
        regions = [self.learned.region(tile) for tile in self._stale]
        if self._reweighed:  # In strips, to bound the memory.
            regions = [np.s_[top : top + 64, :] for top in range(0, self._maps.shape[1], 64)]
        for region in regions:
            self._combine(region)
        self._stale, self._reweighed = set(), False
        return self._maps

    def _reweigh(self) -> None:
        self._weights, self._reweighed = self.stacking.weights.astype(np.float32), True
        if self.distant:
            self._yields = self.distant.yields()

    def _forecast(self, tiles: set[Tile]) -> None:
        """Far from every hit the predictors are not consulted, so they need not run."""
        for tile in tiles & self._touched:
            self.learned.forecast(tile)

    def _terms(self, region: Region) -> Array:
        logits = [
            *self.learned.logits[:, 0, *region],
            *(m.logit(region) for m in self.others.values()),
        ]
        if self.distant:
            near = self.distant.nearness(region, self._yields)
            far = float(logit(self._yields.outcome))
            # The exact Gaussian and the particles see the whole grid, so they count anywhere.
            local = len(self.learned.nets) if self.small else len(logits)
            logits[:local] = [far + near * (one - far) for one in logits[:local]]
        return np.stack([*logits, *self.hint[:, *region], np.ones_like(logits[0])])

    def _combine(self, region: Region) -> None:
        expected = expit(_weighted(self._weights, self._terms(region)))
        # The predictors say how large an outcome is if there is one, and how much it leads to.
        # The mixture says how likely one is.
        trust = self._weights[: len(self.learned.nets)] + 0.01
        logits = _weighted(trust / trust.sum(), self.learned.logits[:, :, *region])
        mean, square, discovery = expit(logits.clip(-20, 20))
        size, leads = square / mean, DISCOVERY_CAP * discovery / mean
        leads *= min(float(trust.sum()) / 0.8, 1)  # As far as the predictors are believed.
        if self.distant:
            near, far = self.distant.nearness(region, self._yields), self._yields
            size = 0.8 + near * (size - 0.8)
            leads = near * leads + (1 - near) * min(far.discovery / far.outcome, 100)
        # Where the mixture expects more than the predictors do, it keeps their share of doubt.
        doubt = ((size - mean) / (1.001 - mean)).clip(0.02, 1)
        size = size.clip(expected + doubt * (1 - expected), 1)
        self._maps[:, *region] = expected, expected * size, expected * leads


def _weighted(weights: Array, maps: Array) -> Array:
    """Term by term, so that a cell's rounding does not depend on the region it was done in."""
    total = weights[0] * maps[0]
    for weight, term in zip(weights[1:], maps[1:], strict=True):
        total += weight * term
    return total
