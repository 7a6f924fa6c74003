"""A search's segments: setting them, handing them out, recording them and writing them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from diffatd.base.checks import chance, text
from diffatd.base.errors import Exhausted, naming
from diffatd.base.extras import need
from diffatd.base.files import PathLike, write_atomically
from diffatd.campaign import pursuit, segments, sweeps
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.rows import Row
from diffatd.campaign.segments import Segment
from diffatd.formats.segments import WRITERS, read_segments
from diffatd.formats.sheets.writing import csv_text, workbook
from diffatd.formats.tracks import patch_of
from diffatd.search.exports import check_export, csv_bytes
from diffatd.search.pursuing import target_of
from diffatd.search.record import Record
from diffatd.space.space import grid_of, named


def set_segments(record: Record, source: Any) -> None:
    pursuit.check_on_grid(record.ledger(), "A segment")
    grid, made = grid_of(record.settings.space), []
    for drawn in () if source is None else read_segments(source):
        with naming(f"Segment {drawn.name}"):
            patch = patch_of(need("shapely.geometry").shape(drawn.geometry), grid)
        made.append(Segment(*drawn, patch))
    record.add(lambda ledger: segments.divide(ledger, made))


def ranking(record: Record, team: str | None = None) -> list[Row]:
    with record.lock:
        segments.some_segments(ledger := record.ledger())
        assert record.detection is not None
        chances = target_of(record).chances()
        rows = segments.ranking(ledger, chances, record.detection, record.prices["cost"])
        return [row for row in rows if team is None or row["team"] == ledger.team_named(team)]


def hand_out(record: Record, team: str | None) -> str:
    """The best that is free and affordable."""

    def decide(ledger: Ledger) -> list[Event]:
        if find := ledger.the_find:
            raise Exhausted(f"The target is found, at {named(find.cell)}; the search is done.")
        rows = ranking(record)
        spare = ledger.cost_left - sum(row["effort"] for row in rows if row["state"] == "out")
        if not (free := [row for row in rows if row["state"] == "free" and row["success"]]):
            raise Exhausted("No segment that is free has any chance of holding the target.")
        if not (free := [row for row in free if row["effort"] <= spare + 1e-9]):
            raise Exhausted("No free segment fits into what is left of the cost budget; extend it.")
        name = ledger.team_named(text("team", team))
        return [Event("assigned", team=name, about={"segment": free[0]["segment"]})]

    return record.add(decide)[0].about["segment"]


def tell(record: Record, name: str, detection: float | None, report: sweeps.Report) -> bool:
    own = None if detection is None else chance("detection", detection)

    def decide(ledger: Ledger) -> list[Event]:
        segment, said = segments.segment_named(ledger, name), report
        about = sweeps.about_patch(segment.patch, None, own) | {"segment": segment.name}
        asked = segments.handed_out(ledger).get(segment.name)
        answers = asked and report.team in (None, asked.team)
        if not answers and sweeps.is_known(ledger, about, report, filed=False):
            return []
        if asked:
            when = pursuit.time_of(ledger, report.when, asked)
            said = report._replace(team=report.team or asked.team, when=when)
        assert record.detection is not None
        seen = segment.detections(record.detection)
        seen = seen if own is None else np.full(len(seen), own)
        priced = record.costs or any(one.effort for one in segments.segments_of(ledger).values())
        cost = segments.efforts_of(ledger, record.prices["cost"])[segment.name] if priced else None
        return [sweeps.over(ledger, segment.patch, about, seen, cost, said)]

    return bool(record.add(decide))


def write(path: PathLike, ledger: Ledger, rows: Sequence[Row], overwrite: bool) -> None:
    suffix, known = check_export(path, ledger.space, overwrite), segments.segments_of(ledger)
    if suffix in WRITERS:
        data = WRITERS[suffix]([(known[row["segment"]].geometry, row) for row in rows])
    elif suffix == ".xlsx":
        data = workbook(segments.COLUMNS, rows)
    else:
        data = csv_bytes(csv_text(segments.COLUMNS, rows))
    write_atomically(path, data, overwrite)
