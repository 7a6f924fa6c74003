"""One moment of a search, frozen, which is all that a view is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from diffatd.base.arrays import Floats, Mask
from diffatd.campaign.events import Measurement
from diffatd.campaign.layers import Layer
from diffatd.campaign.outcome import Outcome
from diffatd.campaign.paths import Paths
from diffatd.campaign.rows import Row
from diffatd.models.effects import Effect
from diffatd.space.space import Space, Spot
from diffatd.views.maps import Backdrop, ShownMap


@dataclass(frozen=True, eq=False)
class Pursuit:
    """Of a search for one target. A line is of (row, col) in cells, with NaN where it breaks."""

    curve: Sequence[tuple[float, float]]
    """If it moves, times and the chance of success by each."""
    sweeps: Sequence[tuple[Row, Floats]]
    """Each one's row of the history, and its line."""
    segments: Sequence[tuple[Row, Floats]]
    """The same from their ranking."""
    clues: Sequence[Row]


@dataclass(frozen=True, eq=False)
class Summary:
    space: Space
    status: Mapping[str, Any]
    settings: Mapping[str, Any]
    measurements: Sequence[Measurement]
    hits: Sequence[bool]
    """Which measurements found target. With no threshold, those among the best tenth of values."""
    outcomes: Mapping[int, float]
    """Of each measured place, over all its visits. Of several, the one that is drawn."""
    kind: Outcome
    results: Mapping[int, Any]
    """As `outcomes`, but with all of several, and the best place first."""
    forecasts: Mapping[str, tuple[Floats, Floats]]
    """Of several outcomes, flat maps of what is expected of the chief ones, and its uncertainty."""
    pending: Mapping[str | None, Sequence[Spot]]
    colours: Mapping[str | None, str]
    starts: Mapping[str | None, Spot]
    """Those three are by team."""
    excluded: Mask
    barriers: Mask
    paths: Paths
    free: Mask
    curve: Sequence[float]
    best: Sequence[float] | None
    """The best value after each measurement, if that is what is sought."""
    maps: Mapping[str, ShownMap]
    """`expected`, `uncertainty`, `score`, and the score's parts."""
    figures: Mapping[str, float]
    """The score's."""
    unfound: float
    unfound_interval: tuple[float, float]
    basis: str
    detection: tuple[float, float, float] | None
    """Those are as in `Explanation`."""
    effects: Mapping[str, Effect]
    chief_layers: Mapping[str, Layer]
    """The two that matter most, or until that is known, the first two."""
    backdrop: tuple[str, Backdrop] | None
    """With its name."""
    pursuit: Pursuit | None

    def at(self, cell: Spot) -> dict[str, Any]:
        """Each map's value, the shares of free cells that it is above and below, and the rank."""
        free, values = int(self.free.sum()), {}
        for name, shown in self.maps.items():
            value, others = float(shown.values.flat[cell.index]), shown.values[self.free]
            if np.isfinite(value):
                above, below = (
                    float(some.sum() / max(free, 1)) for some in (others < value, others > value)
                )
                values[name] = {"value": value, "above": above, "below": below}
        score, rank = self.maps["score"].values, None
        if self.free.flat[cell.index]:
            rank = 1 + int((score[self.free] > score.flat[cell.index]).sum())
        return {"rank": rank, "free": free, "values": values}
