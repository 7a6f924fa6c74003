"""A search's figures as the sentences that the command line and the report share."""

from collections.abc import Mapping, Sequence
from typing import Any


def seeks_best(status: Mapping[str, Any]) -> bool:
    """Whether the outcomes are values with no threshold, so that none counts as found."""
    return "goal" in status and status["threshold"] is None


def what_remains(status: Mapping[str, Any], unfound: float, interval: tuple[float, float]) -> str:
    if not status["measured"]:
        return "Nothing is measured yet, so any figure for what is still unfound would be a guess."
    what = "is still unfound"
    if "goal" in status:
        what = "places beat the best so far" if seeks_best(status) else "more places pass"
    low, high = map(_amount, interval)
    return f"About {_amount(unfound)} {what} (90% interval {low} to {high})."


def best_so_far(status: Mapping[str, Any]) -> str:
    if (at := status["best_at"]) is None:
        return ""
    where = f"site {at['id']}" if "id" in at else "cell ({row}, {col})".format(**at)
    return f"The best so far is {status['best']:g}, at {where}."


def listed(names: Sequence[object], most: int = 12) -> str:
    return ", ".join(map(str, names[:most])) + f" and {len(names) - most:,} more" * (
        len(names) > most
    )


def _amount(value: float) -> str:
    return f"{value:.2g}" if 0 < value < 0.1 else f"{value:,.1f}"
