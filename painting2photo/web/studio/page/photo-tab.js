/** Painting to photo, and the painting's labels and masks. */

import { AnalysisView } from "./analysis-view.js";
import { createJobRequest } from "./store.js";
import { ViewerTab } from "./viewer-tab.js";

export class PhotoTab extends ViewerTab {
  constructor(element, options) {
    super(element, options, "translation");
    const { model, strength, regions, crop } = this.form.elements;
    model.append(...options.models.map((name) => new Option(name, name)));
    this.analysisView = new AnalysisView(this.form.querySelector(".analysis"), this.viewer.map);
    const commitControls = () =>
      this.store.updateChoices({
        settings: {
          model: model.value,
          strength: strength.valueAsNumber,
          regions: JSON.parse(regions.value),
          crop: crop.checked,
        },
      });
    for (const control of [model, strength, regions, crop]) control.onchange = commitControls;
    commitControls();
  }

  createBody(image) {
    return { ...this.createImageBody(image), ...this.store.choices.settings };
  }

  #createAnalysisRequest(image) {
    return image && createJobRequest("analysis", this.createImageBody(image));
  }

  listRequests() {
    return {
      automatic: [...super.listRequests().automatic, this.imageRequest],
      manual: [...this.loadedImages.map((image) => this.#createAnalysisRequest(image)), this.archiveRequest],
    };
  }

  render() {
    super.render();
    const photo = this.store.getResult(this.imageRequest);
    const analysisRequest = this.#createAnalysisRequest(this.image);
    this.viewer.showResult(photo);
    this.analysisView.render(this.store.getResult(analysisRequest));
    this.renderRect(photo?.area);
    this.renderCaption(photo && `translated by ${this.store.choices.settings.model}`);
    this.renderTask("image", this.imageRequest, { start: "Translate", running: "Translating", download: "Download photo" });
    this.renderArchiveTask();
    const analysisLabels = { start: "Find labels and masks", running: "Analyzing" };
    this.renderTask("analysis", analysisRequest, analysisLabels, this.form.querySelector(".analysis-task"));
  }
}
