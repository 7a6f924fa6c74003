// What is written on the map: the teams' starts, and the numbers of their stops.

const FONT = { font: "bold 11px system-ui", textAlign: "center", textBaseline: "middle" };
const HEIGHT = 12;
const ROOMY = 14; // Places that are smaller are hidden by their numbers, so those keep further apart.

export function drawLabel(pen, text, at) {
  Object.assign(pen, FONT, { lineWidth: 3, lineJoin: "round", strokeStyle: "white", fillStyle: "#1c2430" });
  pen.strokeText(text, ...at);
  pen.fillText(text, ...at);
}

// Gives the boxes that they take up, each as its middle and its size.
export function drawStarts(pen, map) {
  const boxes = [];
  for (const { start, colour } of map.view.teams)
    for (const [middle, y] of start.map((mark) => map.centre(mark))) {
      // Teams that share a start stand side by side.
      let x = middle;
      while (boxes.some((box) => box[0] === x && box[1] === y)) x += 8;
      pen.beginPath();
      for (const [dx, dy] of [[0, -10], [9, 7], [-9, 7]]) pen.lineTo(x + dx, y + dy);
      pen.closePath();
      Object.assign(pen, { fillStyle: colour, strokeStyle: "white", lineWidth: 2, lineJoin: "round" });
      pen.fill();
      pen.stroke();
      boxes.push([x, y, 16, 16]);
    }
  return boxes;
}

// A number that would lie on another is left out until the map is zoomed. The selected stop, the
// ends of each team's way, and round numbers go first.
export function drawStopNumbers(pen, map, side, taken) {
  const { clientWidth, clientHeight } = map.canvas;
  const { pending, teams } = map.view;
  const ends = new Set(teams.flatMap(({ name }) => [pending.find(({ team }) => team === name), pending.findLast(({ team }) => team === name)]));
  const turn = (stop) => (stop.mark[0] === map.selection?.to[0] ? -2 : ends.has(stop) ? -1 : [100, 50, 10, 5, 1].findIndex((step) => stop.order % step === 0));
  const gap = side < ROOMY ? 8 : 2;
  Object.assign(pen, FONT);
  for (const { mark, order } of pending.toSorted((a, b) => turn(a) - turn(b))) {
    const [x, y] = map.centre(mark);
    if (x < 0 || y < 0 || x > clientWidth || y > clientHeight) continue;
    const box = [x, y, pen.measureText(order).width, HEIGHT];
    const clear = ([left, top, width, height]) => Math.abs(left - x) >= (width + box[2]) / 2 + gap || Math.abs(top - y) >= (height + HEIGHT) / 2 + gap / 2;
    if (!taken.every(clear)) continue;
    taken.push(box);
    drawLabel(pen, order, [x, y]);
  }
}
