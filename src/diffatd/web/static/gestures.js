// Mouse, touch and keyboard on the map.

import { $ } from "dom";

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export function watchGestures(map, { select, hover, enter }) {
  const { canvas } = map;
  const fingers = new Map();
  const areaMode = () => $("area-mode").getAttribute("aria-pressed") === "true";
  const cellOf = (event) => map.cellAt(event.offsetX, event.offsetY);
  let drag = null;

  canvas.onpointerdown = (event) => {
    if (!map.view || event.button) return;
    canvas.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, [event.offsetX, event.offsetY]);
    const from = event.shiftKey || areaMode() ? map.clamp(cellOf(event)) : null;
    drag = fingers.size === 1 ? { from, travel: 0 } : { travel: Infinity };
  };

  canvas.onpointermove = (event) => {
    if (!map.view) return;
    const before = fingers.get(event.pointerId);
    if (!before) return hover(map.holds(cellOf(event)) ? cellOf(event) : null);
    const now = [event.offsetX, event.offsetY];
    const other = [...fingers].find(([id]) => id !== event.pointerId)?.[1];
    const gap = (point, to) => Math.hypot(point[0] - to[0], point[1] - to[1]);
    fingers.set(event.pointerId, now);
    drag.travel += gap(now, before);
    if (other) map.zoom(gap(now, other) / Math.max(gap(before, other), 1), ...other);
    else if (drag.from) select(drag.from, map.clamp(cellOf(event)));
    else if (drag.travel > 5) map.pan(now[0] - before[0], now[1] - before[1]);
  };

  canvas.onpointerup = (event) => {
    if (!fingers.delete(event.pointerId)) return;
    if (drag.travel <= 5 && map.holds(cellOf(event))) select(cellOf(event));
    if (drag.from) $("area-mode").setAttribute("aria-pressed", false);
  };
  canvas.onpointercancel = (event) => fingers.delete(event.pointerId);
  canvas.onpointerleave = () => hover(null);

  const wheel = (event) => {
    event.preventDefault();
    map.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
  };
  canvas.addEventListener("wheel", wheel, { passive: false });

  const zoom = (factor) => {
    const to = map.selection?.to;
    map.zoom(factor, ...(to ? map.centre(to.row, to.col) : []));
  };
  const keys = { "+": () => zoom(1.6), "=": () => zoom(1.6), "-": () => zoom(1 / 1.6), 0: () => map.fit(), Enter: enter };
  canvas.onkeydown = (event) => {
    const step = ARROWS[event.key];
    if (!map.view || event.ctrlKey || event.metaKey || !(step || keys[event.key])) return;
    event.preventDefault();
    if (!step) return keys[event.key]();
    const was = map.selection;
    const middle = map.cellAt(canvas.clientWidth / 2, canvas.clientHeight / 2);
    const to = map.clamp(was ? { row: was.to.row + step[0], col: was.to.col + step[1] } : middle);
    select(event.shiftKey && was ? was.from : to, to);
    map.bringIntoView(to);
  };

  $("zoom-in").onclick = keys["+"];
  $("zoom-out").onclick = keys["-"];
  $("zoom-fit").onclick = keys[0];
  $("area-mode").onclick = () => $("area-mode").setAttribute("aria-pressed", !areaMode());
}
