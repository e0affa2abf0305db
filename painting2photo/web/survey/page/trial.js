/** The trial screen: draws an image, times its exposure, and collects one answer. */

import { sleep } from "./api.js";

const INTER_TRIAL_INTERVAL_MS = 300;
const IDLE_TIMEOUT_MS = 120_000;

const waitForFrame = () => new Promise(requestAnimationFrame);

export class TrialView {
  #study;
  #protocol;
  #canvas = document.querySelector("canvas");
  #context = this.#canvas.getContext("2d");
  #buttons;
  #resolveAnswer = null;

  constructor(study, protocol) {
    this.#study = study;
    this.#protocol = protocol;
    const [width, height] = study.image_size;
    Object.assign(this.#canvas, { width, height });
    this.#canvas.classList.toggle("timed", protocol.isTimed);
    document.body.style.setProperty("--image-width", `${width}px`);
    document.body.style.setProperty("--image-height", `${height}px`);
    document.querySelector("#question").textContent = protocol.question;
    this.#buttons = protocol.choices.map((choice) => this.#createButton(choice));
    addEventListener("keydown", (event) => this.#handleKey(event));
  }

  showPosition({ trial, total }) {
    const { practice } = this.#study;
    Object.assign(document.querySelector("progress"), { max: total, value: trial });
    document.querySelector("#position").textContent = trial < practice
      ? `Practice ${trial + 1} of ${practice}`
      : `${trial + 1 - practice} of ${total - practice}`;
  }

  /**
   * Shows `bitmap` and returns the request body of its answer, or null if the participant left: `signal`
   * aborted, or no answer came within IDLE_TIMEOUT_MS. Calls `onExposure` just before a timed exposure,
   * and `onQuestion` after it, when other work can no longer delay a frame.
   */
  async runTrial(bitmap, signal, { onExposure, onQuestion }) {
    await sleep(INTER_TRIAL_INTERVAL_MS); // Also keeps a double click from answering two trials.
    if (signal.aborted) return null;
    let exposureMs = null;
    if (this.#protocol.isTimed) {
      onExposure();
      exposureMs = await this.#exposeImage(bitmap, signal);
    } else {
      this.#context.drawImage(bitmap, 0, 0);
    }
    onQuestion();
    const questionTime = performance.now();
    const answer = signal.aborted ? null : await this.#waitForAnswer(signal);
    const responseMs = performance.now() - questionTime;
    this.#clearImage();
    return answer === null ? null : { answer, exposure_ms: exposureMs ?? responseMs, response_ms: responseMs };
  }

  /** Shows `bitmap` for the frame count nearest to the study's exposure. Returns the measured milliseconds. */
  async #exposeImage(bitmap, signal) {
    const startTime = await waitForFrame();
    this.#context.drawImage(bitmap, 0, 0);
    let elapsedMs = 0;
    for (let frameCount = 1; !signal.aborted; frameCount += 1) {
      elapsedMs = await waitForFrame() - startTime;
      const frameMs = elapsedMs / frameCount;
      if (elapsedMs + frameMs / 2 >= this.#study.exposure_ms) break;
    }
    this.#clearImage();
    return elapsedMs;
  }

  async #waitForAnswer(signal) {
    const promise = new Promise((resolve) => { this.#resolveAnswer = resolve; });
    const cancelAnswer = () => this.#resolveAnswer(null);
    const idleTimer = setTimeout(cancelAnswer, IDLE_TIMEOUT_MS);
    signal.addEventListener("abort", cancelAnswer);
    for (const button of this.#buttons) button.disabled = false;
    const answer = await promise;
    for (const button of this.#buttons) button.disabled = true;
    this.#resolveAnswer = null;
    signal.removeEventListener("abort", cancelAnswer);
    clearTimeout(idleTimer);
    return answer;
  }

  #clearImage() {
    this.#context.clearRect(0, 0, this.#canvas.width, this.#canvas.height);
  }

  #createButton({ value, label, hint }) {
    const button = Object.assign(document.createElement("button"), { textContent: label, disabled: true });
    button.append(Object.assign(document.createElement("small"), { textContent: hint }));
    button.addEventListener("click", () => this.#resolveAnswer?.(value));
    return document.querySelector("#choices").appendChild(button);
  }

  #handleKey(event) {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const choice = this.#protocol.choices.find(({ keys }) => keys.includes(event.key.toLowerCase()));
    if (choice) this.#resolveAnswer?.(choice.value);
  }
}
