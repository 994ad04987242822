// A micrograph as a pyramid of tiles, fetched as they come into view.
//
// A view is {x, y, zoom, width, height}: the micrograph point at its centre, CSS pixels per
// micrograph pixel, and its size in CSS pixels. Micrograph y runs up the screen.

import { API, get } from "../api.js";
import { element } from "../dom.js";

const MOST_TILES = 40;
const MOST_PICTURES = 5;
const pictures = new Map();

/** Return a cached value, making it if need be, and forget the one that was least recently used. */
function recent(cache, most, key, make) {
  const value = cache.get(key) ?? make();
  cache.delete(key);
  cache.set(key, value);
  if (cache.size > most) cache.delete(cache.keys().next().value);
  return value;
}

/** Start loading a micrograph, unless that has been done. Await its `ready` before drawing. */
export const pictureOf = (id, lowPass) => recent(pictures, MOST_PICTURES, `${id} ${lowPass}`, () => new Picture(id, lowPass));

class Picture extends EventTarget {
  #tiles = new Map();

  constructor(id, lowPass) {
    super();
    Object.assign(this, { path: `/micrographs/${id}/tiles`, lowPass });
    this.whole = this.#fetch("0/0/0");
    this.ready = Promise.all([get(this.path, { low_pass: lowPass }), this.whole.loading]).then(([pyramid]) => {
      Object.assign(this, pyramid);
      return this;
    });
    this.ready.catch(() => pictures.delete(`${id} ${lowPass}`));
  }

  #fetch(place) {
    const tile = {};
    const url = `${this.path}/${place}`;
    tile.loading = fetch(`${API}${url}?low_pass=${this.lowPass}`).then(async (answer) => {
      if (!answer.ok) throw new Error((await answer.json()).message);
      tile.image = await createImageBitmap(await answer.blob());
      this.dispatchEvent(new Event("tile"));
    });
    tile.loading.catch(() => setTimeout(() => this.#tiles.delete(place), 3000));
    return tile;
  }

  /** Draw the finest tiles that the view can show, or the whole image while they load. */
  draw(context, view, size, tone) {
    const sharpEnough = this.binnings.findIndex((binning) => binning * view.zoom * devicePixelRatio < 1.5);
    const level = sharpEnough < 0 ? this.binnings.length - 1 : sharpEnough;
    const wanted = level ? this.#tilesIn(view, size, level) : [];
    context.save();
    context.translate(view.width / 2, view.height / 2);
    context.scale(view.zoom, -view.zoom);
    context.translate(-view.x - 0.5, -view.y - 0.5); // a pixel's centre has whole coordinates
    for (const [tile, x, y, binning] of [[this.whole, 0, 0, this.binnings[0]], ...wanted]) {
      if (tile === this.whole && level && wanted.every(([each]) => each.image)) continue;
      const image = tile.image && toned(tile, tone);
      const seam = level ? 0.5 / view.zoom : 0; // tiles overlap by a hair, or their edges would show
      if (image) context.drawImage(image, x, y, image.width * binning + seam, image.height * binning + seam);
    }
    context.restore();
  }

  #tilesIn(view, size, level) {
    const binning = this.binnings[level];
    const span = this.tile_px * binning;
    const range = (centre, extent, length) => {
      const reach = extent / 2 / view.zoom;
      const last = Math.ceil(Math.floor(length / binning) / this.tile_px) - 1;
      const [from, to] = [Math.max(0, Math.floor((centre - reach) / span)), Math.min(last, Math.floor((centre + reach) / span))];
      return Array.from({ length: to - from + 1 }, (_, step) => from + step);
    };
    return range(view.y, view.height, size.height).flatMap((row) =>
      range(view.x, view.width, size.width).map((column) => {
        const place = `${level}/${column}/${row}`;
        return [recent(this.#tiles, MOST_TILES, place, () => this.#fetch(place)), column * span, row * span, binning];
      }),
    );
  }
}

/** Apply {contrast, brightness} to a tile, once for each setting. Contrast counts in doublings. */
function toned(tile, { contrast = 0, brightness = 0 } = {}) {
  if (!contrast && !brightness) return tile.image;
  if (tile.tone !== `${contrast} ${brightness}`) {
    const { width, height } = tile.image;
    tile.canvas ??= element("canvas", { width, height });
    const context = tile.canvas.getContext("2d", { willReadFrequently: true });
    context.drawImage(tile.image, 0, 0);
    const pixels = context.getImageData(0, 0, width, height);
    const table = Uint8ClampedArray.from({ length: 256 }, (_, grey) => (grey - 128) * 2 ** contrast + 128 + brightness);
    const { data } = pixels;
    for (let at = 0; at < data.length; at += 4) data[at] = data[at + 1] = data[at + 2] = table[data[at]];
    context.putImageData(pixels, 0, 0);
    tile.tone = `${contrast} ${brightness}`;
  }
  return tile.canvas;
}
