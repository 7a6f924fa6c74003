"""The figures in a search's status that say whether one can stop."""

from diffatd.campaign.audit import Audit
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.rows import Row
from diffatd.campaign.words import STOP_CONFIDENCE
from diffatd.models.single import SingleTarget
from diffatd.search.record import Record


def stopping(record: Record, ledger: Ledger) -> Row:
    """Only one target, or an audit, gives any."""
    if record.settings.n_targets:
        target = SingleTarget(record.problem(), ledger.measurements)
        found = target.found_at is not None
        return {"success": target.success, "outside": target.outside, "can_stop": found}
    if not record.settings.audit:
        return {}
    audit = Audit(ledger, record.detection)
    needed = audit.probes_needed()
    return {
        "audit": record.settings.audit,
        "probes": len(audit),
        "share_found": audit.share_found(STOP_CONFIDENCE),
        "can_stop": needed == 0,
        "probes_needed": needed,
    }
