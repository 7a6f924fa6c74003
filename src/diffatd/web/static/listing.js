// Sites that have no position, as a table.

import { blob } from "api";
import { $, count, download, element, fill, number } from "dom";
import { thumbnail } from "looks";

const PAGE = 100;
const digits = (value, most) => (value === null ? "?" : String(Number(value.toPrecision(most))));
const COLUMNS = {
  free: { Score: ({ score }) => digits(score, 4), Expected: ({ expected }) => digits(expected, 4), Uncertainty: ({ uncertainty }) => number(uncertainty) },
  measured: { Outcome: ({ outcome }) => digits(outcome, 10) },
};
let wanted = PAGE;

export const rowsWanted = () => wanted;

export function showListing({ rows, total }, which, choose) {
  const line = (row) => {
    const button = element("button", { className: "link", value: row.mark[0], onclick: () => choose(row.mark) }, String(row.id));
    const site = $("start-review").hidden ? [button] : [thumbnail(row.mark[0]), button];
    const cells = [[number(row.rank)], site, ...Object.values(COLUMNS[which]).map((shown) => [shown(row)])];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, ...cell)));
  };
  fill($("listed-head"), which, () => ["#", "Site", ...Object.keys(COLUMNS[which])].map((name) => element("th", {}, name)));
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
