// Small helpers. Text only ever goes in as text nodes, so a name or a note cannot become markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export function number(value) {
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value && Math.abs(value) < 1e-3 ? value.toExponential(1) : value.toLocaleString("en", digits);
}

// Where a cell is on the Earth or on a stage; empty if it is on neither.
export function position(cell, unit) {
  if ("lon" in cell) return `lon ${cell.lon.toFixed(5)}, lat ${cell.lat.toFixed(5)}`;
  return "x" in cell ? `x ${cell.x}, y ${cell.y} ${unit}` : "";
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
