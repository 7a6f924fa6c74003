"""What can happen in a search. The list of events is its whole record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from diffatd.space.space import Spot

Kind = Literal[
    "asked",
    "told",
    "amended",
    "released",
    "excluded",
    "included",
    "extended",
    "changed",
    "blocked",
    "undone",
    "moved",
    "advanced",
    "swept",
    "clued",
    "divided",
    "assigned",
    "unassigned",
    "added",
]


@dataclass(frozen=True)
class Measurement:
    """What one visit to a cell showed."""

    cell: Spot
    outcome: Any
    """A number, or numbers by name. A bound is its limit as a float, but prints as `>10`."""
    content: NDArray[Any] | None = field(default=None, compare=False, repr=False)
    """A read-only copy of the cell's pixels, as (height, width, channels)."""
    cost: float | None = None
    team: str | None = None
    note: str | None = None
    detection: float | None = None
    """The chance that this visit would see target that was there, if the search knows it."""
    when: float | None = None
    """The search's time at the visit, if the target moves."""
    effort: float | None = None
    """For counts and detections. A usual visit has 1."""
    earlier: bool | None = None
    """Whether it is from before the search, and so spent no budget."""
    units: Mapping[str, str] | None = field(default=None, compare=False, repr=False)
    """By outcome, if a sheet said. The one outcome that has no name is `"outcome"`."""

    @property
    def sight(self) -> float | None:
        """Its `detection`, allowing for its effort: so many usual visits, or a part of one."""
        return None if self.detection is None else sight_of(self.detection, self.effort)


def sight_of(detection: float, effort: float | None) -> float:
    if effort is None:
        return detection
    if detection == 1:  # A look that cannot miss covers that share of the place.
        return min(effort, 1)
    return 1 - (1 - detection) ** effort


@dataclass(frozen=True)
class Event:
    """One entry of a search's history. Which optional fields it has depends on its kind."""

    kind: Kind
    """asked, told, amended, released, excluded, included, extended, changed, blocked, added (sites)
    or undone.

    For one target, also moved (a new motion), advanced, swept, clued, divided (into segments),
    assigned or unassigned.
    """
    cell: Spot | None = None
    measurement: Measurement | None = None
    """Told or amended."""
    team: str | None = None
    """Who asked, or swept."""
    cost: float | None = None
    """What an asked cell is expected to cost, a sweep did, or an extension adds to the budget."""
    budget: int | None = None
    """The measurements that an extension adds."""
    area: NDArray[np.integer] | None = field(default=None, compare=False, repr=False)
    """The cells excluded or included, or all that are now barriers, each as `row * cols + col`."""
    undoes: int | None = None
    """The number of the event that is undone; for a release, of the ask that it takes back."""
    number: int = -1
    """Its place in the log, from 0."""
    first: int = -1
    """The number of the first event that the same call recorded."""
    time: float = 0
    """Seconds since 1970, UTC."""
    change: Mapping[str, Any] | None = field(default=None, compare=False)
    """What was changed: the `goal` and `threshold`, the `hint`, `layers` by name, or `costs`."""
    visit: int | None = None
    """Which of the cell's visits is amended, from 1, if it is not the latest."""
    chance: float | None = None
    """For an audit's probe, the chance that each free cell had of being the one asked for."""
    route: str | None = None
    """For a cell that `ask_route` gave: `"home"` if the route ends at home, or `"open"`."""
    limit: float | None = None
    """For such a cell, the most that its route may cost."""
    legs: Sequence[tuple[int, float | None]] = field(default=(), compare=False, repr=False)
    """If the barriers change, pending cells' indices and new costs; None for one taken back."""
    when: float | None = None
    """The search's time that it advances to, or at which a motion, sweep or clue counts."""
    about: Mapping[str, Any] = field(default_factory=dict, hash=False, repr=False)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict, compare=False, repr=False)
    """Those two hold the rest of an event about one target, or the added sites."""
