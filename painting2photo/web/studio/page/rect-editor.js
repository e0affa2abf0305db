/** A rect on the image: drawn by dragging, resized by its handles or their arrow keys, or typed. */

import { cloneTemplate } from "./dom.js";
import { convertPointToLatLng, convertRectToBounds, createRect } from "./geometry.js";
import * as L from "./leaflet/leaflet-src.esm.js";

/** In CSS pixels. A shorter drag is a tap, which changes nothing. */
const MIN_DRAG_DISTANCE = 8;
const KEY_STEP = 10;
const HANDLE_SIDE = 24;
const KEY_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class RectEditor {
  #map;
  #onChange;
  #inputs;
  #toggle;
  #reset;
  #fieldset;
  #outline = L.rectangle([[0, 0], [1, 1]], { className: "rect-outline", interactive: false, fill: false });
  #handles;
  #size;
  #rect;
  #isVisible = false;
  #isEditing = false;
  #isDragging = false;

  /** `onChange` receives [x, y, width, height] in image pixels, or null for the automatic choice. */
  constructor(fieldset, map, onChange) {
    fieldset.append(cloneTemplate("rect-template"));
    this.#fieldset = fieldset;
    this.#map = map;
    this.#onChange = onChange;
    this.#inputs = [...fieldset.querySelectorAll("[type=number]")];
    this.#toggle = fieldset.querySelector(".edit-rect");
    this.#reset = fieldset.querySelector(".reset-rect");
    this.#handles = ["Top left corner", "Bottom right corner"].map((title) => this.#createHandle(title));
    this.#toggle.onclick = () => {
      this.#setEditing(!this.#isEditing);
      if (this.#isEditing) this.#handles[0].getElement().focus({ preventScroll: true });
    };
    this.#reset.onclick = () => {
      this.#setEditing(false);
      onChange(null);
    };
    for (const input of this.#inputs) input.onchange = () => this.#commitInputs();
    map.getContainer().addEventListener("pointerdown", (event) => this.#startDrawing(event));
  }

  /** `size` is the image's, or undefined. `detectedRect` is shown while there is no `chosenRect`. */
  render(size, chosenRect, detectedRect) {
    const isNewImage = size !== this.#size;
    const rect = chosenRect ?? detectedRect ?? (size ? [0, 0, ...size] : []);
    if (isNewImage || String(rect) !== String(this.#rect)) {
      this.#inputs.forEach((input, index) => (input.value = rect[index] ?? ""));
    }
    this.#size = size;
    this.#rect = rect;
    this.#isVisible = Boolean(chosenRect ?? detectedRect);
    this.#fieldset.disabled = !size;
    this.#reset.disabled = !chosenRect;
    if (isNewImage) this.#setEditing(false);
    else if (!this.#isDragging) this.#drawRect(rect);
  }

  #setEditing(isEditing) {
    this.#isEditing = isEditing;
    this.#toggle.ariaPressed = isEditing;
    this.#map.getContainer().classList.toggle("is-editing", isEditing);
    if (isEditing) this.#map.dragging.disable();
    else this.#map.dragging.enable();
    this.#drawRect(this.#rect);
  }

  #drawRect(rect) {
    if (this.#size && (this.#isVisible || this.#isEditing)) {
      this.#outline.setBounds(convertRectToBounds(rect)).addTo(this.#map);
    } else {
      this.#outline.remove();
    }
    const [x, y, width, height] = rect;
    const corners = [[x, y], [x + width, y + height]];
    this.#handles.forEach((handle, index) => {
      if (this.#isEditing) handle.setLatLng(convertPointToLatLng(corners[index])).addTo(this.#map);
      else handle.remove();
    });
  }

  #createHandle(title) {
    const icon = L.divIcon({ className: "rect-handle", iconSize: [HANDLE_SIDE, HANDLE_SIDE] });
    const handle = L.marker([0, 0], { icon, title, draggable: true });
    const readRect = () => createRect(...this.#handles.map((item) => item.getLatLng()), this.#size);
    handle.on("dragstart", () => (this.#isDragging = true));
    handle.on("drag", () => this.#outline.setBounds(convertRectToBounds(readRect())));
    handle.on("dragend", () => {
      this.#isDragging = false;
      this.#onChange(readRect());
    });
    handle.on("keydown", ({ originalEvent: event }) => {
      if (event.key === "Escape") {
        this.#setEditing(false);
        this.#toggle.focus();
      }
      const direction = KEY_DIRECTIONS[event.key];
      if (!direction) return;
      event.preventDefault();
      const step = event.shiftKey ? 1 : Math.max(KEY_STEP / 2 ** this.#map.getZoom(), 1);
      const { lng: x, lat: y } = handle.getLatLng();
      handle.setLatLng(convertPointToLatLng([x + step * direction[0], y + step * direction[1]]));
      this.#onChange(readRect());
    });
    return handle;
  }

  #commitInputs() {
    const [x, y, width, height] = this.#inputs.map((input) => input.valueAsNumber || 0);
    const corners = [[x, y], [x + width, y + height]].map(convertPointToLatLng);
    this.#rect = undefined; // Makes the next render replace values that were clamped.
    this.#onChange(createRect(...corners, this.#size));
  }

  #startDrawing(start) {
    if (!this.#isEditing || !start.isPrimary || start.button || start.target.closest(".rect-handle")) return;
    const startCorner = this.#map.mouseEventToLatLng(start);
    const readRect = (event) => {
      const distance = Math.min(Math.abs(event.clientX - start.clientX), Math.abs(event.clientY - start.clientY));
      return distance < MIN_DRAG_DISTANCE ? null : createRect(startCorner, this.#map.mouseEventToLatLng(event), this.#size);
    };
    const listeners = new AbortController();
    const stopDrawing = (rect) => {
      listeners.abort();
      this.#isDragging = false;
      if (rect) this.#onChange(rect);
      else this.#drawRect(this.#rect);
    };
    const options = { signal: listeners.signal, capture: true };
    this.#isDragging = true;
    addEventListener("pointermove", (event) => this.#drawRect(readRect(event) ?? this.#rect), options);
    addEventListener("pointerup", (event) => stopDrawing(readRect(event)), options);
    addEventListener("pointercancel", () => stopDrawing(null), options);
    addEventListener("pointerdown", () => stopDrawing(null), options); // A second finger starts a pinch.
  }
}
