"""Recording measurements, and correcting them."""

from collections.abc import Iterable, Sequence

from diffatd.base.remarks import remark
from diffatd.campaign import actions
from diffatd.campaign.costs import check_team
from diffatd.campaign.events import Event
from diffatd.campaign.settings import Entry, Rows
from diffatd.search.record import Record


def tell(record: Record, entry: Entry) -> None:
    record.add(lambda ledger: actions.tell(ledger, record.costs, record.detection, entry))


def tell_rows(record: Record, rows: Rows, amend: bool) -> int:
    """All or none. Gives how many were new."""
    entries = record.ledger().settings.rows(rows)
    events = record.add(
        lambda ledger: actions.tell_many(ledger, record.costs, record.detection, entries, amend)
    )
    if amend:
        _say_other_visits(record, entries.values(), events)
    return len(events)


def amend(record: Record, entry: Entry) -> None:
    if entry.told.team:
        check_team(ledger := record.ledger(), ledger.team_named(entry.told.team))
    events = record.add(lambda ledger: actions.amend(ledger, entry.told, entry.visit))
    _say_other_visits(record, [entry], events)


def _say_other_visits(record: Record, entries: Iterable[Entry], events: Sequence[Event]) -> None:
    with record.lock:
        for said in actions.other_visits(record.ledger(), entries, events)[:5]:
            remark(said)
