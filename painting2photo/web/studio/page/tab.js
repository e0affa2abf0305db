/** What the tabs share: a store, the uploads, and the action bar. */

import { displaySliderValues, setText } from "./dom.js";
import { Store } from "./store.js";
import { TaskRow } from "./task-row.js";
import { createUploadRequest, listActiveUploads, readDroppedFiles } from "./uploads.js";

export class Tab {
  #rows = new Map();

  /** `options` is the server's. A subclass overrides listRequests and render, and then calls store.updateChoices. */
  constructor(element, options) {
    this.element = element;
    this.options = options;
    this.form = element.querySelector("form");
    this.form.onsubmit = (event) => event.preventDefault();
    displaySliderValues(this.form);
    const choices = { uploads: [], selectedUpload: null, rects: {}, inputError: null };
    this.store = new Store(choices, () => this.listRequests(), () => this.render());
    this.listenToFileInput(this.form.elements.images, (files) => this.loadFiles(files));
  }

  /** The selected upload's {id, size}, once the server has read it. */
  get image() {
    return this.store.getResult(this.store.choices.selectedUpload);
  }

  listenToFileInput(input, onFiles) {
    input.onchange = () => {
      const files = [...input.files];
      input.value = ""; // Otherwise, choosing the same file again fires no event.
      if (files.length) onFiles(files);
    };
  }

  loadFiles(files) {
    if (files.length > this.options.maxFileCount) {
      const inputError = `${files.length} files were given: the limit is ${this.options.maxFileCount}.`;
      return this.store.updateChoices({ inputError });
    }
    this.loadUploads(files.map(createUploadRequest));
  }

  /** Replace the tab's images. Each of `uploads` is a request with a name, whose result is {id, size}. */
  loadUploads(uploads) {
    this.store.updateChoices({ uploads, selectedUpload: uploads[0], rects: {}, inputError: null });
  }

  async handleDrop(event) {
    const { uploads } = this.store.choices;
    this.lastDrop = event;
    try {
      const files = await readDroppedFiles(event.dataTransfer, this.options.suffixes);
      // Another choice may have been made while a directory was listed.
      if (files.length && this.lastDrop === event && this.store.choices.uploads === uploads) this.loadFiles(files);
    } catch (error) {
      this.store.updateChoices({ inputError: error.message });
    }
  }

  listRequests() {
    return { automatic: listActiveUploads(this.store), manual: [] };
  }

  render() {
    const { selectedUpload, inputError } = this.store.choices;
    const alert = this.element.querySelector(".input-error");
    alert.hidden = !inputError;
    setText(alert, inputError ?? "");
    this.renderUpload("upload", selectedUpload);
  }

  renderUpload(name, upload) {
    this.renderTask(name, upload, { start: `Load ${upload?.name}`, running: `Uploading ${upload?.name}` });
  }

  /** Rows appear in `parent` in the order of their first rendering. */
  renderTask(name, request, labels, parent = this.element.querySelector(".actions")) {
    if (!this.#rows.has(name)) this.#rows.set(name, new TaskRow(parent, this.store, name));
    this.#rows.get(name).render(request, labels);
  }
}
