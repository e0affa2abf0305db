/**
 * The only owner of a tab's state: the user's choices, and the tasks that compute results from them.
 *
 * A request is {key, run(context)}, where the key encodes every input of the result. A task is found only by its
 * request's key, and is aborted as soon as the choices no longer produce that key. So a view, which derives its
 * requests from the current choices, cannot obtain a stale result.
 */

import { runJob } from "./api.js";

export const createRequest = (inputs, run) => ({ key: JSON.stringify(inputs), run });

export const createJobRequest = (path, body) => createRequest([path, body], (context) => runJob(path, body, context));

export class Store {
  /** By key: {status, progress, message, result, error, controller}. The status is running, done, failed or cancelled. */
  #tasks = new Map();
  #listRequests;
  #render;

  /**
   * `listRequests()` returns {automatic, manual}: the requests that start by themselves, and those that wait for
   * startTask. Both lists may hold empty values. `render()` is called after every change.
   */
  constructor(choices, listRequests, render) {
    this.choices = Object.freeze(choices);
    this.#listRequests = listRequests;
    this.#render = render;
    addEventListener("pagehide", ({ persisted }) => {
      if (!persisted) this.#tasks.forEach((task) => task.controller.abort());
    });
  }

  updateChoices(changes) {
    this.choices = Object.freeze({ ...this.choices, ...changes });
    this.#reconcileTasks();
  }

  getTask(request) {
    return this.#tasks.get(request?.key);
  }

  getResult(request) {
    return this.getTask(request)?.result;
  }

  /** Start a manual request, or retry one that failed or was cancelled. */
  startTask(request) {
    this.#launchTask(request);
    this.#reconcileTasks();
  }

  cancelTask(request) {
    const task = this.getTask(request);
    task.controller.abort();
    task.status = "cancelled";
    this.#reconcileTasks();
  }

  #reconcileTasks() {
    const { automatic, manual } = this.#listRequests();
    const currentKeys = new Set([...automatic, ...manual].map((request) => request?.key));
    for (const [key, task] of this.#tasks) {
      if (currentKeys.has(key)) continue;
      task.controller.abort();
      this.#tasks.delete(key);
    }
    for (const request of automatic) {
      if (request && !this.getTask(request)) this.#launchTask(request);
    }
    this.#render();
  }

  #launchTask(request) {
    this.getTask(request)?.controller.abort();
    const task = { status: "running", progress: 0, controller: new AbortController() };
    const { signal } = task.controller;
    const updateTask = (changes) => {
      if (signal.aborted) return;
      Object.assign(task, changes);
      this.#reconcileTasks();
    };
    this.#tasks.set(request.key, task);
    request.run({ signal, report: updateTask }).then(
      (result) => updateTask({ status: "done", result }),
      (error) => updateTask({ status: "failed", error: error.message }),
    );
  }
}
