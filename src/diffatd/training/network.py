"""The learned predictor in torch, for training. `priors.predictor` runs it in a search."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from diffatd.models.priors.evidence import FEATURES
from diffatd.models.priors.predictor import OFFSET, STRIDE, WIDTHS


class Network(nn.Module):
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
        return self.leave(x.relu().permute(0, 2, 3, 1))[:, :rows, :cols] + OFFSET
