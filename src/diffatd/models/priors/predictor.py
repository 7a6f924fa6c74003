"""The learned predictor at search time, in NumPy.

For one small input this is quicker than torch, and it spares a search the seconds that importing
torch takes. `training.network` is the same function, for training.
"""

from functools import cache
from importlib import resources

import numpy as np
from scipy.linalg.blas import sgemm

from diffatd.base.packing import Arrays, unpack
from diffatd.models.priors.evidence import Floats

WINDOW = 32  # The side, in cells, of the grids that it trains on.
WIDTHS = (32, 48, 64, 64)
STRIDE = 2 ** (len(WIDTHS) - 1)
DISCOVERY_CAP = 32
OFFSET = -2  # Added to every logit, as most cells hold no target.


@cache
def general_weights() -> Arrays:
    """The bundled predictor, which was trained on drawn scenes alone."""
    data = (resources.files("diffatd") / "data/predictor.safetensors").read_bytes()
    return unpack(data, "The bundled predictor", "install diffatd again")[1]


class Predictor:
    """A U-Net over the cell grid. It gives the logits of three expectations for each cell.

    They are the outcome, its square, and the target that measuring the cell would lead to in an
    object not yet touched, as a share of `DISCOVERY_CAP` cells.
    """

    def __init__(self, weights: Arrays) -> None:
        # From torch's (out, in, rows, cols) to (rows, cols, in, out), for channels last.
        self.weights = {
            name: np.ascontiguousarray(w.transpose(2, 3, 1, 0) if w.ndim == 4 else w.T, np.float32)
            for name, w in weights.items()
        }

    def __call__(self, features: Floats) -> Floats:
        """(rows, cols, FEATURES) to (rows, cols, 3)."""
        rows, cols, _ = features.shape
        if rows % STRIDE or cols % STRIDE:
            features = np.pad(features, ((0, -rows % STRIDE), (0, -cols % STRIDE), (0, 0)))
        x, skips = self._dense("enter", features), []
        for depth in range(len(WIDTHS)):
            if depth:
                blocks = _in_pairs(np.maximum(x, 0)).swapaxes(1, 2)
                x = self._dense(f"shrink.{depth - 1}", blocks.reshape(*blocks.shape[:2], -1))
            self._add_convolution(f"down.{depth}", x)
            skips.append(x)
        x += self._dense("overall", np.maximum(x, 0).mean((0, 1)))
        self._add_convolution(f"up.{len(WIDTHS) - 1}", x)
        for depth in reversed(range(len(WIDTHS) - 1)):
            coarse, x = self._dense(f"grow.{depth}", np.maximum(x, 0)), skips[depth]
            _in_pairs(x)[...] += coarse[:, None, :, None]
            self._add_convolution(f"up.{depth}", x)
        return self._dense("leave", np.maximum(x, 0))[:rows, :cols] + OFFSET

    def _dense(self, layer: str, x: Floats) -> Floats:
        width = x.shape[-1]
        result = x.reshape(-1, width) @ self.weights[f"{layer}.weight"].reshape(width, -1)
        result += self.weights[f"{layer}.bias"]
        return result.reshape(*x.shape[:-1], -1)

    def _add_convolution(self, layer: str, x: Floats) -> None:
        """x += conv3x3(relu(x)), as one product for each row of the kernel."""
        rows, cols, width = x.shape
        padded = np.zeros((rows + 2, cols + 2, width), np.float32)
        np.maximum(x, 0, out=padded[1:-1, 1:-1])
        # Each place with its two neighbours, which lie next to it in memory.
        triples: Floats = np.ndarray(
            (rows + 2, cols, 3 * width), np.float32, padded, 0, padded.strides
        )
        triples, flat = triples.reshape(-1, 3 * width), x.reshape(-1, width)
        for row, kernel in enumerate(self.weights[f"{layer}.weight"]):
            some = triples[row * cols : (row + rows) * cols]
            sgemm(1, kernel.reshape(-1, width).T, some.T, beta=1, c=flat.T, overwrite_c=True)
        flat += self.weights[f"{layer}.bias"]


def _in_pairs(x: Floats) -> Floats:
    return x.reshape(len(x) // 2, 2, -1, 2, x.shape[2])
