"""Gaussian beliefs about outcomes: outcome = weights . colour + a field that clusters in space."""

from typing import Any

import numpy as np
from scipy.linalg.blas import strsm
from scipy.linalg.lapack import spotrf
from scipy.ndimage import maximum_filter
from scipy.special import ndtr

from diffatd.base.arrays import Floats, Index, Ints
from diffatd.boed.kriging import Kriging, matern
from diffatd.campaign.events import Measurement
from diffatd.models.colour import ColourField
from diffatd.models.model import Forecast
from diffatd.models.priors.prior import Prior
from diffatd.models.tiles import WHOLE_SIDE, Tiled, Tiles
from diffatd.models.tuning import TUNING, Tuning
from diffatd.space.grid import Grid


def kernel(distance: Floats, tuning: Tuning) -> Floats:
    """Matern 3/2 at each length scale: (...) to (lengths, ...)."""
    return matern(np.multiply.outer(1 / np.array(tuning.lengths), distance))


def share_logit(mean: Floats, variance: Floats) -> Floats:
    """The logit of E[clip(y, 0, 1)] for a normal y."""
    sd = np.sqrt(np.maximum(variance, 1e-4))
    z = np.stack([mean, mean - 1]) / sd
    above = sd * (z * ndtr(z) + np.exp(-z * z / 2) / (2 * np.pi) ** 0.5)
    share = (above[0] - above[1]).clip(0.002, 0.998)
    return np.log(share / (1 - share))


class ExactGaussian:
    """The weights on colour and the field's strength are integrated out in closed form."""

    def __init__(self, grid: Grid, prior: Prior | None, tuning: Tuning = TUNING) -> None:
        self.grid, self.tuning = grid, tuning
        usable = prior is not None and {"spectrum", "components"} & prior.parts.keys()
        self.content = ColourField(prior, grid, tuning) if prior and usable else None
        outputs = 1 + (len(self.content.bands) if self.content else 0)
        variance = np.full(grid.size, 1 + tuning.offset, np.float32)
        self.fields = [Kriging(variance, tuning.noise, outputs) for _ in tuning.lengths]
        down, across = np.ogrid[1 - grid.rows : grid.rows, 1 - grid.cols : grid.cols]
        self._kernels = (kernel(np.hypot(down, across), tuning) + tuning.offset).astype(np.float32)
        self._logit: Floats | None = None

    def update(self, measurement: Measurement) -> None:
        rows, cols = self.grid.map_shape
        row, col = divmod(measurement.cell.index, cols)
        site, values = measurement.cell.index, [measurement.outcome - self.tuning.prior_mean]
        if self.content and measurement.content is None:
            values += list(self.content.mean[:, site])
        elif self.content and measurement.content is not None:
            colour = self.content.colour(measurement.content)
            self.content.observe(site, colour)
            values += list(colour)
        near = self._kernels[
            :, rows - 1 - row : 2 * rows - 1 - row, cols - 1 - col : 2 * cols - 1 - col
        ]
        for field, covariance in zip(self.fields, near, strict=True):
            field.observe(site, covariance.ravel(), np.array(values, np.float32))
        self._logit = None

    def predict(self, index: Index) -> Forecast:
        if self._logit is None:
            self._logit = share_logit(*self.moments()[1:])
        return Forecast(self._logit[index])

    def moments(self) -> tuple[Floats, Floats, Floats]:
        """The chance of each length scale, and the mean and variance of each cell's outcome."""
        gram, tuning = np.array([field.gram for field in self.fields]), self.tuning
        precision = gram[:, 1:, 1:] + tuning.ridge * np.eye(gram.shape[1] - 1)
        weights = np.linalg.solve(precision, gram[:, 1:, :1])[..., 0]
        count = self.fields[0].count + tuning.strength_count
        unexplained = gram[:, 0, 0] - (weights * gram[:, 1:, 0]).sum(1)
        strength = (unexplained + tuning.strength * tuning.strength_count) / count
        log_det = np.linalg.slogdet(precision)[1] + [field.log_det for field in self.fields]
        evidence = -(count * np.log(strength) + log_det) / 2
        chances = np.exp(evidence - np.logaddexp.reduce(evidence))

        mean: Any = np.float32(tuning.prior_mean)
        variance: Any = np.float32(0)
        for k, field in enumerate(self.fields):
            mix = (chances[k] * np.append(1, -weights[k])).astype(np.float32)
            mean = mean + mix @ field.mean
            variance = variance + float(chances[k] * strength[k]) * (field.variance + tuning.noise)
        if self.content:
            average = (chances @ weights).astype(np.float32)
            mean += average @ self.content.mean
            variance += average.sum() ** 2 * self.content.variance
        return chances, mean, variance


def local_gaussian(tiles: Tiles, tuning: Tuning = TUNING) -> Tiled:
    """The field alone, for large grids. Each tile takes the length scale that suits it best."""
    steps = np.arange(1 - WHOLE_SIDE, WHOLE_SIDE)
    kernels = kernel(np.hypot(steps[:, None], steps), tuning) + tuning.offset
    tables, centre = kernels.reshape(len(kernels), -1).astype(np.float32), len(steps) ** 2 // 2
    stride: Ints = np.array([len(steps), 1])

    def forecast(tile: int) -> Floats:
        seen, outcomes = tiles.outcomes(tile)
        wanted, mean = np.zeros_like(seen), np.full(seen.shape, tuning.prior_mean, np.float32)
        wanted[tiles.inner(tile)] = True
        mean[seen], variance = outcomes, np.where(seen, 0, 1 + tuning.offset)
        # Cells deep inside measured ground add nothing to what its rim says.
        used, wanted = seen & maximum_filter(~seen, 2 * tuning.screen + 1), wanted & ~seen
        if used.any() and wanted.any():
            # The difference of two such numbers is a place in a table.
            known, asked = (np.argwhere(mask) @ stride for mask in (used, wanted))
            apart, values = known[:, None] - known + centre, mean[used] - tuning.prior_mean
            fits = [_fitted(table.take(apart), values, tuning) for table in tables]
            best = max(range(len(fits)), key=lambda number: fits[number][0])
            _, root, white = fits[best]
            across = tables[best].take(asked[:, None] - known + centre).T
            rows = strsm(1, root, across, lower=True, overwrite_b=True)
            mean[wanted] += white @ rows
            variance[wanted] -= np.einsum("ij,ij->j", rows, rows)
        return share_logit(mean, tuning.strength * (variance + tuning.noise))[..., None]

    return Tiled(tiles, forecast, 1)


def _fitted(covariance: Floats, values: Floats, tuning: Tuning) -> tuple[float, Floats, Floats]:
    """The log likelihood but for a constant, the Cholesky factor, and the whitened values."""
    covariance.flat[:: len(covariance) + 1] += tuning.noise
    root = spotrf(covariance.T, lower=True, overwrite_a=True)[0]
    white = strsm(1, root, values[:, None], lower=True)[:, 0]
    return -white @ white / (2 * tuning.strength) - np.log(root.diagonal()).sum(), root, white
