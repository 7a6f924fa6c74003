// Where things are on the screen. A place is a mark: its index, and its steps across and down.

import { paint } from "paint";

const MARGIN = 12;
const REACH = 16; // How far from a site a tap may fall, in pixels.

export class PlaceMap {
  pictures = {};
  selection = null;

  constructor(canvas, axes) {
    Object.assign(this, { canvas, axes });
    new ResizeObserver(() => (this.moved ? this.draw() : this.fit())).observe(canvas);
  }

  show(view) {
    const first = !this.view;
    this.view = view;
    first ? this.fit() : this.draw();
  }

  // `scale` is a step's width on the screen, and (x, y) is the map's top left corner.
  fit() {
    if (!this.view || !this.layout.frame) return;
    const { clientWidth, clientHeight } = this.canvas;
    const { width, height, aspect } = this.layout.frame;
    this.scale = this.least = Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height / aspect);
    this.x = (clientWidth - width * this.scale) / 2;
    this.y = (clientHeight - height * this.tall) / 2;
    this.moved = false;
    this.draw();
  }

  get tall() {
    return this.scale * this.layout.frame.aspect;
  }

  pan(dx, dy) {
    const { clientWidth, clientHeight } = this.canvas;
    const { width, height } = this.layout.frame;
    this.x = Math.min(clientWidth - 60, Math.max(60 - width * this.scale, this.x + dx));
    this.y = Math.min(clientHeight - 60, Math.max(60 - height * this.tall, this.y + dy));
    this.moved = true;
    this.draw();
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const closest = this.layout.grid ? 160 : 50_000; // Sites may lie in tight clusters.
    const scale = Math.max(this.least / 2, Math.min(this.scale * factor, Math.max(closest, this.least)));
    const grown = scale / this.scale - 1;
    this.scale = scale;
    this.pan((this.x - x) * grown, (this.y - y) * grown);
  }

  // The nearest cell to a point on the screen.
  cellAt(x, y) {
    return this.cell((x - this.x) / this.scale, (y - this.y) / this.tall);
  }

  // Of an area: a cell, or among sites a point, whose index is its position and so no site's.
  cornerAt(x, y) {
    const steps = [(x - this.x) / this.scale, (y - this.y) / this.tall];
    return this.layout.grid ? this.cellAt(x, y) : [steps.join(), ...steps];
  }

  cell(across, down) {
    const { width, height } = this.layout.frame;
    const [col, row] = [[across, width], [down, height]].map(([at, size]) => Math.max(0, Math.min(size - 1, Math.floor(at))));
    return [row * width + col, col + 0.5, row + 0.5];
  }

  // What is at a point on the screen, if anything is.
  markAt(x, y) {
    const gap = (mark) => Math.hypot(this.centre(mark)[0] - x, this.centre(mark)[1] - y);
    if (!this.layout.grid) return this.nearestSite((mark) => (gap(mark) < REACH ? gap(mark) : Infinity));
    const cell = this.cellAt(x, y);
    const [cx, cy] = this.centre(cell);
    return Math.abs(cx - x) <= this.scale / 2 && Math.abs(cy - y) <= this.tall / 2 ? cell : null;
  }

  // The next place in a direction, or with none to start from, the one in the middle of the view.
  beside(from, dx, dy) {
    const middle = [(this.canvas.clientWidth / 2 - this.x) / this.scale, (this.canvas.clientHeight / 2 - this.y) / this.tall];
    if (this.layout.grid) return from ? this.cell(from[1] + dx, from[2] + dy) : this.cell(...middle);
    if (!from) return this.nearestSite(([, x, y]) => Math.hypot(x - middle[0], y - middle[1]));
    const ahead = ([, x, y]) => (x - from[1]) * dx + (y - from[2]) * dy;
    const aside = ([, x, y]) => Math.abs((x - from[1]) * dy + (y - from[2]) * dx);
    return this.nearestSite((mark) => (ahead(mark) > 0 ? ahead(mark) + 2 * aside(mark) : Infinity)) ?? from;
  }

  nearestSite(distance) {
    let [best, least] = [null, Infinity];
    for (const marks of [this.view.pending.map(({ mark }) => mark), this.view.measured, this.layout.dots])
      for (const mark of marks) if (distance(mark) < least) [best, least] = [mark.slice(0, 3), distance(mark)];
    return best;
  }

  bringIntoView(mark) {
    if (!this.layout.frame) return;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const [x, y] = this.centre(mark);
    if (x < 0 || x > width || y < 0 || y > height) this.pan(width / 2 - x, height / 2 - y);
  }

  centre([, across, down]) {
    return [this.x + across * this.scale, this.y + down * this.tall];
  }

  draw() {
    if (!this.view || !this.layout.frame || this.queued) return;
    this.canvas.classList.toggle("zoomed", this.scale > 1.01 * this.least);
    this.queued = requestAnimationFrame(() => {
      this.queued = null;
      paint(this);
    });
  }
}
