// Fills in the header, the legend and the cards that describe the whole search.

import { settings } from "api";
import { $, bar, capital, count, element, fill, number, shape, swatch } from "dom";
import { lowIsBest, mapName, namesOf, showFields, showGoals, sought } from "outcomes";

const MAX_LISTED = 200;
const MAX_EFFECTS = 8;
const OUTCOME_LABELS = { share: "Share of target, 0 to 1", count: "Count", value: "Value", detection: "Seen? 1 or 0" };
const LISTS = { free: "Most promising", measured: "Best measured" };

export function showLayout({ frame, grid, noun, looks }) {
  $("start-review").hidden = !looks;
  document.body.classList.toggle("unplaced", !frame);
  $("listing").hidden = Boolean(frame);
  $("find").hidden = $("many").hidden = $("more-sites").hidden = Boolean(grid);
  $("pixels").hidden = !grid;
  $("how-many").textContent = `${capital(noun)}s`;
}

export function showView(view, layout, choose) {
  const { status } = view;
  showHeader(view, layout);
  $("barrier-key").hidden = !status.unreachable;
  $("start-key").hidden = !view.teams.some(({ start }) => start.length);
  $("curve-unit").textContent = view.curve_unit;
  $("own-detection").hidden = !view.has_detection;
  $("own-effort").hidden = !view.takes_effort;
  for (const form of ["tell", "review-form"]) $(form).elements.outcome.inputMode = status.outcomes === "value" ? "text" : "decimal"; // For a sign, or a bound.
  $("start-review").hidden = !layout.looks || namesOf(status).length > 0;
  showFields(status);
  showGoals(status);
  $("hit-label").textContent = status.front ? "on the front" : status.seeks_best ? (status.seeking ? "best" : "best tenth") : status.goal === "each" ? "new kinds" : status.outcomes === "count" ? "target, by count" : "target";
  $("miss-label").textContent = status.goal ? "other" : "none";
  $("outcome-label").textContent = OUTCOME_LABELS[status.outcomes] ?? "";
  $("more-cost").hidden = status.cost_budget === null;
  $("outing").hidden = !view.costed;
  showGoal(status);
  showPending(view, layout, choose);
  showCurve(view.curve, status.budget + (status.earlier_results ?? 0));
  const teams = view.teams.map(({ name }) => name).filter(Boolean);
  fill($("teams"), teams, () => teams.map((name) => new Option(name)));
  offerDownloads(view.teams_at_work, layout, view.segmented);
  $("travel-unit").textContent = layout.on_earth ? "Cost of a km" : "Cost of a step";
  $("under").hidden = !view.backdrops.length || !layout.frame;
  offer($("backdrop"), [["None", ""], ...view.backdrops.map((name) => [name, name])]);
}

function showHeader({ name, status, stopping, measured }, { noun }) {
  // The forecast may add to it, but comes later, and should not push the map about.
  if (!$("stopping").textContent.startsWith(stopping)) $("stopping").textContent = stopping;
  document.title = `${name} · diffatd`;
  $("name").textContent = name;
  const visits = status.measured > measured.length ? `, in ${count(status.measured, "visit")}` : "";
  const notes = ["rows" in status ? `${status.rows} × ${status.cols} cells` : count(status.sites, noun), `${number(measured.length)} measured${visits}`, `policy ${status.policy}`];
  if (status.goal) notes.push(`seeking ${sought(status)}`);
  if (status.earlier_results) notes.push(`${count(status.earlier_results, "result")} from before`);
  if (status.spent) notes.push(`spent ${number(status.spent)}`);
  if (settings.readOnly) notes.push("read-only");
  if (status.done) notes.push("done");
  $("about").textContent = notes.join(" · ");
  const cost = status.cost_budget === null ? "" : `; cost ${number(Math.max(status.cost_budget - status.spent - status.reserved, 0))} of ${number(status.cost_budget)}`;
  $("left").textContent = number(status.budget - status.measured - status.pending);
  $("of").textContent = `of ${number(status.budget)}${cost}`;
  $("reserved").textContent = number(status.pending);
  $("reserved-cost").textContent = status.reserved ? `cost ${number(status.reserved)}` : "";
  const seeksBest = status.seeks_best;
  $("found-label").textContent = status.front ? "On the front" : status.goal === "each" ? "Kinds seen" : seeksBest ? "Best so far" : settings.rival ? "Your score" : "Target found";
  $("found").textContent = status.front?.length ?? (seeksBest ? (typeof status.best === "number" ? Number(status.best.toPrecision(6)) : (status.best ?? "–")) : number(status.found));
  $("unfound-label").textContent = seeksBest ? `${capital(noun)}s that may ${status.front ? "join" : "beat"} it` : "success" in status ? "Chance it is within reach" : "Still unfound";
  const rival = settings.rival?.[status.measured];
  $("rival").textContent = rival === undefined ? "" : `policy alone: ${number(rival)}`;
}

function showGoal({ goal, threshold, seeking }) {
  const form = Object.assign($("aim"), { hidden: !goal || Boolean(seeking) });
  if (form.hidden || form.dataset.key === `${goal} ${threshold}`) return;
  form.dataset.key = `${goal} ${threshold}`;
  const ranged = Array.isArray(goal);
  form.elements.goal.value = ranged ? "range" : goal;
  [form.elements.threshold.value, form.elements.to.value] = ranged ? goal : [threshold ?? "", ""];
  showRange(ranged);
}

export function showRange(ranged) {
  $("range-end").hidden = !ranged;
  $("bar-label").textContent = ranged ? "From" : "Threshold";
}

function showPending({ pending, teams }, { noun }, choose) {
  const item = (place) => {
    const name = "id" in place ? String(place.id) : `(${place.row}, ${place.col})`;
    const tags = [place.visit > 1 && `visit ${place.visit}`, place.probe && "probe"].filter(Boolean).map((tag) => element("small", {}, tag));
    const button = element("button", { type: "button", value: place.mark[0], onclick: () => choose(place.mark) }, element("b", {}, place.order), name, ...tags);
    return element("li", {}, button);
  };
  const group = ({ name, colour }) => {
    const own = pending.filter(({ team }) => team === name);
    const release = element("button", { className: "link end edits", name: "team", value: name ?? "" }, "Release all");
    release.setAttribute("aria-label", `Release all${name ? ` of ${name}` : ""}`);
    const head = element("div", { className: "team" }, swatch(colour), element("span", {}, `${name ?? "No team"}: ${count(own.length, noun)}`), release);
    const more = own.length > MAX_LISTED ? [element("li", {}, `and ${own.length - MAX_LISTED} more`)] : [];
    return own.length ? [head, element("ol", { className: "cells" }, ...own.slice(0, MAX_LISTED).map(item), ...more)] : [];
  };
  fill($("pending"), pending, () => (pending.length ? teams.flatMap(group) : [element("p", { className: "quiet" }, "Nothing is pending.")]));
  $("queue").hidden = false;
}

function showCurve(curve, budget) {
  const top = Math.max(curve.at(-1), settings.rival?.at(-1) ?? 0) || 1;
  const line = (values, name) => {
    const points = values.map((value, n) => `${40 + (276 * n) / budget},${102 - (94 * value) / top}`);
    return shape("polyline", { points: points.join(" "), class: name });
  };
  const label = (x, y, anchor, text) => shape("text", { x, y, "text-anchor": anchor }, text);
  $("curve").replaceChildren(
    shape("polyline", { points: "40,4 40,102 316,102", class: "axes" }),
    line(settings.rival ?? [], "rival"),
    line(curve, "own"),
    label(35, 12, "end", number(top)),
    label(35, 105, "end", "0"),
    label(178, 116, "middle", "measurements"),
    label(316, 116, "end", number(budget)),
  );
}

// What was chosen stays chosen.
function offer(list, options) {
  const chosen = list.value;
  fill(list, options, () => options.map(([text, value]) => new Option(text, value, false, value === chosen)));
}

function offerDownloads(teams, layout, segmented) {
  const sheets = ["csv", "xlsx"];
  const forms = [...(layout.on_earth ? ["gpx", "kml", "geojson"] : []), ...sheets];
  const routes = [null, ...teams].flatMap((team) =>
    forms.map((format) => [sheets.includes(format) ? "Sheet to fill in" : "Waypoints", { what: "pending", format, team }]),
  );
  const tables = { Measurements: "measurements", Finds: "finds", "Best measured": "best", "Most promising": "ranking", History: "history" };
  const offers = [
    ...(settings.rival ? [] : routes), // The demo hands nothing out.
    ...(segmented ? [null, ...teams].flatMap((team) => forms.map((format) => ["Segments", { what: "segments", format, team }])) : []),
    ...Object.entries(tables).flatMap(([name, what]) => sheets.map((format) => [name, { what, format }])),
    ["Report", { what: "report", format: "html" }],
    ["Backup of the search", { what: "backup", format: "atd" }],
  ];
  const option = ([name, file]) => [`${name}${file.team ? ` for ${file.team}` : ""} (${file.format.toUpperCase()})`, JSON.stringify(file)];
  offer($("download").elements.what, offers.map(option));
}

// Sites with no position have lists where others have maps.
export function showTabs({ layout, view }, forecast, chosen, choose) {
  const names = layout.frame ? ["revealed", ...Object.keys(forecast?.layers ?? {})] : Object.keys(LISTS);
  const tab = (value) => {
    const input = element("input", { type: "radio", name: "layer", value, onchange: () => choose(value) });
    return element("label", {}, input, layout.frame ? mapName(value, view?.lead) : LISTS[value]);
  };
  fill($("layers"), [names, view?.lead], () => names.map(tab));
  for (const input of $("layers").querySelectorAll("input")) input.checked = input.value === chosen;
}

// Of a forecast's layer, or of a backdrop.
export function showLegend(about, key, grey) {
  $("layer-about").textContent = about;
  $("scale").hidden = typeof key?.low !== "number";
  $("ramp").classList.toggle("grey", grey);
  if (!$("scale").hidden) for (const end of ["low", "high"]) $(end).textContent = number(key[end]);
  $("classes").hidden = !key?.classes;
  $("classes").replaceChildren(...(key?.classes ?? []).map(([name, colour]) => element("li", {}, swatch(colour), String(name))));
}

export function showForecast(forecast, view) {
  const rough = (value) => number(Number(value.toFixed(3)));
  const exact = forecast.basis === "exact";
  const interval = `90%: ${forecast.unfound_interval?.map(rough).join(" to ")}, by the ${forecast.basis}`;
  $("unfound").textContent = forecast.guess ? "?" : exact ? `${number(100 * forecast.unfound)}%` : rough(forecast.unfound);
  $("interval").textContent = forecast.guess ? "not known yet" : exact ? "" : interval;
  $("stopping").textContent = forecast.stopping;
  $("effects-of").textContent = view.lead ?? "the outcome";
  showEffects(forecast.guess ? {} : forecast.effects, lowIsBest("expected", view));
}

// The curves share one scale, so that a layer which says nothing looks flat.
function showEffects(effects, seeksLow) {
  const shown = Object.entries(effects).sort(([, a], [, b]) => b.importance - a.importance).slice(0, MAX_EFFECTS);
  const all = shown.flatMap(([, { expected }]) => expected);
  const [low, span] = [Math.min(...all), Math.max(...all) - Math.min(...all) || 1];
  const said = (value) => (typeof value === "number" ? number(value) : value);
  const row = ([name, { importance, values, expected, categorical }]) => {
    const along = (n) => (categorical ? (n + 0.5) / values.length : (values[n] - values[0]) / (values.at(-1) - values[0] || 1));
    const points = expected.map((value, n) => [2 + 80 * along(n), 22 - (20 * (value - low)) / span]);
    const marks = categorical ? points.map(([cx, cy]) => shape("circle", { cx, cy, r: 2 })) : [shape("polyline", { points: points.join(" ") })];
    const best = values[expected.indexOf((seeksLow ? Math.min : Math.max)(...expected))];
    const range = !values.length ? "" : categorical ? `${seeksLow ? "lowest" : "highest"}: ${said(best)}`.slice(0, 22) : `${said(values[0])} to ${said(values.at(-1))}`;
    const curve = element("td", {}, shape("svg", { viewBox: "0 0 84 24", "aria-hidden": true }, ...marks), element("small", {}, range));
    return element("tr", {}, element("th", { scope: "row" }, name), curve, element("td", { className: "share" }, `${Math.round(100 * importance)}%`, bar(importance)));
  };
  $("learnt").hidden = !shown.length;
  $("effects").replaceChildren(...shown.map(row));
}
