"""What models are told before any measurement."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.campaign.layers import Layer
from diffatd.campaign.outcome import Outcome
from diffatd.campaign.outcomes import OUTCOMES
from diffatd.campaign.story import Story
from diffatd.models.priors.prior import Prior
from diffatd.space.grid import Grid
from diffatd.space.space import Space, grid_of

EXACT_CELLS = 4096  # The most for beliefs that keep a covariance with every cell.


@dataclass(frozen=True, eq=False)
class Problem:
    space: Space
    outcome: Outcome = OUTCOMES["share"]
    prior: Prior | None = None
    hint: Floats | None = None
    seed: int = 0
    device: str = "cpu"
    budgets: Callable[[], Sequence[int]] = lambda: (1,)
    """The first budget, then the total after each extension so far. They pace a diffusion."""
    asked: Callable[[int], bool] = lambda number: True
    """Whether a measurement answered a request. Any other may have been picked for its outcome."""
    layers: Mapping[str, Layer] = field(default_factory=dict)
    earlier: Mapping[str, Layer] = field(default_factory=dict)
    """What earlier searches lead one to expect, on any scale."""
    detection: Floats | None = None
    """A map of the chance that a visit sees target, if outcomes are detections and it is known."""
    one_target: bool = False
    story: Story = field(default_factory=Story)
    """Of one target: its motion, and the tracks, clues and visits of earlier times."""

    @property
    def grid(self) -> Grid:
        return grid_of(self.space)

    @property
    def hinted(self) -> bool:
        """A hint that is flat, but for rounding, says nothing."""
        known = np.zeros(0) if self.hint is None else self.hint[~np.isnan(self.hint)]
        return bool(len(known) and np.ptp(known) > 1e-6 * known.max())

    @property
    def guided(self) -> bool:
        """Whether anything says where to look before the first measurement."""
        return bool(self.prior or self.earlier or self.hinted)

    def all_layers(self) -> dict[str, Layer]:
        """With the hint as one more, so that it is of use even if it points the wrong way."""
        hint = (
            {"hint": Layer.of(self.hint.ravel())} if self.hint is not None and self.hinted else {}
        )
        own = {}
        for name, layer in (hint | dict(self.earlier)).items():
            while name in self.layers:  # The user's layer keeps its name.
                name += " (given)"
            own[name] = layer
        return own | dict(self.layers)
