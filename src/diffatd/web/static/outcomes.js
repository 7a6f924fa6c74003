// Outcomes that have names or are only bounds: their fields, and the goals that are set on them.

import { post } from "api";
import { $, capital, element, fill } from "dom";
import { handle, numberIn, refuse } from "submitting";

const MANY = 12; // With more, as of species, most are absent from most places.
const AIMS = { high: "High", low: "Low", range: "A range" };

export const namesOf = ({ outcomes }) => (typeof outcomes === "string" ? [] : Object.keys(outcomes));
const namedFields = () => [...$("named").querySelectorAll("input")];

export function said(outcome, show = String) {
  if (typeof outcome !== "object") return typeof outcome === "number" ? show(outcome) : outcome;
  const all = Object.entries(outcome);
  const some = all.filter(([, value]) => value || all.length <= MANY);
  const more = some.length > MANY ? ` and ${some.length - MANY} more` : "";
  return some.slice(0, MANY).map(([name, value]) => `${name} ${said(value, show)}`).join(", ") + more || "none";
}

export function sought({ goal, threshold, seeking }) {
  if (seeking) return seeking;
  if (Array.isArray(goal)) return goal.join(" to ");
  return threshold === null ? `the ${goal}est` : `${threshold} or ${goal}er`;
}

// Of several outcomes, the plain maps are of the lead.
export function mapName(map, lead) {
  const named = { expected: `expected ${lead}`, uncertainty: `uncertainty of ${lead}` };
  return capital(lead && Object.hasOwn(named, map) ? named[map] : map);
}

export function lowIsBest(map, { lead, status: { goal } }) {
  if (!lead) return map === "expected" && goal === "low";
  return map.startsWith("expected") && goal[map.slice("expected ".length) || lead] === "low";
}

// A number, or a bound such as >10.
export function resultIn(field) {
  const [, sign, rest] = field.value.trim().match(/^([<>≤≥]?)=?(.*)$/s);
  if (!sign) return numberIn(field);
  return `${sign}${numberIn(field, rest) ?? refuse(field, `Write the limit too, as in ${sign}10.`)}`;
}

export function showFields(status) {
  const names = namesOf(status);
  const amounts = names.length > MANY && Object.values(status.outcomes).every((kind) => kind !== "value");
  $("one-outcome").hidden = names.length > 0;
  $("named").hidden = !names.length;
  $("blanks").hidden = !amounts;
  const field = (name) => {
    const input = element("input", { autocomplete: "off" });
    input.dataset.outcome = name;
    return element("label", {}, element("span", {}, name), input);
  };
  fill($("named"), names, () => names.map(field));
}

export const firstField = () => namedFields()[0] ?? $("tell").elements.outcome;

export function fillNamed(outcome) {
  const values = new Map(Object.entries(outcome ?? {}));
  for (const field of namedFields()) field.value = field.dataset.was = values.get(field.dataset.outcome) ?? "";
}

// An amendment has only what was changed, and is null if nothing was.
export function namedIn(amending) {
  const zero = !amending && !$("blanks").hidden && $("tell").elements.zeros.checked;
  const fields = namedFields().filter((field) => !amending || field.value !== field.dataset.was);
  for (const field of fields) if (amending && !field.value.trim()) refuse(field, "An outcome can be replaced, but not removed.");
  const given = fields.map((field) => [field.dataset.outcome, resultIn(field) ?? (zero ? 0 : null)]).filter(([, value]) => value !== null);
  if (!given.length && !amending) refuse(firstField(), "Enter at least one outcome.");
  return given.length ? Object.fromEntries(given) : null;
}

// One row for each outcome that has a goal, and one to add another.
export function showGoals(status) {
  const { goal, threshold } = status;
  const names = namesOf(status);
  $("goals").hidden = !names.length;
  if (!names.length) return;
  $("each").hidden = Object.values(status.outcomes).every((kind) => kind === "value");
  const bars = new Map(Object.entries(threshold ?? {}));
  const aims = goal === "each" ? [] : Object.entries(goal);
  fill($("aims"), [goal, threshold], () => [...aims.map(([name, aim]) => aimRow(names, name, aim, bars.get(name))), aimRow(names)]);
}

function aimRow(names, name = "", aim = "high", bar = "") {
  const ranged = Array.isArray(aim);
  const which = element("select", {}, new Option(name ? "No goal" : "Add a goal", ""), ...names.map((one) => new Option(one, one, false, one === name)));
  const kind = element("select", {}, ...Object.entries(AIMS).map(([value, text]) => new Option(text, value, false, value === (ranged ? "range" : aim))));
  const [from, to] = (ranged ? aim : [bar, ""]).map((value) => element("input", { value, autocomplete: "off" }));
  const labels = [["Outcome", which], ["Seek", kind], ["Threshold", from], ["To", to]].map(([text, field]) => element("label", {}, element("span", {}, text), field));
  const row = element("div", { className: "row" }, ...labels);
  kind.onchange = () => {
    labels[3].hidden = kind.value !== "range";
    labels[2].firstChild.textContent = kind.value === "range" ? "From" : "Threshold";
  };
  kind.onchange();
  which.onchange = () => row === $("aims").lastChild && which.value && $("aims").append(aimRow(names));
  return row;
}

export function rangeIn(from, to) {
  return [from, to].map((field) => numberIn(field) ?? refuse(field, "Enter both ends of the range."));
}

export function watchGoals(refresh) {
  handle("goals", refresh, async (_, action) => {
    const [goal, threshold] = [new Map(), new Map()];
    for (const row of $("aims").children) {
      const [which, kind, from, to] = row.querySelectorAll("select, input");
      if (!which.value || action === "each") continue;
      if (goal.has(which.value)) refuse(which, `${which.value} has two goals; keep one.`);
      goal.set(which.value, kind.value === "range" ? rangeIn(from, to) : kind.value);
      if (kind.value !== "range") threshold.set(which.value, numberIn(from));
    }
    await post("goal", action === "each" ? { goal: "each" } : { goal: Object.fromEntries(goal), threshold: Object.fromEntries(threshold) });
    return "The goals are set. All measurements count under them.";
  });
}
