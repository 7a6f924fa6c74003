"""Recording the tracks and the clues of a search for one target."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np

from diffatd.base.arrays import Floats
from diffatd.base.checks import amount, chance, positive, text
from diffatd.base.errors import InputError, naming
from diffatd.base.remarks import remark
from diffatd.campaign import pursuit, segments, sweeps
from diffatd.campaign.events import Event
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.pursuit import When
from diffatd.formats import tracks
from diffatd.formats.grids import metres
from diffatd.models.single import SingleTarget
from diffatd.models.single.replay import chances_at
from diffatd.search.maps import area_mask, cell_map
from diffatd.search.record import Record
from diffatd.space.coverage import aspect
from diffatd.space.grid import Grid
from diffatd.space.space import Space, Spot, grid_of

MOST_WIDTH = 1000  # In cells.


def target_of(record: Record) -> SingleTarget:
    with record.lock:
        ledger = record.ledger()
        return SingleTarget(record.problem(), ledger.measurements)


def report_of(
    record: Record, team: str | None, cost: float | None, when: When | None, repeat: bool
) -> sweeps.Report:
    team = record.ledger().team_named(text("team", team))
    return sweeps.Report(team, None if cost is None else amount("cost", cost), when, repeat)


def tell_track(
    record: Record, source: Any, width: float | str | None, detection: Any, report: sweeps.Report
) -> bool:
    pursuit.check_on_grid(record.ledger(), "A track")
    if (width is None) == (detection is None):
        raise InputError("Give a track its sweep `width`, or a polygon its `detection`.")
    grid, name = grid_of(record.settings.space), tracks.name_of(source)
    if width is None:
        detection = chance("detection", detection)
    elif (cells := in_cell_widths("width", width, grid)) > MOST_WIDTH:
        raise InputError(f"The width is {cells:,.0f} cells; check its unit.")

    def decide(ledger: Ledger) -> list[Event]:
        if width is not None:
            events = sweeps.along(ledger, track, cells, _price(record, track.points), report)
        elif sweeps.is_known(ledger, about, report, bool(name)):
            return []
        else:
            everywhere = np.full(len(patch.index), detection)
            cost = record.costs and float(patch.shares @ record.costs.measuring.flat[patch.index])
            events = [sweeps.over(ledger, patch, about, everywhere, cost or None, report)]
        return [segments.answering(ledger, event) for event in events]

    with naming(source) if name else nullcontext():
        if width is None:
            about = sweeps.about_patch(patch := tracks.read_patch(source, grid), name, detection)
        else:
            track = tracks.read_track(source, grid)
        return bool(record.add(decide))


def add_clue(
    record: Record,
    given: Any,
    factor: float | None,
    radius: float | str | None,
    when: When | None,
    note: str | None,
) -> bool:
    pursuit.check_one_target(record.ledger(), "A clue")
    factors = _likelihood(given, factor, radius, record.settings.space).ravel()
    if not len(index := np.flatnonzero(factors != 1)):
        raise InputError("The clue makes no place likelier or less likely; check where it lies.")
    about = {"note": text("note", note), "factor": None if factor is None else float(factor)}

    def decide(ledger: Ledger) -> list[Event]:
        time = pursuit.time_of(ledger, when)
        arrays = {"index": index, "factors": factors[index], "when": np.full(len(index), time or 0)}
        event = Event("clued", when=time, about=about, arrays=arrays)
        if any(
            pursuit.is_same(event, e) and e.when == time for e in pursuit.of_kind(ledger, "clued")
        ):
            return []
        if time is not None and time < ledger.clock:
            chances = chances_at(record.problem(), time).unseen
        else:
            chances = target_of(record).chances().ravel()
        if not chances @ factors:
            raise InputError(
                "The clue rules out every place where the target could be; give the places that "
                "it does not point to a small factor, such as 0.1, in place of 0."
            )
        return [event]

    if not (new := bool(record.add(decide))):
        remark("A clue that is just like one before it counts only if it has a note of its own.")
    return new


def in_cell_widths(name: str, length: float | str, grid: Grid) -> float:
    """From a number of them, or from a length such as `"40m"`."""
    if not isinstance(length, str):
        return positive(name, length)
    if not grid.metres:
        raise InputError(f"The grid has no scale on the ground; give {name} as a number of cells.")
    with naming(name):
        return metres(length) / grid.metres[1]


def _price(record: Record, points: Floats) -> float:
    """Of travelling a cell's width, on average over a track."""
    if (costs := record.costs) is None:
        return 0
    grid = costs.grid
    if costs.prices is None:
        price = costs.travel
    else:
        rows, cols = points[~np.isnan(points).any(1)].clip(0, np.subtract(grid.map_shape, 1)).T
        price = float(costs.prices[rows.astype(int), cols.astype(int)].mean())
    steps = grid.distances(0, np.array([1, grid.cols]), costs.axes) / (1, aspect(grid))
    return price * float(steps[1] if grid.cols == 1 else steps.mean())


def _likelihood(
    given: Any, factor: float | None, radius: float | str | None, space: Space
) -> Floats:
    if factor is None:
        first = given[0] if isinstance(given, list) and given else given
        is_area = isinstance(first, Mapping | Spot | tuple | str) or radius is not None
        if is_area or hasattr(given, "__geo_interface__") or np.asarray(given).dtype == bool:
            raise InputError(
                "Say how much likelier the clue makes that area than the rest, with `factor` "
                "(--factor)."
            )
        return np.nan_to_num(cell_map("The clue", given, space), nan=1)
    mask = area_mask(given, space)
    if radius is not None and mask.any():
        from scipy.ndimage import distance_transform_edt

        grid = grid_of(space)
        away = distance_transform_edt(~mask, sampling=(aspect(grid), 1))
        mask = away <= in_cell_widths("radius", radius, grid) * (1 + 1e-9)
    return np.where(mask, amount("factor", factor), 1.0)
