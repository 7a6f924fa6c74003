"""Two outcomes against each other: the measured places, the front, and what passes."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib.patches import Rectangle

from diffatd.base.arrays import highest
from diffatd.campaign.front import front_of
from diffatd.campaign.several import Several
from diffatd.views.bounds import draw_bounds
from diffatd.views.fonts import Figure
from diffatd.views.style import BLUE, GREY, ORANGE, plain
from diffatd.views.summary import Summary

NEXT = 8
Point = tuple[int, float, float]
"""A place's index, and its two outcomes. Either may be a `Bound`."""


@dataclass(frozen=True)
class Tradeoff:
    names: list[str]
    aims: list[str]
    """In words."""
    spans: list[tuple[float | None, float | None]]
    """What passes along each axis. None is an open end."""
    best: list[Point]
    about_best: str
    others: list[Point]
    promising: list[Point]


def tradeoff_of(summary: Summary) -> Tradeoff | None:
    """Of the two chief outcomes, if there are as many and a place has both."""
    if not (isinstance(kind := summary.kind, Several) and kind.aims):
        return None
    names = list(dict.fromkeys([*kind.objectives, *summary.forecasts]))[:2]
    if len(names) < 2 or not set(names) <= set(summary.forecasts):
        return None
    results, (x, y) = summary.results, names
    points = {n: (n, one[x], one[y]) for n, one in results.items() if x in one and y in one}
    best = (
        front_of(kind, results)
        if kind.seeks_best
        else [n for n in results if kind.worth(results[n])]
    )
    free, scores = np.flatnonzero(summary.free), summary.maps["score"].values.ravel()
    ahead = [
        (n, *(float(summary.forecasts[name][0][n]) for name in names))
        for n in free[highest(scores[free], NEXT)].tolist()
    ]
    aims = [kind.aims.get(name) for name in names]
    spans = [(aim and aim.span) or (-math.inf, math.inf) for aim in aims]
    about = "on the front" if len(kind.objectives) > 1 else "best" if kind.seeks_best else "found"
    made = Tradeoff(
        names,
        [aim.sought.removeprefix("of ") if aim else "no goal" for aim in aims],
        [
            (low if low > -math.inf else None, high if high < math.inf else None)
            for low, high in spans
        ],
        [points.pop(n) for n in best if n in points],
        about,
        list(points.values()),
        ahead,  # type: ignore[arg-type]
    )
    return made if made.best or made.others else None


def tradeoff_figure(made: Tradeoff) -> Figure:
    figure = Figure((6, 4.4), layout="constrained")
    axes = figure.subplots()
    for points, label, style in (
        (made.others, "measured", {"c": GREY, "s": 16}),
        (
            made.best,
            made.about_best,
            {"c": ORANGE, "s": 42, "edgecolors": "#3a2a00", "linewidths": 0.4},
        ),
        (
            made.promising,
            "most promising, as expected",
            {"facecolors": "none", "edgecolors": BLUE, "marker": "s"},
        ),
    ):
        if points:
            axes.scatter(*np.array(points)[:, 1:].T, label=label, **style)
    draw_bounds(axes, [point[1:] for point in (*made.others, *made.best)])
    if any(end is not None for span in made.spans for end in span):
        for line, span in zip((axes.axvline, axes.axhline), made.spans, strict=True):
            for end in (end for end in span if end is not None):
                line(end, color=ORANGE, lw=0.8)
        (left, right), (low, high) = (
            [limit if end is None else end for end, limit in zip(span, limits, strict=True)]
            for span, limits in zip(made.spans, (axes.get_xlim(), axes.get_ylim()), strict=True)
        )
        axes.set_autoscale_on(False)
        axes.add_patch(
            Rectangle((left, low), right - left, high - low, color=ORANGE, alpha=0.1, lw=0)
        )
    labels = [f"{plain(name, 30)} ({aim})" for name, aim in zip(made.names, made.aims, strict=True)]
    axes.set(xlabel=labels[0], ylabel=labels[1])
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9, columnspacing=1)
    return figure
