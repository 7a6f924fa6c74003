// Sites that have no position, as a table.

import { blob } from "api";
import { $, count, download, element, fill, number } from "dom";
import { thumbnail } from "looks";
import { said } from "outcomes";

const PAGE = 100;
const MOST_COLUMNS = 8;
const digits = (value, most) => (typeof value === "number" ? String(Number(value.toPrecision(most))) : (value ?? "?"));
const COLUMNS = {
  free: { Score: ({ score }) => digits(score, 4), Expected: ({ expected }) => digits(expected, 4), Uncertainty: ({ uncertainty }) => number(uncertainty) },
  measured: { Outcome: ({ outcome }) => digits(outcome, 10) },
};
let wanted = PAGE;

export const rowsWanted = () => wanted;

// Outcomes that have names get a column each, unless they are as many as species are.
function columnsOf(rows, which) {
  const key = which === "free" ? "expected" : "outcome";
  if (typeof (rows[0]?.[key] ?? 0) !== "object") return Object.entries(COLUMNS[which]);
  const names = [...new Set(rows.flatMap((row) => Object.keys(row[key])))];
  const forecast = (name) => (row) => (row.expected[name] === null ? "?" : `${digits(row.expected[name], 4)} ±\u00a0${number(row.uncertainty[name])}`);
  if (which === "free") return [["Score", COLUMNS.free.Score], ...names.map((name) => [name, forecast(name)])];
  if (names.length > MOST_COLUMNS) return [["Outcomes", ({ outcome }) => said(outcome)]];
  return names.map((name) => [name, ({ outcome }) => digits(outcome[name] ?? "", 6)]);
}

export function showListing({ rows, total }, which, choose, pictured) {
  const columns = columnsOf(rows, which);
  const line = (row) => {
    const button = element("button", { className: "link", value: row.mark[0], onclick: () => choose(row.mark) }, String(row.id));
    const site = pictured ? [thumbnail(row.mark[0]), button] : [button];
    const cells = [[number(row.rank)], site, ...columns.map(([, shown]) => [shown(row)])];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, ...cell)));
  };
  const headings = ["#", "Site", ...columns.map(([name]) => name)];
  fill($("listed-head"), headings, () => headings.map((name) => element("th", {}, name)));
  fill($("listed"), [rows, which], () => rows.map(line));
  const all = count(total, `${which} site`);
  $("listed-count").textContent = rows.length < total ? `The best ${number(rows.length)} of ${all}` : all;
  $("more").hidden = rows.length >= total;
  $("save-ranking").hidden = which !== "free" || !total;
}

export function watchListing(refresh) {
  $("more").onclick = () => {
    wanted *= 2;
    refresh();
  };
  $("save-ranking").onclick = async () => {
    try {
      download(await blob("page/ranked", { format: "csv" }), "ranking.csv");
    } catch (error) {
      $("listed-count").textContent = error.message;
    }
  };
}
