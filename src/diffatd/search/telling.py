"""Recording measurements, and correcting them."""

from collections.abc import Iterable, Sequence

from diffatd.base.remarks import remark
from diffatd.campaign import actions
from diffatd.campaign.costs import check_team
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.resent import resent_rows
from diffatd.campaign.settings import Entry, Rows
from diffatd.campaign.words import listed
from diffatd.search.record import Record


def tell(record: Record, entry: Entry) -> None:
    record.add(lambda ledger: actions.tell(ledger, record.costs, record.detection, entry))


def tell_rows(record: Record, rows: Rows, amend: bool) -> int:
    """All or none. Gives how many were new."""
    entries = record.settings.rows(rows)
    events = record.add(
        lambda ledger: actions.tell_many(ledger, record.costs, record.detection, entries, amend)
    )
    if amend:
        _say_other_visits(record, entries.values(), events)
    return len(events)


def tell_sheet(record: Record, rows: Rows, amend: bool) -> tuple[int, str]:
    """As `tell_rows`, with a sentence on any rows that were taken as sent again."""
    if amend:
        return tell_rows(record, rows, amend), ""
    entries, resent = record.settings.rows(rows), list[str]()

    def decide(ledger: Ledger) -> list[Event]:
        old = resent_rows(ledger, entries)
        resent[:] = (str(entry.told.cell) for name, entry in entries.items() if name in old)
        new = {name: entry for name, entry in entries.items() if name not in old}
        return actions.tell_many(ledger, record.costs, record.detection, new, False)

    count = len(record.add(decide))
    return count, bool(resent) * (
        f"This sheet was told before, so {listed(resent)} got no new visit. If those rows "
        "are further visits, number them in a visit column."
    )


def amend(record: Record, entry: Entry, keep_outcome: bool) -> None:
    if entry.told.team:
        check_team(ledger := record.ledger(), ledger.team_named(entry.told.team))
    events = record.add(lambda ledger: actions.amend(ledger, entry.told, entry.visit, keep_outcome))
    _say_other_visits(record, [entry], events)


def _say_other_visits(record: Record, entries: Iterable[Entry], events: Sequence[Event]) -> None:
    with record.lock:
        for said in actions.other_visits(record.ledger(), entries, events)[:5]:
            remark(said)
