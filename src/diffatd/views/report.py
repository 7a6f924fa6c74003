"""A search as HTML that stands alone: a report to hand on, and a card for notebooks."""

import base64
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from html import escape
from importlib import resources
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from diffatd.base.arrays import Floats, finite
from diffatd.base.errors import DiffATDError
from diffatd.base.files import opening_of
from diffatd.campaign.history import SETTING_UP
from diffatd.campaign.rows import Row, flat, place_key
from diffatd.campaign.several import Several, plain
from diffatd.campaign.words import (
    best_so_far,
    counted,
    goal_text,
    learnt_detection,
    listed,
    motion_text,
    what_remains,
    whether_to_stop,
)
from diffatd.space.grid import Grid
from diffatd.space.space import Spot, grid_of
from diffatd.views.effects import effects_figure
from diffatd.views.looks import Looks, encoded
from diffatd.views.overview import overview, panels
from diffatd.views.pursuit import over_time
from diffatd.views.style import png
from diffatd.views.summary import Summary
from diffatd.views.tradeoff import tradeoff_figure, tradeoff_of

MAX_ROWS, MAX_DRAWN, DRAWN_SIDE = 10_000, 96, 320
MOST_BEST, MOST_OUTCOMES = 20, 12
NAMING = {"rank", "order", "time (UTC)", "change", "id", "row", "col"}
# Positions and raw values may differ only in their later digits.
FORMATS = dict.fromkeys(("lon", "lat"), ".5f") | dict.fromkeys("xyz", ".10g") | {"outcome": ",.8g"}
FORMATS |= dict.fromkeys(("chance", "success"), ".1%")
OPENING = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="generator" content="diffatd">"""


def is_report(path: Path) -> bool:
    return opening_of(path, len(OPENING)) == OPENING.encode()


def report(
    name: str,
    summary: Summary,
    upcoming: Mapping[Spot, Row],
    measured: list[Row],
    history: list[Row],
    changes: Mapping[int, str],
    maps_over_time: Mapping[float, Floats],
    looks: Looks | None,
    finds: Mapping[Spot, Row],
) -> str:
    """`changes` are by their numbers in the `history`. Tables stop at `MAX_ROWS`, and say so."""
    style = (resources.files("diffatd.views") / "report.css").read_text("utf-8")
    return f"""{OPENING}
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(name)}</title><style>{style}</style></head><body>
<h1>{escape(name)}</h1>
<p class="quiet">Search report by diffatd, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC</p>
{_lead(summary)}{_panels(summary, list(upcoming))}{_pursuit(summary, maps_over_time)}
{_best(summary)}{_gallery("Finds", looks, finds)}
<h2>What to measure next</h2>{_gallery("", looks, upcoming)}
{_next(summary, upcoming)}
{_effects(summary)}<h2>Settings</h2>{_table(["Setting", "Value"], _settings(summary).items())}
<h2>Measurements</h2>{_measurements(measured, history)}
<h2>Corrections</h2>{_corrections(history)}
{_changes(changes, history)}
</body></html>
"""


def card(summary: Summary) -> str:
    about = "Maps of the measurements and the forecast, and the discovery curve"
    return _lead(summary) + _picture(overview(summary), about)


def _panels(summary: Summary, upcoming: Sequence[Spot]) -> str:
    pictures = [_picture(figure, title) for title, figure in panels(summary, upcoming).items()]
    return f"<div class='panels'>{''.join(pictures)}</div>{_backdrop(summary)}"


def _backdrop(summary: Summary) -> str:
    if not summary.backdrop:
        return ""
    name, key = escape(summary.backdrop[0]), summary.backdrop[1].legend()
    if "classes" not in key:
        ends = f"from {key['low']:.4g} (dark) to {key['high']:.4g} (light)"
        return f"<p class='quiet'>The backdrop is {name}, {ends}.</p>"
    classes = (f"<i style='background: {colour}'></i>{_text(of)}" for of, colour in key["classes"])
    key_text = f": {' '.join(classes)}" if key["classes"] else "."
    return f"<p class='quiet'>The backdrop is {name}{key_text}</p>"


def _lead(summary: Summary) -> str:
    status = summary.status
    earlier = (
        f" {status['earlier_results']:,} are from before." if "earlier_results" in status else ""
    )
    spent = f" The cost so far is <b>{_text(status['spent'])}</b>" * bool(status["spent"])
    if spent:
        spent += f" of {_text(status['cost_budget'])}." if status["cost_budget"] else "."
    found = f"They found <b>{_text(status['found'])}</b> of target."
    if summary.pursuit:
        found = "The target is found." if status["found"] else "The target is not found yet."
    elif "seeking" in status and not summary.kind.adds_up:
        what = "kind" if status["goal"] == "each" else "passing place"
        found = f"They found <b>{counted(int(status['found']), what)}</b>."
    if "goal" in status:
        found = f"{found if summary.best is None else ''} {escape(best_so_far(status))}"
    left = what_remains(status, summary.unfound, summary.unfound_interval, summary.basis)
    return (
        f"<p class='lead'><b>{status['measured']:,}</b> of {status['budget']:,} measurements are "
        f"made, and {status['pending']:,} pending.{earlier} {found}{spent} {left} "
        f"{learnt_detection(summary.detection)}</p><p class='lead'>{whether_to_stop(status)}</p>"
    )


def _picture(figure: Figure, about: str) -> str:
    data = base64.b64encode(png(figure, trim=True)).decode()
    return f"<img style='max-width: 100%' alt='{about}' src='data:image/png;base64,{data}'>"


def _gallery(title: str, looks: Looks | None, places: Mapping[Spot, Row]) -> str:
    if not (looks and places):
        return ""
    figures = []
    for spot, row in islice(places.items(), MAX_DRAWN):
        caption = escape(str(spot))
        if "outcome" in row:
            caption += f": <b>{_text(_field('outcome', _brief(_brief(row['outcome']), 0)))}</b>"
        try:
            data, kind = encoded(looks.draw(spot.index, DRAWN_SIDE), exact=False)
            source = f"data:{kind};base64,{base64.b64encode(data).decode()}"
            drawn = f"<img alt='{escape(str(spot))}' src='{source}'>"
        except DiffATDError:
            drawn = "<p class='quiet'>Its picture cannot be read.</p>"
        figures.append(f"<figure>{drawn}<figcaption>{caption}</figcaption></figure>")
    more = f"<p class='quiet'>The first {MAX_DRAWN} of {len(places):,}.</p>"
    heading = f"<h2>{title}</h2>" * bool(title)
    return (
        f"{heading}<div class='gallery'>{''.join(figures)}</div>{more * (len(places) > MAX_DRAWN)}"
    )


def _best(summary: Summary) -> str:
    if not ("goal" in summary.status and summary.results):
        return ""
    space, text = summary.space, ""
    if made := tradeoff_of(summary):
        about = "Two outcomes against each other"
        text = f"<h2>The trade-off</h2>{_picture(tradeoff_figure(made), about)}"
    rows = [
        {"rank": rank} | space.describe(space.from_index(index)) | {"outcome": plain(outcome)}
        for rank, (index, outcome) in enumerate(islice(summary.results.items(), MOST_BEST), 1)
    ]
    return f"{text}<h2>The best measured</h2>{_rows(rows)}"


def _effects(summary: Summary) -> str:
    if not (summary.effects and summary.measurements):
        return ""
    rows = [(name, f"{effect.importance:.0%}") for name, effect in summary.effects.items()]
    about = "The effect of each layer"
    what = escape(summary.kind.lead) if isinstance(summary.kind, Several) else "the outcome"
    return (
        "<h2>What the layers say</h2><p>Importance is how much of the variation and doubt in the "
        f"forecast is due to a layer. A curve gives the forecast of {what} at each of its "
        f"values.</p><div class='wide'>{_picture(effects_figure(summary.effects), about)}</div>"
        + _table(["Layer", "Importance"], rows)
    )


def _pursuit(summary: Summary, maps: Mapping[float, Floats]) -> str:
    if not (pursuit := summary.pursuit):
        return ""
    text = ""
    if maps:
        motion = motion_text(summary.settings["motion"], grid_of(summary.space).metres)
        text = (
            f"<h2>Where it may be, over time</h2><p>{escape(motion)} Each map is after the search "
            f"of its time, and has its own scale.</p>{_picture(over_time(summary, maps), 'Maps')}"
        )
    events = sorted([*(row for row, _ in pursuit.sweeps), *pursuit.clues], key=itemgetter("number"))
    if events:
        keys = "team", "when", "cells", "cost"
        rows = [{"what": row["note"]} | {key: row.get(key) for key in keys} for row in events]
        text += f"<h2>Tracks and clues</h2>{_rows(rows)}"
    if pursuit.segments:
        text += f"<h2>Segments</h2>{_rows([row for row, _ in pursuit.segments])}"
    return text


def _next(summary: Summary, upcoming: Mapping[Spot, Row]) -> str:
    if not upcoming:
        done = summary.status["done"]
        return f"<p>{'The search is done.' if done else 'Its own policy must be asked.'}</p>"
    maps = {name: summary.maps[name].values for name in ("expected", "uncertainty")}
    if summary.forecasts:
        pairs = summary.forecasts.items()
        maps = {
            f"{key} {name}": one
            for name, both in pairs
            for key, one in zip(maps, both, strict=True)
        }
    rows = [
        row | {name: finite(values.flat[cell.index]) for name, values in maps.items()}
        for cell, row in upcoming.items()
    ]
    about = "These are pending." if summary.pending else "Suggestions, not yet handed out."
    return f"<p>{about}</p>{_rows(rows)}"


def _settings(summary: Summary) -> dict[str, Any]:
    space, status = summary.space, summary.status
    settings = {key: value for key, value in summary.settings.items() if key != "motion"}
    if "goal" in status:  # The settings hold only the first goal.
        settings["outcomes"] = summary.kind.about
        settings["first_goal"] = goal_text(settings["first_goal"])
    shown = {"Sites": f"{space.size:,}"}
    if isinstance(space, Grid):
        size = (
            "{:.0f} x {:.0f} m".format(*space.metres)
            if space.metres
            else "{} x {} pixels".format(*space.cell)
        )
        shown = {"Grid": f"{space.rows} rows x {space.cols} columns", "Cell": size}
        if stage := space.stage:
            shown["Pixel, x and y"] = f"{stage.pixel[0]:g}, {stage.pixel[1]:g} {stage.unit}"
    shown |= {f"Excluded {space.noun}s": f"{int(summary.excluded.sum()):,}"}
    if summary.barriers.any():
        shown["Barrier cells"] = f"{int(summary.barriers.sum()):,}"
    for key, value in settings.items():
        if isinstance(value, dict):
            value = ", ".join(f"{k or 'all'} = {v}" for k, v in value.items() if v is not None)
        if isinstance(value, list):
            value = listed(value)
        if isinstance(value, bool):
            value = "yes" if value else "no"
        if value not in (None, ""):
            shown[key.replace("_", " ").capitalize()] = value
    return shown


def _measurements(rows: list[Row], history: list[Row]) -> str:
    visits = defaultdict(list)
    undone = {row["undoes"] for row in history}
    for row in (row for row in history if row["number"] not in undone):
        if row["kind"] == "told":
            visits[place_key(row)].append([row["outcome"]])
        elif row["kind"] == "amended":
            visits[place_key(row)][row.get("visit", 0) - 1].append(row["outcome"])
    for row in rows:
        # An amendment may change only the details.
        if len(versions := [one for one, _ in groupby(visits[place_key(row)].pop(0))]) > 1:
            row["as recorded"] = " → ".join(_field("outcome", _brief(one, 0)) for one in versions)
    return _rows(rows)


def _corrections(history: list[Row]) -> str:
    rows = []
    for row in (row for row in history if row["kind"] in ("amended", "undone")):
        undone = history[row["undoes"]] if row["kind"] == "undone" else {}
        if undone.get("kind") in SETTING_UP:
            continue
        change = f"undid {undone['kind']}" if undone else row["kind"]
        about = {
            key: (undone or row).get(key)
            for key in ("id", "row", "col", "cells", "visit", "outcome", "note")
        }
        rows.append(_time(row) | {"change": change} | about)
    return _rows(rows)


def _changes(changes: Mapping[int, str], history: list[Row]) -> str:
    rows = [_time(history[number]) | {"change": text} for number, text in changes.items()]
    return f"<h2>Changes to the search</h2>{_rows(rows)}" * bool(rows)


def _time(row: Row) -> Row:
    return {"time (UTC)": row["time"][:16].replace("T", " ")}


def _rows(rows: Sequence[Row]) -> str:
    if not rows:
        return "<p>None.</p>"
    shown = [row | {"outcome": _brief(row.get("outcome"))} for row in rows[:MAX_ROWS]]
    names = {name for row in shown if isinstance(row["outcome"], dict) for name in row["outcome"]}
    shown = flat(shown)
    keys = dict.fromkeys(key for row in shown for key in row)
    used = [key for key in keys if any(row.get(key) is not None for row in shown)]
    # On a phone only the first columns show, so the results go before positions and the rest.
    used.sort(key=lambda key: (key not in NAMING, key != "outcome" and key not in names))
    lines = ([_field("outcome" if k in names else k, row.get(k)) for k in used] for row in shown)
    header = [key if key in names else key[0].upper() + key[1:].replace("_", " ") for key in used]
    more = f"<p>The first {MAX_ROWS:,} of {len(rows):,}; <code>diffatd export</code> has all.</p>"
    return _table(header, lines) + more * (len(rows) > MAX_ROWS)


def _field(key: str, value: Any) -> Any:
    return (
        format(value, FORMATS[key]) if key in FORMATS and isinstance(value, int | float) else value
    )


def _brief(outcome: Any, most: int = MOST_OUTCOMES) -> Any:
    """Too many for a column each, as species are, go in one without their zeros."""
    if not isinstance(outcome, dict) or len(outcome) <= most:
        return outcome
    said = (f"{name} {_field('outcome', one)}" for name, one in outcome.items() if one or not most)
    return ", ".join(said) or "none"


def _table(header: Sequence[str], lines: Iterable[Iterable[Any]]) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "\n".join(f"<tr>{''.join(f'<td>{_text(v)}</td>' for v in line)}</tr>" for line in lines)
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f"<div class='wide'>{table}</div>"


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    return escape("" if value is None else str(value))
