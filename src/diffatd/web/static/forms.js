// What the buttons do. A refusal shows beside its field, and what was typed stays.

import { blob, get, post, settings, upload } from "api";
import { $, element } from "dom";
import { describe } from "panels";

// The server's messages name the argument that they refuse.
const BLAME = { image: /content|image|pixels|file/i, cost: /^cost/i, note: /^note/i, detection: /^detection/i, visit: /^visit must|no visit/i, team: /team/i };

function numberIn(field) {
  const text = field.value.trim();
  const value = Number(text.replace(",", "."));
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) throw Object.assign(new Error(`Write “${text}” without the comma, or with a point.`), { field });
  if (!Number.isFinite(value) || /^0[box]/i.test(text)) throw Object.assign(new Error(`“${text}” is not a number.`), { field });
  return text ? value : null;
}

function needed(field, value, message) {
  if (value === null || value === undefined) throw Object.assign(new Error(message), { field });
  return value;
}

export function clearMessage(form) {
  form.querySelector(".message").replaceChildren();
  for (const field of form.elements) field.removeAttribute("aria-invalid");
}

function handle(id, refresh, action) {
  const form = $(id);
  const message = form.querySelector(".message");
  message.id = `${id}-message`;
  for (const field of form.querySelectorAll("input")) field.setAttribute("aria-describedby", message.id);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    clearMessage(form);
    form.ariaBusy = true;
    message.classList.remove("error");
    const start = Date.now();
    const waited = () => `Working, ${Math.round((Date.now() - start) / 1000)} s`;
    const timer = setInterval(() => message.replaceChildren(element("progress"), waited()), 500);
    try {
      message.textContent = (await action(form.elements, event.submitter?.value)) ?? "";
    } catch (error) {
      const blamed = Object.keys(BLAME).find((name) => form.elements[name] && BLAME[name].test(error.message));
      const field = error.field ?? form.elements[blamed] ?? form.querySelector("input");
      message.classList.add("error");
      message.textContent = error.message;
      field?.setAttribute("aria-invalid", true);
      field?.closest("details")?.setAttribute("open", "");
      field?.focus();
    } finally {
      clearInterval(timer);
      form.ariaBusy = false;
    }
    refresh();
  };
}

export function watchForms(map, { refresh, choose }) {
  const cell = () => ({ row: map.selection.top, col: map.selection.left });
  const undo = async (which) => {
    const [first, ...rest] = (await post("undo", which)).undone;
    return `Undone: ${describe(first)}${rest.length ? `, and ${rest.length} more recorded with it` : ""}.`;
  };

  handle("ask", refresh, async ({ n, team }) => {
    const count = numberIn(n) ?? 1;
    const cells = await post("ask", { n: count, team: team.value.trim() || null });
    await refresh();
    if (!$("tell").elements.outcome.value) choose(cells[0]); // Not away from what is being typed.
    if (cells.length < count) return `Only ${cells.length} of ${count}: the budget, the cost budget or the free cells ran out.`;
  });

  handle("tell", refresh, async ({ outcome, note, team: teller, cost, detection, visit, image }, action) => {
    const where = cell();
    const asked = map.view.pending.find(({ row, col }) => row === where.row && col === where.col);
    if (action === "undo") return undo(where);
    if (action === "release") {
      await post("release", where);
      $("tell").reset();
      return "Released.";
    }
    const told = { outcome: needed(outcome, numberIn(outcome), "Enter the outcome; 0 if there was no target.") };
    Object.assign(told, where, { cost: numberIn(cost), note: note.value || null, detection: numberIn(detection) });
    if (action === "amend") told.visit = numberIn(visit);
    else Object.assign(told, { team: teller.value.trim() || null, repeat: action === "again" });
    await post(action === "amend" ? action : "tell", { ...told, image: image.files[0] && (await upload(image.files[0])) });
    $("tell").reset();
    await refresh();
    const next = asked && map.view.pending.find((waiting) => waiting.team === asked.team);
    if (next) choose(next);
    return `${action === "amend" ? "Amended" : "Recorded"} (${where.row}, ${where.col}) as ${told.outcome}.`;
  });

  handle("area", refresh, async (_, action) => {
    const { top, left, bottom, right } = map.selection;
    await post(action, { top, left, bottom, right });
    return action === "exclude" ? "Excluded." : "Included.";
  });

  handle("sheet", refresh, async ({ file }) => {
    const reply = await post("sheet", { file: await upload(needed(file, file.files[0], "Choose a file first.")) });
    $("sheet").reset();
    return reply.message;
  });

  handle("change", refresh, async ({ n, cost }, action) => {
    if (action === "undo") return undo({});
    const now = await post("extend", { n: numberIn(n), cost_budget: numberIn(cost) });
    $("change").reset();
    return `The budget is now ${now.budget}${now.cost_budget === null ? "" : `, and ${now.cost_budget} in cost`}.`;
  });

  handle("download", refresh, async (fields) => {
    const file = JSON.parse(fields.what.value);
    if (file.what === "pending" && !(await get("status")).pending) throw new Error("No cell is pending now; ask for some first.");
    const href = URL.createObjectURL(await (file.what === "report" ? blob("report") : blob("export", file)));
    element("a", { href, download: `${file.team ?? file.what}.${file.format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });

  if (settings.rival) watchPlay(map, refresh, cell);
}

function watchPlay(map, refresh, cell) {
  const running = () => $("run").ariaPressed === "true";
  const setRunning = (on) => Object.assign($("run"), { ariaPressed: on, textContent: on ? "Pause" : "Run" });
  $("play").hidden = false;
  document.body.classList.add("playing");
  handle("pick", refresh, () => post("measure", cell()).then(() => ""));
  handle("play", refresh, async () => {
    try {
      const { done } = await post("measure");
      await refresh();
      if (done) setRunning(false);
      setTimeout(() => running() && $("play").requestSubmit(), 80);
      if (done) return "The budget is spent. Extend it to go on, or drag back through the history.";
    } catch (error) {
      setRunning(false);
      throw error;
    }
  });
  $("run").onclick = () => {
    setRunning(!running());
    if (running()) $("play").requestSubmit();
  };
}
