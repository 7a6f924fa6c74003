"""A U-Net over the cell grid that predicts every cell's outcome from the measurements so far."""

from functools import cache
from importlib import resources
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from diffatd.formats.arrays import Arrays, unpack
from diffatd.priors.evidence import FEATURES

WINDOW = 32  # The side, in cells, of the grids that it trains on.
WIDTHS = (32, 48, 64, 64)
STRIDE = 2 ** (len(WIDTHS) - 1)
DISCOVERY_CAP = 32


@cache
def general_weights() -> Arrays:
    """The bundled predictor, which was trained on drawn scenes alone."""
    data = (resources.files("diffatd") / "data/predictor.safetensors").read_bytes()
    return unpack(data, "The bundled predictor", "install diffatd again")[1]


class Predictor(nn.Module):
    """Gives the logits of three expectations for each cell, each of a quantity in [0, 1].

    They are the outcome, its square, and the target that measuring the cell would lead to in an
    object not yet touched, as a share of `DISCOVERY_CAP` cells.
    """

    def __init__(self) -> None:
        super().__init__()
        self.enter = nn.Conv2d(FEATURES, WIDTHS[0], 1)
        self.down = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for width in WIDTHS)
        self.shrink = nn.ModuleList(nn.Conv2d(a, b, 2, stride=2) for a, b in pairwise(WIDTHS))
        self.overall = nn.Linear(WIDTHS[-1], WIDTHS[-1])
        self.grow = nn.ModuleList(nn.Linear(b, a) for a, b in pairwise(WIDTHS))
        self.up = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for width in WIDTHS)
        self.leave = nn.Linear(WIDTHS[0], 3)

    def forward(self, features: Tensor) -> Tensor:
        """(batch, rows, cols, FEATURES) to (batch, rows, cols, 3)."""
        rows, cols = features.shape[1:3]
        if rows % STRIDE or cols % STRIDE:
            features = F.pad(features, (0, 0, 0, -cols % STRIDE, 0, -rows % STRIDE))
        x = self.enter(features.permute(0, 3, 1, 2))
        skips = []
        for depth, conv in enumerate(self.down):
            x = self.shrink[depth - 1](x.relu()) if depth else x
            x = x + conv(x.relu())
            skips.append(x)
        x = x + self.overall(x.relu().mean((2, 3)))[:, :, None, None]
        x = x + self.up[-1](x.relu())
        for depth in reversed(range(len(self.grow))):
            coarse = self.grow[depth](x.relu().permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
            x = skips[depth] + F.interpolate(coarse, scale_factor=2.0)
            x = x + self.up[depth](x.relu())
        return self.leave(x.relu().permute(0, 2, 3, 1))[:, :rows, :cols] - 2
