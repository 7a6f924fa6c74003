"""Knowing a sheet that was already told, though some of its places have been asked for again."""

from collections import defaultdict
from collections.abc import Mapping

from diffatd.campaign.actions import recent_visits, says_nothing_new, spelt
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.settings import Entry


def resent_rows(ledger: Ledger, rows: Mapping[str, Entry]) -> set[str]:
    """The rows that would be new visits, but only repeat earlier ones.

    One row cannot show that, as a second miss looks just like the first. The sheet does: either it
    also has old rows that answer no request, or it is, row for row, what was told before.
    """
    entries = {name: spelt(ledger, entry) for name, entry in rows.items()}
    plain = {
        entry.told.cell.index: name
        for name, entry in entries.items()
        if not (entry.repeat or entry.visit)
    }
    matched = defaultdict[int, set[str | None]](set)  # By call. None is a visit with no row here.
    for number, now in zip(ledger.told_at, ledger.measurements, strict=True):
        event, name = ledger.events[number], plain.get(now.cell.index)
        forms = filter(None, (now, event.measurement))  # It may have been amended since.
        same = name and any(says_nothing_new(entries[name].told, old) for old in forms)
        matched[event.first].add(name if same else None)
    old = {name for names in matched.values() for name in names if name}
    doubtful = {
        name
        for name in old
        if (told := entries[name].told).cell.index in ledger.pending
        or not recent_visits(ledger, told)
    }
    told_whole = {name for names in matched.values() if None not in names for name in names}
    return doubtful if old - doubtful or told_whole == set(rows) else set()
