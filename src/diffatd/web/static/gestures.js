// Mouse, touch and keyboard on the map.

import { $ } from "dom";

const ARROWS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

export function watchGestures(map, { select, hover, enter, reveal }) {
  const { canvas } = map;
  const fingers = new Map();
  const areaMode = () => $("area-mode").getAttribute("aria-pressed") === "true";
  const cellOf = (event) => map.cornerAt(event.offsetX, event.offsetY);
  const markOf = (event) => map.markAt(event.offsetX, event.offsetY);
  const setAreaMode = (on) => {
    $("area-mode").setAttribute("aria-pressed", on);
    canvas.classList.toggle("selecting", on);
  };
  let drag = null;

  canvas.onpointerdown = (event) => {
    if (!map.view || event.button) return;
    canvas.setPointerCapture(event.pointerId);
    canvas.focus({ preventScroll: true });
    fingers.set(event.pointerId, [event.offsetX, event.offsetY]);
    const from = event.shiftKey || areaMode() ? cellOf(event) : null;
    drag = fingers.size === 1 ? { from, travel: 0 } : { travel: Infinity };
  };

  canvas.onpointermove = (event) => {
    if (!map.view) return;
    const before = fingers.get(event.pointerId);
    if (!before) return hover(markOf(event));
    const now = [event.offsetX, event.offsetY];
    const other = [...fingers].find(([id]) => id !== event.pointerId)?.[1];
    const gap = (point, to) => Math.hypot(point[0] - to[0], point[1] - to[1]);
    fingers.set(event.pointerId, now);
    drag.travel += gap(now, before);
    if (other) map.zoom(gap(now, other) / Math.max(gap(before, other), 1), ...other);
    else if (drag.from) select(drag.from, cellOf(event));
    else if (drag.travel > 5) map.pan(now[0] - before[0], now[1] - before[1]);
  };

  canvas.onpointerup = (event) => {
    if (!fingers.delete(event.pointerId)) return;
    const tapped = drag.travel <= 5 && markOf(event);
    if (tapped) select(tapped);
    if (tapped || drag.from) reveal();
    if (drag.from) setAreaMode(false);
  };
  // The page may have scrolled, and the click that follows a tap would press what is now under it.
  canvas.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
  canvas.onpointercancel = (event) => fingers.delete(event.pointerId);
  canvas.onpointerleave = () => hover(null);

  const wheel = (event) => {
    // Where the page scrolls, so does the wheel. A pinch on a touchpad comes with Ctrl.
    if (!event.ctrlKey && document.documentElement.scrollHeight > innerHeight + 1) return;
    event.preventDefault();
    map.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
  };
  canvas.addEventListener("wheel", wheel, { passive: false });

  const zoom = (factor) => {
    const to = map.selection?.to;
    map.zoom(factor, ...(to ? map.centre(to) : []));
  };
  const keys = { "+": () => zoom(1.6), "=": () => zoom(1.6), "-": () => zoom(1 / 1.6), 0: () => map.fit(), Enter: enter };
  canvas.onkeydown = (event) => {
    const step = ARROWS[event.key];
    if (!map.view || event.ctrlKey || event.metaKey || !(step || keys[event.key])) return;
    event.preventDefault();
    if (!step) return keys[event.key]();
    const was = map.selection;
    const to = map.beside(was?.to, ...step);
    select(event.shiftKey && was && map.layout.grid ? was.from : to, to);
    map.bringIntoView(to);
  };

  $("zoom-in").onclick = keys["+"];
  $("zoom-out").onclick = keys["-"];
  $("zoom-fit").onclick = keys[0];
  $("area-mode").onclick = () => setAreaMode(!areaMode());
}
