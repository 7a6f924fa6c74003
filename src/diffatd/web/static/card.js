// The card of the selected place or area: what is known of it, and recording it.

import { get, post, settings, upload } from "api";
import { $, bar, capital, count, element, fill, number, position, swatch } from "dom";
import { details, look, paint } from "looks";
import { clearMessage, handle, numberIn, refuse } from "submitting";
import { typeAhead } from "typing";

const FIELDS = ["outcome", "note", "team", "cost", "detection", "when"];
let place = null; // What the record says of the selected place, once that has come.
let filled = null; // The visit that the form was filled in with, and its number.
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

// As the routes take an area: a rectangle's sides, or a site's id.
export async function selectedArea({ selection, layout }) {
  if (!selection) return null;
  return layout.grid ? corners(selection) : { id: String((await get("page/position", { index: selection.to[0] })).id) };
}

// At once, so that nothing of the place before stays if the server is slow or fails.
export function startCard(map) {
  const { from, to } = map.selection;
  const { top, left, bottom, right } = corners(map.selection);
  const [area, { grid }] = [from[0] !== to[0], map.layout];
  [place, justRecorded] = [null, false];
  ahead.keep("", true);
  fillForm(null);
  for (const id of ["tell", "area", "pick"]) clearMessage($(id));
  fill($("visits"), null, () => []);
  for (const id of ["reasons", "because"]) $(id).replaceChildren();
  $("cell-name").textContent = area ? count((bottom - top + 1) * (right - left + 1), "cell") : grid ? `Row ${top}, column ${left}` : "Site";
  $("cell-about").textContent = area ? `Rows ${top} to ${bottom}, columns ${left} to ${right}.` : "";
  paint(Object.assign($("look"), { hidden: area || !map.layout.looks }), null);
  if (!$("look").hidden) showLook(map);
  hide({ "cell-state": true, "cell-team": true, why: true, then: true, pick: true, tell: area, area: !area });
  hide({ exclude: false, include: false, block: !area, lift: !(area && map.view.status.unreachable) });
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
  place = given;
  const { visits, state } = place;
  const [measured, pending] = [visits.length > 0, state === "pending"];
  const settled = measured && map.view.status.outcomes !== "detection";
  if (!map.layout.grid) $("cell-name").textContent = `Site ${place.name}`;
  const closed = !measured && (place.barrier ? "barrier" : place.unreachable && "cut off");
  Object.assign($("cell-state"), { hidden: false, textContent: closed || state });
  const team = pending ? place.team : visits.at(-1)?.team;
  const colour = map.view.teams.find(({ name }) => name === team)?.colour;
  $("cell-team").replaceChildren(swatch(colour), team ?? "");
  hide({ "cell-team": !team, why: !place.chosen, pick: measured || !settings.rival, area: settled || settings.rival });
  hide({ exclude: place.excluded, include: !place.includable, lift: !(place.barrier && map.layout.grid) });
  hide({ block: place.barrier || !map.layout.grid });
  hide({ record: measured && !pending, amend: !measured, again: !measured || pending, release: !pending, unmeasure: !place.undo });
  hide({ "which-visit": visits.length < 2 });
  $("amend").classList.toggle("primary", !pending);
  $("unmeasure").textContent = place.undo ? `Undo: ${place.undo.text}` : "";
  showAbout(map);
  if (!$("tell").dataset.typed) fillForm(pending ? null : visits.at(-1));
  const line = ({ outcome, cost, team, note, detection }, index) => {
    const which = visits.length > 1 && `Visit ${index + 1}`;
    const parts = [which, `Outcome ${outcome}`, detection && `detection ${number(detection)}`, cost !== null && `cost ${number(cost)}`, team, note];
    const edit = () => {
      fillForm(place.visits[index], index + 1);
      $("tell").elements.outcome.focus();
    };
    const button = element("button", { className: "link edits real", value: index, onclick: edit }, "Edit");
    return element("li", {}, parts.filter(Boolean).join(" · "), ...(which || pending ? [" ", button] : []));
  };
  fill($("visits"), [visits, pending], () => visits.map(line));
}

function showAbout(map, ranking = "") {
  const lines = [position(place, map.layout.frame?.unit), place.probe && "It was drawn at random, as an audit’s probe.", ranking];
  $("cell-about").textContent = [...details(place), ...lines.filter(Boolean).map(capital)].join("\n");
}

export function showStanding({ rank, free, values }, map) {
  if (!place) return;
  showAbout(map, rank && `Ranks ${number(rank)} of ${count(free, `free ${map.layout.noun}`)}${map.view.costed ? ", before costs" : ""}.`);
  const reason = ([name, { value, above }]) => {
    const share = element("td", { className: "share", title: "Of the free places" }, `above ${Math.floor(100 * above)}%`, bar(above));
    return element("tr", {}, element("th", { scope: "row" }, capital(name)), element("td", {}, number(value)), share);
  };
  // A place that is handed out has left the ranking, so its score no longer says why it was chosen.
  const shown = ([name]) => Boolean(rank) || (place.state === "pending" && ["expected", "uncertainty"].includes(name));
  $("reasons").replaceChildren(...Object.entries(values).filter(shown).map(reason));
}

// With no visit it is emptied. One that is named by its number stays until it is sent.
function fillForm(visit, visitNumber = null) {
  const form = $("tell");
  form.reset();
  filled = visit ? fieldsOf(visit) : null;
  for (const name of filled ? FIELDS : []) form.elements[name].value = filled[name];
  form.elements.visit.value = visitNumber ?? "";
  form.dataset.typed = visitNumber ?? "";
}

export function watchCard(map, { refresh, select, travel, moment }) {
  const named = () => {
    const { top, left } = corners(map.selection);
    return map.layout.grid ? { row: top, col: left } : { id: place?.name };
  };
  $("tell").oninput = ({ target }) => {
    $("tell").dataset.typed = "yes";
    const visit = target.name === "visit" && filled && place.visits[(Number(target.value) || place.visits.length) - 1];
    if (!visit) return;
    // Fields that were left as they were now show that visit.
    for (const name of FIELDS.filter((name) => target.form.elements[name].value === filled[name])) target.form.elements[name].value = visit[name] ?? "";
    filled = fieldsOf(visit);
  };

  const record = async (fields, pressed) => {
    ahead.start();
    // Enter amends only a record that was chosen to be looked at: not another's, nor one just made.
    const action = pressed !== "enter" ? pressed : filled && !justRecorded ? "amend" : "tell";
    const [where, selection, was] = [named(), map.selection, place];
    const name = map.layout.grid ? `(${where.row}, ${where.col})` : where.id;
    const sent = () => selection === map.selection && fillForm(null);
    if (action === "undo" || action === "release") {
      const reply = await (action === "undo" ? post("page/undo", { event: was.undo.event, index: was.mark[0] }) : post("release", where));
      sent();
      return reply.message ?? `Released ${name}.`;
    }
    const told = await typed(fields, action);
    const asked = map.view.pending.find(({ mark }) => mark[0] === selection.to[0]);
    // Someone else may answer the request first, and the place be handed out again.
    const visit = action === "tell" && !told.repeat ? asked?.visit : undefined;
    const reply = await post(action === "amend" ? action : "tell", { ...where, visit, ...told });
    sent();
    if (action === "amend") return reply.changed ? `Amended ${name}${told.outcome === null ? "" : ` to ${told.outcome}`}.` : "Nothing changed.";
    const next = asked && map.view.pending.find(({ team, order }) => team === asked.team && order > asked.order);
    if (selection === map.selection) {
      const text = ahead.text();
      justRecorded = true;
      if (next) select(next.mark);
      if (next) map.bringIntoView(next.mark);
      ahead.keep(text, Boolean(next));
    }
    return `Recorded ${name} as ${told.outcome}.`;
  };
  ahead = typeAhead($("tell"));
  handle("tell", refresh, record, ahead);

  handle("area", refresh, async (_, action) => {
    const area = map.layout.grid ? corners(map.selection) : named();
    const reply = await (["block", "lift"].includes(action) ? post("barrier", { ...area, lift: action === "lift" }) : post(action, area));
    const said = { exclude: "Excluded.", include: "", block: "It is now a barrier.", lift: "The barrier is lifted." };
    return `${said[action]} ${reply.message ?? ""}`.trim();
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

// Of a form that was filled in, only what was changed is sent.
async function typed(fields, action) {
  const amending = action === "amend";
  const same = (name) => filled && fields[name].value === filled[name];
  const text = (name) => (same(name) && (amending || name !== "team") ? null : fields[name].value.trim() || null);
  const amount = (name) => (same(name) ? null : numberIn(fields[name]));
  const outcome = amending ? amount("outcome") : (numberIn(fields.outcome) ?? refuse(fields.outcome, "Enter the outcome; 0 if there was no target."));
  const image = fields.image.files[0] ? await upload(fields.image.files[0]) : null;
  const told = { outcome, note: text("note"), team: text("team"), cost: amount("cost"), detection: amount("detection"), when: text("when"), image };
  if (!amending) return { ...told, repeat: action === "again" };
  const emptied = filled && FIELDS.find((name) => filled[name] && !fields[name].value.trim());
  if (emptied) refuse(fields[emptied], `The ${emptied} can be replaced, but not removed.`);
  if (Object.values(told).every((value) => value === null)) refuse(fields.outcome, "Nothing changed: edit a field first.");
  return { ...told, visit: numberIn(fields.visit) ?? filled?.visit };
}
