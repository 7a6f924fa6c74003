"""FullSEG (the paper's tables 5 and 9): SAM sees the whole scene, and the top cells are taken."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.bench.hub import pretrained
from diffatd.errors import one_of
from diffatd.extras import need
from diffatd.search import Search
from diffatd.views.style import as_rgb

MEAN, SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
POINTS = 8  # A side of the grid of prompts.
GROUND = 0.5  # A mask that holds this share of the frame's edge is taken to be background.
_embedded: dict[tuple[str, bytes], Any] = {}


@dataclass(frozen=True, kw_only=True)
class FullSeg:
    """An oracle and not a policy. SAM needs a prompt, and the paper does not say what it used.

    Args:
        prompt: `grid` tries 8x8 points, and scores a pixel by the surest mask that covers it,
            leaving out background. `click` also sees the answer: it points at each true object.
    """

    model: str = "facebook/sam-vit-base"
    prompt: str = "grid"

    def __post_init__(self) -> None:
        one_of("prompt", self.prompt, ("grid", "click"))
        need("transformers")

    def take(self, search: Search, pixels: NDArray[Any], target: NDArray[Any], device: str) -> None:
        scores = search.grid.means(self.segment(pixels, target, device))
        scores[search.excluded] = -1
        count = min(search.budget, int((~search.excluded).sum()))
        for index in np.argsort(-scores, axis=None, kind="stable")[:count]:
            cell = search.grid.at(divmod(int(index), search.grid.cols))
            search.tell(cell, outcome=target[cell.window].mean())

    def segment(self, pixels: NDArray[Any], target: NDArray[Any], device: str) -> NDArray[Any]:
        """(height, width), higher where SAM finds an object."""
        import torch
        from torch.nn import functional as F

        sam, size = _sam(self.model, device), pixels.shape[:2]
        side = sam.config.vision_config.image_size
        points = _clicks(target) if self.prompt == "click" else _grid(size)
        best = torch.zeros(size, device=sam.device)
        with torch.no_grad():
            if (key := (self.model, pixels.tobytes())) not in _embedded:
                image = torch.tensor((as_rgb(pixels) / 255 - MEAN) / SD).permute(2, 0, 1)[None]
                image = F.interpolate(image.float(), (side, side), mode="bilinear", antialias=True)
                _embedded.clear()  # Only the next budget of the same scene can use it.
                _embedded[key] = sam.get_image_embeddings(image.to(sam.device))
            for some in torch.tensor((points / size * side)[:, ::-1].copy()).float().split(16):
                found = sam(
                    image_embeddings=_embedded[key], input_points=some[None, :, None].to(sam.device)
                )
                masks = F.interpolate(found.pred_masks[0], size, mode="bilinear", antialias=True)
                sure = found.iou_scores[0].clamp(0, 1)
                edge = torch.cat(
                    [masks[:, :, [0, -1]].flatten(2), masks[..., [0, -1]].flatten(2)], 2
                )
                sure = sure * ((edge > 0).float().mean(2) < GROUND)
                if self.prompt == "click":  # One reading of each click: SAM's surest.
                    sure = sure * (sure == sure.amax(1, keepdim=True))
                best = best.maximum((masks.sigmoid() * sure[..., None, None]).amax((0, 1)))
        return best.cpu().numpy()


@cache
def _sam(model: str, device: str) -> Any:
    return pretrained("SamModel", model, device)


def _grid(size: tuple[int, ...]) -> NDArray[np.float64]:
    return (np.mgrid[:POINTS, :POINTS].reshape(2, -1).T + 0.5) / POINTS * size


def _clicks(target: NDArray[Any]) -> NDArray[np.float64]:
    """The innermost pixel of each of the largest objects."""
    from scipy import ndimage

    labels, _ = ndimage.label(target)
    largest = np.argsort(-np.bincount(labels.ravel())[1:])[: POINTS**2] + 1
    depth = ndimage.distance_transform_edt(np.pad(target, 1))[1:-1, 1:-1]
    return (
        np.array(ndimage.maximum_position(depth, labels, largest) if len(largest) else [(0, 0)])
        + 0.5
    )
