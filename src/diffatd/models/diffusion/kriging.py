"""Kriging: from values at the quarters of the measured cells, to the mean of every cell."""

import torch
from torch import Tensor
from torch.nn import functional as F

from diffatd.space.grid import Grid

REACHES = 0.6, 1.5, 6.0  # In cells. Scenes vary at every scale, so the kernel adds several.
NOISES = 0.02, 0.4, 10.0  # From smooth pictures to scattered counts. Each reach has variance 1.
ROOM = 128  # Rows that the factors grow by at once.


class Kriging:
    """A Gaussian process for each level of noise, over the parts of the cells that were added."""

    def __init__(self, grid: Grid, device: torch.device) -> None:
        self.parts = min(2, grid.cell[0]), min(2, grid.cell[1])
        self.grid, self.device = grid, device
        self.reaches, self.noises = (torch.tensor(x, device=device) for x in (REACHES, NOISES))
        self.offsets = torch.cartesian_prod(*(self._centres(1, parts) for parts in self.parts))
        self.places = self.offsets[:0]
        # Of the measured values: ones, which let their mean be taken off later, then each channel.
        self.values = self.offsets.new_zeros(1 + grid.shape[2], 0)
        self.whitened = self.values.expand(len(NOISES), -1, -1)
        # The inverses of the Cholesky factors, which a measurement only adds rows to.
        self.whiteners = self.offsets.new_zeros(len(NOISES), 0, 0)

    def add(self, index: int, values: Tensor) -> None:
        """One more measured cell, with its parts' `values` (channels, parts)."""
        new = self.offsets + self.offsets.new_tensor(divmod(index, self.grid.cols))
        old, self.places = len(self.places), torch.cat([self.places, new])
        if len(self.places) > self.whiteners.shape[1]:
            self.whiteners = F.pad(self.whiteners, (0, ROOM, 0, ROOM))
        kernel = self._kernels((new[:, None] - self.places).square().sum(2)).sum(0)
        whiteners = self.whiteners[:, :old, :old]
        explained = torch.stack([kernel[:, :old] @ each.T for each in whiteners])
        guesses = torch.stack([a @ b for a, b in zip(explained, whiteners, strict=True)])
        own = torch.eye(len(new), device=self.device).expand(len(NOISES), -1, -1)
        left = kernel[:, old:] + self.noises[:, None, None] * own - explained @ explained.mT
        inverse = torch.linalg.solve_triangular(torch.linalg.cholesky(left), own, upper=False)
        rows = inverse @ torch.cat([-guesses, own], 2)
        self.whiteners[:, old : len(self.places), : len(self.places)] = rows
        self.values = torch.cat([self.values, F.pad(values, (0, 0, 1, 0), value=1)], 1)
        self.whitened = torch.cat([self.whitened, self.values @ rows.mT], 2)

    def likeliest(self) -> int:
        """The level of noise with the most evidence, whatever the values' mean and scale."""
        centred = self.whitened[:, 1:] - self.whitened[:, :1] * self.values[1:].mean(1)[:, None]
        narrowness = self.whiteners.diagonal(dim1=1, dim2=2)[:, : len(self.places)].log().mean(1)
        return int((narrowness - (centred.square().sum((1, 2)) + 1e-8).log() / 2).argmax())

    def means(self, values: Tensor, level: int) -> Tensor:
        """From any values (n, measured parts) to posterior means (n, cells). The prior's is 0."""
        whitener = self.whiteners[level, : len(self.places), : len(self.places)]
        weights = values @ whitener.T @ whitener
        # The kernels are products of one down and one across, so no cells-by-parts table is needed.
        rows, row_of = self.places[:, 0].unique(return_inverse=True)
        cols, col_of = self.places[:, 1].unique(return_inverse=True)
        laid = weights.new_zeros(len(rows) * len(cols), len(values))
        laid = laid.index_add_(0, row_of * len(cols) + col_of, weights.T).view(len(rows), -1)
        down, across = self._to_cells(0, rows), self._to_cells(1, cols)
        halfway = (down @ laid).view(len(REACHES), self.grid.rows, len(cols), -1)
        found = torch.cat([*across], 1) @ torch.cat([*halfway], 1)
        return found.flatten(0, 1).T.contiguous()

    def _to_cells(self, axis: int, places: Tensor) -> Tensor:
        """(reaches, cells along the axis, places), as means over each cell's parts."""
        centres = self._centres((self.grid.rows, self.grid.cols)[axis], self.parts[axis])
        kernels = self._kernels((centres[:, None] - places).square())
        return kernels.unflatten(1, (-1, self.parts[axis])).mean(2)

    def _centres(self, cells: int, parts: int) -> Tensor:
        return (torch.arange(cells * parts, device=self.device) + 0.5) / parts

    def _kernels(self, squares: Tensor) -> Tensor:
        # The floor keeps products clear of the subnormal numbers, which are slow to compute.
        return (squares / (-2 * self.reaches[:, None, None] ** 2)).clamp_(min=-16).exp_()
