"""`status`, `export` and `backup`: what a search holds."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import diffatd
from diffatd.campaign.words import (
    best_so_far,
    figures_of,
    learnt_detection,
    listed,
    motion_text,
    seeks_best,
    what_remains,
    whether_to_stop,
)
from diffatd.cli import options as o
from diffatd.cli import ranks

BLOCKS = "▁▂▃▄▅▆▇█"
QUICK_VALUES = 2**22  # With layers of more values in all, the model would keep a mere look waiting.


def status(
    file: o.File,
    forecast: Annotated[
        bool, Option("--forecast", help="Also run the model, to say what is still unfound.")
    ] = False,
    outcome: Annotated[
        str | None, Option(metavar="NAME", help="Of several outcomes, the one to show effects on.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Show how far a search has come.

    Example: diffatd status run.atd --json
    """
    search = diffatd.Search.open(file)
    data, text = summary(search)
    pending = search.table("pending")
    for team in dict.fromkeys(row["team"] for row in pending):
        shown = listed(
            [
                row.get("id", (row.get("row"), row.get("col")))
                for row in pending
                if row["team"] == team
            ],
            20,
        )
        text += f"\nPending for {team}: {shown}" if team else f"\nPending: {shown}"
    told = bool(search.measurements)
    quick = len(data["layers"]) * search.space.size <= QUICK_VALUES
    wanted = forecast or outcome or (data["layers"] and told and quick)
    why = search.explain(outcome) if wanted else None
    lines = [whether_to_stop(data)]
    if "goal" in data and told:
        lines.append(ranks.best_text(search))
        lines.append(ranks.promising_text(search) if forecast else "")
    if told and not (quick or why):
        lines.append(f"To see which {search.space.layer_noun}s matter, add --forecast.")
    if why and forecast:
        data |= figures_of(why.unfound, why.unfound_interval)
        data |= {"basis": why.basis, "weights": why.weights}
        data |= {"detection": why.detection} if why.detection else {}
        weights = ", ".join(f"{name} {weight:.2f}" for name, weight in why.weights.items())
        lines += [
            what_remains(data, why.unfound, why.unfound_interval, why.basis),
            learnt_detection(why.detection),
            weights and f"Weight of each source in the forecast: {weights}",
        ]
    text = "\n".join(filter(None, [text, *lines]))
    if why and why.layers and told:
        data |= {"effects": {name: asdict(effect) for name, effect in why.layers.items()}}
        name, goal = ranks.shown_goal(search, outcome)
        text += f"\nEach layer's importance, and the {name} expected along its values:\n"
        text += _effects(why.layers, goal == "low")
    o.say(as_json, data, text)


def _effects(effects: Mapping[str, "diffatd.Effect"], seeks_low: bool) -> str:
    """A line for each, with a curve in block characters. All the curves have one scale."""
    every = [value for effect in effects.values() for value in effect.expected]
    low, span, lines = min(every, default=0), max(every, default=0) - min(every, default=0), []
    for name, effect in effects.items():
        pairs = sorted(zip(effect.expected, effect.values, strict=True), reverse=not seeks_low)
        if effect.categorical:
            said = ("lowest in " if seeks_low else "most in ") + ", then ".join(
                v if isinstance(v, str) else f"{v:g}" for _, v in pairs[:3]
            )
        else:
            curve = "".join(
                BLOCKS[int(7.99 * (value - low) / (span or 1))] for value in effect.expected
            )
            said = curve and f"{effect.values[0]:.4g} {curve} {effect.values[-1]:.4g}"
        lines.append(f"  {name:{max(map(len, effects))}} {effect.importance:4.0%}  {said}")
    return "\n".join(lines)


def export(
    file: o.File,
    out: Annotated[
        Path | None,
        Option(help="A .csv, .xlsx, .gpx, .kml or .geojson file, or a .tif for the maps."),
    ] = None,
    what: Annotated[
        str | None,
        Option(
            help="measurements (the default), finds, best, promising, pending, history, segments "
            "or maps."
        ),
    ] = None,
    team: o.Team = None,
    overwrite: o.Overwrite = False,
    as_json: o.Json = False,
) -> None:
    """Write a search's measurements, pending cells, history or maps. Without --out, print them.

    \b
    Examples:
      diffatd export run.atd --out measurements.csv
      diffatd export bees.atd --what pending --team north --out today.gpx
      diffatd export bees.atd --out maps.tif
    """
    from diffatd.search.access import reading
    from diffatd.search.exports import table_text

    search = diffatd.Search.open(file)
    if out:
        search.export(out, what=what, team=team, overwrite=overwrite)
        o.say(as_json, {"out": str(out)}, f"Wrote {out}.")
        return
    what = what or "measurements"
    rows = search.table(what, team=team)
    with reading(search) as now:
        text = table_text(now.settings, what, rows)
    # Plain line ends, or Windows would double the carriage returns.
    o.say(as_json, rows, text.replace("\r\n", "\n").rstrip("\n"))


def backup(
    file: o.File,
    copy: Annotated[Path, Argument(help="The new file. One that exists is never replaced.")],
    as_json: o.Json = False,
) -> None:
    """Copy a search safely, even while others are recording.

    Example: diffatd backup bees.atd monday.atd
    """
    diffatd.Search.open(file).backup(copy)
    announce(as_json, diffatd.Search.open(copy), f"Wrote {copy}.", out=str(copy))


def summary(search: "diffatd.Search") -> tuple[dict[str, Any], str]:
    from diffatd.search.access import reading

    with reading(search) as now:
        outcomes, detection = now.ledger.outcome.about, now.settings.detection
    data, space = search.status(), search.space
    text = f"Sites: {space.size:,}, of which {data['excluded']:,} are excluded"
    if isinstance(space, diffatd.Grid):
        text = f"Grid: {space.rows} rows x {space.cols} columns, {data['excluded']} cells excluded"
        if space.metres:
            text += "; a cell is {:.0f} x {:.0f} m".format(*space.metres)
        elif stage := space.stage:
            tall, wide = (
                abs(n * side) for n, side in zip(space.cell, stage.pixel[::-1], strict=True)
            )
            text += f"; a cell is {tall:.4g} x {wide:.4g} {stage.unit}"
    if data["unreachable"]:
        text += f"\nCannot be reached: {data['unreachable']:,} {space.noun}s"
    if data["layers"]:
        text += f"\n{space.layer_noun.title()}s: {listed(data['layers'])}"
    text += f"\nPolicy: {data['policy']}. Outcomes: {outcomes}."
    if detection:
        text += f" Detection: {detection}."
    if isinstance(space, diffatd.Grid) and "time" in data:
        text += f"\n{motion_text(search.settings()['motion'], space.metres)}"
    if "audit" in data:
        text += f"\nAudit: {data['audit']:.0%} of the budget, and more once the search runs dry"
        text += f"; {data['probes']:,} probes so far."
    return data, f"{text}\n{_progress(data)}"


def announce(as_json: bool, search: "diffatd.Search", text: str, **more: Any) -> None:
    """Say what a command did, and where that leaves the search."""
    data = search.status()
    stop = f" {whether_to_stop(data)}" if data.get("can_stop") else ""
    o.say(as_json, data | more, f"{text}\n{_progress(data)}{stop}")


def _progress(data: dict[str, Any]) -> str:
    text = "Measured {measured} of {budget}, {pending} pending".format(**data)
    text += f", {data['earlier_results']} from before" if "earlier_results" in data else ""
    text += f", {data['sweeps']} sweep(s)" if data.get("sweeps") else ""
    text += f", time {data['time']:.4g} h" if "time" in data else ""
    if not seeks_best(data):
        text += f", found {data['found']:g}"
    if data["cost_budget"] is not None:
        text += ", spent {spent:.6g} and reserved {reserved:.6g} of {cost_budget:g}".format(**data)
    elif data["spent"]:
        text += f", spent {data['spent']:.6g}"
    best = f" {best_so_far(data)}" if data.get("best_at") or data.get("front") else ""
    return f"{text}.{best}" + " The search is done." * data["done"]
