// Small helpers. Text only ever goes in as text nodes, so a name or a note cannot become markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function download(data, name) {
  const href = URL.createObjectURL(data);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function swatch(colour) {
  const made = element("i", { className: "swatch" });
  made.style.background = colour;
  return made;
}

export function bar(share) {
  const made = element("i", { className: "bar" });
  made.style.setProperty("--share", `${100 * share}%`);
  return made;
}

// Fills a list anew if what it shows has changed. The keyboard's focus stays on the same `name`.
export function fill(list, shows, make) {
  const key = JSON.stringify(shows);
  if (list.dataset.key === key) return;
  const focused = list.contains(document.activeElement) && document.activeElement;
  const controls = () => [...list.querySelectorAll("button, input")];
  const place = controls().indexOf(focused);
  list.dataset.key = key;
  list.replaceChildren(...make());
  if (!focused) return;
  const same = controls().find((one) => one.name === focused.name && one.value === focused.value);
  (same ?? controls()[place] ?? controls().at(-1) ?? home()).focus({ preventScroll: true });
}

// Where the focus goes when what held it is gone.
export const home = () => ($("map").offsetParent ? $("map") : $("find").elements.site);

export const isArea = ({ from, to }) => from[0] !== to[0] || typeof to[0] !== "number";

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

// Null is a figure that is not known.
export function number(value) {
  if (value === null) return "?";
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value && Math.abs(value) < 1e-3 ? value.toExponential(1) : value.toLocaleString("en", digits);
}

// Where a place is on the Earth or along its axes; empty if it has no position.
export function position(cell, unit = "") {
  if ("lon" in cell) return `lon ${cell.lon.toFixed(5)}, lat ${cell.lat.toFixed(5)}`;
  const axes = ["x", "y", "z"].filter((axis) => axis in cell);
  return axes.length ? `${axes.map((axis) => `${axis} ${cell[axis]}`).join(", ")} ${unit}`.trim() : "";
}

// Runs `job` now, or once more when the run in progress ends, however often it is called meanwhile.
export function latest(job) {
  let running = null;
  let again = false;
  return () => {
    again = true;
    running ??= (async () => {
      try {
        while (again) {
          again = false;
          await job();
        }
      } finally {
        running = null;
      }
    })();
    return running;
  };
}
