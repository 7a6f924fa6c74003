// Fills in everything around the map.

import { settings } from "api";
import { $, capital, element, number, position } from "dom";

const MAX_LISTED = 200;
const MAX_EFFECTS = 8;
const OUTCOME_LABELS = { share: "Share of target, 0 to 1", count: "Count", value: "Value", detection: "Seen? 1 or 0" };

export function showView(view, at, choose) {
  const { status } = view;
  document.title = `${view.name} · diffatd`;
  $("name").textContent = view.name;
  const notes = [`${status.rows} × ${status.cols} cells`, `policy ${status.policy}`];
  if (status.goal) notes.push(status.threshold === null ? `seeking the ${status.goal}est` : `seeking ${status.threshold} or ${status.goal}er`);
  if (status.cost_budget !== null) notes.push(`spent ${number(status.spent)} of ${number(status.cost_budget)}`);
  if (settings.readOnly) notes.push("read-only");
  if (status.done) notes.push("done");
  $("about").textContent = notes.join(" · ");
  $("left").textContent = number(status.budget - status.measured);
  $("of").textContent = `of ${number(status.budget)}${status.pending ? `, ${status.pending} pending` : ""}`;
  const seeksBest = status.threshold === null;
  $("found-label").textContent = seeksBest ? "Best so far" : "Target found";
  $("found").textContent = seeksBest ? (status.best === null ? "–" : Number(status.best.toPrecision(6))) : number(status.found);
  $("unfound-label").textContent = seeksBest ? "Cells that may beat it" : "success" in status ? "Chance it is within reach" : "Still unfound";
  $("barrier-key").hidden = !status.unreachable;
  $("own-detection").hidden = status.outcomes !== "detection";
  $("hit-label").textContent = seeksBest ? "best tenth" : "target";
  $("miss-label").textContent = status.outcomes === "value" ? "other" : "none";
  const rival = settings.rival?.[status.measured];
  $("rival").textContent = rival === undefined ? "" : `policy alone: ${number(rival)}`;
  $("outcome-label").textContent = OUTCOME_LABELS[status.outcomes];
  showPending(view.pending, choose);
  showCurve(view.curve, status.budget);
  showMoment(view, at);
  $("more-cost").hidden = status.cost_budget === null;
  if (at === null) offerDownloads(view);
}

function showPending(pending, choose) {
  const key = JSON.stringify(pending);
  if ($("pending").dataset.key === key) return; // Rebuilding would drop the keyboard's focus.
  $("pending").dataset.key = key;
  $("queue").hidden = !pending.length || Boolean(settings.rival);
  const items = pending.slice(0, MAX_LISTED).map((cell) => {
    const text = `(${cell.row}, ${cell.col}) ${cell.team ?? ""}`;
    return element("li", {}, element("button", { onclick: () => choose(cell) }, element("b", {}, cell.order), text));
  });
  if (pending.length > MAX_LISTED) items.push(element("li", {}, `and ${pending.length - MAX_LISTED} more`));
  $("pending").replaceChildren(...items);
}

function showCurve(curve, budget) {
  const top = Math.max(curve.at(-1), settings.rival?.at(-1) ?? 0) || 1;
  const shape = (tag, attributes, text = "") => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(text);
    return made;
  };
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

export const describe = (event) =>
  event.kind + ("row" in event ? ` (${event.row}, ${event.col})` : event.cells ? ` ${number(event.cells)} cells` : "");

function showMoment({ events, last }, at) {
  $("time").max = events;
  if (at === null) $("time").value = events;
  $("now").hidden = at === null;
  const when = last && new Date(last.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  $("moment").textContent = last ? `${capital(describe(last))} · ${when}` : "The start";
  $("time").setAttribute("aria-valuetext", $("moment").textContent);
}

function offerDownloads({ grid, pending }) {
  const teams = [...new Set(pending.map((cell) => cell.team).filter(Boolean))];
  const list = $("download").elements.what;
  const key = JSON.stringify(teams);
  if (list.dataset.key === key) return;
  list.dataset.key = key;
  const forms = [...(grid.on_earth ? ["gpx", "kml", "geojson"] : []), "csv"];
  const routes = [null, ...(teams.length > 1 ? teams : [])].flatMap((team) =>
    forms.map((format) => [format === "csv" ? "Sheet to fill in" : "Waypoints", { what: "pending", format, team }]),
  );
  const offers = [
    ...routes,
    ["Measurements", { what: "measurements", format: "csv" }],
    ["History", { what: "history", format: "csv" }],
    ["Report", { what: "report", format: "html" }],
  ];
  const option = ([name, file]) =>
    new Option(`${name}${file.team ? ` for ${file.team}` : ""} (${file.format.toUpperCase()})`, JSON.stringify(file));
  list.replaceChildren(...offers.map(option));
}

export function showLayers(forecast, chosen, choose) {
  const names = ["revealed", ...Object.keys(forecast?.layers ?? {})];
  if ($("layers").dataset.key !== String(names)) {
    $("layers").dataset.key = names;
    const tab = (value) => {
      const options = { type: "radio", name: "layer", value, checked: value === chosen };
      return element("label", {}, element("input", { ...options, onchange: () => choose(value) }), capital(value));
    };
    $("layers").replaceChildren(...names.map(tab));
  }
  const layer = forecast?.layers[chosen];
  $("scale").hidden = !layer;
  $("layer-about").textContent = layer?.about ?? "What has been measured so far.";
  if (layer) for (const end of ["low", "high"]) $(end).textContent = number(layer[end]);
  if (!forecast) return;
  const exact = forecast.basis === "exact";
  const interval = `90%: ${forecast.unfound_interval.map(number).join(" to ")}, by the ${forecast.basis}`;
  $("unfound").textContent = forecast.guess ? "?" : exact ? `${number(100 * forecast.unfound)}%` : number(forecast.unfound);
  $("interval").textContent = forecast.guess ? "a guess, with no data yet" : exact ? "" : interval;
  $("stopping").textContent = forecast.stopping;
}

export function showEffects({ effects, guess }) {
  const row = ([name, { importance }]) =>
    element("tr", {}, element("th", { scope: "row" }, name), element("td", { className: "share" }, `${Math.round(100 * importance)}%`, bar(importance)));
  const rows = guess ? [] : Object.entries(effects).sort(([, a], [, b]) => b.importance - a.importance).slice(0, MAX_EFFECTS).map(row);
  $("learnt").hidden = !rows.length;
  $("effects").replaceChildren(...rows);
}

function bar(share) {
  const made = element("i", { className: "bar" });
  made.style.setProperty("--share", `${100 * share}%`);
  return made;
}

export function showSelection(selection, view) {
  const { top, left, bottom, right } = selection;
  const count = (bottom - top + 1) * (right - left + 1);
  const at = (row, col) => count === 1 && row === top && col === left;
  const visits = view.measured.filter(([row, col]) => at(row, col));
  const measured = visits.length > 0;
  const again = view.status.outcomes === "detection" && measured;
  const pending = view.pending.some(({ row, col }) => at(row, col));
  $("cell-name").textContent = count > 1 ? `${number(count)} cells` : `Row ${top}, column ${left}`;
  $("tell").hidden = count > 1;
  $("pick").hidden = count > 1 || measured || !settings.rival;
  $("area").hidden = count === 1 && ((measured && !again) || Boolean(settings.rival));
  // Enter still means Record, which a measured cell refuses, so nothing is amended by accident.
  $("record").hidden = measured && !pending;
  $("again").hidden = !again || pending;
  $("which-visit").hidden = visits.length < 2;
  $("amend").hidden = !measured;
  if (!pending) $("why").hidden = true;
  $("release").hidden = !pending;
  $("unmeasure").hidden = !measured;
  if (count === 1) return;
  $("cell-about").textContent = `Rows ${top} to ${bottom}, columns ${left} to ${right}.`;
  $("cell-state").hidden = true;
  $("exclude").hidden = $("include").hidden = false;
  for (const id of ["visits", "reasons"]) $(id).replaceChildren();
}

export function showCell(cell, { costed, unit }, travel) {
  Object.assign($("why"), { hidden: !("asked_at" in cell), onclick: () => travel(cell.asked_at) });
  Object.assign($("cell-state"), { hidden: false, textContent: cell.state });
  const lines = [position(cell, unit)].filter(Boolean).map(capital);
  if (cell.probe) lines.push("It was drawn at random, as an audit’s probe.");
  if (cell.rank) lines.push(`Ranks ${number(cell.rank)} of ${number(cell.free)} free cells${costed ? ", before costs" : ""}.`);
  $("cell-about").textContent = lines.join("\n");
  $("exclude").hidden = cell.state === "excluded";
  $("include").hidden = cell.state !== "excluded";
  const visit = ({ outcome, cost, team, note, detection }, index) => {
    const which = cell.visits.length > 1 && `Visit ${index + 1}`;
    const parts = [which, `Outcome ${outcome}`, detection && `detection ${number(detection)}`, cost === null ? "" : `cost ${number(cost)}`, team, note];
    return element("li", {}, parts.filter(Boolean).join(" · "));
  };
  $("visits").replaceChildren(...cell.visits.map(visit));
  const reason = ([name, { value, above }]) => {
    const share = element("td", { className: "share", title: "Of the free cells" }, `above ${Math.floor(100 * above)}%`, bar(above));
    return element("tr", {}, element("th", { scope: "row" }, capital(name)), element("td", {}, number(value)), share);
  };
  // A cell that is handed out has left the ranking, so its score no longer says why it was chosen.
  const shown = ([name]) => Boolean(cell.rank) || (cell.state === "pending" && ["expected", "uncertainty"].includes(name));
  $("reasons").replaceChildren(...Object.entries(cell.values).filter(shown).map(reason));
}
