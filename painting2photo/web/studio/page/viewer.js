/** Deep zoom of an image and its result. Both are layers of one map, so they cannot get out of step. */

import { IMAGE_CRS, convertRectToBounds } from "./geometry.js";
import * as L from "./leaflet/leaflet-src.esm.js";
import { ImageTileLayer } from "./tile-layer.js";

/** The zoom beyond the finer image's own pixels: 2 is 4x. */
const MAX_OVERZOOM = 2;
const FIT_PADDING = 24;
/** An image whose short side would fill less of the viewer than this opens zoomed in. */
const MIN_FILLED_FRACTION = 0.15;
const SCROLL_FILLED_FRACTION = 0.8;
const PANE_Z_INDICES = { before: 200, after: 250 };

export class Viewer {
  #element;
  #slider;
  #image;
  #sourceLayer;
  #result;
  #resultLayer;
  /** Whether the view is still the initial one, which follows the viewer's size. */
  #isInitialView = true;

  constructor(element) {
    this.#element = element;
    this.#slider = element.querySelector(".wipe");
    this.map = L.map(element.querySelector(".map"), {
      crs: IMAGE_CRS,
      center: [0, 0],
      zoom: 0,
      zoomSnap: 0,
      wheelPxPerZoomLevel: 40,
      maxBoundsViscosity: 1,
      zoomControl: false,
      attributionControl: false,
      fadeAnimation: false,
      zoomAnimation: false,
      trackResize: false,
    });
    for (const [name, zIndex] of Object.entries(PANE_Z_INDICES)) this.map.createPane(name).style.zIndex = zIndex;
    this.map.on("move zoom viewreset", () => this.#updateWipe());
    this.map.on("zoom", () => this.#displayZoom());
    this.map.on("movestart", () => (this.#isInitialView = false));
    this.#slider.oninput = () => this.#updateWipe();
    element.querySelector(".zoom-in").onclick = () => this.map.zoomIn();
    element.querySelector(".zoom-out").onclick = () => this.map.zoomOut();
    element.querySelector(".zoom-fit").onclick = () => this.#setCenteredView(this.#computeFitZoom());
    new ResizeObserver(() => this.#updateSize()).observe(element);
  }

  /** `image` is an upload's {id, size}, or undefined. */
  showSource(image) {
    if (image === this.#image) return;
    this.#image = image;
    this.showResult(undefined);
    this.#sourceLayer?.remove();
    this.#element.classList.toggle("has-image", Boolean(image));
    if (!image) return;
    this.#isInitialView = true;
    this.#updateSize();
    this.#sourceLayer = new ImageTileLayer(image.id, [0, 0, ...image.size], "before").addTo(this.map);
  }

  /** `result` is a stored {id, size, extent}, a preview's {url}, or undefined. */
  showResult(result) {
    const previousResult = this.#result;
    if (result === previousResult) return;
    this.#result = result;
    this.#element.classList.toggle("has-result", Boolean(result));
    if (result?.url && previousResult?.url) {
      this.#resultLayer.setUrl(result.url); // The element keeps its pixels until the next preview is decoded.
      return;
    }
    this.#resultLayer?.remove();
    if (!result) return;
    const rect = result.extent ?? [0, 0, ...this.#image.size];
    this.#resultLayer = result.url
      ? L.imageOverlay(result.url, convertRectToBounds(rect), { pane: "after", className: "preview" })
      : new ImageTileLayer(result.id, rect, "after");
    this.#resultLayer.addTo(this.map);
    this.#updateZoomLimits();
    this.#updateWipe();
  }

  get isShowingPreview() {
    return Boolean(this.#result?.url);
  }

  #updateSize() {
    if (!this.#image || !this.#element.clientWidth) return;
    const isInitialView = this.#isInitialView;
    this.map.invalidateSize();
    this.#updateZoomLimits();
    if (isInitialView) this.#setInitialView();
    this.#isInitialView = isInitialView;
    this.#updateWipe();
    this.#displayZoom();
  }

  /** A hand scroll opens at its right end, where it is read from, and a hanging scroll at its top. */
  #setInitialView() {
    const [width, height] = this.#image.size;
    const { x: viewerWidth, y: viewerHeight } = this.map.getSize();
    const fitZoom = this.#computeFitZoom();
    const fillScale = Math.max(viewerWidth / width, viewerHeight / height);
    const isScroll = Math.max(width / height, height / width) > 3 && 2 ** fitZoom < MIN_FILLED_FRACTION * fillScale;
    if (!isScroll) return this.#setCenteredView(fitZoom);
    const scale = SCROLL_FILLED_FRACTION * fillScale;
    const center = width > height ? [height / 2, width - viewerWidth / scale / 2] : [viewerHeight / scale / 2, width / 2];
    this.map.setView(center, Math.log2(scale), { animate: false });
  }

  #setCenteredView(zoom) {
    const [width, height] = this.#image.size;
    this.map.setView([height / 2, width / 2], zoom, { animate: false });
  }

  #computeFitZoom() {
    const [width, height] = this.#image.size;
    const { x, y } = this.map.getSize();
    return Math.log2(Math.min(Math.max(x - FIT_PADDING, 1) / width, Math.max(y - FIT_PADDING, 1) / height));
  }

  #updateZoomLimits() {
    if (!this.#element.clientWidth) return;
    const fitZoom = this.#computeFitZoom();
    const resultScale = Math.max((this.#result?.size?.[0] ?? 0) / this.#image.size[0], 1);
    const maxZoom = Math.max(Math.log2(resultScale) + MAX_OVERZOOM, fitZoom + MAX_OVERZOOM);
    // The setters would move the view before the caller does.
    const maxBounds = convertRectToBounds([0, 0, ...this.#image.size]);
    Object.assign(this.map.options, { minZoom: fitZoom, maxZoom, maxBounds });
  }

  /** Panes move with the map, so the clip is recomputed in their coordinates. */
  #updateWipe() {
    const size = this.map.getSize();
    const fraction = this.#slider.valueAsNumber / 100;
    const { x: left, y: top } = this.map.containerPointToLayerPoint([fraction * size.x, 0]);
    const { x: right, y: bottom } = this.map.containerPointToLayerPoint(size);
    const corners = [[left, top], [right, top], [right, bottom], [left, bottom]];
    this.map.getPane("after").style.clipPath = `polygon(${corners.map(([x, y]) => `${x}px ${y}px`)})`;
    this.#element.style.setProperty("--wipe", `${100 * fraction}%`);
  }

  #displayZoom() {
    this.#element.querySelector(".zoom-level").textContent = `${Math.round(100 * 2 ** this.map.getZoom())}%`;
  }
}
