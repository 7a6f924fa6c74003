// The map's axes and its scale bar. Ticks are true along the bottom and the left edge of the view.

const SAMPLES = 40;
const INK = "#566273";

// A round number of at most `most`.
function round(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return power * [5, 2, 1].find((n) => n * power <= most * (1 + 1e-9));
}

const tidy = (value) => String(Number(value.toPrecision(12)));

function reading({ values, width, height }, axis, x, y) {
  const last = values[axis].length - 1;
  const [u, v] = [(x / width) * last, (y / height) * last];
  const [col, row] = [u, v].map((at) => Math.max(0, Math.min(last - 1, Math.floor(at))));
  const along = (line) => line[col] + (u - col) * (line[col + 1] - line[col]);
  const [above, below] = [row, row + 1].map((n) => along(values[axis][n]));
  return above + (v - row) * (below - above);
}

// Round values between two ends on the screen, each with its place there.
function ticks(from, to, read, least) {
  const places = Array.from({ length: SAMPLES + 1 }, (_, n) => from + ((to - from) * n) / SAMPLES);
  const values = places.map(read);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  if (!(high > low && to > from)) return [];
  const step = Math.max(round(((high - low) * 150) / Math.max(to - from, 300)), least);
  const found = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) {
    const at = values.findIndex((value, k) => k < SAMPLES && (value - n * step) * (values[k + 1] - n * step) <= 0);
    const share = (n * step - values[at]) / (values[at + 1] - values[at] || 1);
    found.push([n * step, places[at] + (share * (to - from)) / SAMPLES]);
  }
  return found;
}

export function drawAxes(pen, map) {
  const { frame } = map.layout;
  const { offsetLeft: left, clientWidth: width, clientHeight: height } = map.canvas;
  const [x0, y0] = map.centre([0, 0, 0]);
  const [x1, y1] = map.centre([0, frame.width, frame.height]);
  const [edge, floor] = [Math.max(x0, 0), Math.min(y1, height)];
  const read = (axis, x, y) => reading(frame, axis, (x - x0) / map.scale, (y - y0) / map.tall);
  const least = frame.step === null ? 1 : 0;
  Object.assign(pen, { font: "11px system-ui", textAlign: "center", fillStyle: INK });
  for (const [value, x] of ticks(edge, Math.min(x1, width), (x) => read(0, x, floor), least)) {
    const text = tidy(frame.names[0] === "Longitude" && Math.abs(value) > 180 ? value - 360 * Math.sign(value) : value);
    pen.fillRect(left + x + 0.5, height + 2, 1, 4);
    pen.fillText(text, Math.min(left + x + 1, left + width - pen.measureText(text).width / 2), height + 17);
  }
  pen.fillText(frame.names[0], left + width / 2, height + 32);
  if (!frame.names[1]) return;
  pen.rotate(-Math.PI / 2);
  for (const [value, y] of ticks(Math.max(y0, 0), floor, (y) => read(1, edge, y), least)) {
    pen.fillRect(-y - 1.5, left - 4, 1, 4);
    pen.fillText(tidy(value), Math.min(-y - 1, -pen.measureText(tidy(value)).width / 2), left - 8);
  }
  pen.fillText(frame.names[1], -height / 2, 11);
}

// Returns what it says.
export function drawScaleBar(pen, map) {
  const { step, unit } = map.layout.frame;
  if (step === null) return "";
  const length = round((110 * step) / map.scale);
  const text = unit === "m" && length >= 1000 ? `${tidy(length / 1000)} km` : `${tidy(length)} ${unit}`.trim();
  const [long, right, bottom] = [(length / step) * map.scale, map.canvas.clientWidth - 12, map.canvas.clientHeight - 10];
  Object.assign(pen, { font: "11px system-ui", textAlign: "center", textBaseline: "alphabetic", fillStyle: "#ffffffd9" });
  pen.fillRect(right - long - 6, bottom - 19, long + 12, 24);
  pen.fillStyle = "#1c2430";
  pen.fillRect(right - long, bottom - 2, long, 3);
  pen.fillText(text, right - long / 2, bottom - 6);
  return text;
}
