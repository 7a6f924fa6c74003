"""Segments: named polygons that are ranked, handed to teams, and searched as a whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.base.errors import InputError
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.pursuit import is_same, of_kind
from diffatd.campaign.words import folded, listed
from diffatd.space.coverage import Patch

COLUMNS = (
    *("rank", "segment", "state", "team", "chance", "detection", "success", "effort"),
    *("success_per_effort", "searches"),
)


@dataclass(frozen=True, eq=False)
class Segment:
    name: str
    geometry: Mapping[str, Any]
    """As GeoJSON, in the coordinates that it was given in."""
    effort: float | None
    detection: float | None
    """Those two are its own, if it has them."""
    patch: Patch

    def detections(self, usual: Floats) -> Floats:
        """For each of its cells, given the search's map."""
        own = usual.flat[self.patch.index]
        return own if self.detection is None else np.full(len(own), self.detection)


def divide(ledger: Ledger, segments: Sequence[Segment]) -> list[Event]:
    """In place of those so far."""
    names = [segment.name for segment in segments]
    if len(set(map(folded, names))) < len(names):
        twice = next(name for name in names if [*map(folded, names)].count(folded(name)) > 1)
        raise InputError(f"Two segments are named {twice!r}; give each a name of its own.")
    known, new = segments_of(ledger), {segment.name: segment for segment in segments}
    for name, event in handed_out(ledger).items():
        if name not in new or new[name].geometry != known[name].geometry:
            raise InputError(
                f"Segment {name} is out{f' with {event.team}' * bool(event.team)}; record or "
                "release it first, or keep it as it is among the new ones."
            )
    about = [{k: v for k, v in vars(one).items() if k != "patch"} for one in segments]
    arrays = {
        f"{number} {name}": array
        for number, one in enumerate(segments)
        for name, array in one.patch._asdict().items()
    }
    event = Event("divided", about={"segments": about}, arrays=arrays)
    return [] if any(is_same(event, old) for old in of_kind(ledger, "divided")[-1:]) else [event]


def segments_of(ledger: Ledger) -> dict[str, Segment]:
    return {
        about["name"]: Segment(
            **about, patch=Patch(*(event.arrays[f"{number} {name}"] for name in Patch._fields))
        )
        for event in of_kind(ledger, "divided")[-1:]
        for number, about in enumerate(event.about["segments"])
    }


def segment_named(ledger: Ledger, name: object) -> Segment:
    segments = some_segments(ledger)
    for segment in segments.values():
        if folded(segment.name) == folded(str(name)):
            return segment
    raise InputError(f"There is no segment {name!r:.40}; they are {listed([*segments])}.")


def some_segments(ledger: Ledger) -> dict[str, Segment]:
    if not (segments := segments_of(ledger)):
        raise InputError("The search has no segments; give them with `set_segments` (--segments).")
    return segments


def handed_out(ledger: Ledger) -> dict[str, Event]:
    """The segments that are with a team, each with the event that gave it."""
    out = {}
    for event in ledger.pursuit:
        if event.kind == "assigned":
            out[event.about["segment"]] = event
        else:
            out.pop(event.about.get("segment"), None)
    return out


def give_back(ledger: Ledger, name: object) -> list[Event]:
    if not (event := handed_out(ledger).get(name := segment_named(ledger, name).name)):
        raise InputError(f"Segment {name} is not out, so it cannot be released.")
    return [Event("unassigned", team=event.team, about={"segment": name})]


def answering(ledger: Ledger, swept: Event) -> Event:
    """A team's track through the segment that it was given brings that segment back."""
    segments = segments_of(ledger)
    for name, event in handed_out(ledger).items():
        crossed = np.isin(segments[name].patch.index, swept.arrays["index"]).any()
        if crossed and event.team == swept.team:
            return replace(swept, about={**swept.about, "segment": name})
    return swept


def efforts_of(ledger: Ledger, costs: Floats) -> dict[str, float]:
    """Each one's own, or that of measuring its open cells. `costs` is a map, or one number."""
    segments, costs = segments_of(ledger), np.broadcast_to(costs, ledger.space.map_shape)
    usual = {
        name: float(shares * ~ledger.closed[index] @ costs.flat[index])
        for name, (index, shares, _) in ((name, one.patch) for name, one in segments.items())
    }
    own = {name: one.effort for name, one in segments.items() if one.effort}
    scale = 1.0
    if own and ledger.settings.travel is None:  # Only the others' efforts give the unit.
        scale = sum(own.values()) / (sum(usual[name] for name in own) or 1)
    return {name: own.get(name, scale * effort) for name, effort in usual.items()}


def ranking(
    ledger: Ledger, chances: Floats, detection: Floats, costs: Floats
) -> list[dict[str, Any]]:
    """The best for its effort first. One that overlaps a segment that is out is worth less."""
    segments, out, rows = segments_of(ledger), handed_out(ledger), []
    chances, efforts = chances.ravel() * ~ledger.closed, efforts_of(ledger, costs)
    left, searches = chances.copy(), [e.about.get("segment") for e in of_kind(ledger, "swept")]
    for segment in map(segments.__getitem__, out):
        left[segment.patch.index] *= 1 - segment.patch.shares * segment.detections(detection)
    for name, segment in segments.items():
        (index, shares, _), seen = segment.patch, segment.detections(detection)
        success = float((chances if name in out else left)[index] * shares @ seen)
        effort = efforts[name]
        rows.append(
            {
                "segment": name,
                "state": "out" if name in out else "free",
                "team": out[name].team if name in out else None,
                "chance": float(chances[index] @ shares),
                "detection": min(float(shares @ seen / shares.sum()), 1.0),
                "success": success,
                "effort": effort,
                "success_per_effort": success / max(effort, 1e-12),
                "searches": searches.count(name),
            }
        )
    rows.sort(key=lambda row: -row["success_per_effort"])  # type: ignore[operator]
    return [{"rank": rank} | row for rank, row in enumerate(rows, 1)]
