// Draws the map. A grid's layers are pictures with a pixel a cell, so a frame costs the same at any size.

import { drawAxes, drawScaleBar } from "axes";
import { drawLabel, drawStarts, drawStopNumbers } from "labels";

const HIDDEN = "#ccd6e3";
const colours = new WeakMap();

export function paint(map) {
  const pen = cleared(map.canvas);
  if (map.layout.grid) drawCells(pen, map);
  const bar = drawScaleBar(pen, map); // Under every mark, so as to hide none.
  if (!map.layout.grid) drawSites(pen, map);
  if (map.pursuit) drawSweeps(pen, map);
  for (const team of map.view.teams) drawPath(pen, map, team);
  drawMeasured(pen, map);
  drawPending(pen, map);
  if (map.selection) outline(pen, map, map.selection.from, map.selection.to, "#1c2430", 3);
  drawStopNumbers(pen, map, sideOf(map), drawStarts(pen, map));
  drawAxes(cleared(map.axes), map);
  map.axes.setAttribute("aria-label", `Axes: ${map.layout.frame.names.filter(Boolean).join(" and ")}${bar && `. Scale bar: ${bar}`}`);
}

function cleared(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

// The size of a place on the screen.
const sideOf = (map) => (map.layout.grid ? Math.min(map.scale, map.tall) : Math.max(6, Math.min(map.scale, 26)));
const colourOf = (map, team) => map.view.teams.find(({ name }) => name === team).colour;

function drawCells(pen, map) {
  const { shape, cell } = map.layout.grid;
  const whole = [map.x, map.y, map.layout.frame.width * map.scale, map.layout.frame.height * map.tall];
  const { layer, backdrop, revealed, excluded, missed } = map.pictures;
  pen.fillStyle = HIDDEN;
  pen.fillRect(...whole);
  pen.imageSmoothingEnabled = map.scale < 1;
  if (layer ?? backdrop) pen.drawImage(layer ?? backdrop, ...whole);
  if (excluded) pen.drawImage(excluded, ...whole);
  if (!(missed ?? revealed) || layer) return;
  // The last row and column of cells may hold fewer pixels than the rest.
  pen.drawImage(missed ?? revealed, map.x, map.y, (shape[1] / cell[1]) * map.scale, (shape[0] / cell[0]) * map.tall);
}

// For sites, a picture has a pixel for each that is drawn.
function pixelsOf(picture) {
  if (picture && !colours.has(picture)) {
    const pen = new OffscreenCanvas(picture.width, 1).getContext("2d");
    pen.drawImage(picture, 0, 0);
    const { data } = pen.getImageData(0, 0, picture.width, 1);
    colours.set(picture, Array.from({ length: picture.width }, (_, n) => data[4 * n + 3] && `rgb(${data.slice(4 * n, 4 * n + 3)})`));
  }
  return colours.get(picture) ?? [];
}

function drawSites(pen, map) {
  const [shown, closed] = [map.pictures.layer ?? map.pictures.backdrop, map.pictures.excluded].map(pixelsOf);
  const radius = Math.max(1.5, Math.min(map.scale / 3, 8));
  map.layout.dots.forEach((mark, n) => {
    const [x, y] = map.centre(mark);
    pen.fillStyle = closed[n] || shown[n] || "#a9b6c8";
    if (radius < 2.5) return pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
  });
}

function drawPath(pen, map, { path, colour }) {
  pen.beginPath();
  for (const mark of path) pen.lineTo(...map.centre(mark));
  for (const [strokeStyle, lineWidth] of [["#ffffffb0", 4], [colour, 2]]) {
    Object.assign(pen, { strokeStyle, lineWidth, lineJoin: "round" });
    pen.stroke();
  }
}

// A segment that is out has its team's colour, and lies over its neighbours' edges.
function drawSweeps(pen, map) {
  const trace = (line, colour, width, dashes) => {
    pen.beginPath();
    line.forEach((point, n) => point && pen[line[n - 1] ? "lineTo" : "moveTo"](...map.centre([null, ...point])));
    for (const [strokeStyle, lineWidth, dash] of [["#ffffffb0", width + 1.5, []], [colour, width, dashes]]) {
      Object.assign(pen, { strokeStyle, lineWidth, lineJoin: "round" });
      pen.setLineDash(dash);
      pen.stroke();
    }
    pen.setLineDash([]);
  };
  const colour = (team) => map.view.teams.find(({ name }) => name === team)?.colour ?? "#1c2430";
  for (const { row, line } of map.pursuit.sweeps) trace(line, colour(row.team), 1.3, []);
  for (const { row, line } of map.pursuit.segments.toSorted((a, b) => (a.row.state === "out") - (b.row.state === "out"))) {
    trace(line, row.state === "out" ? colour(row.team) : "#1c2430", row.state === "out" ? 2.5 : 0.8, [5, 4]);
    const middle = [0, 1].map((axis) => line.filter(Boolean).map((point) => point[axis])).map((all) => (Math.min(...all) + Math.max(...all)) / 2);
    drawLabel(pen, row.segment, map.centre([null, ...middle]));
  }
}

function drawMeasured(pen, map) {
  const { clientWidth: width, clientHeight: height } = map.canvas;
  const side = sideOf(map);
  // Over revealed pixels the marks shrink, so as not to hide them.
  const bare = map.pictures.revealed && !map.pictures.layer;
  const most = map.view.measured.reduce((high, told) => Math.max(high, told[3]), 0);
  // A raw value says nothing of how much target there is, so its marks are all of one size.
  const { outcomes, goal } = map.view.status;
  const size = (outcome) => (goal ? 0.5 : outcomes === "count" ? outcome / most : outcome);
  for (const hit of [false, true])
    for (const { name, colour } of map.view.teams) {
      pen.beginPath();
      for (const told of map.view.measured) {
        const [x, y] = map.centre(told);
        if (told[4] !== hit || told[5] !== name || x < -side || x > width + side || y < -side || y > height + side) continue;
        const share = hit ? 0.17 + 0.26 * Math.sqrt(size(told[3])) : 0.14;
        const radius = hit && !bare ? Math.max(side, 7) * share : Math.max(side * share * (bare ? 0.55 : 1), hit ? 1.5 : 1);
        if (side < 6) pen.rect(x - radius, y - radius, 2 * radius, 2 * radius);
        else {
          pen.moveTo(x + radius, y);
          pen.arc(x, y, radius, 0, 2 * Math.PI);
        }
      }
      pen.fillStyle = hit ? "#e69f00" : side < 6 && !map.pictures.layer ? "#566273" : "white";
      pen.fill();
      Object.assign(pen, { strokeStyle: name === null ? "#1c2430b0" : colour, lineWidth: name === null ? 1 : 1.3 });
      if (side >= 6) pen.stroke();
    }
}

// Many small squares side by side would hide the path through them, so those are dots on it.
function drawPending(pen, map) {
  const crowded = sideOf(map) < 22 && map.view.pending.length > 30;
  for (const { mark, team } of map.view.pending) {
    if (!crowded) outline(pen, map, mark, mark, colourOf(map, team), 0);
    else {
      const [[x, y], half] = [map.centre(mark), Math.max(sideOf(map) / 4, 2)];
      Object.assign(pen, { fillStyle: colourOf(map, team), strokeStyle: "white", lineWidth: 1 });
      for (const draw of ["fillRect", "strokeRect"]) pen[draw](x - half, y - half, 2 * half, 2 * half);
    }
  }
}

// With a white edge, so that it shows on every colour, and never too small to see.
function outline(pen, map, from, to, colour, padding) {
  const [[x0, y0], [x1, y1]] = [map.centre(from), map.centre(to)];
  const [wide, tall] = map.layout.grid ? [map.scale, map.tall] : typeof to[0] === "number" ? [sideOf(map), sideOf(map)] : [0, 0];
  const width = Math.max(Math.abs(x1 - x0) + wide, 8) + 2 * padding;
  const height = Math.max(Math.abs(y1 - y0) + tall, 8) + 2 * padding;
  for (const [strokeStyle, lineWidth] of [["white", 4], [colour, 2]]) {
    Object.assign(pen, { strokeStyle, lineWidth });
    pen.strokeRect((x0 + x1 - width) / 2, (y0 + y1 - height) / 2, width, height);
  }
}
