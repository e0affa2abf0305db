/** Photo to sand: the preview follows the controls, and the full painting and its video are made on request. */

import { fetchSandPreview } from "./api.js";
import { setText } from "./dom.js";
import { createJobRequest, createRequest } from "./store.js";
import { createUploadRequest } from "./uploads.js";
import { ViewerTab } from "./viewer-tab.js";

const CENTIMETERS_PER_INCH = 2.54;
const MAX_OUTPUT_SIDE = 16000; // As in config/sand.py.
const UPLOADED_STYLE = "uploaded";
const SLIDER_RETRY_MILLISECONDS = 8;

export class SandTab extends ViewerTab {
  #sliderTimer;

  constructor(element, options) {
    super(element, options, "sand");
    const { style, styleImage, method, simplification, emphasis, grain, printSize, dpi, duration } = this.form.elements;
    style.append(...options.styles.map((name) => new Option(name)));
    method.value = options.method;
    for (const control of [style, method, simplification, emphasis, grain, printSize, dpi, duration]) {
      control.onchange = () => this.#commitControls();
    }
    for (const slider of [simplification, emphasis, grain]) slider.oninput = () => this.#commitWhenPreviewIsIdle();
    this.listenToFileInput(styleImage, (files) => this.#loadStyle(files[0]));
    this.#commitControls();
  }

  handleDrop(event) {
    const [file] = event.dataTransfer.files;
    if (file && event.target.closest?.(".style-drop")) this.#loadStyle(file);
    else super.handleDrop(event);
  }

  #loadStyle(file) {
    const { style } = this.form.elements;
    style.querySelector(`[value=${UPLOADED_STYLE}]`)?.remove();
    style.append(new Option(file.name, UPLOADED_STYLE, false, true));
    this.#commitControls({ styleUpload: createUploadRequest(file) });
  }

  #commitControls(otherChanges = {}) {
    const { style, method, simplification, emphasis, grain, printSize, dpi, duration } = this.form.elements;
    const isPrint = printSize.value !== "";
    const resolution = Number(dpi.value || dpi.defaultValue);
    this.store.updateChoices({
      method: method.value,
      style: style.value,
      previewSettings: {
        simplification: simplification.valueAsNumber,
        emphasis: emphasis.valueAsNumber,
        grain: grain.valueAsNumber,
      },
      renderSettings: {
        output_size: isPrint ? Math.round((printSize.valueAsNumber / CENTIMETERS_PER_INCH) * resolution) : null,
        dpi: isPrint ? resolution : null,
      },
      duration: Number(duration.value || duration.defaultValue),
      ...otherChanges,
    });
  }

  /** A drag fires faster than previews arrive. Committing every step would abort each of them. */
  #commitWhenPreviewIsIdle() {
    clearTimeout(this.#sliderTimer);
    if (this.store.getTask(this.previewRequest)?.status !== "running") return this.#commitControls();
    this.#sliderTimer = setTimeout(() => this.#commitWhenPreviewIsIdle(), SLIDER_RETRY_MILLISECONDS);
  }

  /** A built-in style's name or the upload's id. Undefined until that upload is done. */
  get style() {
    const { style, styleUpload } = this.store.choices;
    return style === UPLOADED_STYLE ? this.store.getResult(styleUpload)?.id : style;
  }

  get isReady() {
    return Boolean(this.style);
  }

  #createSubjectBody(image) {
    return { ...this.createImageBody(image), method: this.store.choices.method };
  }

  #createPreviewBody(image) {
    return { ...this.#createSubjectBody(image), style: this.style, ...this.store.choices.previewSettings };
  }

  createBody(image) {
    return { ...this.#createPreviewBody(image), ...this.store.choices.renderSettings };
  }

  get subjectRequest() {
    return this.image && createJobRequest("sand/subject", this.#createSubjectBody(this.image));
  }

  get previewRequest() {
    if (!this.isReady || !this.store.getResult(this.subjectRequest)) return undefined;
    const body = this.#createPreviewBody(this.image);
    return createRequest(["preview", body], (context) => fetchSandPreview(body, context));
  }

  #createVideoRequest(image) {
    if (!image || !this.isReady) return undefined;
    return createJobRequest("sand/video", { ...this.createBody(image), duration: this.store.choices.duration });
  }

  listRequests() {
    return {
      automatic: [...super.listRequests().automatic, this.store.choices.styleUpload, this.subjectRequest, this.previewRequest],
      manual: [
        // Selecting another thumbnail keeps these results.
        ...this.loadedImages.flatMap((image) => [this.createImageRequest(image), this.#createVideoRequest(image)]),
        this.archiveRequest,
      ],
    };
  }

  render() {
    super.render();
    const { style, styleUpload } = this.store.choices;
    const painting = this.store.getResult(this.imageRequest);
    const subjectTask = this.store.getTask(this.subjectRequest);
    const previewTask = this.store.getTask(this.previewRequest);
    // To avoid flicker, a preview of this photo stays, under the caption "updating", until the next one arrives.
    const isUpdating = !painting && [subjectTask, previewTask].some((task) => task?.status === "running");
    if (!(isUpdating && this.viewer.isShowingPreview)) this.viewer.showResult(painting ?? previewTask?.result);
    this.renderRect();
    this.renderCaption(isUpdating ? "updating…" : describeResult(painting, previewTask?.result, subjectTask?.result));
    setText(this.form.querySelector(".print-size"), this.#describeOutputSize());

    this.renderUpload("style", style === UPLOADED_STYLE ? styleUpload : undefined);
    this.renderTask("subject", this.subjectRequest, { start: "Preview", running: "Finding the subject" });
    this.renderTask("preview", previewTask?.error && this.previewRequest, { start: "", running: "" });
    this.renderTask("image", this.imageRequest, { start: "Render painting", running: "Rendering", download: "Download painting" });
    this.renderTask("video", this.#createVideoRequest(this.image), { start: "Make video", running: "Making the video", download: "Download video" });
    this.renderArchiveTask();
  }

  #describeOutputSize() {
    const { output_size: outputSize, dpi } = this.store.choices.renderSettings;
    if (!this.image || !outputSize) return "Give the print's long side, or keep the photo's size.";
    if (outputSize > MAX_OUTPUT_SIDE) {
      const maxCentimeters = Math.floor((MAX_OUTPUT_SIDE / dpi) * CENTIMETERS_PER_INCH);
      return `Too large: the limit at ${dpi} dpi is ${maxCentimeters} cm. Lower the size or the dpi.`;
    }
    const ratio = outputSize / Math.max(...this.image.size);
    return `The result has ${this.image.size.map((side) => Math.round(side * ratio)).join(" × ")} pixels.`;
  }
}

function describeResult(painting, preview, subject) {
  if (painting) return `the full painting, ${painting.size.join(" × ")}`;
  if (!preview) return "";
  return subject.hasSubject ? "quick preview" : "quick preview, with no subject found";
}
