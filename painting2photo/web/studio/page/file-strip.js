/** The thumbnails of a tab's uploads, shown when there are several. */

import { getTileUrl } from "./api.js";
import { createElement } from "./dom.js";

const THUMBNAIL_SIDE = 128;

function getThumbnailUrl({ id, size: [width, height] }) {
  const [left, top] = [width, height].map((side) => (1 - Math.min(width, height) / side) / 2);
  return getTileUrl(id, { left, top, right: 1 - left, bottom: 1 - top, width: THUMBNAIL_SIDE, height: THUMBNAIL_SIDE });
}

export class FileStrip {
  #element;
  #store;
  #uploads;

  constructor(element, store) {
    this.#element = element;
    this.#store = store;
  }

  render() {
    const { uploads, selectedUpload } = this.#store.choices;
    if (uploads !== this.#uploads) this.#element.replaceChildren(...uploads.map((upload) => this.#createButton(upload)));
    this.#uploads = uploads;
    this.#element.hidden = uploads.length < 2;
    if (this.#element.hidden) return;
    uploads.forEach((upload, index) => {
      const button = this.#element.children[index];
      const { status = "running", result, error } = this.#store.getTask(upload) ?? {};
      Object.assign(button, { ariaPressed: upload === selectedUpload, title: error ?? upload.name });
      button.dataset.status = status;
      if (result && !button.querySelector("img")) {
        button.prepend(createElement("img", { src: getThumbnailUrl(result), alt: "" }));
      }
    });
  }

  #createButton(upload) {
    const onclick = () => this.#store.updateChoices({ selectedUpload: upload });
    return createElement("button", { type: "button", onclick }, createElement("span", {}, upload.name));
  }
}
