/** Search by photo: the paintings of the collection that are most like an image. */

import { getTileUrl } from "./api.js";
import { createElement, setText } from "./dom.js";
import { createJobRequest } from "./store.js";
import { Tab } from "./tab.js";

const QUERY_SIDE = 560;

export class SearchTab extends Tab {
  #openUpload;
  #image;
  #result;

  /** `openUpload(request)` shows a match in the painting tab. */
  constructor(element, options, openUpload) {
    super(element, options);
    this.#openUpload = openUpload;
    this.form.elements.images.disabled = !options.collection;
    this.store.updateChoices({});
  }

  loadFiles(files) {
    super.loadFiles(files.slice(0, 1));
  }

  get searchRequest() {
    return this.image && createJobRequest("search", { image: this.image.id });
  }

  listRequests() {
    return { automatic: [...super.listRequests().automatic, this.searchRequest], manual: [] };
  }

  render() {
    super.render();
    const result = this.store.getResult(this.searchRequest);
    this.renderTask("search", this.searchRequest, { start: "Search", running: "Searching" });
    setText(this.element.querySelector(".summary"), this.#describeSearch(result));
    if (this.image !== this.#image) {
      this.form.querySelector(".query").replaceChildren(this.image ? createQueryImage(this.image) : "");
    }
    if (result !== this.#result) {
      const items = result?.matches.map((match) => this.#createMatchItem(match)) ?? [];
      this.element.querySelector(".matches").replaceChildren(...items);
      const errors = result?.errors.map((error) => createElement("p", {}, error)) ?? [];
      this.element.querySelector(".skipped").replaceChildren(...errors);
    }
    this.#image = this.image;
    this.#result = result;
  }

  #describeSearch(result) {
    const { collection } = this.options;
    if (!collection) return "To search your paintings, start the studio with collection=DIRECTORY.";
    if (!result) return `A photo or a painting finds the most similar paintings in ${collection}.`;
    return `The ${result.matches.length} most similar of ${result.imageCount} paintings in ${collection}. Choose one to open it.`;
  }

  #createMatchItem({ name, score, thumbnail }) {
    const onclick = () => this.#openUpload({ ...createJobRequest("search/match", { name }), name });
    const button = createElement(
      "button",
      { type: "button", title: name, onclick },
      createElement("img", { src: thumbnail, alt: "" }),
      createElement("span", {}, name),
      createElement("b", { title: "Cosine similarity" }, score.toFixed(2)),
    );
    return createElement("li", {}, button);
  }
}

function createQueryImage({ id, size }) {
  const [width, height] = size.map((side) => Math.ceil((side * QUERY_SIDE) / Math.max(...size)));
  return createElement("img", { src: getTileUrl(id, { width, height }), alt: "The query" });
}
