// What every form does. A refusal shows beside its field, what was typed stays, and so does the focus.

import { $, element, home } from "dom";

// The server's messages name the argument that they refuse.
const BLAME = { width: /width/, factor: /factor/, radius: /^radius/, spread: /^spread/, when: /^when|give when/, kind: /already (measured|recorded)/, image: /content|image|pixels|file/i, cost: /^cost|limit of/i, note: /^note/i, detection: /^detection/i, visit: /^visit must|no visit/i, team: /team/i };
const REMEDIES = {
  tell: "; press Amend to correct it, or Record a further visit.",
  sheet: ". Say whether the sheet’s rows are corrections or further visits, and upload it again.",
};
const DOUBLE_MS = 450;

export function refuse(field, message) {
  throw Object.assign(new Error(message), { field });
}

export function numberIn(field) {
  const text = field.value.trim();
  const value = Number(text.replace(",", "."));
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) refuse(field, `Write “${text}” without the comma, or with a point.`);
  if (!Number.isFinite(value) || /^0[box]/i.test(text)) refuse(field, `“${text}” is not a number.`);
  return text ? value : null;
}

export function clearMessage(form) {
  form.querySelector(".message").replaceChildren();
  for (const field of form.elements) field.removeAttribute("aria-invalid");
}

// `action` takes the fields and the button that was pressed, and may give a message.
// `whileBusy` gets the buttons that are pressed meanwhile, and `then` runs at the end.
export function handle(id, refresh, action, { whileBusy, then } = {}) {
  const form = $(id);
  const message = form.querySelector(".message");
  message.id = `${id}-message`;
  for (const field of form.querySelectorAll("input")) field.setAttribute("aria-describedby", message.id);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.getAttribute("aria-busy") === "true") return whileBusy?.(event.submitter?.value);
    clearMessage(form);
    form.setAttribute("aria-busy", true);
    message.classList.remove("error");
    const [start, focused] = [Date.now(), document.activeElement];
    const waited = () => `Working, ${Math.round((Date.now() - start) / 1000)} s`;
    const timer = setInterval(() => message.replaceChildren(element("progress"), waited()), 500);
    let said = "";
    try {
      said = (await action(form.elements, event.submitter?.value, event.submitter)) ?? "";
    } catch (error) {
      said = error.message.replace(/; amend it to correct that.*/s, (usual) => REMEDIES[id] ?? usual);
      blame(form, error);
    }
    await refresh();
    clearInterval(timer);
    message.textContent = said;
    form.setAttribute("aria-busy", false);
    keepFocus(form, focused);
    then?.(message);
  };
}

function blame(form, error) {
  const blamed = Object.keys(BLAME).find((name) => form.elements[name] && BLAME[name].test(error.message));
  const field = error.field ?? form.elements[blamed] ?? form.querySelector("input");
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

// The second half of a double-click, or a held key, is no new intention, whatever now lies under it.
export function ignoreEchoes() {
  let last = null;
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
  addEventListener("click", click, true);
  addEventListener("keydown", key, true);
  addEventListener("input", () => (last = null), true);
}
