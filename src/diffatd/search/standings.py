"""The best measured places and the most promising free ones, as tables."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from diffatd.base.arrays import Floats, finite, highest
from diffatd.campaign.front import front_of, ranked
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.outcome import Outcome
from diffatd.campaign.rows import Row
from diffatd.campaign.several import Several, plain
from diffatd.search.explanation import Explanation

RANKINGS = "best", "promising"
MOST_PROMISING, MOST_SHOWN = 100, 8
Forecasts = Callable[[Sequence[str]], Mapping[str, tuple[Floats, Floats]]]


def shown(kind: Outcome) -> list[str]:
    """Of several outcomes, those that are forecast without being asked for: the goals' first."""
    if not isinstance(kind, Several):
        return []
    names = list(dict.fromkeys([*kind.aims, *kind.kinds]))
    return names if len(names) <= MOST_SHOWN else (list(kind.aims) or names[:1])[:MOST_SHOWN]


def best(ledger: Ledger) -> list[Row]:
    """Every measured place, with the mean of its replicates."""
    kind, space, outcomes = ledger.outcome, ledger.space, ledger.outcomes()
    traded = isinstance(kind, Several) and len(kind.objectives) > 1
    front = set(front_of(kind, outcomes)) if isinstance(kind, Several) and traded else set()
    rows = []
    for order, index in enumerate(ranked(kind, outcomes), 1):
        row = {"order": order} | space.describe(space.from_index(index))
        row["outcome"] = plain(outcome := outcomes[index])
        if isinstance(kind, Several) and len(kind.aims) > len(kind.objectives):
            row["passes"] = kind.passes(outcome)
        elif kind.span:
            row["passes"] = bool(kind.worth(outcome))
        rows.append(row | ({"front": index in front} if traded else {}))
    return rows


def promising(ledger: Ledger, why: Explanation, forecasts: Forecasts) -> list[Row]:
    """The free places that score highest, with what is expected of them."""
    space, free = ledger.space, np.flatnonzero(ledger.free)
    scores = why.scores.total.ravel()
    top = free[highest(scores[free], MOST_PROMISING)]
    maps = forecasts(shown(ledger.outcome))

    rows = []
    for order, index in enumerate(top[np.argsort(-scores[top], kind="stable")].tolist(), 1):
        row = {"order": order} | space.describe(space.from_index(index))
        row["expected"], row["uncertainty"] = (
            finite(one.flat[index]) for one in (why.expected, why.uncertainty)
        )
        rows.append(
            row | (forecasts_at(maps, index) if maps else {}) | {"score": finite(scores[index])}
        )
    return rows


def forecasts_at(maps: Mapping[str, tuple[Floats, Floats]], index: int) -> Row:
    return {
        key: {name: finite(own[part][index]) for name, own in maps.items()}
        for part, key in enumerate(("expected", "uncertainty"))
    }
