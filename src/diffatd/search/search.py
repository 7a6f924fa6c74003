"""Ask and tell."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diffatd.base.checks import amount, chance, text, whole_number
from diffatd.base.errors import InputError
from diffatd.base.files import PathLike
from diffatd.base.remarks import remark
from diffatd.campaign import actions, rows
from diffatd.campaign.audit import Audit
from diffatd.campaign.costs import affords_more, check_team, position, travel_prices
from diffatd.campaign.detection import audit_share, check_countable, detection_setting
from diffatd.campaign.events import Event, Measurement
from diffatd.campaign.layers import Layer
from diffatd.campaign.ledger import Ledger
from diffatd.campaign.outcomes import OUTCOMES, Detection
from diffatd.campaign.paths import Route, path_through
from diffatd.campaign.settings import (
    Entry,
    Rows,
    Settings,
    check_budget,
    start_points,
    visit_number,
)
from diffatd.formats.sheets import read_sheet
from diffatd.models.priors.prior import Prior, check_scene
from diffatd.models.problem import Problem
from diffatd.policies import Auto, Policy, Scores
from diffatd.policies.registry import describe, policy_from, stored_policy
from diffatd.search import exports
from diffatd.search.choice import Choice
from diffatd.search.explanation import Explanation, explain
from diffatd.search.layers import Categorical, Layers, check_count, layers_from
from diffatd.search.maps import Area, area_mask, barrier_mask, hint_map, search_maps
from diffatd.search.planning import MAX_BATCH, Unscored, plan
from diffatd.search.record import Record
from diffatd.search.stopping import stopping
from diffatd.space.grid import Cell, Grid, check_channels_last
from diffatd.space.ground import Network
from diffatd.space.sites import Site, Sites
from diffatd.space.space import Space, Spot, Where, grid_of
from diffatd.store.file import SearchFile
from diffatd.store.layers import Part, layer_parts, part_name
from diffatd.store.memory import Memory

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
        outcomes: `"share"`, from 0 to 1; `"count"`; or `"value"`, a raw number of any sign.
        goal: For values, whether `"high"` or `"low"` ones are sought.
        threshold: For values. With one, it seeks as many as possible that reach it.
        earlier: Other searches, or their files, with the same layers or features. They teach what
            target looks like, and on the same ground where it was. Their trust is learnt.
        detection: The chance that one visit sees target that is there: a number, a map, or
            `"unknown"`, to learn it from repeat visits. Outcomes are then 0 or 1, places may be
            suggested again, and the budget may exceed their number.
        n_targets: 1 if there is exactly one target. `hint` is then its probability, and what that
            lacks of 1 lies outside the area.
        audit: Spend 30% of the budget, or the share that is given, on random probes that show how
            much is left. Once the policy stops finding target, they get the rest too.
        exclude: An area that is never suggested; see `exclude`.
        cost: Of measuring a cell: one number, or a map. 1 if other costs are given without it.
        travel: The cost of a straight kilometre on a map, or else of one cell's width, or of one
            unit of the sites' coordinates. A list prices each axis, x first, in a stage's unit.
            A map prices each cell. For sites, a table gives the cost from each to each.
        barriers: An area that cannot be crossed; see `set_barriers`.
        cost_budget: A limit on the total cost, beside `budget`.
        start: The cell that travel starts from, or one for each team by its name.
        seed: The same seed and events give the same suggestions.
        device: `"cpu"`, `"cuda"`, `"mps"` or `"auto"`.
        path: A new file to keep the search in. An existing one is never overwritten.
    """

    space: Space
    """The `Grid` or the `Sites`."""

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
        outcomes: str = "share",
        goal: str = "high",
        threshold: float | None = None,
        earlier: Sequence["Search | PathLike"] = (),
        detection: ArrayLike | str | None = None,
        n_targets: int | None = None,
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
        space, policy = _space(shape, cell, grid, sites), policy_from(policy)
        if prior is not None:
            if not isinstance(prior, Prior):
                raise InputError(f"prior must come from fit_prior or load_prior, not {prior!r}.")
            check_scene(prior, grid_of(space).shape)
        closed = None if exclude is None else area_mask(exclude, space)
        costed = any(given is not None for given in (cost, travel, cost_budget, start, barriers))
        sight = detection_setting(detection, n_targets, outcomes)
        outcome = OUTCOMES[outcomes if sight is None else Detection.name].aimed(goal, threshold)
        budget = check_budget(budget, space, outcome.name)
        if n_targets and earlier:
            raise InputError(
                "One target is sought by its probability map alone; give no `earlier`."
            )
        if n_targets and not (layers is None or (isinstance(layers, Mapping) and not layers)):
            remark("One target is sought by its probability map alone, so layers are only shown.")
        price, axes = travel_prices(travel, start is not None, space)
        given = layers_from([sites and _features(sites), layers], categorical, space)
        known = {name: layer for name, layer in given.items() if layer}
        homes, parts = layer_parts(known)
        learnt, more = layer_parts(_learnt(Problem(space, outcome, layers=known), earlier))
        settings = Settings(
            space=space,
            budget=budget,
            seed=whole_number("seed", seed, least=0),
            outcomes=outcome.name,
            dtype=prior.dtype if prior else None,
            policy=describe(policy),
            needs_content=bool(getattr(policy, "needs_content", False)),
            travel=price if costed else None,
            cost_budget=None if cost_budget is None else amount("cost_budget", cost_budget),
            starts=start_points(start, space),
            goal=outcome.goal,
            threshold=outcome.threshold,
            layers=homes,
            earlier=learnt,
            axes=axes,
            detection=sight,
            n_targets=1 if n_targets else None,
            audit=audit_share(audit, outcome, sight, n_targets),
            ground=None if np.asarray(travel).ndim != 2 else "table" if sites else "map",
        )
        maps = search_maps(settings, hint, 1 if cost is None else cost, detection, travel)
        blocked = None if barriers is None else barrier_mask(barriers, space)
        if settings.ground == "table":
            blocked = Network(maps["travel"]).cut_off(settings.starts.values())
        count = sum(area is not None and bool(area.any()) for area in (closed, blocked))
        record = Record(replace(settings, initial_events=count), Memory(), device)
        record.prior, record.parts = prior, parts | more | {"maps": ({}, maps)}
        self._begin(record, policy)
        if closed is not None:
            self.exclude(closed)
        if blocked is not None:
            record.add(lambda ledger: actions.block(ledger, blocked))
        if path is not None:
            record.create_file(path)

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
        if search.sites:  # So that a new search may take them, with their features.
            search.sites.given_features = search._record.first_layers
        return search

    def _begin(self, record: Record, policy: Policy | None) -> None:
        if record.device != "cpu":
            from diffatd.nets.networks import find_device

            find_device(record.device)
        if check := getattr(policy, "check", None):
            record.ledger()
            check(record.state())
        self._record, self._policy = record, policy
        self.space = record.settings.space
        self._scores: Scores | Choice | None = None

    @property
    def scores(self) -> Scores | None:
        """The maps behind this object's latest choice; for a batch, behind its best cell."""
        with self._record.lock:
            if isinstance(self._scores, Choice):
                self._scores = self._scores.scores(self._record)
            return self._scores

    @scores.setter
    def scores(self, scores: Scores | None) -> None:
        self._scores = scores

    @property
    def grid(self) -> Grid:
        """Refused if the search has sites."""
        return grid_of(self.space)

    @property
    def sites(self) -> Sites | None:
        """None if the search has a grid."""
        return self.space if isinstance(self.space, Sites) else None

    @property
    def policy(self) -> Policy:
        if self._policy is None:
            self._policy = stored_policy(self._record.settings.policy)
        return self._policy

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
        return list(map(self.space.from_index, list(self._record.ledger().pending)))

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
        For values, it is the number of cells that reach the threshold, and 0 if there is none.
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
        with self._record.lock:
            ledger = self._record.ledger()
            return bool(ledger.the_find) or not (
                ledger.pending or (ledger.left and affords_more(self._record.costs, ledger))
            )

    def ask(self, *, team: str | None = None) -> Spot:
        """The team's oldest pending cell, or if it has none, a new one, which is now pending."""
        return self._ask(1, text("team", team), again=True)[0]

    def ask_batch(self, n: int, *, team: str | None = None) -> list[Spot]:
        """Up to `n` new cells, spread out as far as that pays, in a short route order."""
        if whole_number("n", n) > MAX_BATCH and self._record.ledger().left > MAX_BATCH:
            raise InputError(f"A batch is at most {MAX_BATCH:,} cells; ask for several.")
        return self._ask(n, text("team", team), again=False)

    def ask_route(
        self, cost_budget: float, *, team: str | None = None, home: bool = False
    ) -> Route:
        """The cells that should find the most in one outing, and the path that joins them.

        It starts where the team will be after its pending cells, and costs at most `cost_budget`.
        With `home`, that includes the way back to the team's `start`.
        """
        from diffatd.search.outings import plan_outing

        record, limit, team = self._record, amount("cost_budget", cost_budget), text("team", team)
        if record.costs is None:
            raise InputError("A route needs costs; make the search with `cost` and `travel`.")
        check_team(record.costs, team)
        path: list[Spot] = []

        def decide(ledger: Ledger) -> list[Event]:
            state = record.state()
            assert state.costs is not None
            asked, self.scores = plan_outing(state, ledger, self.policy, limit, team, home)
            path[:] = path_through(state.costs, position(state.costs, ledger, team), asked)
            return asked

        asked = record.request(decide)
        cost = min(math.fsum(event.cost or 0 for event in asked), limit)  # But for rounding it is.
        return Route([event.cell for event in asked if event.cell], path, cost)

    def _ask(self, count: int, team: str | None, again: bool) -> list[Spot]:
        cells: list[Spot] = []
        check_team(self._record.costs, team)

        def decide(ledger: Ledger) -> list[Event]:
            mine = (index for index, ask in ledger.pending.items() if again and ask.team == team)
            cells[:] = map(self.space.from_index, mine)
            if cells and not ledger.the_find:
                return []
            state = self._record.state()
            asked, why = plan(state, ledger, self.policy, count, team)
            moment = self.policy, state, len(ledger.events)
            self._scores = Choice(*moment, why) if isinstance(why, Unscored) else why
            return asked

        return [event.cell for event in self._record.request(decide) if event.cell] or cells

    def tell(
        self,
        cell: Where,
        *,
        outcome: float,
        content: ArrayLike | None = None,
        cost: float | None = None,
        team: str | None = None,
        note: str | None = None,
        repeat: bool = False,
        detection: float | None = None,
    ) -> None:
        """Record a measurement of any cell, suggested or not. With a file, it is then on disk.

        Telling the same again is harmless, and telling something else is refused. `repeat` records
        a further visit, which uses budget. `cost` is what it really cost, if not what was planned.
        The answer to a pending request is always a new visit. `detection` is this visit's own, for
        a hasty or a thorough pass.
        """
        record = self._record
        told = record.settings.measurement(cell, outcome, content, cost, team, note, detection)
        entry = Entry(told, repeat)
        record.add(lambda ledger: actions.tell(ledger, record.costs, record.detection, entry))

    def tell_many(self, rows: Rows, *, amend: bool = False) -> int:
        """Record all of the rows or none, and return how many were new.

        Each is a `Measurement`, or a dict of `tell`'s arguments. An error names its row by number,
        or by its key in a mapping. With `amend`, a row corrects a cell that is already measured.
        A row's `visit`, from 1, says which of its cell's visits it is.
        """
        record, told = self._record, self._record.settings.rows(rows)
        events = record.add(
            lambda ledger: actions.tell_many(ledger, record.costs, record.detection, told, amend)
        )
        if amend:
            self._say_other_visits(told.values(), events)
        return len(events)

    def tell_sheet(self, path: PathLike, *, amend: bool = False) -> int:
        """`tell_many`, from a CSV, TSV or xlsx file. A blank outcome means not visited."""
        sheet = read_sheet(path, self.space, outcomes=self._record.settings.outcomes)
        recorded = self.tell_many(sheet.rows, amend=amend)
        for said in sheet.remarks:
            remark(said)
        return recorded

    def amend(
        self,
        cell: Where,
        *,
        outcome: float | None = None,
        content: ArrayLike | None = None,
        cost: float | None = None,
        note: str | None = None,
        detection: float | None = None,
        visit: int | None = None,
        team: str | None = None,
    ) -> None:
        """Correct a measurement. What is not given stays, and so does the history.

        `visit` counts a cell's visits from 1. Without it, the latest is amended.
        """
        if all(given is None for given in (outcome, content, cost, note, detection, team)):
            raise InputError(
                "Give what is to be amended: outcome, content, cost, note, team or detection."
            )
        settings, visit = replace(self._record.settings, needs_content=False), visit_number(visit)
        told = settings.measurement(
            cell, 0 if outcome is None else outcome, content, cost, team, note, detection
        )
        if told.team:
            check_team(self._record.costs, told.team)
        events = self._record.add(
            lambda ledger: actions.amend(ledger, told, visit, outcome is None)
        )
        self._say_other_visits([Entry(told, visit=visit)], events)

    def _say_other_visits(self, entries: Iterable[Entry], events: Sequence[Event]) -> None:
        with self._record.lock:
            for said in actions.other_visits(self._record.ledger(), entries, events)[:5]:
                remark(said)

    def release(self, cells: Where | Iterable[Where]) -> None:
        """Give back a pending cell, or several, that could not be measured.

        Others are offered first: it may come again after 8 measurements, or when no other is free.
        The wait doubles with each release.
        """
        listed: Any = (
            [cells]
            if isinstance(cells, Cell | Site | str) or not np.iterable(cells)
            else list(cells)
        )
        one = listed and not self.sites and all(isinstance(index, Integral) for index in listed)
        chosen = dict.fromkeys(map(self.space.at, [tuple(listed)] if one else listed))
        self._record.add(lambda ledger: [actions.release(ledger, cell) for cell in chosen])

    def exclude(self, area: Area) -> None:
        """Suggest nothing in an area. Its pending cells are given back, and its measurements stay.

        An area is a cell, a list of cells, a mask by cell or by pixel (true, non-zero or NaN is
        excluded), or GeoJSON or shapely polygons. Any cell that it covers in part is excluded.
        Sites are named by themselves or their ids, by a mask, or by polygons.
        """
        mask = area_mask(area, self.space)
        self._record.add(lambda ledger: actions.close(ledger, mask, True))

    def include(self, area: Area) -> None:
        """Open an excluded area again."""
        mask = area_mask(area, self.space)
        self._record.add(lambda ledger: actions.close(ledger, mask, False))

    def set_barriers(self, area: Area | None) -> None:
        """Say what cannot be crossed, in place of any barriers so far. None removes them all.

        The area is given as for `exclude`, and lines count too. Paths keep clear of every cell that
        it touches. Cells that it cuts off are not suggested, and are given back if pending.
        """
        mask = barrier_mask(area, self.space)
        if self._record.costs is None:
            raise InputError(
                "This search has no travel for barriers to block; exclude the area, or make the "
                "search with `travel` and a `start`."
            )
        self._record.add(lambda ledger: actions.block(ledger, mask))

    def extend(self, n: int = 0, *, cost_budget: float = 0) -> None:
        """Add `n` measurements to the budget, or add to the cost budget, or both."""
        more = whole_number("n", n, least=0), amount("cost_budget", cost_budget)
        self._record.add(lambda ledger: actions.extend(ledger, *more))

    def set_goal(self, *, goal: str | None = None, threshold: float | None = None) -> None:
        """Seek other values from now on. All measurements stay, and count under the new goal.

        The `goal` stays unless one is given. With no `threshold`, the best values are sought.
        """
        self._record.add(lambda ledger: actions.aim(ledger, goal, threshold))

    def set_layers(self, layers: Layers, *, categorical: Categorical = ()) -> None:
        """Add layers, or replace those of the same names. `{"name": None}` removes one."""
        given = layers_from([layers], categorical, self.space)
        check_count(len(given | self._record.ledger().layers), self.space.size)
        homes, parts = layer_parts({name: layer for name, layer in given.items() if layer})
        every = {name: homes.get(name) for name in given}
        self._record.add(lambda ledger: actions.relayer(ledger, every), parts=parts)

    def set_hint(self, hint: ArrayLike | None) -> None:
        """Give a hint, or replace it. None removes it."""
        part: Part = {}, {} if hint is None else {"hint": hint_map(hint, self._record.settings)}
        home = None if hint is None else part_name("hint", part)
        changed = [Event("changed", change={"hint": home})]
        self._record.add(
            lambda ledger: changed * (home != ledger.hint), parts={home: part} if home else None
        )

    def undo(self, cell: Where | None = None) -> list[Event]:
        """Take back the last call other than an `ask`, or a cell's last `tell` or `amend`.

        Returns the events that are undone, which stay in the history.
        """
        which, kept = (
            None if cell is None else self.space.at(cell),
            self._record.settings.initial_events,
        )
        undoing = self._record.add(lambda ledger: actions.undo(ledger, which, kept))
        events = self._record.ledger().events
        return [events[event.undoes] for event in reversed(undoing) if event.undoes is not None]

    def explain(self) -> Explanation:
        """What is expected of each cell, how sure that is, and how much target may be left.

        If the search's own policy was not given to `open`, the scores are those of `auto`.
        """
        with self._record.lock:
            ledger = self._record.ledger()
            absent = self._policy is None and self._record.settings.policy.get("own")
            return explain(
                self._record.state(), ledger, Auto(particles=0) if absent else self.policy
            )

    def share_found(self, confidence: float = 0.95) -> float:
        """A lower bound on the share of all the target that is found. It relies on no model.

        It holds with this confidence even if it is read after every measurement. Only the probes of
        an `audit` can raise it far. Places that are excluded and not measured do not count.
        """
        if chance("confidence", confidence) == 1:
            raise InputError("confidence must be below 1, such as 0.95.")
        with self._record.lock:
            ledger = self._record.ledger()
            check_countable(ledger.outcome)
            if ledger.settings.n_targets:
                return ledger.found
            return Audit(ledger, self._record.detection).share_found(confidence)

    def snapshot(self, events: int | None = None) -> "Search":
        """A copy in memory, as it is now or was after so many events. Its changes stay its own."""
        copy = Search.__new__(Search)
        copy._begin(self._record.snapshot(events), self._policy)
        return copy

    def curve(self) -> list[float]:
        """The target found after 0, 1, 2, ... measurements."""
        with self._record.lock:
            return rows.curve(self._record.ledger())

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
        """What the search was made with, as plain values."""
        record = self._record
        kind = record.prior.kind if record.prior else None
        return rows.settings_of(record.settings, kind, record.maps)

    def status(self) -> dict[str, Any]:
        """The counts and totals that `diffatd status --json` prints."""
        with self._record.lock:
            record, ledger = self._record, self._record.ledger()
            return rows.status(record.settings, ledger, self.done) | stopping(record, ledger)

    def table(self, what: str = "measurements", *, team: str | None = None) -> list[dict[str, Any]]:
        """`"measurements"`, `"pending"` or `"history"` as rows, for one team or for all."""
        with self._record.lock:
            return rows.rows_of(self._record.ledger(), what, team)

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
        with self._record.lock:
            exports.export(
                path, self._record.ledger(), self._record.costs, what, team, self.explain, overwrite
            )


def _space(
    shape: Sequence[int] | None,
    cell: int | Sequence[int] | None,
    grid: Grid | None,
    sites: Sites | None,
) -> Space:
    if grid is None and sites is None and shape is not None:
        grid = Grid(shape, 1 if cell is None else cell)
        check_channels_last("shape", grid.shape, "if not, give it as grid=Grid(shape, cell)")
        return grid
    if shape is None and cell is None:
        if isinstance(grid, Grid) and sites is None:
            return grid
        if isinstance(sites, Sites) and grid is None:
            return sites
    raise InputError("Give either `shape` and `cell`, or a Grid as `grid`, or Sites as `sites`.")


def _features(sites: Sites) -> Any:
    return sites.given_features() if callable(sites.given_features) else sites.given_features


def _learnt(problem: Problem, earlier: Sequence[Search | PathLike]) -> dict[str, Layer]:
    listed: Any = earlier if isinstance(earlier, list | tuple) else [earlier]
    if not listed:
        return {}
    from diffatd.models.transfer import Earlier
    from diffatd.search.earlier import earlier_layers

    searches = {}
    for number, given in enumerate(listed, 1):
        if not isinstance(given, Search | str | os.PathLike):
            raise InputError(f"earlier takes searches or their files, not {given!r:.60}.")
        search = given if isinstance(given, Search) else Search.open(given)
        told, name = search.measurements, number if search is given else given
        searches[f"Earlier search {name}"] = Earlier(search._record.problem(), told)
    return earlier_layers(problem, searches)
