"""Where a real search stands: its maps and its curve, as one figure or as four."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from diffatd.base.arrays import Floats
from diffatd.campaign.several import Several
from diffatd.campaign.words import found_unit
from diffatd.space.space import Spot, placed
from diffatd.views.bounds import draw_bounds
from diffatd.views.fonts import Figure
from diffatd.views.frame import Layout
from diffatd.views.ground import BARRIER, CLOSED, Where, draw_ground
from diffatd.views.pursuit import draw_success, draw_sweeps
from diffatd.views.style import BLUE, GREY, ORANGE, plain, tidy
from diffatd.views.summary import Summary

TITLES = "Measurements", "Expected outcome", "Uncertainty (standard deviation)"
MOST_TEAMS = 8  # In a legend.


def overview(summary: Summary, upcoming: Sequence[Spot] = ()) -> Figure:
    """The measurements, the expected outcome, its uncertainty, and the discovery curve."""
    figure = Figure((10, 2 * _height(summary) + 1.6), layout="constrained")
    (seen, expected), (curve, doubt) = figure.subplots(2, 2)
    keys = _draw_maps((seen, expected, doubt), summary, upcoming)
    figure.legend(handles=keys, loc="outside lower center", ncols=4, frameon=False)
    _draw_curve(curve, summary)
    return figure


def panels(summary: Summary, upcoming: Sequence[Spot] = ()) -> dict[str, Figure]:
    """The same, apart and by their titles, so that a narrow page can stack them."""
    figures = [Figure((5, _height(summary) + 1), layout="constrained") for _ in range(4)]
    *maps, curve = (figure.subplots() for figure in figures)
    keys = _draw_maps(maps, summary, upcoming)
    figures[0].set_figheight(figures[0].get_figheight() + 0.25 * -(-len(keys) // 3))
    figures[0].legend(handles=keys, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    _draw_curve(curve, summary)
    return dict(zip((*TITLES, "The discovery curve"), figures, strict=True))


def _height(summary: Summary) -> float:
    if not placed(summary.space):
        return 3.4
    frame = Layout(summary.space).frame
    return float(np.clip(3.6 * frame.aspect * frame.height / frame.width, 1.5, 5))


def _draw_maps(maps: Sequence[Axes], summary: Summary, upcoming: Sequence[Spot]) -> list[Any]:
    """Returns the legend's keys."""
    xy, size = draw_ground(maps, summary)
    outcomes = summary.outcomes
    hits = {
        told.cell.index for told, hit in zip(summary.measurements, summary.hits, strict=True) if hit
    }
    found, rest = (np.array(sorted(some), int) for some in (hits, outcomes.keys() - hits))
    amounts = np.array([outcomes[index] for index in found.tolist()])
    graded = "goal" not in summary.status and len(amounts) > 0 and np.ptp(amounts) > 0
    sizes = _diameters(amounts, amounts.max(), size) if graded else np.full(len(found), size)
    for axes, title in zip(maps, TITLES, strict=True):
        axes.set_title(title.replace("outcome", _lead(summary)), fontsize=11, loc="left")
        axes.scatter(*xy(rest), s=(0.55 * size) ** 2, c="white", edgecolors="#444", linewidths=0.4)
        axes.scatter(*xy(found), s=sizes**2, c=ORANGE, edgecolors="#3a2a00", linewidths=0.4)
    if summary.backdrop:
        maps[0].set_title(
            f"{TITLES[0]}, on {plain(summary.backdrop[0], 24)}", fontsize=11, loc="left"
        )

    def key(label: str, colour: str, diameter: float) -> Line2D:
        return Line2D(
            [], [], ls="", marker="o", mfc=colour, mec="#444", mew=0.4, ms=diameter, label=label
        )

    best = "front" if "front" in summary.status else "best" if summary.forecasts else "best tenth"
    keys = [key("target found" if summary.best is None else best, ORANGE, max(size, 5))]
    if graded:
        ends = np.array([amounts.min(), amounts.max()])
        diameters = _diameters(ends, ends[1], size)
        keys = [key(f"{n:.3g} found", ORANGE, d) for n, d in zip(ends, diameters, strict=True)]
    keys.append(key("other values" if "goal" in summary.status else "none found", "white", 4))
    patches = [Patch(color=CLOSED, label="excluded")] * bool(summary.excluded.any())
    patches += [Patch(color=BARRIER, label="barrier")] * bool(summary.barriers.any())
    return [
        *keys,
        *draw_sweeps(maps, summary),
        *_draw_teams(maps, summary, upcoming, xy, size),
        *_draw_starts(maps, summary, xy),
        *patches,
    ]


def _lead(summary: Summary) -> str:
    """What the outcome that is drawn is called."""
    return plain(summary.kind.lead, 24) if isinstance(summary.kind, Several) else "outcome"


def _diameters(amounts: Floats, most: float, size: float) -> Floats:
    return max(size, 4) * (0.5 + 1.1 * np.sqrt(amounts / most))


def _draw_teams(
    maps: Sequence[Axes], summary: Summary, upcoming: Sequence[Spot], xy: Where, size: float
) -> list[Line2D]:
    """Their pending places and their paths, or else the places that would come next."""
    keys = []
    for team, spots in (summary.pending or {None: upcoming}).items():
        path, colour = summary.paths.get(team, []), summary.colours[team]
        line = xy(np.array([spot.index for spot in path], int))
        # A route's cells lie close together, and would hide its path.
        marks: Any = {"ms": size, "mew": 0.8} if path else {"ms": max(1.6 * size, 6), "mew": 1.5}
        style: dict[str, Any] = {"marker": "s", "mfc": "none", "color": colour}
        for axes in maps:
            axes.plot(*xy(np.array([spot.index for spot in spots], int)), ls="", **style, **marks)
            axes.plot(*line, color=colour, lw=1.3, label=f"path of {plain(team or 'no team')}")
        label = plain(team, 16) if team else "pending" if summary.pending else "next"
        keys.append(Line2D([], [], ls="-" if path else "", mew=1.5, label=label, **style))
    return keys[:MOST_TEAMS]


def _draw_starts(maps: Sequence[Axes], summary: Summary, xy: Where) -> list[Line2D]:
    style: dict[str, Any] = {"ls": "", "marker": "^", "ms": 9, "mec": "white", "clip_on": False}
    for axes in maps:
        for team, spot in summary.starts.items():
            axes.plot(*xy(np.array([spot.index])), color=summary.colours[team], zorder=6, **style)
    return [Line2D([], [], color=GREY, label="start", **style)] * bool(summary.starts)


def _draw_curve(axes: Axes, summary: Summary) -> None:
    if summary.pursuit and summary.pursuit.curve:
        return draw_success(axes, summary.pursuit)
    if summary.best is None:
        axes.plot(summary.curve, color=BLUE, lw=2)
        tidy(axes, "Target found")
        axes.set(ylim=(0, None), ylabel=found_unit(summary.status, summary.space.noun))
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=summary.status["outcomes"] != "share"))
    else:
        steps = np.arange(1, len(summary.best) + 1)
        values = [told.outcome for told in summary.measurements]
        axes.plot(steps, values, ".", color=GREY, ms=4)
        axes.step(steps, summary.best, color=BLUE, lw=2, where="post")
        if draw_bounds(axes, list(enumerate(values, 1))):
            axes.legend(fontsize=9, borderpad=0.8)  # Framed, or its arrow would pass for a result.
        tidy(axes, f"{_lead(summary) if summary.forecasts else 'Values'}, and the best so far")
        axes.set_ylabel("Measured value")
    axes.set_xlim(0, summary.status["budget"] + summary.status.get("earlier_results", 0))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
