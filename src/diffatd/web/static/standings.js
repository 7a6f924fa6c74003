// The card that ranks the places, and plots two outcomes against each other.

import { get } from "api";
import { $, element, fill, number, shape } from "dom";
import { namesOf, said } from "outcomes";

const ROWS = 5;
const [LEFT, RIGHT, TOP, BOTTOM] = [46, 312, 8, 184];
const SIGNS = { 1: ">", "-1": "<" };
const nameOf = (row) => ("id" in row ? String(row.id) : `(${row.row}, ${row.col})`);
const digits = (value) => String(Number(value.toPrecision(4)));

// Sites with no position have these lists in place of a map.
export async function showStandings({ view: { status }, layout }, at, choose) {
  const listed = Boolean(status.goal && layout.frame);
  const plot = namesOf(status).length ? await get("page/tradeoff", { at }) : null;
  const [best, ahead] = listed ? await Promise.all(["measured", "free"].map((which) => get("page/table", { which, most: ROWS, at }))) : [];
  $("standings").hidden = !(plot || best?.rows.length);
  $("tradeoff-part").hidden = !plot;
  $("ranks").hidden = !best?.rows.length;
  if (plot) showPlot(plot, choose);
  if (!listed) return;
  const line = (key) => (row) => {
    const button = element("button", { className: "link", value: row.mark[0], onclick: () => choose(row.mark) }, nameOf(row));
    return element("li", {}, button, " ", row[key] === null || status.goal === "each" && key === "expected" ? "" : said(known(row[key]), digits));
  };
  fill($("best"), best.rows, () => best.rows.map(line("outcome")));
  fill($("promising"), ahead.rows, () => ahead.rows.map(line("expected")));
}

const known = (value) => (typeof value === "object" ? Object.fromEntries(Object.entries(value).filter(([, one]) => one !== null)) : value);

function showPlot({ names, aims, spans, best, about_best, others, promising, marks, sides }, choose) {
  const all = [...others, ...best, ...promising];
  const ends = [0, 1].map((axis) => {
    const values = [...all.map((point) => point[axis + 1]), ...spans[axis].filter((end) => end !== null)];
    return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
  });
  const share = (axis, value) => 0.07 + 0.86 * ((value - ends[axis][0]) / (ends[axis][1] - ends[axis][0]) || 0);
  const x = (value, open) => (value === null ? open : LEFT + (RIGHT - LEFT) * share(0, value));
  const y = (value, open) => (value === null ? open : BOTTOM - (BOTTOM - TOP) * share(1, value));
  const dot = (kind, r) => ([index, ...at]) => {
    const about = names.map((name, n) => `${name} ${SIGNS[sides[index]?.[n]] ?? ""}${digits(at[n])}`);
    const made = shape("circle", { cx: x(at[0]), cy: y(at[1]), r, class: kind }, shape("title", {}, about.join(", ")));
    made.onclick = () => choose(marks[index]);
    return made;
  };
  // A bound stands at its limit, and an arrow points to where the value lies.
  const arrows = ([index, ...at]) =>
    (sides[index] ?? []).flatMap((side, axis) => {
      const transform = `translate(${x(at[0])} ${y(at[1])}) rotate(${(side > 0 ? 0 : 180) - 90 * axis})`;
      return side ? [shape("path", { d: "M0 0H11M8 -2.5L11 0L8 2.5", transform, class: "bound" })] : [];
    });
  const label = (attributes, text) => shape("text", attributes, text);
  const [left, right, low, high] = [x(spans[0][0], LEFT), x(spans[0][1], RIGHT), y(spans[1][0], BOTTOM), y(spans[1][1], TOP)];
  const passing = spans.flat().some((end) => end !== null) ? [shape("rect", { x: left, y: high, width: right - left, height: low - high })] : [];
  const title = (axis) => `${names[axis].slice(0, 20)} (${aims[axis]})`;
  $("tradeoff").replaceChildren(
    ...passing,
    shape("polyline", { points: `${LEFT},${TOP} ${LEFT},${BOTTOM} ${RIGHT},${BOTTOM}`, class: "axes" }),
    ...[...others, ...best].flatMap(arrows),
    ...others.map(dot("other", 2.5)),
    ...promising.map(dot("ahead", 3.5)),
    ...best.map(dot("best", 4)),
    ...ends[0].map((end) => label({ x: x(end), y: BOTTOM + 13, "text-anchor": "middle" }, number(end))),
    ...ends[1].map((end) => label({ x: LEFT - 4, y: y(end) + 4, "text-anchor": "end" }, number(end))),
    label({ x: (LEFT + RIGHT) / 2, y: BOTTOM + 25, "text-anchor": "middle" }, title(0)),
    label({ transform: `translate(10 ${(TOP + BOTTOM) / 2}) rotate(-90)`, "text-anchor": "middle" }, title(1)),
  );
  $("tradeoff-key").textContent = `Orange: ${about_best}. Rings: the most promising, as expected.${Object.keys(sides).length ? " Arrows: bounds, with the value further that way." : ""}`;
}
