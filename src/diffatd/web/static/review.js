// Judging places one after another. The next few are fetched ahead, and answers are sent behind.

import { blob, get, post } from "api";
import { $, count, download, number } from "dom";
import { details, look, paint } from "looks";
import { resultIn } from "outcomes";

const SIDE = 768;
// A longer queue never runs dry, but each choice then knows less of the latest answers.
const [LEAST_AHEAD, MOST_AHEAD] = [4, 24];
const KEYS = { y: "yes", arrowright: "yes", n: "no", arrowleft: "no", s: "skip", arrowdown: "skip", u: "undo", backspace: "undo" };

let queue = []; // The first is the one to judge.
let done = []; // What can be undone, the latest last.
let shown = null;
let team = null;
let status = null;
let sending = Promise.resolve();
let unsent = 0;
let answered = new Set(); // Since the queue was last asked for, whose reply may still list them.
let asking = false;
let ended = false;
const pace = { answer: 1000, ask: 0, last: 0 };

export const reviewing = () => $("review").open;
const nameOf = (place) => ("id" in place ? String(place.id) : `Row ${place.row}, column ${place.col}`);
const say = (text, error = false) => Object.assign($("review-message"), { textContent: text, className: `message${error ? " error" : ""}` });

function fetched(place) {
  const item = { place, ready: false };
  const drawing = look(place.index, SIDE).then((picture) => (item.picture = picture), (error) => (item.error = error.message));
  drawing.then(() => {
    item.ready = true;
    show();
  });
  return item;
}

function show() {
  const [item] = queue;
  const next = item?.ready ? item : null;
  if (next !== shown) paint($("review-picture"), next?.picture);
  shown = next;
  $("review-picture").dataset.index = shown?.place.index ?? "";
  $("review-name").textContent = shown ? nameOf(shown.place) : ended && !item ? "Nothing is left to review" : "Choosing the next…";
  $("review-about").textContent = shown ? [shown.error, ...details(shown.place)].filter(Boolean).join("\n") : "";
  const found = status.seeks_best ? "" : ` · found ${number(status.found)}`;
  $("review-progress").textContent = `${number(status.measured)} of ${count(status.budget, "review")}${found}`;
  for (const button of $("review-form").querySelectorAll("button")) button.ariaDisabled = button.value === "undo" ? !done.length : !shown;
}

async function topUp() {
  const wanted = Math.min(Math.max(Math.ceil((2.5 * pace.ask) / pace.answer) + 1, LEAST_AHEAD), MOST_AHEAD);
  if (asking || ended || !reviewing() || queue.length >= wanted) return;
  asking = true;
  try {
    const start = performance.now();
    await sending;
    const before = answered;
    answered = new Set(unsent ? before : []);
    const places = await post("page/queue", { n: wanted + unsent, team });
    const fresh = places.filter(({ index }) => !answered.has(index) && !queue.some(({ place }) => place.index === index));
    queue.push(...fresh.map(fetched));
    pace.ask = performance.now() - start;
    ended = !fresh.length && !answered.size;
  } catch (error) {
    ended = true;
    say(error.message, true);
  }
  asking = false;
  show();
  topUp();
}

// In their order. One that fails is shown again, so that no answer is lost without a word.
function send(request, failed) {
  unsent++;
  sending = sending.then(request).catch((error) => {
    failed();
    say(error.message, true);
  }).finally(() => {
    unsent--;
    show();
  });
}

function answer(outcome) {
  if (!shown) return;
  const item = queue.shift();
  const { index, id, row, col, visit } = item.place;
  const step = { item };
  const now = performance.now();
  Object.assign(pace, { answer: (pace.answer + Math.min(now - pace.last, 2000)) / 2, last: now });
  done.push(step);
  answered.add(index);
  ended = false;
  say(`${nameOf(item.place)}: ${outcome ?? "skipped"}.`);
  const request = async () => {
    if (outcome === null) status = await post("release", id === undefined ? { row, col } : { id: String(id) });
    else ({ status, event: step.event } = await post("page/judge", { index, outcome, team, visit }));
  };
  send(request, () => {
    done = done.filter((other) => other !== step);
    if (!queue.includes(item)) queue.unshift(item);
  });
  show();
  topUp();
}

function undo() {
  const step = done.pop();
  if (!step) return;
  queue = [step.item, ...queue.filter(({ place }) => place.index !== step.item.place.index)];
  say(`Took back ${nameOf(step.item.place)}.`);
  const request = async () => {
    if (step.event === undefined) return; // A place that was skipped can be told without being pending.
    await post("page/undo", { event: step.event, index: step.item.place.index });
    status = await get("status");
  };
  send(request, () => (queue = queue.filter((item) => item !== step.item)));
  show();
}

function act(action) {
  const field = $("review-form").elements.outcome;
  if (action === "undo") return undo();
  if (action !== "number") return $("review-yes").hidden && action !== "skip" ? field.focus() : answer({ yes: 1, no: 0, skip: null }[action]);
  try {
    const outcome = resultIn(field);
    if (outcome === null || !shown) return;
    field.value = "";
    answer(outcome);
  } catch (error) {
    say(error.message, true);
  }
}

function onKey(event) {
  const field = $("review-form").elements.outcome;
  const typing = event.target === field && field.value;
  if (event.ctrlKey || event.metaKey || event.altKey || typing) return;
  const action = KEYS[event.key.toLowerCase()];
  if (/^[\d.,<>-]$/.test(event.key)) field.focus();
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) act(action);
}

export function watchReview(map, { refresh }) {
  const dialog = $("review");
  $("start-review").onclick = () => {
    [queue, done, answered, ended, { status }] = [[], [], new Set(), false, map.view];
    team = $("ask").elements.team.value.trim() || null;
    $("review-yes").hidden = $("review-no").hidden = status.outcomes === "value";
    say("");
    dialog.showModal();
    $("review-picture").focus();
    show();
    topUp();
  };
  $("review-form").onsubmit = (event) => {
    event.preventDefault();
    act(event.submitter.value);
  };
  $("review-finds").onclick = async () => {
    await sending;
    await blob("export", { what: "finds", format: "csv" }).then((data) => download(data, "finds.csv"), (error) => say(error.message, true));
  };
  $("review-close").onclick = () => dialog.close();
  dialog.onkeydown = onKey;
  dialog.onclose = async () => {
    const waited = unsent;
    await sending;
    if (waited && $("review-message").classList.contains("error")) dialog.showModal();
    refresh();
  };
  addEventListener("beforeunload", (event) => unsent && event.preventDefault());
}
