// Pictures of places: a molecule, a tile, or a cell among its neighbours.

import { blob } from "api";
import { element } from "dom";

const THUMBNAIL = 144;
const MOST_KEPT = 400;
const thumbnails = new Map();

export const look = async (index, side) => createImageBitmap(await blob("page/look", { index, side }));

// The canvas takes the picture's own size, and its style scales it.
export function paint(canvas, picture) {
  Object.assign(canvas, { width: picture?.width ?? 1, height: picture?.height ?? 1 });
  if (picture) canvas.getContext("2d").drawImage(picture, 0, 0);
}

// What else a place's row says of it: its SMILES, and what its supplier says.
export const details = (place) => Object.entries(place).filter(([key]) => /smiles|^details$/i.test(key)).map(([, text]) => text).filter(Boolean);

const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
    watcher.unobserve(target);
    const index = Number(target.dataset.index);
    if (thumbnails.size > MOST_KEPT) thumbnails.clear();
    if (!thumbnails.has(index)) thumbnails.set(index, look(index, THUMBNAIL).catch(() => null));
    thumbnails.get(index).then((picture) => paint(target, picture));
  }
});

// It is fetched once it is scrolled into sight.
export function thumbnail(index) {
  const canvas = element("canvas", { className: "thumbnail", width: 1, height: 1 });
  canvas.dataset.index = index;
  watcher.observe(canvas);
  return canvas;
}
