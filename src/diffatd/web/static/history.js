// What was done: the list, the slider, and the buttons that name what they take back.

import { $, element, fill } from "dom";

let wanted = 100;

export const callsWanted = () => wanted;

export function watchHistory(refresh) {
  $("earlier").onclick = () => {
    wanted *= 2;
    refresh();
  };
}

function when(seconds) {
  const time = new Date(1000 * seconds);
  const today = time.toDateString() === new Date().toDateString();
  return time.toLocaleString([], { hour: "2-digit", minute: "2-digit", ...(today ? {} : { day: "numeric", month: "short" }) });
}

export function showHistory({ events, last, calls, n_calls: total, undo, redo }, at, travel) {
  $("time").max = events;
  if (at === null) $("time").value = events;
  $("now").hidden = at === null;
  $("moment").textContent = last ? `${last.text} · ${when(last.time)}` : "The start";
  $("time").setAttribute("aria-valuetext", $("moment").textContent);
  for (const [name, offer] of Object.entries({ Undo: undo, Redo: redo })) {
    const button = Object.assign($(name.toLowerCase()), { hidden: !offer, textContent: `${name}: ${offer?.text}` });
    button.dataset.event = offer?.event;
  }
  const item = ({ end, time, text, undo: offer }) => {
    const look = () => travel(end === events ? null : end);
    const button = element("button", { type: "button", className: "call", value: end, title: "Show the map as it was then", onclick: look }, element("time", {}, when(time)), text);
    if (at !== null && end === last?.end) button.setAttribute("aria-current", true);
    if (!offer) return element("li", {}, button);
    const back = element("button", { className: "link edits", name: end, value: "undo", ariaLabel: `Take back: ${offer.text}` }, "Undo");
    back.dataset.event = offer.event;
    return element("li", {}, button, back);
  };
  fill($("calls"), [calls, at], () => (total ? calls.map(item) : [element("li", { className: "quiet" }, "Nothing yet.")]));
  $("earlier").hidden = calls.length >= total;
}
