// What every form does. A refusal shows beside its field, what was typed stays, and so does the focus.

import { $, element, home } from "dom";

// The server's messages name the argument that they refuse.
const BLAME = { width: /width/, factor: /factor/, radius: /^radius/, spread: /^spread/, when: /^when|give when/, kind: /already (measured|recorded)/, image: /content|image|pixels|file/i, cost: /^cost|limit of/i, note: /^note/i, detection: /^detection/i, visit: /^visit must|no visit/i, team: /team/i };
const REMEDIES = {
  tell: "; press Amend to correct it, or Record a further visit.",
  sheet: ". Say whether the sheet’s rows are corrections or further visits, and upload it again.",
};
const DOUBLE_MS = 450;
const READING_MS = 4000; // A message stays so long, and a little more for each letter, whatever others change.
const shown = new Map(); // Each form's message about the search as it was: after how many events, and until when.
let events = null;
let pointer = null; // The latest press, and the one that a second may echo.
let last = null;

export function refuse(field, message) {
  throw Object.assign(new Error(message), { field });
}

export function numberIn(field, typed = field.value) {
  const text = typed.replace(/[\u2010-\u2015\u2212]/g, "-").trim(); // As pasted from a paper.
  const value = Number(text.replace(",", "."));
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) refuse(field, `Write “${text}” without the comma, or with a point.`);
  if (!Number.isFinite(value) || /^0[box]/i.test(text)) refuse(field, `“${text}” is not a number.`);
  return text ? value : null;
}

export function clearMessage(form) {
  shown.delete(form);
  form.querySelector(".message").replaceChildren();
  for (const field of form.elements) field.removeAttribute("aria-invalid");
}

// Once the search has changed again, a message may no longer be true.
export function retireMessages(now = events, atOnce = false) {
  events = now;
  for (const [form, { after, until }] of shown) if (after !== now && (atOnce || Date.now() > until)) clearMessage(form);
}
setInterval(retireMessages, 500);

// `action` takes the fields and the button that was pressed, and may give a message.
// `whileBusy` gets the buttons that are pressed meanwhile, and `then` runs at the end.
export function handle(id, refresh, action, { whileBusy, then } = {}) {
  const form = $(id);
  const message = form.querySelector(".message");
  message.id = `${id}-message`;
  for (const field of form.querySelectorAll("input, textarea")) field.setAttribute("aria-describedby", message.id);
  form.addEventListener("input", ({ target }) => target.getAttribute("aria-invalid") && clearMessage(form));
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.getAttribute("aria-busy") === "true") return whileBusy?.(event.submitter?.value);
    clearMessage(form);
    form.setAttribute("aria-busy", true);
    message.classList.remove("error");
    const [start, focused, before] = [Date.now(), document.activeElement, events];
    const waited = () => `Working, ${Math.round((Date.now() - start) / 1000)} s`;
    const timer = setInterval(() => message.replaceChildren(element("progress"), waited()), 500);
    let [said, failure] = ["", null];
    try {
      said = (await action(form.elements, event.submitter?.value, event.submitter)) ?? "";
    } catch (error) {
      said = error.message.replace(/; amend it to correct that.*/s, (usual) => REMEDIES[id] ?? usual);
      blame(form, (failure = error));
    }
    await refresh();
    clearInterval(timer);
    message.textContent = said;
    form.setAttribute("aria-busy", false);
    keepFocus(form, focused);
    then?.(message);
    if (!failure && events !== before) retireMessages(events, true);
    if (form.getAttribute("aria-busy") === "true") return; // With what was typed ahead.
    // That something was not recorded stays true.
    const lasting = message.classList.contains("error") && (["tell", "sheet", "track"].includes(id) || failure.lost || failure.field);
    if (!lasting || failure?.spent) shown.set(form, { after: events, until: Date.now() + READING_MS + 50 * said.length });
  };
}

function blame(form, error) {
  const blamed = Object.keys(BLAME).find((name) => form.elements[name] && BLAME[name].test(error.message));
  const field = error.field ?? form.elements[blamed] ?? form.querySelector("input, textarea");
  form.querySelector(".message").classList.add("error");
  if (error.lost) return;
  field?.setAttribute("aria-invalid", true);
  field?.closest("details")?.setAttribute("open", "");
  field?.focus();
}

// A button may give way to another. Pressing the key again must not then do something else.
function keepFocus(form, focused) {
  const gone = (one) => one === document.body || !one.offsetParent;
  if (focused === document.body || !gone(document.activeElement)) return;
  const message = Object.assign(form.querySelector(".message"), { tabIndex: -1 });
  (!gone(focused) ? focused : form.offsetParent ? message : home()).focus({ preventScroll: true });
}

// The page has moved under the finger.
export const expectEcho = () => (last = pointer);

// The second half of a double-click, or a held key, is no new intention, whatever now lies under it.
export function ignoreEchoes() {
  const swallow = (event) => {
    event.preventDefault();
    event.stopPropagation();
  };
  const click = (event) => {
    if (!event.detail) return; // By the keyboard.
    const near = last && Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < 24;
    if (near && (event.detail > 1 || event.timeStamp - last.timeStamp < DOUBLE_MS)) return swallow(event);
    const button = event.target.closest("button");
    last = button?.form && button.type === "submit" && !("repeats" in button.dataset) ? event : null;
  };
  const key = (event) => {
    last = null;
    if (event.repeat && (event.key === "Enter" || (event.key === " " && event.target.matches("button")))) swallow(event);
  };
  addEventListener("pointerup", (event) => (pointer = event), true);
  addEventListener("click", click, true);
  addEventListener("keydown", key, true);
  addEventListener("input", () => (last = null), true);
}
