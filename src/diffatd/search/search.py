"""Ask and tell."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diffatd.base.arrays import Floats
from diffatd.base.checks import UNCHANGED, Unchanged, amount, chance, text, whole_number
from diffatd.base.errors import InputError
from diffatd.base.files import PathLike
from diffatd.base.remarks import remark
from diffatd.campaign import actions, pursuit, rows
from diffatd.campaign.events import Event, Measurement
from diffatd.campaign.motion import Motion
from diffatd.campaign.paths import Route
from diffatd.campaign.pursuit import When
from diffatd.campaign.segments import give_back
from diffatd.campaign.settings import (
    Entry,
    Rows,
    entry_of,
    visit_number,
)
from diffatd.formats.sheets.reading import read_sheet
from diffatd.models.priors.prior import Prior
from diffatd.policies import Policy, Scores
from diffatd.policies.registry import policy_from
from diffatd.search import (
    adding,
    creation,
    exports,
    logistics,
    pursuing,
    revising,
    segments,
    sheets,
    standings,
    status,
    telling,
)
from diffatd.search.access import reading
from diffatd.search.asking import Asker
from diffatd.search.explanation import Explanation
from diffatd.search.layers import Categorical, Layers
from diffatd.search.maps import Area, area_mask, places_in
from diffatd.search.planning import MAX_BATCH
from diffatd.search.record import Record
from diffatd.space.grid import Grid
from diffatd.space.sites import Sites
from diffatd.space.space import Space, Spot, Where, grid_of
from diffatd.store.file import SearchFile

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Aim = str | tuple[float, float]
Goal = Aim | Mapping[str, Aim]
Threshold = float | Mapping[str, float | None] | None
Told = float | str | Mapping[str, float | str | None]


class Search:
    """Says where to measure next, and records what was found. It never holds the scene.

    A call that is refused changes nothing. Threads may share a search, and processes its file.

    Args:
        shape: Height and width of the scene in pixels, and perhaps its channels.
        cell: The side of a cell in pixels, or its height and width.
        grid: A `Grid`, in place of `shape` and `cell`.
        sites: A list of places or candidates, in place of a grid.
        budget: The number of measurements.
        prior: From `fit_prior` or `load_prior`.
        policy: A name, or an object such as `policies.DiffATD(alpha=5)`.
        hint: Where the target is likelier, for each cell or pixel, on any scale from 0 up. NaN is
            unknown. `auto` trusts it as far as the outcomes bear it out.
        layers: What is known of every cell beforehand, in any sign and unit. An array is (rows,
            cols) or (rows, cols, k), by cell or by pixel; a dict names them. NaN is unknown.
        categorical: The layers, by name or position, whose numbers are only labels.
        outcomes: `"share"`, from 0 to 1; `"count"`; or `"value"`, a raw number of any sign. A dict
            names several, each of one of those kinds or `"detection"`.
        goal: For values, `"high"`, `"low"` or a range such as `(20, 30)`. For several outcomes, a
            dict of those, or `"each"` to see as many of the kinds as possible.
        threshold: With one, it seeks as many places as possible that reach it. A dict for several.
        earlier: Other searches, or their files, with the same layers or features. They teach what
            target looks like, and on the same ground where it was. Their trust is learnt.
        detection: The chance that one visit sees target that is there: a number, a map, or
            `"unknown"`, to learn it from repeat visits. Outcomes are then 0 or 1, places may be
            suggested again, and the budget may exceed their number. For counts, it is the chance
            for each individual.
        n_targets: 1 if there is exactly one target. `hint` is then its probability, and what that
            lacks of 1 lies outside the area.
        motion: How the one target moves when time is made to `advance`.
        audit: Spend 30% of the budget, or the share that is given, on random probes that show how
            much is left. Once the policy stops finding target, they get the rest too.
        exclude: An area that is never suggested; see `exclude`.
        cost: Of measuring a cell: one number, or a map. 1 if other costs are given without it.
        travel: The cost of a straight kilometre on a map, or else of one cell's width, or of one
            unit of the sites' coordinates. A list prices each axis, x first, in a stage's unit.
            A map prices each cell, with NaN for a barrier. For sites, a table gives the cost from
            each to each.
        barriers: An area that cannot be crossed; see `set_barriers`.
        cost_budget: A limit on the total cost, beside `budget`.
        start: The cell that travel starts from, or one for each team by its name.
        seed: The same seed and events give the same suggestions.
        device: `"cpu"`, `"cuda"`, `"mps"` or `"auto"`.
        path: A new file to keep the search in. An existing one is never overwritten.
    """

    def __init__(
        self,
        *,
        shape: Sequence[int] | None = None,
        cell: int | Sequence[int] | None = None,
        grid: Grid | None = None,
        sites: Sites | None = None,
        budget: int,
        prior: Prior | None = None,
        policy: str | Policy = "auto",
        hint: ArrayLike | None = None,
        layers: Layers | None = None,
        categorical: Categorical = (),
        outcomes: str | Mapping[str, str] = "share",
        goal: Goal = "high",
        threshold: Threshold = None,
        earlier: Sequence["Search | PathLike"] = (),
        detection: ArrayLike | str | None = None,
        n_targets: int | None = None,
        motion: Motion | None = None,
        audit: bool | float = False,
        exclude: Area | None = None,
        cost: ArrayLike | None = None,
        travel: ArrayLike | None = None,
        barriers: Area | None = None,
        cost_budget: float | None = None,
        start: Where | Mapping[str, Where] | None = None,
        seed: int = 0,
        device: str = "cpu",
        path: PathLike | None = None,
    ) -> None:
        space, policy = creation.space_from(shape, cell, grid, sites), policy_from(policy)
        searches = creation.earlier_searches(earlier, Search.open)
        record = creation.new_record(
            space,
            policy,
            creation.Known(prior, hint, layers, categorical, searches),
            creation.Sought(outcomes, goal, threshold, detection, n_targets, audit, motion),
            creation.Logistics(cost, travel, barriers, cost_budget, start),
            budget=budget,
            exclude=exclude,
            seed=seed,
            device=device,
        )
        self._begin(record, policy)
        if path is not None:
            record.store = record.create_file(path)

    @classmethod
    def open(
        cls, path: PathLike, *, policy: str | Policy | None = None, device: str = "cpu"
    ) -> "Search":
        """Carry on from a file. `policy` replaces the stored one, for this object only.

        A policy of the user's own must be given again, as a file never causes an import.
        """
        file, search = SearchFile(path), cls.__new__(cls)
        settings = file.settings
        if policy is not None:
            policy = policy_from(policy)
            settings = replace(
                settings, needs_content=bool(getattr(policy, "needs_content", False))
            )
        search._begin(Record(settings, file, device), policy)
        search._record.ledger()
        if isinstance(sites := settings.space, Sites):  # So that a new search may take them.
            sites.given_features = partial(search._record.features_of, sites)
        return search

    def _begin(self, record: Record, policy: Policy | None) -> None:
        self._record, self._asker = record, Asker(record, policy)

    @property
    def space(self) -> Space:
        """The `Grid` or the `Sites`, with any that were added."""
        return self._record.settings.space

    @property
    def scores(self) -> Scores | None:
        """The maps behind this object's latest choice; for a batch, behind its best cell."""
        return self._asker.scores()

    @property
    def grid(self) -> Grid:
        """Refused if the search has sites."""
        return grid_of(self.space)

    @property
    def sites(self) -> Sites | None:
        """None if the search has a grid."""
        if not isinstance(sites := self.space, Sites):
            return None
        if sites is not self._record.first.space:  # So that a new search may take them.
            sites.given_features = partial(self._record.features_of, sites)
        return sites

    @property
    def policy(self) -> Policy:
        return self._asker.policy

    @property
    def budget(self) -> int:
        """In measurements, with any extensions."""
        return self._record.ledger().budget

    @property
    def measurements(self) -> list[Measurement]:
        """In the order told, as amended, and without those undone."""
        return list(self._record.ledger().measurements)

    @property
    def pending(self) -> list[Spot]:
        """Cells asked for and not yet told, oldest first."""
        with reading(self) as now:
            return now.ledger.handed_out(now.ledger.pending.values())

    @property
    def excluded(self) -> NDArray[np.bool_]:
        """(rows, cols), true where no cell is suggested."""
        return self._record.ledger().excluded.reshape(self.space.map_shape).copy()

    @property
    def barriers(self) -> NDArray[np.bool_]:
        """(rows, cols), true where no path may go."""
        return self._record.ledger().barriers.reshape(self.space.map_shape).copy()

    @property
    def events(self) -> list[Event]:
        """The whole history, corrections included."""
        return list(self._record.ledger().events)

    @property
    def found(self) -> float:
        """The sum of the outcomes. A cell visited more than once counts once, at its mean.

        With `detection`, it is the number of cells where the target was seen.
        For values or several goals, it is the number of cells that meet every threshold and range,
        and 0 if a goal has neither. For `"each"`, it is the number of kinds seen.
        """
        return self._record.ledger().found

    @property
    def spent(self) -> float:
        """The sum of the measurements' costs."""
        return self._record.ledger().spent

    @property
    def done(self) -> bool:
        """Whether the budget is measured, or no cell is pending and none is free and affordable.

        A search for one target is also done when that is found.
        """
        with reading(self) as now:
            return status.is_done(now)

    def ask(self, *, team: str | None = None) -> Spot:
        """The team's oldest pending cell, or if it has none, a new one, which is now pending."""
        return self._asker.batch(1, text("team", team), resume=True)[0]

    def ask_batch(self, n: int, *, team: str | None = None) -> list[Spot]:
        """Up to `n` new cells, spread out as far as that pays, in a short route order."""
        if whole_number("n", n) > MAX_BATCH and self._record.ledger().left > MAX_BATCH:
            raise InputError(f"A batch is at most {MAX_BATCH:,} cells; ask for several.")
        return self._asker.batch(n, text("team", team), resume=False)

    def ask_route(
        self, cost_budget: float, *, team: str | None = None, home: bool = False
    ) -> Route:
        """The cells that should find the most in one outing, and the path that joins them.

        It starts where the team will be after its pending cells, and costs at most `cost_budget`.
        With `home`, that includes the way back to the team's `start`.
        """
        return self._asker.route(amount("cost_budget", cost_budget), text("team", team), home)

    def tell(
        self,
        cell: Where,
        *,
        outcome: Told,
        content: ArrayLike | None = None,
        cost: float | None = None,
        team: str | None = None,
        note: str | None = None,
        repeat: bool = False,
        detection: float | None = None,
        visit: int | None = None,
        when: When | None = None,
        effort: float | None = None,
        earlier: bool = False,
    ) -> None:
        """Record a measurement of any cell, suggested or not. With a file, it is then on disk.

        A bound is text, such as `">10"`. Several outcomes are a dict; any may be missing, and be
        told later. `effort` is for counts and detections, and is 1 for a usual visit. An `earlier`
        result is from before the search, and spends no budget.

        Telling the same again is harmless, and telling something else is refused. `repeat` records
        a further visit, which uses budget. `cost` is what it really cost, if not what was planned.
        `detection` is this visit's own, for a hasty or a thorough pass. `visit` says which of the
        cell's visits it is, from 1, so that a retry cannot answer a later request for the cell. A
        cell that `ask` gave knows that itself. If the target moves, a visit counts at `when`; by
        default, at the time that it was asked for, or else now.
        """
        ledger = self._record.ledger()
        time = None if when is None else pursuit.time_of(ledger, when)
        details = cost, team, note, detection, time, effort, earlier
        told = ledger.settings.measurement(cell, outcome, content, *details)
        telling.tell(self._record, entry_of(told, cell, repeat, visit))

    def tell_many(self, rows: Rows, *, amend: bool = False) -> int:
        """Record all of the rows or none, and return how many were new.

        Each is a `Measurement`, or a dict of `tell`'s arguments. An error names its row by number,
        or by its key in a mapping. With `amend`, a row corrects a cell that is already measured.
        A row's `visit`, from 1, says which of its cell's visits it is.
        """
        return telling.tell_rows(self._record, rows, amend)

    def tell_sheet(
        self,
        path: PathLike,
        *,
        amend: bool = False,
        encoding: str | None = None,
        earlier: bool = False,
        limit: float | None = None,
    ) -> int:
        """`tell_many`, from a CSV, TSV or xlsx file. A blank outcome means not visited.

        A place that `failed` is released. `earlier` results are from before the search, and spend
        no budget. `limit` is that of detection, for `<LOD` where the sheet states none.
        """
        ledger = self._record.ledger()
        sheet = read_sheet(path, ledger.space, encoding=encoding, **sheets.terms_of(ledger, limit))
        recorded, remarks = sheets.record_sheet(self._record, sheet, amend, {"earlier": earlier})
        for said in (*remarks, *sheet.remarks):
            remark(said)
        return recorded

    def tell_track(
        self,
        track: Any,
        *,
        width: float | str | None = None,
        detection: float | None = None,
        team: str | None = None,
        cost: float | None = None,
        when: When | None = None,
        repeat: bool = False,
    ) -> bool:
        """Record that a team swept some ground and did not see the one target.

        The track is a GPX, KML or GeoJSON file, GeoJSON or shapely lines, or a list of (row, col)
        in cells from the grid's corner. Its sweep `width` is in cell widths, or a length such as
        `"40m"`. A polygon has a `detection` instead. It spends its `cost`, and no measurement.
        Returns whether it was new: telling it again is harmless, unless `repeat` is set.
        """
        report = pursuing.report_of(self._record, team, cost, when, repeat)
        return pursuing.tell_track(self._record, track, width, detection, report)

    def add_clue(
        self,
        likelihood: Area,
        *,
        factor: float | None = None,
        radius: float | str | None = None,
        when: When | None = None,
        note: str | None = None,
    ) -> bool:
        """Multiply the one target's chances by a map. NaN and the outside count as 1.

        With a `factor`, give an area as for `exclude`, which becomes so many times likelier, with
        all within `radius` of it. `when` is the time that the clue speaks of, by default now.
        Returns whether it was new.
        """
        return pursuing.add_clue(self._record, likelihood, factor, radius, when, note)

    def advance(self, time: When) -> None:
        """Let so much time pass, or go on to a `datetime`. The one target's chances move."""
        self._record.add(lambda ledger: pursuit.advance(ledger, time))

    def set_motion(self, motion: Motion) -> None:
        """Say how the one target moves from now on. `Motion()` stops it."""
        self._record.add(lambda ledger: pursuit.move(ledger, motion))

    def set_segments(self, polygons: Any) -> None:
        """Divide a search for one target into segments, in place of any so far. None removes them.

        Give a file, GeoJSON, or a dict of names and shapes. A feature may have a `name`, an
        `effort` and a `detection`. `table("segments")` ranks them.
        """
        segments.set_segments(self._record, polygons)

    def ask_segment(self, *, team: str | None = None) -> str:
        """Hand out the free segment with the best chance for its effort, and give its name."""
        return segments.hand_out(self._record, team)

    def tell_segment(
        self,
        name: str,
        *,
        detection: float | None = None,
        team: str | None = None,
        cost: float | None = None,
        when: When | None = None,
        repeat: bool = False,
    ) -> bool:
        """As `tell_track`, for a segment. By default it has its own detection and effort."""
        report = pursuing.report_of(self._record, team, cost, when, repeat)
        return segments.tell(self._record, name, detection, report)

    def release_segment(self, name: str) -> None:
        """Give back a segment that was not searched."""
        self._record.add(lambda ledger: give_back(ledger, name))

    def amend(
        self,
        cell: Where,
        *,
        outcome: Told | None = None,
        content: ArrayLike | None = None,
        cost: float | None = None,
        note: str | None = None,
        detection: float | None = None,
        visit: int | None = None,
        team: str | None = None,
        when: When | None = None,
        effort: float | None = None,
    ) -> None:
        """Correct a measurement. What is not given stays, and so does the history.

        `visit` counts a cell's visits from 1. Without it, the latest is amended.
        `note=""` removes the note.
        """
        if all(
            given is None for given in (outcome, content, cost, note, detection, team, when, effort)
        ):
            raise InputError(
                "Give what is to be amended: outcome, content, cost, note, team, effort, detection."
            )
        ledger = self._record.ledger()
        settings, visit = replace(ledger.settings, needs_content=False), visit_number(visit)
        time = None if when is None else pursuit.time_of(ledger, when)
        details = content, cost, team, note, detection, time, effort
        told = settings.measurement(cell, UNCHANGED if outcome is None else outcome, *details)
        telling.amend(self._record, Entry(replace(told, note=note), visit=visit))

    def release(self, cells: Where | Iterable[Where]) -> None:
        """Give back a pending cell, or several, that could not be measured.

        Others are offered first: it may come again after 8 measurements, or when no other is free.
        The wait doubles with each release.
        """
        chosen = places_in(cells, self._record.ledger().space)
        self._record.add(lambda ledger: [actions.release(ledger, cell) for cell in chosen])

    def exclude(self, area: Area) -> None:
        """Suggest nothing in an area. Its pending cells are given back, and its measurements stay.

        An area is a cell, a list of cells, a mask by cell or by pixel (true, non-zero or NaN is
        excluded), or GeoJSON or shapely polygons. Any cell that it covers in part is excluded.
        Sites are named by themselves or their ids, by a mask, or by polygons.
        """
        mask = area_mask(area, self._record.ledger().space)
        self._record.add(lambda ledger: actions.close(ledger, mask, True))

    def include(self, area: Area) -> None:
        """Open what was excluded in an area during the search.

        What was excluded when the search was made is opened only if it is named alone.
        """
        revising.include(self._record, area)

    def set_barriers(self, area: Area | None) -> None:
        """Say what cannot be crossed, in place of any barriers so far. None removes them.

        The area is given as for `exclude`, and lines count too. Paths keep clear of every cell that
        it touches. Cells that it cuts off are not suggested, and are given back if pending.
        Other pending cells get new costs, and a route gives back the stops that no longer fit.
        Cells that a map of `travel` gives no price stay barriers.
        """
        logistics.set_barriers(self._record, area)

    def set_travel(
        self,
        travel: ArrayLike | None = None,
        *,
        cost: ArrayLike | None = None,
        start: Where | Mapping[str, Where] | None = None,
    ) -> None:
        """Change the costs, or give teams a new start. They are as for a new search.

        What is not given stays. A team is at its new start from now on. Pending cells get new
        costs, as for `set_barriers`.
        """
        logistics.set_travel(self._record, travel, cost, start)

    def extend(self, n: int = 0, *, cost_budget: float = 0) -> None:
        """Add `n` measurements to the budget, or add to the cost budget, or both."""
        more = whole_number("n", n, least=0), amount("cost_budget", cost_budget)
        self._record.add(lambda ledger: actions.extend(ledger, *more))

    def add_sites(self, sites: Sites) -> None:
        """Lengthen the list. They need the same features and coordinates, and new ids.

        Their indices carry on from the last. All measurements stay, and so does the budget.
        """
        adding.add_sites(self._record, sites)

    def set_goal(
        self, *, goal: Goal | None = None, threshold: Threshold | Unchanged = UNCHANGED
    ) -> None:
        """Seek other values from now on. All measurements stay, and count under the new goal.

        What is not given stays, but the threshold goes if the goal is turned round.
        `threshold=None` removes it, so that the best values are sought. A dict of goals replaces
        them all.
        """
        revising.set_goal(self._record, goal, threshold)

    def set_layers(self, layers: Layers, *, categorical: Categorical = ()) -> None:
        """Add layers, or replace those of the same names. `{"name": None}` removes one.

        One that replaces a categorical layer is categorical too.
        """
        revising.set_layers(self._record, layers, categorical)

    def set_hint(self, hint: ArrayLike | None) -> None:
        """Give a hint, or replace it. None removes it."""
        revising.set_hint(self._record, hint)

    def undo(self, cell: Where | None = None) -> list[Event]:
        """Take back the last call other than an `ask`, or a cell's last `tell` or `amend`.

        Returns the events that are undone, which stay in the history.
        """
        which, kept = (
            None if cell is None else self._record.ledger().space.at(cell),
            self._record.settings.initial_events,
        )
        undoing = self._record.add(lambda ledger: actions.undo(ledger, which, kept))
        events = self._record.ledger().events
        return [events[event.undoes] for event in reversed(undoing) if event.undoes is not None]

    def explain(self, outcome: str | None = None) -> Explanation:
        """What is expected of each cell, how sure that is, and how much target may be left.

        Of several outcomes, the maps are of the one that is named, by default the first goal's.
        If the search's own policy was not given to `open`, the scores are those of `auto`.
        """
        return self._asker.explain(outcome)

    def _forecasts(self, names: Sequence[str]) -> Mapping[str, tuple[Floats, Floats]]:
        return self._asker.forecasts(names)

    def share_found(self, confidence: float = 0.95) -> float:
        """A lower bound on the share of all the target that is found. It relies on no model.

        It holds with this confidence even if it is read after every measurement. Only the probes of
        an `audit` can raise it far. Places that are excluded and not measured do not count.
        """
        if chance("confidence", confidence) == 1:
            raise InputError("confidence must be below 1, such as 0.95.")
        with reading(self) as now:
            return status.share_found(now, confidence)

    def snapshot(self, events: int | None = None) -> "Search":
        """A copy in memory, as it is now or was after so many events. Its changes stay its own."""
        copy = Search.__new__(Search)
        copy._begin(self._record.snapshot(events), self._asker.given_policy)
        return copy

    def backup(self, path: PathLike) -> None:
        """Write the whole search to a new file. It is safe while others are recording.

        A search that is in memory is saved in the same way, and stays in memory.
        """
        self._record.backup(path)

    def curve(self) -> list[float]:
        """The target found after 0, 1, 2, ... measurements."""
        with reading(self) as now:
            return rows.curve(now.ledger)

    def plot(self) -> "Figure":
        """A matplotlib figure of the measurements, the forecast and the discovery curve."""
        from diffatd.search.summary import summary_of
        from diffatd.views.overview import overview

        return overview(summary_of(self))

    def _repr_html_(self) -> str:
        from diffatd.search.summary import summary_of
        from diffatd.views.report import card

        return card(summary_of(self))

    def __repr__(self) -> str:
        size = "x".join(map(str, self.space.map_shape))
        text = "{measured} of {budget} measured, found {found:g}".format(**self.status())
        return f"<Search: {size} {self.space.noun}s, {text}>"

    def settings(self) -> dict[str, Any]:
        """What the search was made with, and its present costs and motion, as plain values."""
        record = self._record
        kind = record.prior.kind if record.prior else None
        with reading(self) as now:
            plain = rows.settings_of(now.settings, kind, record.maps | record.prices)
            return plain | pursuit.settings_of(now.ledger)

    def status(self) -> dict[str, Any]:
        """The counts and totals that `diffatd status --json` prints."""
        with reading(self) as now:
            return status.status(now)

    def table(self, what: str = "measurements", *, team: str | None = None) -> list[dict[str, Any]]:
        """`"measurements"`, `"pending"`, `"history"` or `"segments"`, for one team or for all.

        `"best"` ranks the measured places, and `"promising"` the 100 best free ones.
        """
        if what == "segments":
            return segments.ranking(self._record, team)
        with reading(self) as now:
            if what in standings.RANKINGS and team is not None:
                raise InputError(f"The table {what} is of all teams; name none.")
            if what == "best":
                return standings.best(now.ledger)
            if what == "promising":
                return standings.promising(now.ledger, self.explain(), self._forecasts)
            return rows.rows_of(now.ledger, what, team)

    def export(
        self,
        path: PathLike,
        *,
        what: str | None = None,
        team: str | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write a `table` (by default the measurements) as .csv, .xlsx, .gpx, .kml or .geojson.

        A .tif or a .csv holds the `"maps"`. An existing file is kept, unless `overwrite` is set.
        """
        with reading(self) as now:
            if what == "segments":
                return segments.write(path, now.ledger, self.table(what, team=team), overwrite)
            sources = exports.Sources(self.table, self.explain, self._forecasts)
            exports.export(path, now, what, team, sources, overwrite)
