/** One row of the action bar: a task's start button, its progress and Cancel, its error, or its download. */

import { getFileUrl } from "./api.js";
import { cloneTemplate, setText } from "./dom.js";

export class TaskRow {
  #store;
  #request;

  /** `name` becomes the row's data-task attribute. */
  constructor(parent, store, name) {
    this.#store = store;
    this.element = cloneTemplate("task-template").firstElementChild;
    this.element.dataset.task = name;
    this.element.querySelector(".start").onclick = () => store.startTask(this.#request);
    this.element.querySelector(".cancel").onclick = () => store.cancelTask(this.#request);
    parent.append(this.element);
  }

  /** `labels` is {start, running, download}. Without `download`, a finished task shows nothing. */
  render(request, labels) {
    this.#request = request;
    const { status = "idle", progress, message, result, error } = this.#store.getTask(request) ?? {};
    const [start, running, download, alert] = this.element.children;
    const hadFocus = this.element.contains(document.activeElement);
    this.element.hidden = !request || (status === "done" && !labels.download);
    this.element.dataset.status = status;

    start.hidden = status === "running" || status === "done";
    setText(start, status === "failed" ? "Try again" : labels.start);
    running.hidden = status !== "running";
    setText(running.querySelector("[role=status]"), message ?? labels.running);
    const bar = running.querySelector("progress");
    if (progress) bar.value = progress;
    else bar.removeAttribute("value");
    download.hidden = status !== "done";
    setText(download, labels.download ?? "");
    if (result?.name) Object.assign(download, { href: getFileUrl(result.id), download: result.name });
    else download.removeAttribute("href");
    alert.hidden = !error;
    setText(alert, error ?? "");

    if (hadFocus) [start, running.querySelector("button"), download].find((item) => item.checkVisibility())?.focus();
  }
}
