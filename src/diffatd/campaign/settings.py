"""What is fixed when a search is made, and what that allows a measurement to be."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diffatd.base.arrays import to_numpy
from diffatd.base.checks import UNCHANGED, amount, chance, positive, text, whole_number
from diffatd.base.errors import InputError, naming
from diffatd.campaign.events import Measurement
from diffatd.campaign.outcome import Outcome
from diffatd.campaign.several import outcome_of
from diffatd.campaign.words import folded
from diffatd.space.grid import Cell
from diffatd.space.space import Space, Spot, Where, grid_of, named

MAX_BUDGET = 1_000_000
KEYS = {"repeat", "visit", *(field.name for field in fields(Measurement))}

Rows = Iterable[Mapping[str, Any] | Measurement] | Mapping[str, Mapping[str, Any]]


class Entry(NamedTuple):
    """A measurement as it is told, with what says whether it is a further visit."""

    told: Measurement
    repeat: bool = False
    visit: int | None = None
    asked_as: int | None = None
    """The visit that its place was handed out for. It counts only if no more is said."""


@dataclass(frozen=True)
class Settings:
    space: Space
    budget: int
    """Before any extension."""
    seed: int
    outcomes: Any
    """A name in `OUTCOMES`, or one for each of several outcomes."""
    dtype: str | None
    """That of the prior's images, if there is a prior."""
    policy: dict[str, Any]
    """Its name and options."""
    needs_content: bool
    travel: float | None
    """None if the search has no costs at all."""
    cost_budget: float | None
    starts: dict[str | None, Spot]
    """By team."""
    initial_events: int = 0
    """How many events belong to making the search. They cannot be undone."""
    goal: Any = "high"
    threshold: Any = None
    layers: dict[str, str] = field(default_factory=dict)
    """Each of the first layers, with the part of the store that holds it."""
    earlier: dict[str, str] = field(default_factory=dict)
    """The same for the maps that were made from earlier searches."""
    axes: tuple[float, ...] = ()
    """The price of travel along each, if they differ."""
    detection: float | str | None = None
    """A chance, `"map"` or `"unknown"`. None if a visit sees all that is there."""
    n_targets: int | None = None
    audit: float = 0
    """The least share of the budget that goes to probes."""
    ground: str | None = None
    """`"map"` or `"table"`, if travel is priced by one. `travel` is then 1."""

    @cached_property
    def outcome(self) -> Outcome:
        """With the first goal."""
        return outcome_of(self.outcomes, self.detection is not None).aimed(
            self.goal, self.threshold
        )

    def measurement(
        self,
        cell: Where,
        outcome: Any,
        content: ArrayLike | None = None,
        cost: float | None = None,
        team: str | None = None,
        note: str | None = None,
        detection: float | None = None,
        when: float | None = None,
        effort: float | None = None,
        earlier: bool | None = None,
        units: Mapping[str, str] | None = None,
    ) -> Measurement:
        """Check what a user tells, and keep a copy of it. An amendment may leave it `UNCHANGED`."""
        cell = self.space.at(cell)
        if content is None and self.needs_content:
            raise InputError(
                f"This policy learns from pixels, so give the content of cell {cell} too, or use "
                "a policy that needs none, such as 'auto'."
            )
        pixels = None if content is None else self._content(cell, content)
        cost = None if cost is None else amount("cost", cost)
        outcome = None if outcome is UNCHANGED else self.outcome.check(outcome, named(cell))
        if effort is not None:
            if not self.outcome.takes_effort:
                raise InputError(
                    "effort is for counts and detections, as a share or a value does not grow "
                    "with it; leave it out."
                )
            effort = positive("effort", effort)
        if detection is not None:
            if self.detection is None:
                raise InputError(
                    "This search takes each visit to see all that is there, so a visit has no "
                    "detection of its own; make the search with `detection` (--detection)."
                )
            detection = chance("detection", detection)
        team, note = text("team", team), text("note", note)
        when = None if when is None else amount("when", when)
        details = cost, team, note, detection, when, effort, True if earlier else None, units
        return Measurement(cell, outcome, pixels, *details)

    def rows(self, rows: Rows) -> dict[str, Entry]:
        """`tell_many`'s rows, checked, each by its name."""
        numbered = ((f"Row {number}", row) for number, row in enumerate(rows, 1))
        checked = {}
        for name, row in rows.items() if isinstance(rows, Mapping) else numbered:
            with naming(f"Nothing was recorded. {name}"):
                given = vars(row) if isinstance(row, Measurement) else row
                if not isinstance(given, Mapping) or not {"cell", "outcome"} <= set(given) <= KEYS:
                    raise InputError(f"Give cell and outcome, and only keys in {sorted(KEYS)}.")
                given = dict(given)
                repeat, visit = bool(given.pop("repeat", False)), given.pop("visit", None)
                checked[name] = entry_of(self.measurement(**given), given["cell"], repeat, visit)
        return checked

    def _content(self, cell: Spot, content: ArrayLike) -> NDArray[Any]:
        if not isinstance(cell, Cell):
            raise InputError(
                "Only the cells of a grid have content; for a site, tell its outcome alone."
            )
        rows, cols = cell.window
        shape = (rows.stop - rows.start, cols.stop - cols.start, grid_of(self.space).shape[2])
        subject = f"The content of cell {cell}"
        try:
            # A copy, since a view would keep the whole scene alive and within a policy's reach.
            pixels = to_numpy(content).copy()
        except ValueError:
            pixels = np.array(None)
        if pixels.dtype.kind not in "buif" or np.ma.is_masked(content):
            raise InputError(f"{subject} is not a full array of numbers; give its pixels.")
        if pixels.shape == shape[2:] != (1,):  # One spectrum for the whole cell.
            pixels = np.broadcast_to(pixels, shape)
        if [n for n in pixels.shape if n != 1] != [n for n in shape if n != 1]:
            raise InputError(
                f"{subject} has shape {pixels.shape}, but the cell is {shape[0]}x{shape[1]} pixels "
                f"with {shape[2]} channel(s); give scene[cell.window], or one spectrum."
            )
        if not np.isfinite(pixels).all():
            raise InputError(f"{subject} holds NaN or infinity; fill the gaps or measure it again.")
        if self.dtype and not _same_units(pixels, np.dtype(self.dtype)):
            raise InputError(
                f"{subject} is {pixels.dtype.name} but the prior was fitted on {self.dtype} "
                "images; convert it to their dtype and units."
            )
        pixels = pixels.reshape(shape)
        pixels.flags.writeable = False
        return pixels


def entry_of(told: Measurement, where: Where, repeat: bool, visit: Any) -> Entry:
    """`where` is the place as the user gave it, and so perhaps as `ask` did."""
    return Entry(
        told, repeat, visit_number(visit), where.visit if isinstance(where, Spot) else None
    )


def visit_number(visit: Any) -> int | None:
    return None if visit is None else whole_number("visit", visit)


def check_budget(budget: int, space: Space, outcome: Outcome, revisits: int = 0) -> int:
    budget = whole_number("budget", budget)
    if budget > space.size + revisits and not outcome.can_miss:
        raise InputError(
            f"A budget of {budget:,} is more than the {space.size:,} {space.noun}s; lower it, or "
            "if a visit can miss the target, record yes or no and give a `detection`."
        )
    if budget > MAX_BUDGET:
        raise InputError(f"A budget of {budget:,} is over the limit of {MAX_BUDGET:,}; lower it.")
    return budget


def start_points(start: Where | Mapping[str, Where] | None, space: Space) -> dict[str | None, Spot]:
    given: Any = start if isinstance(start, Mapping) else {} if start is None else {None: start}
    starts = {text("team", team): space.at(place) for team, place in given.items()}
    if len({folded(team or "") for team in starts}) < len(given):
        raise InputError(f"Two of the starts {list(given)} are for one team; give each team one.")
    return starts


def _same_units(pixels: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    """A change of dtype usually means a change of scale, as from 0-255 to 0-1."""
    if pixels.dtype == np.int64 and dtype.kind in "ui":  # What a list of whole numbers becomes.
        return bool((pixels.astype(dtype) == pixels).all())
    return pixels.dtype.name == dtype.name or pixels.dtype.kind == dtype.kind == "f"
