"""A forecast from each cell's likely colour, by a prior's Gaussian parts."""

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from diffatd.base.arrays import Floats, Ints
from diffatd.boed.kriging import Kriging
from diffatd.campaign.events import Measurement
from diffatd.models.priors.evidence import MAX_BANDS
from diffatd.models.priors.prior import Prior
from diffatd.models.priors.resampling import averaging, resize_spectrum
from diffatd.space.grid import Grid


class Colour:
    """The bands share one covariance: the layout's components, plus a stationary part."""

    def __init__(self, prior: Prior, grid: Grid) -> None:
        self._seen, self._past = list[Floats](), list[float]()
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
            self.power *= 0.25  # It stands only for what too few scenes left out.
        variance = (self.rows.T**2 @ self.power @ self.cols**2).ravel() + (self.axes**2).sum(0)
        noise = 0.02 * float(variance.mean()) + 1e-6
        self.kriging = Kriging(variance, noise, len(self.bands))

    def update(self, measurement: Measurement) -> None:
        site, pixels = measurement.cell.index, measurement.content
        self._past.append(float(self.logit(np.array([site]))[0]))
        if pixels is not None:
            # Clipped, so that one wild value cannot swamp the belief for good.
            colour = self.bands @ self.scaling.to_model(pixels.mean((0, 1))).clip(-10, 10)
            row, col = divmod(site, len(self.cols))
            waves = self.power * self.rows[:, row, None] * self.cols[:, col]
            covariance = (self.rows.T @ waves @ self.cols).ravel() + self.axes[:, site] @ self.axes
            self.kriging.observe(site, covariance, colour - self.prior_mean[:, site])
            self._seen.append(np.append(colour, measurement.outcome))

    def logit(self, index: Ints) -> Floats:
        """By a ridge regression of the outcomes on the measured colours."""
        colours = self.prior_mean[:, index] + self.kriging.mean[:, index]
        usual = np.append(self.prior_mean.mean(1), 0.15)  # It counts as one measurement.
        seen = np.array([usual, *self._seen])
        centre = seen.mean(0)
        gram = (seen - centre).T @ (seen - centre) + 0.1 * np.eye(len(centre))
        weights = np.linalg.solve(gram[:-1, :-1], gram[:-1, -1])
        noise = (gram[-1, -1] - weights @ gram[:-1, -1]) / len(seen)
        sd = np.sqrt(noise + weights.sum() ** 2 * self.kriging.variance[index].clip(0))
        mean = centre[-1] + weights @ (colours - centre[:-1, None])
        return (1.7 * (mean - 0.5) / np.hypot(sd, 0.15)).clip(-8, 8).astype(np.float32)

    def past(self, number: int) -> float:
        return self._past[number]
