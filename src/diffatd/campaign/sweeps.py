"""Ground that a team has swept without a sighting: along a track, or all over a polygon."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from diffatd.base.arrays import Floats, Ints
from diffatd.base.errors import InputError
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.pursuit import When, is_recent, of_kind, since_of, time_of
from diffatd.space.coverage import Patch, Track, coverage, lengths
from diffatd.space.space import grid_of

TICK = 0.25  # Hours. A log's times are rounded to it, as the map must be moved to each.


class Report(NamedTuple):
    """What a team says of a sweep, as for `Search.tell_track`."""

    team: str | None
    cost: float | None
    when: When | None
    repeat: bool


def along(ledger: Ledger, track: Track, width: float, price: float, report: Report) -> list[Event]:
    """The width is in cell widths, and the price is that of travelling one."""
    grid, (starts, ends, stamps) = grid_of(ledger.space), track.legs()
    about = {"name": track.name, "key": _key(track.points, track.stamps), "width": width}
    if is_known(ledger, about, report, bool(track.name)):
        return []
    # A receiver that was not cleared gives the morning's track again with the afternoon's.
    marks = np.column_stack([stamps, (starts @ [1, np.pi]).round(3)])
    if logged := [e.arrays["marks"] for e in of_kind(ledger, "swept") if "marks" in e.arrays]:
        new = ~np.isin(marks @ [1, 1j], np.concatenate(logged) @ [1, 1j]) | report.repeat
        if not new.any():
            return []
        starts, ends, stamps, marks = starts[new], ends[new], stamps[new], marks[new]
    times, parts = _times(ledger, stamps, report.when), []
    for time in np.unique(times):
        index, swept = coverage(grid, starts[times == time], ends[times == time], width)
        parts.append((index, np.exp(-swept), np.full(len(index), time)))
    index, missed, when = map(np.concatenate, zip(*parts, strict=True))
    if not len(index):
        raise InputError("The track lies outside the area; check that it is of this search.")
    cost = price * float(lengths(grid, starts, ends).sum()) or None
    more = {"outline": _joined(starts, ends)}
    more |= {"marks": marks[~np.isnan(stamps)]} if not np.isnan(stamps).all() else {}
    return [_swept(ledger, about, report, cost, (index, missed, when), more)]


def over(
    ledger: Ledger,
    patch: Patch,
    about: Mapping[str, Any],
    detections: Floats,
    cost: float | None,
    report: Report,
) -> Event:
    """`detections` has one for each cell of the patch. A lake inside it was not searched."""
    searched = ~(ledger.excluded | ledger.barriers)[patch.index]
    if not searched.any():
        raise InputError("All of that area is excluded or a barrier; open it first.")
    index, missed = patch.index[searched], (1 - patch.shares * detections)[searched]
    when = np.full(len(index), time_of(ledger, report.when) or 0.0)
    return _swept(ledger, about, report, cost, (index, missed, when), {"outline": patch.outline})


def about_patch(patch: Patch, name: str | None, detection: float | None) -> dict[str, Any]:
    return {"name": name, "key": _key(patch.outline), "detection": detection}


def is_known(ledger: Ledger, about: Mapping[str, Any], report: Report, filed: bool) -> bool:
    """Whether it is recorded already. What is `filed` is the same however late it comes again."""
    when = None if report.when is None else time_of(ledger, report.when)
    earlier = [
        old
        for old in of_kind(ledger, "swept")
        if old.about["key"] == about["key"]
        and (is_recent(ledger, old.number, old.when, when) or filed)
    ]
    if report.repeat or not earlier:
        return False
    given = about.get("width"), about.get("detection"), report.team, report.cost, when
    for old in earlier:
        known = old.about.get("width"), old.about.get("detection"), old.team, old.cost, old.when
        if all(new in (None, was) for new, was in zip(given, known, strict=True)):
            return True
    raise InputError(
        "That ground is already recorded, with other details; undo it to correct that, or use "
        "`repeat` if it was swept a second time."
    )


def swept_map(ledger: Ledger) -> Floats:
    """Flat: the chance that the tracks and segments would have seen a target that lay still."""
    missed = np.ones(ledger.space.size)
    for event in of_kind(ledger, "swept"):
        np.multiply.at(missed, event.arrays["index"], event.arrays["factors"])
    return 1 - missed


def _swept(
    ledger: Ledger,
    about: Mapping[str, Any],
    report: Report,
    usual_cost: float | None,
    cells: tuple[Ints, Floats, Floats],
    more: Mapping[str, NDArray[Any]],
) -> Event:
    arrays = dict(zip(("index", "factors", "when"), cells, strict=True)) | dict(more)
    cost = usual_cost if report.cost is None else report.cost
    when = float(cells[2].max()) if ledger.moves else None
    return Event("swept", team=report.team, cost=cost, when=when, about=about, arrays=arrays)


def _times(ledger: Ledger, stamps: Floats, when: When | None) -> Floats:
    """Of each leg, in the search's time."""
    usual, since = time_of(ledger, when) or 0.0, since_of(ledger)
    if when is not None or since is None or np.isnan(stamps).all():
        return np.full(len(stamps), usual)
    times = (stamps - since.timestamp()) / 3600
    if not 0 <= (last := np.nanmax(times)) <= ledger.clock + TICK:
        remedy = "advance the search first" if last > 0 else "that is before the search began"
        raise InputError(
            f"The track's log ends at hour {last:.4g}, and the search's time is {ledger.clock:g}; "
            f"{remedy}. If the log's clock is wrong, give `when`."
        )
    return np.nan_to_num((times / TICK).round() * TICK, nan=usual).clip(0, ledger.clock)


def _joined(starts: Floats, ends: Floats) -> Floats:
    """Legs as lines, with a row of NaN after each."""
    last = np.r_[(starts[1:] != ends[:-1]).any(1), True]
    points = np.stack([starts, ends, np.full_like(ends, np.nan)], axis=1)
    return points[np.column_stack([np.ones_like(last), last, last])].astype(np.float32)


def _key(*arrays: Floats) -> str:
    values = (np.nan_to_num(array.astype(float), nan=-1).round(4).tobytes() for array in arrays)
    return hashlib.sha256(b"".join(values)).hexdigest()[:24]
