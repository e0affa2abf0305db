/** A tab that turns images into images: it adds the viewer, the rect editor, the file strip and the ZIP. */

import { cloneTemplate, setText } from "./dom.js";
import { FileStrip } from "./file-strip.js";
import { RectEditor } from "./rect-editor.js";
import { createJobRequest } from "./store.js";
import { Tab } from "./tab.js";
import { isUploadPending } from "./uploads.js";
import { Viewer } from "./viewer.js";

export class ViewerTab extends Tab {
  /** `path` is the endpoint for one image. A subclass defines createBody(image), the request's JSON. */
  constructor(element, options, path) {
    super(element, options);
    this.path = path;
    const stage = element.querySelector(".stage");
    stage.append(cloneTemplate("stage-template"));
    for (const side of ["before", "after"]) stage.querySelector(`.badge.${side}`).textContent = stage.dataset[side];
    stage.querySelector(".viewer").append(stage.querySelector(".placeholder"));
    stage.querySelector(".placeholder").onclick = () => this.form.elements.images.click();
    stage.querySelector(".wipe").value = stage.dataset.wipe;
    this.viewer = new Viewer(stage.querySelector(".viewer"));
    this.fileStrip = new FileStrip(stage.querySelector(".file-strip"), this.store);
    this.rectEditor = new RectEditor(this.form.querySelector(".rect"), this.viewer.map, (rect) =>
      this.store.updateChoices({ rects: { ...this.store.choices.rects, [this.image.id]: rect } }),
    );
  }

  /** The fields that every request about `image` has. */
  createImageBody(image) {
    return { image: image.id, rect: this.store.choices.rects[image.id] ?? null };
  }

  /** Whether the choices are complete enough for a request. */
  get isReady() {
    return true;
  }

  createImageRequest(image) {
    return image && this.isReady ? createJobRequest(this.path, this.createBody(image)) : undefined;
  }

  get imageRequest() {
    return this.createImageRequest(this.image);
  }

  /** The images that the server has read. */
  get loadedImages() {
    return this.store.choices.uploads.map((upload) => this.store.getResult(upload)).filter(Boolean);
  }

  get archiveRequest() {
    const images = this.loadedImages;
    const isPending = this.store.choices.uploads.some((upload) => isUploadPending(this.store, upload));
    if (images.length < 2 || isPending || !this.isReady) return undefined;
    return createJobRequest(`${this.path}/archive`, images.map((image) => this.createBody(image)));
  }

  render() {
    super.render();
    this.viewer.showSource(this.image);
    this.fileStrip.render();
  }

  renderArchiveTask() {
    const [loadedCount, totalCount] = [this.loadedImages.length, this.store.choices.uploads.length];
    const images = loadedCount === totalCount ? `${totalCount} files` : `${loadedCount} of ${totalCount} files`;
    this.renderTask("archive", this.archiveRequest, {
      start: `Make a ZIP of ${images}`,
      running: `Making a ZIP of ${images}`,
      download: "Download ZIP",
    });
  }

  renderRect(detectedRect) {
    this.rectEditor.render(this.image?.size, this.store.choices.rects[this.image?.id], detectedRect);
  }

  /** `description` says what the viewer shows as the result. */
  renderCaption(description) {
    const parts = this.image ? [this.store.choices.selectedUpload.name, this.image.size.join(" × "), description] : [];
    setText(this.element.querySelector(".caption"), parts.filter(Boolean).join(" · "));
  }
}
