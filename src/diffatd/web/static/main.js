// Keeps the page in step with the search file. The record shows first, and the forecast follows.

import { get, picture, settings } from "api";
import { selectedArea, showPlace, showStanding, startCard, startTyping, watchCard } from "card";
import { $, isArea, latest, position } from "dom";
import { watchForms } from "forms";
import { watchGestures } from "gestures";
import { callsWanted, showHistory, watchHistory } from "history";
import { rowsWanted, showListing, watchListing } from "listing";
import { PlaceMap } from "map";
import { showForecast, showLayout, showLegend, showTabs, showView } from "panels";
import { showResult, watchPlay } from "play";
import { showPursuit, watchPursuit } from "pursuit";
import { reviewing, watchReview } from "review";
import { showStandings } from "standings";
import { expectEcho, ignoreEchoes, retireMessages } from "submitting";

const POLL_MS = 600;
const map = new PlaceMap($("map"), $("axes"));
const troubles = new Map(); // The jobs that failed, with why. Each is tried again at every poll.
let at = null; // The number of events shown, or null for the present.
let layer = null;
let hovered = null;

function reporting(job) {
  const run = latest(async () => {
    await job().then(() => troubles.delete(run), (error) => troubles.set(run, error.message));
    const [text = ""] = troubles.values();
    Object.assign($("trouble"), { hidden: !text, textContent: text });
  });
  return run;
}

const refresh = reporting(async () => {
  if (!map.layout) {
    showLayout((map.layout = await get("page/layout")));
    layer = !map.layout.frame ? "free" : settings.rival ? "revealed" : "expected";
    showTabs(map, null, layer, chooseLayer);
  }
  const moment = at;
  const view = await get("page/view", { at: moment, calls: callsWanted() });
  if (view.edition !== map.layout.edition) await followSites();
  const wanted = { revealed: view.has_content, excluded: map.layout.frame && (view.status.excluded || view.status.unreachable) };
  for (const [name, has] of Object.entries(wanted)) map.pictures[name] = has ? await picture({ layer: name, at: moment }) : null;
  document.body.classList.toggle("frozen", settings.readOnly || moment !== null);
  map.show(view);
  if (settings.rival) await showResult(map, moment === null);
  showView(view, map.layout, choose);
  showHistory(view, moment, travel);
  retireMessages(view.events);
  refreshForecast();
  await refreshPlace();
});

// Sites were added, or that was undone. The map's frame changes with them, and so do the marks.
async function followSites() {
  map.layout = await get("page/layout");
  const index = map.selection?.to[0];
  const place = typeof index === "number" && (await get("page/place", { index }).catch(() => null));
  map.selection = place ? { from: place.mark, to: place.mark } : null;
  map.pictures.layer = map.pictures.backdrop = null;
  if (map.layout.frame) map.fit();
}

const refreshForecast = reporting(async () => {
  const timer = setTimeout(() => ($("thinking").hidden = false), 400);
  try {
    const [moment, name, under] = [at, layer, $("backdrop").value];
    if (name === "revealed") {
      map.pictures.backdrop = under ? await picture({ layer: "backdrop", name: under, at: moment }) : null;
      showLegend(under || (map.pictures.missed ? "The whole scene." : "What has been measured so far."), under ? await get("page/legend", { name: under, at: moment }) : null, true);
      map.pictures.layer = null;
      map.draw();
    }
    const forecast = await get("forecast", { at: moment });
    if (!map.layout.frame) showListing(await get("page/table", { which: name, most: rowsWanted(), at: moment }), name, choose, map.layout.looks);
    else if (name !== "revealed" && !(name in forecast.layers)) chooseLayer("expected"); // Nothing was swept yet.
    else if (name in forecast.layers) {
      map.pictures.layer = await picture({ layer: name, at: moment });
      showLegend(forecast.layers[name].about, forecast.layers[name], false);
    }
    showTabs(map, forecast, layer, chooseLayer);
    showForecast(forecast, map.view);
    await showStandings(map, moment, choose);
    map.pursuit = "success" in map.view.status ? await get("page/pursuit", { at: moment }) : null;
    showPursuit(map.pursuit, map);
    map.draw();
  } finally {
    clearTimeout(timer);
    $("thinking").hidden = true;
  }
});

// What comes for a place is shown only if that is still the one selected.
const ofSelected = (route, show) =>
  reporting(async () => {
    const { selection } = map;
    if (!selection || isArea(selection)) return;
    const reply = await get(route, { index: selection.to[0], at });
    if (selection === map.selection) show(reply, map);
  });
const refreshStanding = ofSelected("page/standing", showStanding);
const refreshPlace = ofSelected("page/place", (place) => {
  showPlace(place, map);
  refreshStanding();
});

const refreshPosition = reporting(async () => {
  const place = hovered && (await get("page/position", { index: hovered[0] }));
  const name = place && ("id" in place ? `Site ${place.id}` : `Row ${place.row}, column ${place.col}`);
  $("position").hidden = !place;
  if (place) $("position").textContent = [name, position(place, map.layout.frame.unit)].filter(Boolean).join(" · ");
});

const poll = reporting(async () => {
  if (reviewing()) return; // The forecast would hold up the next choice.
  if ((await get("status")).events !== map.view?.events) await refresh();
  for (const failed of troubles.keys()) if (failed !== poll) failed();
});

function select(from, to = from) {
  const was = map.selection;
  if (was?.from[0] === from[0] && was.to[0] === to[0]) return; // What was typed for it stays.
  map.selection = { from, to };
  map.draw();
  startCard(map);
  refreshPlace();
}

// On a narrow screen the card lies under the map. Only its top need show, so the map stays in sight.
function reveal() {
  const { top, height } = $("selected").getBoundingClientRect();
  const before = scrollY;
  const beyond = top + Math.min(Math.max(height, 200), innerHeight / 2.5) - innerHeight;
  if (document.documentElement.scrollHeight > innerHeight + 1 && top > 0) scrollBy(0, Math.max(beyond, 0));
  else $("selected").scrollIntoView({ block: "nearest" });
  if (scrollY !== before) expectEcho();
}

function enter() {
  if (!map.selection || document.body.classList.contains("frozen")) return;
  if (!$("pick").hidden) $("pick").requestSubmit();
  else if ($("tell").hidden) $("exclude").focus();
  else startTyping();
}

function choose(mark) {
  select(mark);
  map.bringIntoView(mark);
  reveal();
  if (!settings.rival) enter();
}

function chooseLayer(name) {
  layer = name;
  refreshForecast();
}

function hover(mark) {
  if (mark?.[0] === hovered?.[0]) return;
  hovered = mark;
  refreshPosition();
}

function travel(events) {
  at = events;
  if (events !== null) $("time").value = events;
  refresh();
}

async function stop() {
  clearInterval(polling);
  await Promise.all([poll(), refreshForecast(), refreshPlace(), refreshStanding()]);
}

$("time").oninput = ({ target }) => travel(target.value === target.max ? null : Number(target.value));
$("now").onclick = () => {
  travel(null);
  $("time").focus({ preventScroll: true });
};
$("backdrop").onchange = () => chooseLayer("revealed");
document.body.classList.toggle("frozen", settings.readOnly);
ignoreEchoes();
watchGestures(map, { select, hover, enter, reveal });
watchForms(map, { refresh, select, reveal });
watchHistory(refresh);
watchListing(refreshForecast);
watchPursuit(refresh, () => selectedArea(map));
watchCard(map, { refresh, select, travel, moment: () => at });
watchReview(map, { refresh });
if (settings.rival) watchPlay(map, { refresh, stop });
poll();
const polling = setInterval(poll, POLL_MS);
