"""FullSEG (the paper's tables 5 and 9): SAM sees the whole scene, and the top cells are taken."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.checks import one_of
from diffatd.base.extras import need
from diffatd.bench.hub import pretrained
from diffatd.search import Search
from diffatd.views.style import as_rgb

if TYPE_CHECKING:
    from torch import Tensor

MEAN, SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
POINTS = 8  # A side of the grid of prompts.
GROUND = 0.5  # A clicked mask that holds this share of the frame's edge is taken to be background.
EDGE_POWER = 8  # Set on training scenes.
_embedded: dict[tuple[str, bytes], Any] = {}


@dataclass(frozen=True, kw_only=True)
class FullSeg:
    """An oracle and not a policy. SAM needs a prompt, and the paper does not say what it used.

    Args:
        prompt: `grid` tries 8x8 points, and scores a pixel by the most object-like mask that covers
            it. `click` also sees the answer: it points at each true object.
    """

    model: str = "facebook/sam-vit-base"
    prompt: str = "grid"

    def __post_init__(self) -> None:
        one_of("prompt", self.prompt, ("grid", "click"))
        need("transformers")
        need("torch")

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
                if self.prompt == "click":  # One reading of each click: SAM's surest.
                    sure = sure * (_edge_share(masks) < GROUND)
                    sure = sure * (sure == sure.amax(1, keepdim=True))
                else:
                    sure = object_weights(masks, sure)
                best = best.maximum((masks.sigmoid() * sure[..., None, None]).amax((0, 1)))
        return best.cpu().numpy()


def object_weights(masks: "Tensor", sure: "Tensor") -> "Tensor":
    """How far each mask of logits (prompts, readings, height, width) outlines an object.

    SAM is surest of fields, roads and water, so its own `sure` would spend the budget on those.
    They run out of the frame, which objects seldom do. Stability is SAM's measure of a crisp mask.
    """
    stability = (masks > 1).sum((2, 3)) / (masks > -1).sum((2, 3)).clamp(min=1)
    return sure * stability * (1 - _edge_share(masks)) ** EDGE_POWER


def _edge_share(masks: "Tensor") -> "Tensor":
    inside = (masks > 0).float()
    sides = inside[:, :, [0, -1]].sum((2, 3)) + inside[..., [0, -1]].sum((2, 3))
    return sides / (2 * sum(masks.shape[2:]))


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
