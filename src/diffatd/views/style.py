"""What every picture shares."""

import io
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray

from diffatd.base.files import PathLike, Replaces, opening_of, write_atomically

if TYPE_CHECKING:  # They are slow to import, and a benchmark's workers want only the colours.
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#777777"
HIDDEN = (0.80, 0.84, 0.89)
PENDING = "#e0218a"
TEAMS = "#e8340c", "#00a6d6", "#7b3ff2", "#00a36c", "#8c564b", "#1f3fd0", "#a3a300", "#111111"
SCORES = colormaps["viridis"].with_extremes(bad="#2b2b33")


class Palette:
    """Shows scenes of any dtype and band count, on one scale taken from `reference`."""

    def __init__(self, reference: NDArray[Any]) -> None:
        self.low, self.high = np.quantile(self._bands(reference), [0.001, 0.999])

    def __call__(self, scene: NDArray[Any]) -> NDArray[np.float64]:
        """(height, width[, channels]) to RGB from 0 to 1."""
        return np.clip((self._bands(scene) - self.low) / ((self.high - self.low) or 1), 0, 1)

    @staticmethod
    def _bands(scene: NDArray[Any]) -> NDArray[np.float64]:
        scene = np.atleast_3d(scene)
        return scene[..., np.linspace(0, scene.shape[2] - 1, 3).astype(int)].astype(np.float64)


def as_rgb(scene: NDArray[Any]) -> NDArray[np.uint8]:
    """As an ordinary picture. Eight-bit grey and colour keep their values."""
    if scene.dtype == np.uint8 and scene.shape[2] in (1, 3):
        return np.broadcast_to(scene, (*scene.shape[:2], 3))
    return (255 * Palette(scene)(scene)).round().astype(np.uint8)


def team_colours(teams: Sequence[str]) -> dict[str | None, str]:
    """With one for what belongs to no team."""
    return {None: PENDING, **dict(zip(teams, cycle(TEAMS)))}


def show(axes: "Axes", picture: NDArray[Any], **options: Any) -> "AxesImage":
    axes.set(xticks=[], yticks=[], frame_on=False)
    return axes.imshow(picture, cmap=SCORES, interpolation="nearest", **options)


def tidy(axes: "Axes", title: str) -> None:
    axes.set_title(title, fontsize=11, loc="left")
    axes.set_xlabel("Measurements")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0)


def png(figure: "Figure", trim: bool = False) -> bytes:
    data = io.BytesIO()
    edges = "tight" if trim else None
    figure.savefig(data, format="png", dpi=110, bbox_inches=edges, metadata={"Software": "diffatd"})
    return data.getvalue()


def is_own_png(path: Path) -> bool:
    return b"Software\0diffatd" in opening_of(path, 256)


def save(figure: "Figure", path: PathLike, replaces: Replaces = is_own_png) -> None:
    write_atomically(path, png(figure), replaces)


def plain(text: str, most: int = 40) -> str:
    """Users' text, for a label. A dollar sign would start a formula."""
    return (text if len(text) <= most else f"{text[: most - 1]}…").replace("$", r"\$")
