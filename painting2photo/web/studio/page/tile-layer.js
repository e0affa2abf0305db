/** A Leaflet layer that shows a stored image of any size over a rect of the source image. */

import { getTileUrl } from "./api.js";
import { createElement } from "./dom.js";
import { convertRectToBounds } from "./geometry.js";
import { GridLayer } from "./leaflet/leaflet-src.esm.js";

const TILE_SIDE = 256;
/** Tile pixels per CSS pixel. It also covers the enlargement between two whole zoom levels. */
const TILE_DENSITY = 2;
/** In CSS pixels. Without it, fractional zoom leaves seams between tiles. */
const TILE_OVERLAP = 1;

export class ImageTileLayer extends GridLayer {
  constructor(fileId, rect, pane) {
    const bounds = convertRectToBounds(rect);
    super({ pane, bounds, tileSize: TILE_SIDE, minZoom: -Infinity, updateWhenZooming: false, updateWhenIdle: false });
    this.fileId = fileId;
    this.rect = rect;
    // Removing the source cancels a pending request.
    this.on("tileunload", ({ tile }) => tile.firstChild.removeAttribute("src"));
  }

  createTile({ x: column, y: row, z: zoom }, done) {
    const [x, y, width, height] = this.rect.map((value) => value * 2 ** zoom);
    const [horizontal, vertical] = [intersectTile(column, x, width), intersectTile(row, y, height)];
    const image = createElement("img", { alt: "" });
    const tile = createElement("div", {}, image);
    Object.assign(image.style, {
      left: `${horizontal.offset}px`,
      top: `${vertical.offset}px`,
      width: `${horizontal.length}px`,
      height: `${vertical.length}px`,
    });
    image.onload = () => done(null, tile);
    image.onerror = (error) => image.src && done(error, tile);
    image.src = getTileUrl(this.fileId, {
      left: horizontal.start,
      right: horizontal.end,
      top: vertical.start,
      bottom: vertical.end,
      width: Math.ceil(horizontal.length * TILE_DENSITY),
      height: Math.ceil(vertical.length * TILE_DENSITY),
    });
    return tile;
  }
}

/** On one axis: the image's offset and length within tile `index`, and that part as fractions of the image. */
function intersectTile(index, imageStart, imageLength) {
  const tileStart = index * TILE_SIDE;
  const start = Math.max(tileStart - imageStart, 0);
  const end = Math.min(tileStart + TILE_SIDE + TILE_OVERLAP - imageStart, imageLength);
  return { offset: imageStart + start - tileStart, length: end - start, start: start / imageLength, end: end / imageLength };
}
