// The card of the selected place or area: what is known of it, and recording it.

import { get, post, settings, upload } from "api";
import { $, bar, capital, count, element, fill, isArea, number, position, swatch } from "dom";
import { details, look, paint } from "looks";
import { fillNamed, firstField, lowIsBest, mapName, namedIn, resultIn, said } from "outcomes";
import { clearMessage, handle, numberIn, refuse } from "submitting";
import { typeAhead } from "typing";

const FIELDS = ["outcome", "note", "team", "cost", "detection", "effort", "when"];
const BLANKS = { share: "Enter the share; 0 if there was no target.", count: "Enter the count; 0 if there was none.", value: "Enter the value that was measured.", detection: "Enter 1 if it was seen, and 0 if not." };
let place = null; // What the record says of the selected place, once that has come.
let filled = null; // The visit that the form was filled in with, and its number.
let seen = 0; // How many visits the place had when typing began.
let justRecorded = false;
let ahead = null;

const corners = ({ from, to }) => {
  const [[left, right], [top, bottom]] = [1, 2].map((axis) => [from[axis], to[axis]].map(Math.floor).sort((a, b) => a - b));
  return { top, left, bottom, right };
};
const fieldsOf = (visit) => ({
  ...Object.fromEntries(FIELDS.map((name) => [name, String(visit[name] ?? "")])),
  visit: place.visits.indexOf(visit) + 1,
});
const hide = (hidden) => Object.entries(hidden).forEach(([id, hide]) => ($(id).hidden = Boolean(hide)));

// Where visits can miss, a place is visited again far more often than it is corrected.
const revisits = (map) => map.view.visits_can_miss;
const box = ({ from, to }) => [...from.slice(1), ...to.slice(1)].join();

// As the routes take an area: a rectangle's sides, a site's id, or the ids of several.
export async function selectedArea({ selection, layout }) {
  if (!selection) return null;
  if (layout.grid) return corners(selection);
  if (isArea(selection)) return get("page/within", { box: box(selection) });
  return { id: String((await get("page/position", { index: selection.to[0] })).id) };
}

// What is typed replaces what the field holds.
export function startTyping() {
  firstField().focus();
  firstField().select();
}

// At once, so that nothing of the place before stays if the server is slow or fails.
export function startCard(map) {
  const { top, left, bottom, right } = corners(map.selection);
  const [area, { grid }] = [isArea(map.selection), map.layout];
  [place, seen, justRecorded] = [null, 0, false];
  ahead.keep("", true);
  fillForm(null);
  for (const id of ["tell", "area", "pick"]) clearMessage($(id));
  fill($("visits"), null, () => []);
  for (const id of ["reasons", "because"]) $(id).replaceChildren();
  const size = (bottom - top + 1) * (right - left + 1);
  $("cell-name").textContent = !grid ? (area ? "The sites in this area" : "Site") : area ? count(size, "cell") : `Row ${top}, column ${left}`;
  $("cell-about").textContent = area && grid ? `Rows ${top} to ${bottom}, columns ${left} to ${right}.` : "";
  paint(Object.assign($("look"), { hidden: area || !map.layout.looks }), null);
  if (!$("look").hidden) showLook(map);
  hide({ "cell-state": true, "cell-team": true, why: true, then: true, pick: true, tell: area, area: !area });
  hide({ exclude: false, include: false, block: !(area && grid), lift: !(area && grid && map.view.status.unreachable) });
  $("record").textContent = "Record";
  hide({ record: false, amend: true, again: true, release: true, unmeasure: true, "which-visit": true });
}

async function showLook(map) {
  const { selection } = map;
  const picture = await look(selection.to[0], 512).catch((error) => error);
  if (selection !== map.selection) return;
  if (picture instanceof Error) [$("look").hidden, $("because").textContent] = [true, picture.message];
  else paint($("look"), picture);
}

export function showPlace(given, map) {
  if (!place || !$("tell").dataset.typed) seen = given.visits.length;
  place = given;
  const { visits, state } = place;
  const [measured, pending] = [visits.length > 0, state === "pending"];
  const settled = measured && !revisits(map);
  if (!map.layout.grid) $("cell-name").textContent = `Site ${place.name}`;
  const closed = !measured && (place.barrier ? "barrier" : place.unreachable && "cut off");
  Object.assign($("cell-state"), { hidden: false, textContent: closed || (pending ? `pending, no. ${place.order}` : state) });
  const team = pending ? place.team : visits.at(-1)?.team;
  const colour = map.view.teams.find(({ name }) => name === team)?.colour;
  $("cell-team").replaceChildren(swatch(colour), team ?? "");
  hide({ "cell-team": !team, why: !place.chosen, pick: measured || !settings.rival, area: settled || settings.rival });
  hide({ exclude: place.excluded, include: !place.includable, lift: !(place.barrier && map.layout.grid) });
  hide({ block: place.barrier || !map.layout.grid });
  hide({ record: measured && !pending && !revisits(map), amend: !measured, again: !measured || pending || revisits(map), release: !pending, unmeasure: !place.undo });
  hide({ "which-visit": visits.length < 2 });
  $("record").textContent = measured && !pending ? "Record a further visit" : "Record";
  $("unmeasure").textContent = place.undo ? `Undo: ${place.undo.text}` : "";
  showAbout(map);
  if (!$("tell").dataset.typed) fillForm(pending || revisits(map) ? null : visits.at(-1));
  const line = ({ outcome, cost, team, note, detection, effort, earlier }, index) => {
    const which = visits.length > 1 && `Visit ${index + 1}`;
    const parts = [which, typeof outcome === "object" ? said(outcome) : `Outcome ${outcome}`, effort && `effort ${effort}`, earlier && "from before", detection && `detection ${number(detection)}`, cost !== null && `cost ${number(cost)}`, team, note];
    const edit = () => {
      fillForm(place.visits[index], index + 1);
      startTyping();
    };
    const button = element("button", { className: "link edits real", value: index, onclick: edit }, "Edit");
    return element("li", {}, parts.filter(Boolean).join(" · "), ...(which || pending || revisits(map) ? [" ", button] : []));
  };
  fill($("visits"), [visits, pending], () => visits.map(line));
  if (!place.chosen) $("because").replaceChildren();
}

function showAbout(map, ranking = "") {
  const lines = [position(place, map.layout.frame?.unit), place.probe && "It was drawn at random, as an audit’s probe.", ranking];
  $("cell-about").textContent = [...details(place), ...lines.filter(Boolean).map(capital)].join("\n");
}

export function showStanding({ rank, free, values }, map) {
  if (!place) return;
  showAbout(map, rank && `Ranks ${number(rank)} of ${count(free, `free ${map.layout.noun}`)}${map.view.costed ? ", before costs" : ""}.`);
  const reason = ([name, { value, above, below }]) => {
    const low = lowIsBest(name, map.view);
    const beats = low ? below : above;
    const share = element("td", { className: "share", title: "Of the free places" }, `${low ? "below" : "above"} ${Math.floor(100 * beats)}%`, bar(beats));
    return element("tr", {}, element("th", { scope: "row" }, mapName(name, map.view.lead)), element("td", {}, number(value)), share);
  };
  // A place that is handed out has left the ranking, so its score no longer says why it was chosen.
  const shown = ([name]) => Boolean(rank) || (place.state === "pending" && /^(expected|uncertainty$)/.test(name));
  $("reasons").replaceChildren(...Object.entries(values).filter(shown).map(reason));
}

// With no visit it is emptied. One that is named by its number stays until it is sent.
function fillForm(visit, visitNumber = null) {
  const form = $("tell");
  form.reset();
  filled = visit ? fieldsOf(visit) : null;
  for (const name of filled ? FIELDS : []) form.elements[name].value = filled[name];
  fillNamed(visit?.outcome);
  form.elements.visit.value = visitNumber ?? "";
  form.dataset.typed = visitNumber ?? "";
  if (document.activeElement === form.elements.outcome) form.elements.outcome.select();
  showDefault();
}

// Enter amends only a record that was chosen to be looked at: not another's, nor one just made.
const amends = () => Boolean($("tell").elements.visit.value.trim() || (filled && !justRecorded));

function showDefault() {
  $("amend").classList.toggle("primary", amends());
  $("record").classList.toggle("primary", !amends());
}

export function watchCard(map, { refresh, select, travel, moment }) {
  const named = () => {
    const { top, left } = corners(map.selection);
    return map.layout.grid ? { row: top, col: left } : { id: place?.name };
  };
  $("tell").oninput = ({ target }) => {
    $("tell").dataset.typed = "yes";
    showDefault();
    const visit = target.name === "visit" && filled && place.visits[(Number(target.value) || place.visits.length) - 1];
    if (!visit) return;
    // Fields that were left as they were now show that visit.
    for (const name of FIELDS.filter((name) => target.form.elements[name].value === filled[name])) target.form.elements[name].value = visit[name] ?? "";
    filled = fieldsOf(visit);
  };

  const record = async (fields, pressed) => {
    ahead.start();
    const action = pressed !== "enter" ? pressed : amends() ? "amend" : "tell";
    const [where, selection, was] = [named(), map.selection, place];
    const name = map.layout.grid ? `(${where.row}, ${where.col})` : where.id;
    const sent = () => selection === map.selection && fillForm(null);
    if (action === "undo" || action === "release") {
      const reply = await (action === "undo" ? post("page/undo", { event: was.undo.event, index: was.mark[0] }) : post("release", where));
      sent();
      return reply.message ?? `Released ${name}.`;
    }
    const told = await typed(fields, action, map.view.status.outcomes);
    const asked = map.view.pending.find(({ mark }) => mark[0] === selection.to[0]);
    // Someone else may answer the request first, and the place be handed out again.
    const visit = action === "tell" && revisits(map) && was ? seen + 1 : action === "tell" ? asked?.visit : undefined;
    const reply = await post(action === "amend" ? action : "tell", { ...where, visit, ...told });
    sent();
    if (action === "amend") return reply.changed ? `Amended ${name}${told.outcome === null ? "" : ` to ${said(told.outcome)}`}.` : "Nothing changed.";
    const next = asked && map.view.pending.find(({ team, order }) => team === asked.team && order > asked.order);
    if (selection === map.selection) {
      const text = ahead.text();
      justRecorded = true;
      if (next) select(next.mark);
      if (next) map.bringIntoView(next.mark);
      if (next && !$("named").hidden) startTyping();
      ahead.keep(text, Boolean(next));
    }
    return `Recorded ${visit > 1 ? `visit ${visit} to ` : ""}${name} as ${said(told.outcome)}.`;
  };
  ahead = typeAhead($("tell"));
  handle("tell", refresh, record, ahead);

  handle("area", refresh, async (_, action) => {
    const area = await selectedArea(map);
    const reply = await (["block", "lift"].includes(action) ? post("barrier", { ...area, lift: action === "lift" }) : post(action, area));
    const done = { exclude: reply.closed === 1 ? "Excluded." : `Excluded ${count(reply.closed ?? 0, map.layout.noun)}.`, include: "", block: "It is now a barrier.", lift: "The barrier is lifted." };
    return `${done[action]} ${reply.message ?? ""}`.trim();
  });

  $("why").onclick = async () => {
    const { selection } = map;
    $("because").textContent = "Working it out…";
    const reply = await get("page/why", { index: selection.to[0], at: moment() }).catch((error) => ({ sentence: error.message }));
    if (selection !== map.selection) return;
    $("because").textContent = reply.sentence;
    Object.assign($("then"), { hidden: !("at" in reply), onclick: () => travel(reply.at) });
  };
}

// An amendment sends what was changed. A new visit sends what shows, and of what is folded away
// with an earlier visit's details still in it, only the team.
async function typed(fields, action, kind) {
  const amending = action === "amend";
  const folded = (name) => !["outcome", "team"].includes(name) && !fields[name].closest("details").open;
  const skipped = (name) => filled && fields[name].value === filled[name] && (amending || folded(name));
  const text = (name) => (skipped(name) ? null : fields[name].value.trim() || null);
  const amount = (name) => (skipped(name) ? null : numberIn(fields[name]));
  const one = () => (skipped("outcome") ? null : resultIn(fields.outcome)) ?? (amending ? null : refuse(fields.outcome, BLANKS[kind]));
  const outcome = typeof kind === "string" ? one() : namedIn(amending);
  const image = fields.image.files[0] ? await upload(fields.image.files[0]) : null;
  const told = { outcome, note: text("note"), team: text("team"), cost: amount("cost"), detection: amount("detection"), effort: amount("effort"), when: text("when"), image };
  if (!amending) return { ...told, repeat: action === "again" };
  const emptied = filled ? FIELDS.filter((name) => filled[name] && !fields[name].value.trim()) : [];
  for (const name of emptied) if (name !== "note") refuse(fields[name], `The ${name} can be replaced, but not removed.`);
  if (emptied.length) told.note = "";
  if (Object.values(told).every((value) => value === null)) refuse(firstField(), "Nothing changed: edit a field first.");
  return { ...told, visit: numberIn(fields.visit) ?? filled?.visit };
}
