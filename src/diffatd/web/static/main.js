// Keeps the page in step with the search file. The record shows first, and the forecast follows.

import { get, picture, settings } from "api";
import { $, latest, position } from "dom";
import { clearMessage, watchForms } from "forms";
import { watchGestures } from "gestures";
import { GridMap } from "map";
import { showCell, showEffects, showLayers, showSelection, showView } from "panels";

const POLL_MS = 600;
const map = new GridMap($("map"));
const troubles = {};
let at = null; // The number of events shown, or null for the present.
let layer = settings.rival ? "revealed" : "expected";
let hovered = null;

function reporting(name, job) {
  return latest(async () => {
    troubles[name] = await job().then(() => "", (error) => error.message);
    const text = Object.values(troubles).find(Boolean);
    Object.assign($("trouble"), { hidden: !text, textContent: text ?? "" });
  });
}

const refresh = reporting("view", async () => {
  const moment = at;
  const view = await get("view", { at: moment });
  const wanted = { revealed: view.has_content, excluded: view.status.excluded || view.status.unreachable };
  for (const [name, has] of Object.entries(wanted)) map.pictures[name] = has ? await picture(name, moment) : null;
  document.body.classList.toggle("frozen", settings.readOnly || moment !== null);
  map.show(view);
  showView(view, moment, choose);
  if (map.selection) showSelection(map.selection, view);
  refreshForecast();
  refreshCell();
});

const refreshForecast = reporting("forecast", async () => {
  const timer = setTimeout(() => ($("thinking").hidden = false), 400);
  try {
    const [moment, name] = [at, layer];
    const forecast = await get("forecast", { at: moment });
    map.pictures.layer = name in forecast.layers ? await picture(name, moment) : null;
    showLayers(forecast, layer, chooseLayer);
    showEffects(forecast);
    map.draw();
  } finally {
    clearTimeout(timer);
    $("thinking").hidden = true;
  }
});

const refreshCell = reporting("cell", async () => {
  const shown = map.selection;
  if (!shown || shown.top !== shown.bottom || shown.left !== shown.right) return;
  const cell = await get("cell", { row: shown.top, col: shown.left, at });
  if (shown === map.selection) showCell(cell, map.view, travel);
});

const refreshPosition = reporting("position", async () => {
  const cell = hovered && (map.view.grid.on_earth || map.view.unit ? await get("position", hovered) : hovered);
  $("position").hidden = !cell;
  if (cell) $("position").textContent = [`Row ${cell.row}, column ${cell.col}`, position(cell, map.view.unit)].filter(Boolean).join(" · ");
});

const poll = reporting("poll", async () => {
  if ((await get("status")).events !== map.view?.events || troubles.view) await refresh();
});

function select(from, to = from) {
  const [top, bottom] = [from.row, to.row].sort((a, b) => a - b);
  const [left, right] = [from.col, to.col].sort((a, b) => a - b);
  const was = map.selection;
  if (was?.top !== top || was?.left !== left) $("tell").reset(); // What was typed was for that cell.
  map.selection = { from, to, top, left, bottom, right };
  for (const id of ["tell", "area", "pick"]) clearMessage($(id));
  map.draw();
  showSelection(map.selection, map.view);
  refreshCell();
}

function enter() {
  if (!map.selection || document.body.classList.contains("frozen")) return;
  if (!$("pick").hidden) $("pick").requestSubmit();
  else ($("tell").hidden ? $("exclude") : $("tell").elements.outcome).focus();
}

function choose({ row, col }) {
  select({ row, col });
  map.bringIntoView({ row, col });
  enter();
}

function chooseLayer(name) {
  layer = name;
  refreshForecast();
}

function hover(cell) {
  if (cell?.row === hovered?.row && cell?.col === hovered?.col) return;
  hovered = cell;
  refreshPosition();
}

function travel(events) {
  at = events;
  if (events !== null) $("time").value = events;
  refresh();
}

$("time").oninput = ({ target }) => travel(target.value === target.max ? null : Number(target.value));
$("now").onclick = () => travel(null);
document.body.classList.toggle("frozen", settings.readOnly);
showLayers(null, layer, chooseLayer);
watchGestures(map, { select, hover, enter });
watchForms(map, { refresh, choose });
poll();
setInterval(poll, POLL_MS);
