// Draws the grid. Layers are pictures with a pixel a cell, so a frame costs the same at any size.

const HIDDEN = "#ccd6e3";
const MARGIN = 12;

export class GridMap {
  pictures = {};
  selection = null;

  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => (this.moved ? this.draw() : this.fit())).observe(canvas);
  }

  show(view) {
    const first = !this.view;
    this.view = view;
    this.rows = view.status.rows;
    this.cols = view.status.cols;
    this.aspect = view.grid.cell[0] / view.grid.cell[1];
    first ? this.fit() : this.draw();
  }

  // `scale` is a cell's width on the screen, and (x, y) is the grid's top left corner.
  fit() {
    if (!this.view) return;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    this.least = Math.min((width - 2 * MARGIN) / this.cols, (height - 2 * MARGIN) / this.rows / this.aspect);
    this.scale = this.least;
    this.x = (width - this.cols * this.scale) / 2;
    this.y = (height - this.rows * this.tall) / 2;
    this.moved = false;
    this.draw();
  }

  get tall() {
    return this.scale * this.aspect;
  }

  pan(dx, dy) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    this.x = Math.min(width - 60, Math.max(60 - this.cols * this.scale, this.x + dx));
    this.y = Math.min(height - 60, Math.max(60 - this.rows * this.tall, this.y + dy));
    this.moved = true;
    this.draw();
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const scale = Math.max(this.least / 2, Math.min(this.scale * factor, Math.max(160, this.least)));
    const grown = scale / this.scale - 1;
    this.scale = scale;
    this.pan((this.x - x) * grown, (this.y - y) * grown);
  }

  cellAt(x, y) {
    return { row: Math.floor((y - this.y) / this.tall), col: Math.floor((x - this.x) / this.scale) };
  }

  clamp({ row, col }) {
    const within = (value, count) => Math.max(0, Math.min(count - 1, value));
    return { row: within(row, this.rows), col: within(col, this.cols) };
  }

  holds({ row, col }) {
    return row >= 0 && row < this.rows && col >= 0 && col < this.cols;
  }

  bringIntoView({ row, col }) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const [x, y] = this.centre(row, col);
    if (x < 0 || x > width || y < 0 || y > height) this.pan(width / 2 - x, height / 2 - y);
  }

  centre(row, col) {
    return [this.x + (col + 0.5) * this.scale, this.y + (row + 0.5) * this.tall];
  }

  draw() {
    if (!this.view || this.queued) return;
    this.queued = requestAnimationFrame(() => {
      this.queued = null;
      const { canvas } = this;
      canvas.width = canvas.clientWidth * devicePixelRatio;
      canvas.height = canvas.clientHeight * devicePixelRatio;
      const pen = canvas.getContext("2d");
      pen.scale(devicePixelRatio, devicePixelRatio);
      this.drawLayers(pen);
      this.drawMeasured(pen);
      this.drawPending(pen);
      if (this.selection) this.outline(pen, this.selection, "#1c2430");
    });
  }

  drawLayers(pen) {
    const { shape, cell } = this.view.grid;
    const whole = [this.x, this.y, this.cols * this.scale, this.rows * this.tall];
    const { layer, revealed, excluded } = this.pictures;
    pen.fillStyle = HIDDEN;
    pen.fillRect(...whole);
    pen.imageSmoothingEnabled = this.scale < 1;
    if (layer) pen.drawImage(layer, ...whole);
    if (excluded) pen.drawImage(excluded, ...whole);
    if (!revealed || layer) return;
    // The last row and column of cells may hold fewer pixels than the rest.
    pen.drawImage(revealed, this.x, this.y, (shape[1] / cell[1]) * this.scale, (shape[0] / cell[0]) * this.tall);
  }

  drawMeasured(pen) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const side = Math.min(this.scale, this.tall);
    // Over revealed pixels the marks shrink, so as not to hide them.
    const bare = this.pictures.revealed && !this.pictures.layer;
    const most = this.view.measured.reduce((high, told) => Math.max(high, told[2]), 0);
    // A raw value says nothing of how much target there is, so its marks are all of one size.
    const { outcomes } = this.view.status;
    const size = (outcome) => (outcomes === "value" ? 0.5 : outcomes === "count" ? outcome / most : outcome);
    for (const hit of [false, true]) {
      pen.beginPath();
      for (const [row, col, outcome, found] of this.view.measured) {
        const [x, y] = this.centre(row, col);
        if (found !== hit || x < -side || x > width + side || y < -side || y > height + side) continue;
        const share = hit ? 0.17 + 0.2 * Math.sqrt(size(outcome)) : 0.13;
        const radius = Math.max(side * share * (bare ? 0.55 : 1), hit ? 1.5 : 1);
        if (side < 6) pen.rect(x - radius, y - radius, 2 * radius, 2 * radius);
        else {
          pen.moveTo(x + radius, y);
          pen.arc(x, y, radius, 0, 2 * Math.PI);
        }
      }
      pen.fillStyle = hit ? "#e69f00" : side < 6 && !this.pictures.layer ? "#566273" : "white";
      pen.fill();
      pen.strokeStyle = "#1c2430b0";
      if (side >= 6) pen.stroke();
    }
  }

  drawPending(pen) {
    for (const { row, col, order } of this.view.pending) {
      this.outline(pen, { top: row, left: col, bottom: row, right: col }, "#e0218a");
      if (Math.min(this.scale, this.tall) < 14 || order > 99) continue;
      const label = [order, ...this.centre(row, col)];
      Object.assign(pen, { font: "bold 11px system-ui", textAlign: "center", textBaseline: "middle" });
      Object.assign(pen, { lineWidth: 3, strokeStyle: "white", fillStyle: "#1c2430", lineJoin: "round" });
      pen.strokeText(...label);
      pen.fillText(...label);
    }
  }

  // With a white edge, so that it shows on every colour, and never too small to see.
  outline(pen, { top, left, bottom, right }, colour) {
    const [x, y] = this.centre((top + bottom) / 2, (left + right) / 2);
    const width = Math.max((right - left + 1) * this.scale, 8);
    const height = Math.max((bottom - top + 1) * this.tall, 8);
    for (const [strokeStyle, lineWidth] of [["white", 4], [colour, 2]]) {
      Object.assign(pen, { strokeStyle, lineWidth });
      pen.strokeRect(x - width / 2, y - height / 2, width, height);
    }
  }
}
