/** Conversions between image pixels and Leaflet's coordinates. Zoom 0 shows one image pixel per CSS pixel. */

import { CRS, latLng, latLngBounds, transformation } from "./leaflet/leaflet-src.esm.js";

/** The longitude is x, and the latitude is y, which points down. */
export const IMAGE_CRS = { ...CRS.Simple, transformation: transformation(1, 0, 1, 0) };

export const convertPointToLatLng = ([x, y]) => latLng(y, x);

/** A rect is [x, y, width, height]. */
export const convertRectToBounds = ([x, y, width, height]) => latLngBounds([y, x], [y + height, x + width]);

export const clampValue = (value, min, max) => Math.min(Math.max(value, min), max);

/** Return the rect between two corners, in whole pixels, within an image of `size`, and at least 1x1. */
export function createRect(corner, oppositeCorner, size) {
  const [[x, width], [y, height]] = ["lng", "lat"].map((axis, index) => {
    const start = clampValue(Math.round(Math.min(corner[axis], oppositeCorner[axis])), 0, size[index] - 1);
    const end = clampValue(Math.round(Math.max(corner[axis], oppositeCorner[axis])), start + 1, size[index]);
    return [start, end - start];
  });
  return [x, y, width, height];
}
