// The cards of a search for one target: time, tracks, clues and segments.

import { post, upload } from "api";
import { $, count, element, fill, number, shape, swatch } from "dom";
import { handle, numberIn, refuse } from "submitting";

const percent = (chance) => `${number(Number((100 * chance).toFixed(1)))}%`;
const textIn = (field) => field.value.trim() || null;
const fileIn = async (field) => (field.files[0] ? upload(field.files[0]) : null);

export function showPursuit(pursuit, map) {
  const { status, teams } = map.view;
  const { grid, on_earth: onEarth } = map.layout;
  $("pursuit").hidden = !pursuit;
  $("discovery").hidden = Boolean(pursuit);
  $("segments").hidden = !pursuit?.segments.length;
  if (!pursuit) return;
  const moves = "time" in status;
  for (const part of document.querySelectorAll(".timed")) part.hidden = !moves;
  for (const part of document.querySelectorAll(".gridded")) part.hidden = !grid;
  for (const field of document.querySelectorAll("[data-earth]")) field.placeholder = onEarth ? field.dataset.earth : field.dataset.cells;
  $("success").textContent = `Chance of success ${percent(status.success)}; outside ${percent(status.outside)}${moves ? `; time ${number(status.time)} h` : ""}.`;
  $("moves").textContent = pursuit.motion;
  if (moves) showCurve(pursuit.curve);
  const colour = (team) => teams.find(({ name }) => name === team)?.colour;
  const line = ({ kind, note, team, when, cost }) => {
    const parts = [note, team, when !== undefined && `at ${number(when)} h`, cost && `cost ${number(cost)}`];
    return element("li", {}, swatch(kind === "clued" ? "none" : colour(team)), parts.filter(Boolean).join(", "));
  };
  const rows = [...pursuit.sweeps.map(({ row }) => row), ...pursuit.clues].sort((a, b) => b.number - a.number);
  fill($("sweeps"), rows, () => rows.map(line));
  const ranked = pursuit.segments.map(({ row }) => row);
  fill($("ranking"), ranked, () => ranked.map(segmentRow));
}

function segmentRow({ segment, state, team, success, effort }) {
  const button = (name, text) => element("button", { className: "link edits", name, value: segment, ariaLabel: `${text}: ${segment}` }, text);
  const name = element("th", { scope: "row" }, segment, state === "out" ? element("small", {}, ` with ${team ?? "no team"}`) : "");
  const buttons = [button("searched", "Searched"), ...(state === "out" ? [" ", button("release", "Release")] : [])];
  return element("tr", {}, name, element("td", {}, percent(success)), element("td", {}, number(effort)), element("td", {}, ...buttons));
}

function showCurve(curve) {
  const [end, top] = [curve.at(-1)[0] || 1, Math.max(...curve.map(([, chance]) => chance)) || 1];
  const at = (time, chance) => `${44 + (268 * time) / end},${102 - (94 * chance) / top}`;
  const steps = curve.flatMap(([time, chance], n) => [at(time, curve[n - 1]?.[1] ?? 0), at(time, chance)]);
  const label = (x, y, anchor, text) => shape("text", { x, y, "text-anchor": anchor }, text);
  $("chances").replaceChildren(
    shape("polyline", { points: "44,4 44,102 316,102", class: "axes" }),
    shape("polyline", { points: steps.join(" ") }),
    label(39, 12, "end", percent(top)),
    label(39, 105, "end", "0"),
    label(178, 116, "middle", "chance of success, by the hour"),
    label(316, 116, "end", number(end)),
  );
}

// `selected` gives the selected area or site as the routes take it.
export function watchPursuit(refresh, selected) {
  const sending = (id, send) =>
    handle(id, refresh, async (...given) => {
      const message = await send(...given);
      $(id).reset();
      return message;
    });

  sending("advance", async ({ time }) => (await post("advance", { time: textIn(time) ?? refuse(time, "Enter how long, such as 2h.") })).message);

  sending("track", async ({ file, width, detection, team, when, cost, repeat }) => {
    const chosen = (await fileIn(file)) ?? refuse(file, "Choose a file first.");
    const said = { width: textIn(width), detection: numberIn(detection), team: textIn(team), when: textIn(when), cost: numberIn(cost) };
    return (await post("track", { file: chosen, ...said, repeat: repeat.checked })).message;
  });

  sending("clue", async ({ file, factor, radius, when, note }) => {
    const where = file.files[0] ? { file: await fileIn(file) } : ((await selected()) ?? refuse(file, "Select a place or an area on the map, or choose a file."));
    return (await post("clue", { ...where, factor: numberIn(factor), radius: textIn(radius), when: textIn(when), note: textIn(note) })).message;
  });

  sending("motion", async ({ drift, currents, spread, walker, since }) => {
    const keeps = walker.value ? walker.value === "yes" : null;
    await post("motion", { drift: textIn(drift), currents: await fileIn(currents), spread: textIn(spread), walker: keeps, since: since.value ? new Date(since.value).toISOString() : null });
    return "The motion holds from now on.";
  });

  sending("divide", async ({ file }) => {
    const rows = await post("divide", { file: (await fileIn(file)) ?? refuse(file, "Choose a file first.") });
    return `There are now ${count(rows.length, "segment")}.`;
  });

  $("segments").elements.detection.onkeydown = (event) => void (event.key === "Enter" && event.preventDefault());
  sending("segments", async ({ team, detection }, segment, button) => {
    if (button.name === "searched") return (await post("track", { segment, team: textIn(team), detection: numberIn(detection) })).message;
    if (button.name === "release") return post("unassign", { segment }).then(() => `Released ${segment}.`);
    const row = await post("assign", { team: textIn(team) });
    return `Handed out ${row.segment}${row.team ? ` to ${row.team}` : ""}.`;
  });
}
