"""A search's status, with the figures that say whether one can stop."""

from diffatd.campaign import rows
from diffatd.campaign.audit import Audit
from diffatd.campaign.costs import affords_more
from diffatd.campaign.detection import check_countable
from diffatd.campaign.pursuit import of_kind
from diffatd.campaign.words import STOP_CONFIDENCE
from diffatd.models.single import SingleTarget
from diffatd.search.access import Moment


def status(now: Moment) -> rows.Row:
    return rows.status(now.settings, now.ledger, is_done(now)) | _stopping(now)


def is_done(now: Moment) -> bool:
    ledger = now.ledger
    return bool(ledger.the_find) or not (
        ledger.pending or (ledger.left and affords_more(now.costs, ledger))
    )


def share_found(now: Moment, confidence: float) -> float:
    check_countable(now.ledger.outcome)
    if now.settings.n_targets:
        return now.ledger.found
    return Audit(now.ledger, now.detection, confidence).share_found(confidence)


def _stopping(now: Moment) -> rows.Row:
    """Only one target, or an audit, gives any."""
    if now.settings.n_targets:
        target = SingleTarget(now.problem(), now.ledger.measurements)
        found = target.found_at is not None
        row = {"success": target.success, "outside": target.outside, "can_stop": found}
        row |= {"time": now.ledger.clock} if now.ledger.moves else {}
        return row | {"sweeps": len(of_kind(now.ledger, "swept"))}
    if not now.settings.audit:
        return {}
    audit = Audit(now.ledger, now.detection)
    needed = audit.probes_needed()
    return {
        "audit": now.settings.audit,
        "probes": len(audit),
        "share_found": audit.share_found(STOP_CONFIDENCE),
        "can_stop": needed == 0,
        "probes_needed": needed,
    }
