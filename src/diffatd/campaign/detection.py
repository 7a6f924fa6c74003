"""The options for visits that can miss, for one target and for an audit, and which go together."""

from typing import Any

import numpy as np

from diffatd.base.checks import chance
from diffatd.base.errors import InputError
from diffatd.campaign.outcome import Outcome
from diffatd.campaign.outcomes import Count, Detection, Share
from diffatd.campaign.several import Several, outcome_of

MAP, UNKNOWN = "map", "unknown"
AUDIT_SHARE = 0.3


def detection_setting(detection: Any, n_targets: Any, outcomes: Any) -> float | str | None:
    """As `Settings.detection`. A map is checked where it is read."""
    if n_targets is not None and (isinstance(n_targets, bool) or n_targets != 1):
        raise InputError(
            f"n_targets can only be 1, not {n_targets!r:.40}; leave it out if there may be more."
        )
    kind = outcome_of(outcomes)
    if detection is None and n_targets is None:
        return 1.0 if outcomes == Detection.name else None
    if n_targets and not isinstance(kind, Share):
        raise InputError(
            "With n_targets, an outcome is 1 if the target was seen and 0 if not, so it cannot be "
            f"a {outcomes if isinstance(outcomes, str) else 'list'}; leave `outcomes` out."
        )
    if not (kind.takes_effort or isinstance(kind, Share)):
        raise InputError(
            "With detection, an outcome is a count, or 1 if the target was seen and 0 if not, so "
            "it cannot be a value; leave `outcomes` out, or set it to count."
        )
    if isinstance(detection, str):
        if detection != UNKNOWN:
            raise InputError(f'detection must be a number, a map or "unknown", not {detection!r}.')
        kinds = kind.kinds.values() if isinstance(kind, Several) else [kind]
        if any(isinstance(one, Count) for one in kinds):
            raise InputError(
                "Counts cannot tell few that are easy to see from many that are hard to see, so "
                "they need a known detection; give your best estimate of it."
            )
        if n_targets:
            raise InputError(
                "A search for one target ends at its first sighting, so it cannot learn an "
                "unknown detection; give your best estimate of it."
            )
        return UNKNOWN
    if np.ndim(detection):
        return MAP
    return 1.0 if detection is None else chance("detection", np.asarray(detection).item())


def audit_share(audit: Any, outcome: Outcome, detection: Any, n_targets: int | None) -> float:
    """As `Settings.audit`."""
    if audit is None or (isinstance(audit, bool | np.bool_) and not audit):
        return 0
    share = AUDIT_SHARE if isinstance(audit, bool | np.bool_) else chance("audit", audit)
    if n_targets:
        raise InputError("With one target, the chance of success is exact; leave the audit out.")
    if detection is not None and not isinstance(outcome, Detection):
        raise InputError(
            "An audit allows for missed target only if there is one outcome, seen or not; leave "
            "out `outcomes`, the detection or the audit."
        )
    check_countable(outcome)
    return share


def check_countable(outcome: Outcome) -> None:
    if outcome.goal == "each":
        raise InputError("Kinds do not add up over places, so no audit can show their share.")
    if outcome.seeks_best:
        raise InputError(
            "Values with no threshold have no total, so there is no share of it to find or to "
            "audit; give a threshold."
        )
