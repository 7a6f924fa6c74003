"""A Gaussian belief about each cell's mean colour, from a prior's Gaussian parts."""

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from diffatd.base.arrays import Floats
from diffatd.boed.kriging import Kriging
from diffatd.models.priors.evidence import MAX_BANDS
from diffatd.models.priors.prior import Prior
from diffatd.models.priors.resampling import averaging, resize_spectrum
from diffatd.models.tuning import TUNING, Tuning
from diffatd.space.grid import Grid


class ColourField:
    """The bands share one covariance: the layout's components, plus a stationary part."""

    def __init__(self, prior: Prior, grid: Grid, tuning: Tuning = TUNING) -> None:
        self.tuning = tuning
        self.scaling, channels = prior.scaling, grid.shape[2]
        self.bands = averaging(channels, min(channels, MAX_BANDS))
        self.rows, self.cols = (
            scipy.fft.dct(np.eye(n, dtype=np.float32), norm="ortho", axis=0)
            for n in (grid.rows, grid.cols)
        )
        self.power = np.zeros((grid.rows, grid.cols), np.float32)
        self.axes = np.zeros((0, grid.size), np.float32)

        def on_cells(images: NDArray[np.floating]) -> Floats:
            tall, wide = (
                averaging(images.shape[-2], grid.rows),
                averaging(images.shape[-1], grid.cols),
            )
            cells = (tall @ images @ wide.T).reshape(*images.shape[:-2], grid.size)
            return (self.bands @ cells).astype(np.float32)

        if spectrum := prior.parts.get("spectrum"):
            self.prior_mean = on_cells(spectrum.arrays["mean"][:, None, None])
            # Averaging over cells keeps the waves that are longer than a cell, a little weakened.
            power = resize_spectrum(spectrum.arrays["power"], grid.shape[:2], self.power.shape)
            down, across = (
                (np.sinc(np.arange(n) / (2 * n)) / np.sinc(np.arange(n) / (2 * n * side))) ** 2
                / side
                for n, side in zip(self.power.shape, grid.cell, strict=True)
            )
            self.power += power.mean(0) * down[:, None] * across
        layout = prior.parts.get("components") or prior.parts.get("layout")
        if layout and prior.shape == grid.shape:
            mean, variance = layout.arrays["mean"], layout.arrays["variance"]
            axes = (layout.arrays["axes"] * np.sqrt(variance)[:, None]).reshape(-1, *mean.shape)
            self.prior_mean = on_cells(mean)
            self.axes = on_cells(axes).reshape(-1, grid.size) / len(self.bands) ** 0.5
            self.power *= tuning.spectrum_beside_layout
        variance = (self.rows.T**2 @ self.power @ self.cols**2).ravel() + (self.axes**2).sum(0)
        noise = tuning.colour_noise * float(variance.mean()) + 1e-6
        self.kriging = Kriging(variance, noise, len(self.bands))

    def colour(self, pixels: NDArray[np.generic]) -> Floats:
        # Clipped, so that one wild value cannot swamp the belief for good.
        return self.bands @ self.scaling.to_model(pixels.mean((0, 1))).clip(-10, 10)

    def observe(self, site: int, colour: Floats) -> None:
        row, col = divmod(site, len(self.cols))
        waves = self.power * self.rows[:, row, None] * self.cols[:, col]
        covariance = (self.rows.T @ waves @ self.cols).ravel() + self.axes[:, site] @ self.axes
        self.kriging.observe(site, covariance, colour - self.prior_mean[:, site])

    @property
    def mean(self) -> Floats:
        """(bands, cells)."""
        return self.prior_mean + self.kriging.mean

    @property
    def variance(self) -> Floats:
        """(cells,), scaled by how this scene's contrast has compared with the prior's."""
        surprise = np.trace(self.kriging.gram) / len(self.bands)
        worth = self.tuning.contrast_count
        return self.kriging.variance.clip(0) * float(
            (surprise + worth) / (self.kriging.count + worth)
        )
