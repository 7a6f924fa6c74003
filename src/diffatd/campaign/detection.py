"""The options for visits that can miss, for one target and for an audit, and which go together."""

from typing import Any

import numpy as np

from diffatd.base.checks import chance, one_of
from diffatd.base.errors import InputError
from diffatd.campaign.outcome import Outcome
from diffatd.campaign.outcomes import OUTCOMES, Detection, Share

MAP, UNKNOWN = "map", "unknown"
AUDIT_SHARE = 0.3


def detection_setting(detection: Any, n_targets: Any, outcomes: str) -> float | str | None:
    """As `Settings.detection`. A map is checked where it is read."""
    if n_targets is not None and (isinstance(n_targets, bool) or n_targets != 1):
        raise InputError(
            f"n_targets can only be 1, not {n_targets!r:.40}; leave it out if there may be more."
        )
    one_of("outcomes", outcomes, OUTCOMES)
    if detection is None and n_targets is None:
        return 1.0 if outcomes == Detection.name else None
    if outcomes not in (Share.name, Detection.name):
        raise InputError(
            f"With {'n_targets' if n_targets else 'detection'}, an outcome is 1 if the target was "
            f"seen and 0 if not, so it cannot be a {outcomes}; leave `outcomes` out."
        )
    if isinstance(detection, str):
        if detection != UNKNOWN:
            raise InputError(f'detection must be a number, a map or "unknown", not {detection!r}.')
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
    if detection == UNKNOWN:
        raise InputError(
            "An audit relies on no model, so it needs a known detection; give the lowest that you "
            "think likely, or leave the audit out."
        )
    check_countable(outcome)
    return share


def check_countable(outcome: Outcome) -> None:
    if outcome.seeks_best:
        raise InputError(
            "Values with no threshold have no total, so there is no share of it to find or to "
            "audit; give a threshold."
        )
