"""A search's figures as the sentences that the command line and the report share."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from unicodedata import normalize

STOP_SHARE, STOP_CONFIDENCE = 0.9, 0.95
COVERAGE = 0.9  # Of every interval.


def seeks_best(status: Mapping[str, Any]) -> bool:
    """Whether a goal has no threshold or range, so that no place counts as found."""
    return bool(status.get("seeks_best"))


def goal_text(goal: Any) -> str:
    """A goal or a threshold, as the command line takes it."""
    if isinstance(goal, Mapping):
        return listed([f"{name}={goal_text(one)}" for name, one in goal.items()])
    return "{:g}..{:g}".format(*goal) if isinstance(goal, tuple | list) else str(goal)


def found_unit(status: Mapping[str, Any], noun: str) -> str:
    """What a discovery curve adds up."""
    places = f"{noun.capitalize()}s"
    if "seeking" in status:
        if seeks_best(status):
            return f"{places} on the front" if "front" in status else f"The best {noun}"
        what = status["seeking"].removeprefix("the most ")
        if what != status["seeking"]:
            return f"Total of {what}"
        return "Kinds seen" if status["goal"] == "each" else f"{places} that pass"
    if seeks_best(status):
        return f"{places} among the best tenth"
    if _has_range(status.get("goal")):
        return "{} from {:g} to {:g}".format(places, *status["goal"])
    if "goal" in status:
        return f"{places} at {status['threshold']:g} or {status['goal']}er"
    units = {"count": "Total count", "detection": f"{places} where it was seen"}
    return units.get(status["outcomes"], f"Whole {noun}s' worth of target")


def what_remains(
    status: Mapping[str, Any], unfound: float, interval: tuple[float, float], basis: str
) -> str:
    """`basis` is as in `Explanation`."""
    if basis == "exact":
        chance = f"The chance that it is where one may still search is {_percent(unfound)}."
        return "" if status["found"] else chance
    if basis == "guess":
        if status["measured"]:
            return (
                "What is still unfound is not known yet: the results so far look picked for being "
                "finds, which does not say how common target is."
            )
        return "Nothing is measured yet, so any figure for what is still unfound would be a guess."
    what = "is still unfound"
    if status.get("goal") == "each":
        what = "more kinds are there to be seen"
    elif "front" in status:
        what = "places would join the front"
    elif seeks_best(status):
        what = "places beat the best so far"
    elif status.get("threshold") is not None or _has_range(status.get("goal")):
        what = "more places pass"
    low, high = map(_amount, interval)
    source = "the audit's probes" if basis == "audit" else "the model"
    return f"About {_amount(unfound)} {what} (90% interval {low} to {high}), by {source}."


def _has_range(goal: Any) -> bool:
    return any(
        isinstance(one, tuple) for one in (goal.values() if isinstance(goal, dict) else [goal])
    )


def figures_of(unfound: float, interval: tuple[float, float]) -> dict[str, Any]:
    """For JSON, which has no number for what is not known."""
    known = math.isfinite(unfound)
    return {"unfound": unfound if known else None, "unfound_interval": interval if known else None}


def whether_to_stop(status: Mapping[str, Any]) -> str:
    """Empty for values with no threshold."""
    if seeks_best(status):
        return ""
    if "success" in status:
        return f"{_advice(status)}." + " diffatd is not validated for life-safety decisions." * (
            not status["found"]
        )
    shut = status["unreachable"]
    beyond = f" The totals leave out {counted(shut, 'place')} that cannot be reached." * bool(shut)
    return f"{_advice(status)}.{beyond}"


def _advice(status: Mapping[str, Any]) -> str:
    if "success" in status:
        if status["can_stop"]:
            return "You can stop: the target is found"
        if status["outside"] > 1 - 1e-9:
            return "No chance is left in this area: the target is outside it, or the map was wrong"
        return (
            f"You cannot stop yet. The search so far had a {_percent(status['success'])} chance of "
            f"finding the target. It is outside the area with a chance of "
            f"{_percent(status['outside'])}"
        )
    if not (status["free"] or status["pending"]):
        return "You can stop: no place that may be measured is left in doubt"
    if status.get("goal") == "each":
        if status["found"] == sum(kind != "value" for kind in status["outcomes"].values()):
            return "You can stop: every kind is seen"
        return "Nothing shows whether a kind that is not yet seen is there at all"
    if "audit" not in status:
        return "Nothing shows whether you can stop; that takes a search with an audit"
    # Rounded down, as it is a lower bound.
    share = int(100 * status["share_found"] + 1e-9)
    shown = f"{STOP_CONFIDENCE:.0%} confidence, at least {share}% of the target is found"
    if status["outcomes"] == "count" or str(status.get("seeking")).startswith("the most"):
        shown += ". That assumes that no place holds more than the largest count so far"
    if status["can_stop"]:
        return f"You can stop: with {shown}"
    if not status["found"]:
        return "You cannot stop yet. A share can be shown only once some target is found"
    advice = f"You cannot stop yet. With {shown}. To show {STOP_SHARE:.0%} would take more finds"
    if (needed := status["probes_needed"]) is None:
        return advice
    left = status["budget"] - status["measured"]
    short = f". The budget allows {left:,} more" * (left < needed)
    return f"{advice}, or {needed:,} more probes that find nothing{short}"


def chances_now(status: Mapping[str, Any]) -> str:
    """Of a search for one target."""
    success, outside = _percent(status["success"]), _percent(status["outside"])
    return f"The chance of success so far is {success}, and of its being outside {outside}."


def motion_text(motion: Mapping[str, Any] | None, metres: tuple[float, float] | None) -> str:
    """From the plain values in a search's settings, and the size of its cells."""
    if motion is None:
        return "The target stays put."
    (tall, wide), unit = metres or (1, 1), "m" if metres else "cells"
    said = []
    if (drift := motion["drift"]) == "map":
        said.append("drifts with the currents")
    elif any(drift) and metres:
        said.append(f"drifts at {math.hypot(drift[0] * tall, drift[1] * wide) / 1852:.3g} kn")
    elif any(drift):
        said.append("drifts {:g} rows and {:g} columns an hour".format(*drift))
    if spread := motion["spread"][1] * wide:
        said.append(f"spreads by {spread:,.4g} {unit} in an hour")
    said += ["keeps to the hint's likely ground"] * motion["walker"]
    since = ""
    if motion["since"]:
        since = f" Time counts from {datetime.fromisoformat(motion['since']):%Y-%m-%d %H:%M %Z}."
    return f"The target {' and '.join(said) or 'stays put'}.{since}"


def learnt_detection(detection: tuple[float, float, float] | None) -> str:
    if detection is None:
        return ""
    return "A visit sees target that is there about {:.0%} of the time ({:.0%} to {:.0%}).".format(
        *detection
    )


def best_so_far(status: Mapping[str, Any]) -> str:
    if front := status.get("front"):
        return f"The front has {counted(len(front), 'place')}, which no other beats in every goal."
    if (at := status["best_at"]) is None:
        return ""
    where = f"site {at['id']}" if "id" in at else "cell ({row}, {col})".format(**at)
    best = status["best"]
    return f"The best so far is {best if isinstance(best, str) else format(best, 'g')}, at {where}."


def folded(name: str) -> str:
    """The same for names that differ only in case, in spaces or in how an accent is stored."""
    return " ".join(normalize("NFKC", name).casefold().split())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[object], most: int = 12) -> str:
    return ", ".join(map(str, names[:most])) + f" and {len(names) - most:,} more" * (
        len(names) > most
    )


def _percent(chance: float) -> str:
    return f"{chance:.0%}" if 0.1 <= chance <= 0.99 or chance < 1e-9 else f"{chance:.1%}"


def _amount(value: float) -> str:
    return f"{round(value, 3):g}" if value < 0.1 else f"{value:,.1f}"
