"""Why a place was chosen, in a sentence."""

from collections.abc import Iterator, Mapping

import numpy as np

from diffatd.campaign.events import Event
from diffatd.campaign.layers import GAP, Layer
from diffatd.campaign.words import listed
from diffatd.models.effects import Effect
from diffatd.search.search import Search
from diffatd.space.space import Spot, placed
from diffatd.views.summary import Summary

NEAR, FAR = 3, 4  # In gaps between neighbours.
MATTERS, FAVOURED = (
    0.1,
    0.75,
)  # A layer's importance, and the share of places that a hint puts lower.


def why_chosen(call: list[Event], spot: Spot, before: Search, summary: Summary) -> str:
    """`call` handed it out. `before` is the search just before that, which `summary` describes."""
    asked = next(event for event in call if event.cell == spot)
    if asked.chance:
        return "It was drawn at random, as a probe for the audit of what is left."
    standing, policy = summary.at(spot), summary.status["policy"]
    blind = policy == "auto" and not (summary.measurements or before._record.problem().guided)
    reasons = list(_by_the_models(spot, before, summary)) if policy == "auto" and not blind else []
    if blind:
        spread = len(call) > 1 and not asked.route
        way = "the batch is spread out" if spread else "the search has to start somewhere"
        reasons.append(f"nothing was known yet, so {way}")
    if policy != "auto" and "score" in standing["values"]:
        above = standing["values"]["score"]["above"]
        reasons.append(f"the policy {policy} scored it above {_share(above)} of the free places")
    if asked.route:
        reasons.append("it fits the outing that should find the most")
    elif len(call) > 1 and not blind and (standing["rank"] or 0) > len(call):
        costed = " or cost more" * (asked.cost is not None)
        reasons.append(f"it spreads the batch, as better places lie close to others in it{costed}")
    if asked.cost is not None:
        reasons.append(f"it costs {asked.cost:.3g}" + " from the stop before" * (len(call) > 1))
    *first, last = reasons or ["no place stood out"]
    return f"It was chosen because {'; '.join(first)}{'; and ' * bool(first)}{last}."


def _by_the_models(spot: Spot, before: Search, summary: Summary) -> Iterator[str]:
    problem, expected = before._record.problem(), summary.at(spot)["values"].get("expected")
    if summary.figures.get("survey"):
        yield "it is part of the opening survey, which goes where little is known"
    elif summary.kind.joint or isinstance(summary.kind.goal, tuple):
        each = summary.kind.goal == "each"
        yield (
            "it may hold kinds not yet seen" if each else "its forecasts promise much for the goal"
        )
        yield from _nearby(spot, summary)
        return
    elif expected:
        better = expected["below" if summary.kind.sign < 0 else "above"]
        what = "chance of target" if problem.outcome.name == "detection" else "expected outcome"
        rank = f", better than {_share(better)} of the free places" * (better >= 0.5)
        yield f"its {what} was {expected['value']:.3g}{rank}"
    if (
        problem.hint is not None
        and np.mean(problem.hint < problem.hint.flat[spot.index]) > FAVOURED
    ):
        yield "the hint favours it"
    if summary.measurements and (names := _favouring(spot, problem.layers, summary)):
        yield f"its {' and '.join(names)} {'is' if len(names) == 1 else 'are'} promising"
    yield from _nearby(spot, summary)


def _favouring(spot: Spot, layers: Mapping[str, Layer], summary: Summary) -> list[str]:
    """The layers that matter, and whose value here leads one to expect more than most do."""
    sign, names = -1 if summary.kind.sign < 0 else 1, []
    for name, effect in summary.effects.items():
        if (
            name in layers
            and effect.importance >= MATTERS
            and layers[name].codes[spot.index] != GAP
        ):
            level = layers[name].level(int(layers[name].codes[spot.index]))
            if sign * (_effect_at(effect, level) - np.mean(effect.expected)) > 0:
                names.append(f"{name} ({level if isinstance(level, str) else f'{level:.4g}'})")
    return names[:3]


def _effect_at(effect: Effect, level: float | str) -> float:
    if effect.categorical:
        return dict(zip(effect.values, effect.expected, strict=True)).get(level, np.nan)
    return float(np.interp(float(level), np.array(effect.values, float), effect.expected))


def _nearby(spot: Spot, summary: Summary) -> Iterator[str]:
    space, told = summary.space, summary.measurements
    if blanks := sum(one.cell == spot for one in told):
        yield f"its {blanks} earlier visit{'s' * (blanks > 1)} may have missed the target"
    if not (told and placed(space)):
        return
    positions = space.coordinates(np.array([spot.index, *(one.cell.index for one in told)]))
    assert positions is not None
    gaps = np.linalg.norm(positions[1:] - positions[0], axis=1) / space.spacing
    nearest = np.argsort(gaps, kind="stable")[: np.count_nonzero(gaps <= NEAR)]
    if finds := list(dict.fromkeys(told[n].cell for n in nearest if summary.hits[n])):
        yield f"it is near {'a find' if len(finds) == 1 else 'finds'} at {listed(finds, 3)}"
    elif gaps.min() >= FAR:
        yield "nothing near it had been measured, so it may lead to more"


def _share(share: float) -> str:
    return f"{int(100 * min(share, 0.99))}%"
