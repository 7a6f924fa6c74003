"""Several named outcomes from each measurement, and the goals that are set on them."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

from diffatd.base.checks import one_of
from diffatd.base.errors import InputError, naming
from diffatd.campaign.bounds import Bound, side_of
from diffatd.campaign.events import Measurement
from diffatd.campaign.outcome import Outcome
from diffatd.campaign.outcomes import OUTCOMES
from diffatd.campaign.values import Value
from diffatd.campaign.words import folded, listed

EACH, MAX_OUTCOMES, MAX_NAME = "each", 4096, 200


class Results(Mapping[str, float]):
    """What one measurement gave, by name. It never changes."""

    def __init__(self, values: Mapping[str, float]) -> None:
        self._values = dict(values)

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(frozenset(self._values.items()))

    def __repr__(self) -> str:
        return repr(self._values)

    def __format__(self, form: str) -> str:
        """In a long list, as of species, the zeros come last."""
        items = sorted(self.items(), key=lambda item: len(self) > 6 and not item[1])
        return listed([f"{name} {value:{form}}" for name, value in items], 6)


@dataclass(frozen=True)
class Several(Outcome):
    kinds: Mapping[str, Outcome]
    aims: Mapping[str, Value] = field(default_factory=dict)
    """Of the outcomes that have a goal. With none, each kind is sought."""
    imperfect: bool = False
    """Whether the search has a `detection`."""

    name = "several"

    def __post_init__(self) -> None:
        (lead, *more), goals = self.aims or [""], self._goals
        plain = bool(lead) and not more and self.aims[lead] == Value() and goals[lead].adds_up
        missable = self.imperfect and bool(lead) and any(one.can_miss for one in goals.values())
        effort = any(one.takes_effort for one in self.kinds.values())
        vars(self).update(adds_up=plain, can_miss=missable, takes_effort=effort)
        vars(self).update(most=goals[lead].most if plain else 1)
        vars(self).update(goal={name: aim.goal for name, aim in self.aims.items()} or EACH)
        bars = {name: aim.threshold for name, aim in self.aims.items() if aim.threshold is not None}
        vars(self).update(threshold=bars or None)

    @property
    def _goals(self) -> dict[str, Outcome]:
        return {name: self.kinds[name] for name in self.aims}

    @cached_property
    def objectives(self) -> list[str]:
        """The outcomes of which the best is sought, with no threshold or range."""
        return [name for name, aim in self.aims.items() if aim.span is None]

    @property
    def lead(self) -> str:
        """The one that is shown if none is named."""
        return next(iter([*self.objectives, *self.aims, *self.kinds]))

    @property
    def joint(self) -> bool:
        """Whether the goal is other than a search for the lead alone could have."""
        return len(self.aims) != 1 or (self.kinds[self.lead].adds_up and not self.adds_up)

    @property
    def seeks_best(self) -> bool:
        return bool(self.objectives) and not self.adds_up

    @property
    def sign(self) -> int:
        return self.aims.get(self.lead, Value()).sign

    @property
    def about(self) -> str:
        return f"{listed(list(self.kinds), 8)}; seeking {self.sought}"

    @property
    def sought(self) -> str:
        if not self.aims:
            return "each of them"
        if self.adds_up:
            return f"the most {self.lead}"
        best = " and ".join(f"{self.aims[name].sought} {name}" for name in self.objectives)
        bars = " and ".join(f"{n} {aim.sought}" for n, aim in self.aims.items() if aim.span)
        if not best:
            return f"places with {bars}"
        trade = "trade-off between " * (len(self.objectives) > 1)
        return f"the {trade}{best}" + f", with {bars}" * bool(bars)

    def named(self, name: Any) -> str:
        if not isinstance(name, str) or name not in self.kinds:
            raise InputError(
                f"There is no outcome {name!r:.60}; the outcomes are {listed(list(self.kinds))}."
            )
        return name

    def alone(self, name: str) -> Outcome:
        """One of them, as a search for it alone would have it."""
        kind = self.kinds[name]
        return kind if kind.adds_up else self.aims.get(name, kind)

    def part(self, visits: Iterable[Measurement], name: str) -> list[Measurement]:
        """The visits that gave one outcome, each with only that."""
        usual = {} if self.kinds[name].takes_effort else {"effort": None, "detection": None}
        if self.kinds[name].can_miss and not self.imperfect:
            usual = {"detection": 1.0}  # type: ignore[dict-item]
        return [
            replace(told, outcome=told.outcome[name], **usual)  # type: ignore[arg-type]
            for told in visits
            if name in told.outcome
        ]

    def check(self, outcome: Any, place: object) -> Results:
        if not hasattr(outcome, "items"):
            raise InputError(
                f"Give the outcomes for {place} by name, as in {{{self.lead!r}: 1}}, and not as "
                f"{outcome!r:.40}."
            )
        given = {self.named(name): value for name, value in outcome.items() if not _gap(value)}
        if not given:
            raise InputError(
                f"No outcome is given for {place}. If the measurement failed, release it."
            )
        kinds = ((name, kind) for name, kind in self.kinds.items() if name in given)
        return Results({n: kind.check(given[n], f"{n} at {place}") for n, kind in kinds})

    def aimed(self, goal: Any, threshold: Any) -> "Several":
        """A goal with no name is for the outcomes that have a threshold, or else for the lead."""
        if (isinstance(goal, str) and goal == EACH) or (
            goal is None and self._stays_each(threshold)
        ):
            return self._each(threshold)
        if threshold is not None and not isinstance(threshold, Mapping):
            sole = goal if isinstance(goal, Mapping) else self.aims or [self.lead]
            if len(sole) != 1:
                raise InputError("Say whose threshold that is, as in {'yield': 80} (yield=80).")
            threshold = dict.fromkeys(sole, threshold)
        bars = {self.named(n): bar for n, bar in (threshold or {}).items() if bar is not None}
        if goal is None:
            goal = dict.fromkeys(bars, "high") | {n: aim.goal for n, aim in self.aims.items()}
        elif not isinstance(goal, Mapping):
            goal = dict.fromkeys(bars or [self.lead], goal)
        if not (goals := {self.named(name): one for name, one in goal.items() if one is not None}):
            raise InputError("Give a goal to at least one outcome.")
        for name in bars.keys() - goals.keys():
            raise InputError(f"{name} has a threshold but no goal; say if it is high or low.")
        aims = {}
        for name in filter(goals.__contains__, self.kinds):
            with naming(name):
                aims[name] = Value().aimed(goals[name], bars.get(name))
        return replace(self, aims=aims)

    def _stays_each(self, threshold: Any) -> bool:
        return not self.aims and threshold is None

    def _each(self, threshold: Any) -> "Several":
        if threshold is not None:
            raise InputError("The goal each counts every kind that is seen, and has no threshold.")
        if not any(kind.adds_up for kind in self.kinds.values()):
            raise InputError("The goal each is for counts, detections or shares, and not values.")
        return replace(self, aims={})

    def at_place(self, visits: Sequence[Measurement]) -> Results:
        if len(visits) == 1 and visits[0].effort is None:
            return visits[0].outcome
        parts = ((name, self.part(visits, name)) for name in self.kinds)
        return Results({name: self.kinds[name].at_place(own) for name, own in parts if own})

    def settles(self, outcome: Results) -> bool:
        return all(kind.settles(outcome.get(name, 0)) for name, kind in self._goals.items())

    def passes(self, outcome: Mapping[str, float]) -> bool:
        """Whether it is known to meet every threshold and range."""
        bars = ((name, aim) for name, aim in self.aims.items() if aim.span)
        return all(name in outcome and aim.worth(outcome[name]) for name, aim in bars)

    def seen(self, outcome: Results) -> set[str]:
        """The kinds that are there."""
        present = (name for name, value in outcome.items() if value and side_of(value) >= 0)
        above = (name for name, value in outcome.items() if side_of(value) > 0)
        return {name for name in (*present, *above) if self.kinds[name].adds_up}

    def worth(self, outcome: Results) -> float:
        if not self.aims:
            return len(self.seen(outcome))
        if self.adds_up:
            return self.kinds[self.lead].worth(outcome.get(self.lead, 0))
        return float(not self.objectives and self.passes(outcome))

    def found(self, places: Iterable[Results]) -> float:
        return (
            super().found(places) if self.aims else float(len(set().union(*map(self.seen, places))))
        )

    def label(self, outcome: Any) -> float:
        return min(self.worth(outcome), 1)


def outcome_of(outcomes: Any, imperfect: bool = False) -> Outcome:
    """From a kind's name, or from kinds by the outcomes' names."""
    if not isinstance(outcomes, Mapping):
        return OUTCOMES[one_of("outcomes", outcomes, OUTCOMES)]
    if not 0 < len(outcomes) <= MAX_OUTCOMES:
        raise InputError(f"Name 1 to {MAX_OUTCOMES:,} outcomes, not {len(outcomes):,}.")
    taken: dict[str, str] = {}
    for name in outcomes:
        if not isinstance(name, str) or not 0 < len(name.strip()) == len(name) <= MAX_NAME:
            raise InputError(
                f"An outcome's name is text of 1 to {MAX_NAME} characters with no space at either "
                f"end, not {name!r:.40}."
            )
        if taken.setdefault(folded(name), name) != name:
            raise InputError(
                f"A sheet could not tell {name} from {taken[folded(name)]}; rename one."
            )
    kinds = {n: OUTCOMES[one_of(f"kind for {n}", kind, OUTCOMES)] for n, kind in outcomes.items()}
    return Several(kinds, {next(iter(kinds)): Value()}, imperfect)


def plain(outcome: Any) -> Any:
    """As JSON and sheets have it, with bounds as text."""
    if isinstance(outcome, Results):
        return {name: plain(value) for name, value in outcome.items()}
    return str(outcome) if isinstance(outcome, Bound) else outcome


def _gap(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, Real) and math.isnan(value))
