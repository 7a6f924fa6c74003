"""What a kind of outcome is: what may be told, how visits add up, and what counts as target."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError
from diffatd.campaign.bounds import SIGNS, bound_in, bounded, shared_side, side_of
from diffatd.campaign.events import Measurement
from diffatd.space.space import Space, grid_of


class Outcome(ABC):
    name: ClassVar[str]
    remedy: ClassVar[str]
    """What a refused outcome is not, and what to do about that."""
    least: ClassVar[float] = 0
    most: float
    adds_up: bool = True
    """Whether an outcome is itself an amount of target."""
    can_miss: bool = False
    """Whether a visit may overlook target, so that a place is worth visiting again."""
    takes_effort: bool = False
    goal: Any = "high"
    threshold: Any = None

    @property
    @abstractmethod
    def about(self) -> str:
        """What outcomes are, for `status`."""

    @property
    def sign(self) -> int:
        """1 if high outcomes are sought, and -1 if low ones."""
        return -1 if self.goal == "low" else 1

    @property
    def joint(self) -> bool:
        """Whether what is sought takes more than one outcome's model to judge."""
        return False

    @property
    def seeks_best(self) -> bool:
        """Whether only the best outcomes are sought, so that there is no total of target."""
        return not self.adds_up and self.span is None

    @property
    def span(self) -> tuple[float, float] | None:
        """The outcomes that pass, if a threshold or a range says."""
        return None

    def of_truth(self, truth: NDArray[Any], space: Space) -> Floats:
        """Each place's outcome, from a map of the truth by place or by pixel."""
        by_place = truth.shape == space.map_shape
        return truth.astype(np.float64) if by_place else grid_of(space).means(truth)

    def check(self, outcome: Any, place: object) -> Any:
        value = outcome.item() if math.prod(getattr(outcome, "shape", [0])) == 1 else outcome
        if isinstance(value, str) and (bound := bound_in(value)) is not None:
            value = bound
        if isinstance(value, Real) and self.least <= value <= self.most:  # type: ignore[operator]
            return bounded(float(value), side_of(value))
        if isinstance(value, Mapping):
            raise InputError(
                f"This search has one outcome, so give one number for {place}; for several, name "
                "them in `outcomes` when the search is made."
            )
        if isinstance(value, str) and value.strip()[:1] in SIGNS and bound_in(value) is None:
            raise InputError(
                f"Outcome {value!r:.40} for {place} has no limit; give the number, as in <0.5."
            )
        if shape := tuple(getattr(value, "shape", ())):
            raise InputError(
                f"The outcome for {place} has shape {shape}; give one number, such as the "
                "mean of the cell's mask."
            )
        failed = value is None or value != value
        advice = " If the measurement failed, release or exclude it." * failed
        advice += " The outcome must be a number, not text." * isinstance(value, str)
        raise InputError(f"Outcome {value!r:.40} for {place} is not {self.remedy}.{advice}")

    def aimed(self, goal: Any, threshold: Any) -> "Outcome":
        """With another goal, if one is given, and this threshold."""
        if goal not in (None, "high") or threshold is not None:
            raise InputError(
                f"A goal or a threshold is for raw values, and these outcomes are {self.about}; "
                "make the search with `outcomes` set to value (--outcomes value)."
            )
        return self

    def combine(self, visits: Sequence[float]) -> float:
        """A place's outcome, from those of its visits."""
        return bounded(math.fsum(visits) / len(visits), shared_side(visits))

    def at_place(self, visits: Sequence[Measurement]) -> Any:
        """What a place's visits have shown to be there."""
        return self.combine([told.outcome for told in visits]) if visits[1:] else visits[0].outcome

    def estimate(self, visits: Sequence[Measurement]) -> Any:
        """What they suggest is there, seen or not."""
        return self.at_place(visits)

    def settles(self, outcome: Any) -> bool:
        """Whether a visit that could have missed target needs no other after it."""
        return True

    def worth(self, outcome: Any) -> float:
        """How much target a place with this outcome holds."""
        return float(outcome) * (side_of(outcome) >= 0)

    def found(self, places: Iterable[Any]) -> float:
        """From the outcomes of the measured places."""
        return math.fsum(map(self.worth, places))

    @abstractmethod
    def label(self, outcome: float) -> float:
        """From 0 to 1, whatever else is seen: the paper's reward network cannot start again."""
