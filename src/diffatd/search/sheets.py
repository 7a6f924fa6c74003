"""A sheet's results, read as one search expects them, and recorded."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from diffatd.base.checks import positive
from diffatd.base.errors import naming
from diffatd.campaign import actions
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.pursuit import time_of
from diffatd.campaign.resent import resent_rows
from diffatd.campaign.several import Results, Several
from diffatd.campaign.words import listed
from diffatd.formats.sheets.reading import Sheet
from diffatd.search import telling
from diffatd.search.record import Record


def terms_of(ledger: Ledger, limit: float | None = None) -> dict[str, Any]:
    """For `read_sheet`. A threshold, like a result, is in a unit that we may not know."""
    kind, settings = ledger.outcome, ledger.settings
    aims = kind.aims if isinstance(kind, Several) else {"outcome": kind}
    units: dict[str, str | None] = {name: None for name, aim in aims.items() if aim.span}
    for told in ledger.measurements:
        for name in told.outcome if isinstance(told.outcome, Results) else ["outcome"]:
            units[name] = units.get(name) or (told.units or {}).get(name)
    return {
        "outcomes": settings.outcomes,
        "missed": settings.detection is not None,
        "limit": None if limit is None else positive("limit", limit),
        "units": units,
        "timed": ledger.moves,
    }


def record_sheet(
    record: Record, sheet: Sheet, amend: bool, every: Mapping[str, Any]
) -> tuple[int, list[str]]:
    """`every` row has these details, unless it has its own. Places that failed are released.

    Gives how many rows were new, and anything that there is to say of the others.
    """
    rows = {name: {**every, **told} for name, told in sheet.rows.items()}
    for name in (name for name, told in sheet.rows.items() if "when" in told):
        with naming(f"Nothing was recorded. {name}"):
            rows[name]["when"] = time_of(record.ledger(), rows[name]["when"])
    if every.get("repeat") and record.settings.detection is None:
        # Its replicates are further ones, though they are numbered from 1.
        rows = {name: told | {"visit": None} for name, told in rows.items()}
    if amend:
        return telling.tell_rows(record, rows, amend), []
    entries, resent = record.ledger().settings.rows(rows), list[str]()

    def decide(ledger: Ledger) -> list[Event]:
        old = resent_rows(ledger, entries)
        resent[:] = (str(entry.told.cell) for name, entry in entries.items() if name in old)
        new = {name: entry for name, entry in entries.items() if name not in old}
        # First, as the budget that they give back may be needed.
        failed = [actions.release(ledger, s) for s in sheet.failed if s.index in ledger.pending]
        trial = ledger.copy()
        for event in failed:
            trial.apply(replace(event, number=len(trial.events)))
        told = actions.tell_many(trial, record.costs, record.detection, new, False)
        return [*failed, *told] if told or not rows else []  # One sent again releases nothing.

    events, remarks = record.add(decide), []
    if released := [event.cell for event in events if event.kind == "released"]:
        remarks.append(f"Failed, and released to be asked for again: {listed(released)}.")
    if others := [spot for spot in sheet.failed if spot not in released]:
        remarks.append(f"Failed, with nothing to record: {listed(others)}.")
    if resent:
        remarks.append(
            f"This sheet was told before, so {listed(resent)} got no new visit. If those rows "
            "are further visits, number them in a visit column."
        )
    return len(events) - len(released), remarks
