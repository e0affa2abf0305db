/** A scan's analysis: its labels as a list, and its marks and bird masks as overlays. */

import { createElement, formatPercent } from "./dom.js";
import { convertRectToBounds } from "./geometry.js";
import * as L from "./leaflet/leaflet-src.esm.js";

/** Convert [x0, y0, x1, y1, ...] to Leaflet's [y, x] pairs. */
const convertPolygon = (values) =>
  Array.from({ length: values.length / 2 }, (_, index) => [values[2 * index + 1], values[2 * index]]);

function formatLabel(label, probabilities) {
  const [[bestLabel, probability]] = Object.entries(probabilities).sort((a, b) => b[1] - a[1]);
  const percent = formatPercent(probability);
  return label === bestLabel ? `${label}, ${percent}` : `${label} (${bestLabel}, ${percent})`;
}

export class AnalysisView {
  #element;
  #map;
  #analysis;
  #layers = [];

  constructor(element, map) {
    this.#element = element;
    this.#map = map;
  }

  /** `analysis` is the result of the analysis job, or undefined. */
  render(analysis) {
    if (analysis === this.#analysis) return;
    this.#analysis = analysis;
    this.#layers.splice(0).forEach((layer) => layer.remove());
    this.#element.replaceChildren();
    if (!analysis) return;
    this.#addLabel("Genre", formatLabel(analysis.genre, analysis.genre_probabilities));
    if (analysis.motif) this.#addLabel("Motif", formatLabel(analysis.motif, analysis.motif_probabilities));
    const createBox = ({ rect }, options) => L.rectangle(convertRectToBounds(rect), options);
    const createMask = ({ polygons }, options) => L.polygon(polygons.map(convertPolygon), options);
    this.#addOverlay("Birds", "bird", analysis.birds, createMask);
    this.#addOverlay("Inscriptions", "inscription", analysis.inscriptions, createBox);
    this.#addOverlay("Seals", "seal", analysis.seals, createBox);
    if (analysis.outline) {
      this.#addOverlay("Fan outline", "fan", [{ polygons: [analysis.outline.flat()] }], createMask);
    }
  }

  #addLabel(name, text) {
    this.#element.append(createElement("p", {}, createElement("span", {}, name), createElement("b", {}, text)));
  }

  #addOverlay(name, kind, items, createShape) {
    const shapes = items.map((item) => {
      const shape = createShape(item, { className: `overlay ${kind}` });
      return item.score ? shape.bindTooltip(`${kind}, ${formatPercent(item.score)}`, { sticky: true }) : shape;
    });
    const layer = L.layerGroup(shapes).addTo(this.#map);
    this.#layers.push(layer);
    const checkbox = createElement("input", { type: "checkbox", checked: true, disabled: !items.length });
    checkbox.onchange = () => (checkbox.checked ? layer.addTo(this.#map) : layer.remove());
    const [caption, count] = [createElement("span", {}, name), createElement("b", {}, String(items.length))];
    this.#element.append(createElement("label", { className: `check ${kind}` }, checkbox, caption, count));
  }
}
